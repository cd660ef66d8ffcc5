"""Passages that their own words do not find: a dead, partial or misaligned index, or a wrong model."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby

from ...model.branches import Branch, BranchKind
from ...model.corpus import Corpus, Passage
from ...model.hits import Hit
from ...model.verdicts import NotChecked, Status, Verdict
from ...settings.values import Options
from ...text.folding import opening, words
from ...text.wording import clip, first_few
from .findings import advice, fault, fine
from .inspection import Inspection
from .model_match import other_model
from .own_words import OPENING_WORDS, WHOLE_TEXT_WORDS, ask_own_words, sample_passages

# A passage that its opening does not put this near the top gets a second try, with its whole text.
_NEAR_TOP = 2
# An approximate index loses a few in a hundred.
_TOO_MANY_LOST = 1 / 8
_TOO_MANY_IN_A_ROW = 4


@dataclass(frozen=True)
class Trial:
    passage: Passage
    # What the opening words returned.
    hits: Sequence[Hit]
    first_rank: int | None
    # The better of the two tries.
    rank: int | None


def check(inspection: Inspection) -> Iterator[Verdict]:
    inspection.require_search()
    passages = sample_passages(inspection)
    targets = {f"the {name} branch": branch for name, branch in inspection.branches.items()}
    targets["the retriever"] = Branch({}, BranchKind.OTHER)
    for target, branch in targets.items():
        verdict = _assess(target, _trials(inspection, passages, branch.options), inspection.corpus)
        if verdict.status is not Status.FAILED and (finding := other_model(inspection, target, passages, branch)):
            yield finding
        yield verdict


def _trials(inspection: Inspection, passages: Sequence[Passage], options: Options) -> list[Trial]:
    corpus = inspection.corpus
    first = ask_own_words(inspection, passages, options)
    hits = [hit for response in first for hit in response.hits]
    names = corpus.by_id.keys() | {each.doc for each in passages}
    if hits and not any(hit.id in names or hit.doc in corpus.by_id or hit.text for hit in hits):
        raise NotChecked(f"hits such as {hits[0].id} are not in the corpus and have no text; give the corpus searched")
    ranks = {each.id: _rank(each, response.hits, corpus) for each, response in zip(passages, first, strict=True)}
    again = [each for each in passages if (ranks[each.id] or _NEAR_TOP + 1) > _NEAR_TOP]
    responses = ask_own_words(inspection, again, options, WHOLE_TEXT_WORDS)
    second = {each.id: _rank(each, response.hits, corpus) for each, response in zip(again, responses, strict=True)}
    return [
        Trial(
            each, response.hits, ranks[each.id], min(filter(None, (ranks[each.id], second.get(each.id))), default=None)
        )
        for each, response in zip(passages, first, strict=True)
    ]


def _rank(passage: Passage, hits: Sequence[Hit], corpus: Corpus) -> int | None:
    """Where the passage stands, or a duplicate of it, or a piece of it if the retriever chunks in its own way."""
    own, start = words(passage.content), " ".join(words(opening(passage.text, OPENING_WORDS)))
    for rank, hit in enumerate(hits, 1):
        if passage.id in (hit.id, hit.doc) or hit.id == passage.doc:
            return rank
        other = corpus.by_id.get(hit.id)
        theirs = words(other.content if other else hit.text or "")
        if start in " ".join(theirs) or set(theirs) == set(own):
            return rank
        if other is None and len(theirs) >= 3 and " ".join(theirs[-10:]) in " ".join(own):
            return rank
    return None


def _assess(target: str, trials: list[Trial], corpus: Corpus) -> Verdict:
    # In a tiny corpus every passage is among the hits, so only a high rank is evidence.
    cutoff = max(1, min(10, len(corpus) // 4))
    lost = [each for each in trials if each.rank is None or each.rank > cutoff]
    if where := _where_lost(trials, lost):
        place, among, missing = where
        found = f"finds {len(among) - len(missing)} of {len(among)} passages{place} from their own words"
        return fault(f"{target} {found} (a healthy index finds all)", _example(missing[0]), _cause(missing, corpus))
    low = [each for each in trials if each.rank and each.rank > _NEAR_TOP]
    if len(low) >= 4 and len(low) > len(trials) / 2:
        return fault(
            f"{target} ranks {len(low)} of {len(trials)} passages below others for their own words",
            _example(low[0]),
            "the order is lost after the search: look for distances sorted as scores, or hits fetched again by id",
        )
    weak = [each for each in trials if each.first_rank is None]
    if len(weak) >= 4 and len(weak) > len(trials) / 2:
        found = f"finds only {len(trials) - len(weak)} of {len(trials)} passages from their first {OPENING_WORDS} words"
        return advice(f"{target} {found}", _example(weak[0]), "check that queries and passages use the same model")
    summary = f"{target} finds {len(trials) - len(lost)} of {len(trials)}"
    if len(lost) >= 3:
        return advice(f"{summary} passages from their own words", _example(lost[0]), "check that these are indexed")
    return fine(summary)


def _where_lost(trials: list[Trial], lost: list[Trial]) -> tuple[str, list[Trial], list[Trial]] | None:
    """The part of the corpus that has lost too many: words for it, its trials, and the lost among them."""
    ids = {each.passage.id for each in lost}
    if len(lost) >= 2 and len(lost) >= 0.8 * len(trials):
        return "", trials, lost
    by_collection: dict[str | None, list[Trial]] = {}
    for each in trials:
        by_collection.setdefault(each.passage.collection, []).append(each)
    for name, among in by_collection.items() if len(by_collection) > 1 else ():
        missing = [each for each in among if each.passage.id in ids]
        if len(missing) >= max(2, min(3, len(among)), len(among) * 2 / 3):
            return f" of the collection {name}", among, missing
    if len(lost) >= max(3, _TOO_MANY_LOST * len(trials)) or len(lost) >= max(2, len(trials) / 2):
        return "", trials, lost
    for is_lost, stretch in groupby(trials, lambda each: each.passage.id in ids):
        if is_lost and len(run := list(stretch)) >= _TOO_MANY_IN_A_ROW:
            return f" between {run[0].passage.id} and {run[-1].passage.id}", run, run
    return None


def _example(trial: Trial) -> str:
    returned = first_few((hit.id for hit in trial.hits), 2) or "nothing"
    return f'e.g. "{clip(trial.passage.content, 60)}" should return {trial.passage.id} first; it returned {returned}'


def _cause(lost: list[Trial], corpus: Corpus) -> str:
    firsts = [(each.passage.id, each.hits[0].id) for each in lost if each.hits]
    if len(firsts) >= 3 and Counter(got for _, got in firsts).most_common(1)[0][1] >= 0.9 * len(firsts):
        return "the same hits come whatever the query: if the index was made before its rows, rebuild or optimize it"
    position = {passage.id: number for number, passage in enumerate(corpus)}
    offsets = Counter(position[got] - position[wanted] for wanted, got in firsts if got in position)
    for offset, times in offsets.most_common(1):
        if times >= max(3, len(lost) / 2):
            return f"the first hit is the passage {offset:+d} from the right one: ids and vectors are out of step"
    return "check that they are indexed, that queries and passages use one model, and that distances sort upwards"
