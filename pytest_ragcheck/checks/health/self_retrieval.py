"""Passages that their own words do not find: a dead, partial or misaligned index, or a wrong model."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby

from ...model.branches import Branch, BranchKind
from ...model.corpus import Corpus, Passage
from ...model.hits import Hit
from ...model.requests import Response
from ...model.verdicts import NotChecked, Status, Verdict
from ...settings.values import Options
from ...text.wording import clip, first_few
from .findings import advice, fault, fine
from .inspection import Inspection
from .model_match import other_model
from .own_words import ask_own_words, ask_whole_text, sample_passages
from .recognizing import OPENING_WORDS, rank_of

# A passage that its opening does not put this near the top gets a second try, with its whole text.
_NEAR_TOP = 2
# In a tiny corpus every passage is among the hits, so only a rank in its top quarter is evidence.
_WORST_FOUND_RANK = 10
_TOP_PART_OF_CORPUS = 4
# An approximate index loses a few in a hundred.
_TOO_MANY_LOST = 1 / 8
_TOO_MANY_IN_A_ROW = 4
_LOST_THROUGHOUT = 0.8
_NEARLY_ALL = 0.9
# Fewer passages than this make no pattern.
_SEVERAL = 3
_SMALLEST_MAJORITY = 4


@dataclass(frozen=True)
class Trial:
    """How one passage ranked when its own words were the query."""

    passage: Passage
    # What the opening words returned.
    hits: Sequence[Hit]
    first_rank: int | None
    # The better of the two tries.
    rank: int | None


@dataclass(frozen=True)
class _LostPart:
    """A part of the corpus that has lost too many passages: its trials, and the lost among them."""

    # Words to follow "passages" in a message; none for the whole corpus.
    where: str
    trials: list[Trial]
    lost: list[Trial]


def check(inspection: Inspection) -> Iterator[Verdict]:
    """Ask each branch, and then the whole retriever, for a sample of passages by their own words."""
    inspection.require_search()
    passages = sample_passages(inspection)
    targets = {}
    for name, branch in inspection.branches.items():
        targets[f"the {name} branch"] = branch
    targets["the retriever"] = Branch({}, BranchKind.OTHER)
    for target, branch in targets.items():
        trials = _run_trials(inspection, passages, branch.options)
        if not trials:
            continue
        verdict = _assess(target, trials, inspection.corpus)
        if verdict.status is not Status.FAILED:
            finding = other_model(inspection, target, passages, branch)
            if finding is not None:
                yield finding
        yield verdict


def _run_trials(inspection: Inspection, passages: Sequence[Passage], options: Options) -> list[Trial]:
    """A trial for each passage whose probe was answered. An error fails the check, whatever the others show."""
    corpus = inspection.corpus
    first_responses = ask_own_words(inspection, passages, options)
    _require_recognizable_hits(passages, first_responses.values(), corpus)
    first_ranks = _ranks(first_responses, corpus)

    retried = []
    for passage in first_responses:
        rank = first_ranks[passage.id]
        if rank is None or rank > _NEAR_TOP:
            retried.append(passage)
    second_ranks = _ranks(ask_whole_text(inspection, retried, options), corpus)

    trials = []
    for passage, response in first_responses.items():
        first_rank = first_ranks[passage.id]
        best_rank = _better_rank(first_rank, second_ranks.get(passage.id))
        trials.append(Trial(passage, response.hits, first_rank, best_rank))
    return trials


def _require_recognizable_hits(passages: Sequence[Passage], responses: Iterable[Response], corpus: Corpus) -> None:
    """Raise NotChecked if there are hits, and none of them can be compared with a passage."""
    hits: list[Hit] = []
    for response in responses:
        hits += response.hits
    if not hits:
        return
    docs = {passage.doc for passage in passages}
    for hit in hits:
        if hit.text or hit.id in corpus.by_id or hit.id in docs or hit.doc in corpus.by_id:
            return
    raise NotChecked(
        f"hits such as {clip(hits[0].id)} are not in the corpus and have no text; give the corpus searched"
    )


def _ranks(responses: Mapping[Passage, Response], corpus: Corpus) -> dict[str, int | None]:
    """By id, each passage's rank in its own response."""
    ranks = {}
    for passage, response in responses.items():
        ranks[passage.id] = rank_of(passage, response.hits, corpus)
    return ranks


def _better_rank(first: int | None, second: int | None) -> int | None:
    if first is None:
        return second
    if second is None:
        return first
    return min(first, second)


def _assess(target: str, trials: list[Trial], corpus: Corpus) -> Verdict:
    cutoff = max(1, min(_WORST_FOUND_RANK, len(corpus) // _TOP_PART_OF_CORPUS))
    lost = []
    for trial in trials:
        if trial.rank is None or trial.rank > cutoff:
            lost.append(trial)
    part = _lost_part(trials, lost)
    if part is not None:
        found = len(part.trials) - len(part.lost)
        return fault(
            f"{target} finds {found} of {len(part.trials)} passages{part.where} from their own words "
            "(a healthy index finds all)",
            _example(part.lost[0]),
            _cause(part.lost, corpus),
        )

    low = []
    for trial in trials:
        if trial.rank and trial.rank > _NEAR_TOP:
            low.append(trial)
    if _is_majority(low, trials):
        return fault(
            f"{target} ranks {len(low)} of {len(trials)} passages below others for their own words",
            _example(low[0]),
            "the order is lost after the search: look for distances sorted as scores, or hits fetched again by id",
        )

    missed_at_first = []
    for trial in trials:
        if trial.first_rank is None:
            missed_at_first.append(trial)
    if _is_majority(missed_at_first, trials):
        found = len(trials) - len(missed_at_first)
        return advice(
            f"{target} finds only {found} of {len(trials)} passages from their first {OPENING_WORDS} words",
            _example(missed_at_first[0]),
            "check that queries and passages use the same model",
        )

    summary = f"{target} finds {len(trials) - len(lost)} of {len(trials)}"
    if len(lost) >= _SEVERAL:
        return advice(f"{summary} passages from their own words", _example(lost[0]), "check that these are indexed")
    return fine(summary)


def _is_majority(part: list[Trial], trials: list[Trial]) -> bool:
    return len(part) >= _SMALLEST_MAJORITY and len(part) > len(trials) / 2


def _lost_part(trials: list[Trial], lost: list[Trial]) -> _LostPart | None:
    """The part of the corpus that has lost too many, if one has."""
    # One lost passage is never enough.
    if len(lost) < 2:
        return None
    whole_corpus = _LostPart("", trials, lost)
    if len(lost) >= _LOST_THROUGHOUT * len(trials):
        return whole_corpus
    lost_ids = {trial.passage.id for trial in lost}
    collection = _lost_collection(trials, lost_ids)
    if collection is not None:
        return collection
    if len(lost) >= max(_SEVERAL, _TOO_MANY_LOST * len(trials)) or len(lost) >= len(trials) / 2:
        return whole_corpus
    return _lost_stretch(trials, lost_ids)


def _lost_collection(trials: list[Trial], lost_ids: set[str]) -> _LostPart | None:
    """The first of several collections to have lost two thirds of its passages."""
    by_collection: dict[str | None, list[Trial]] = {}
    for trial in trials:
        by_collection.setdefault(trial.passage.collection, []).append(trial)
    if len(by_collection) < 2:
        return None
    for name, members in by_collection.items():
        lost = []
        for trial in members:
            if trial.passage.id in lost_ids:
                lost.append(trial)
        fewest = max(2, min(_SEVERAL, len(members)))
        if len(lost) >= fewest and len(lost) >= len(members) * 2 / 3:
            return _LostPart(f" of the collection {name}", members, lost)
    return None


def _lost_stretch(trials: list[Trial], lost_ids: set[str]) -> _LostPart | None:
    """The first long row of lost passages, in the corpus's order."""
    for is_lost, group in groupby(trials, lambda trial: trial.passage.id in lost_ids):
        stretch = list(group)
        if is_lost and len(stretch) >= _TOO_MANY_IN_A_ROW:
            return _LostPart(f" between {stretch[0].passage.id} and {stretch[-1].passage.id}", stretch, stretch)
    return None


def _example(trial: Trial) -> str:
    returned = first_few([hit.id for hit in trial.hits], 2) or "nothing"
    return f'e.g. "{clip(trial.passage.content, 60)}" should return {trial.passage.id} first; it returned {returned}'


def _cause(lost: list[Trial], corpus: Corpus) -> str:
    if _same_first_hit(lost):
        return "the same hits come whatever the query: if the index was made before its rows, rebuild or optimize it"
    offset = _common_offset(lost, corpus)
    if offset is not None:
        return f"the first hit is the passage {offset:+d} from the right one: ids and vectors are out of step"
    return "check that they are indexed, that queries and passages use one model, and that distances sort upwards"


def _same_first_hit(lost: list[Trial]) -> bool:
    first_ids = []
    for trial in lost:
        if trial.hits:
            first_ids.append(trial.hits[0].id)
    if len(first_ids) < _SEVERAL:
        return False
    _, times = Counter(first_ids).most_common(1)[0]
    return times >= _NEARLY_ALL * len(first_ids)


def _common_offset(lost: list[Trial], corpus: Corpus) -> int | None:
    """How far the first hit is from the right passage in the corpus, if that is the same for half of the trials."""
    position = {passage.id: number for number, passage in enumerate(corpus)}
    offsets: Counter[int] = Counter()
    for trial in lost:
        if trial.hits and trial.hits[0].id in position:
            offset = position[trial.hits[0].id] - position[trial.passage.id]
            offsets[offset] += 1
    if not offsets:
        return None
    commonest, times = offsets.most_common(1)[0]
    if times < max(_SEVERAL, len(lost) / 2):
        return None
    return commonest
