"""The check `self_retrieval`: passages that their own words do not find, or do not put first.

It finds the part of the corpus that has lost too many: all of it, a collection, or a stretch. What came in the place of
those passages then tells which causes fit.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from statistics import fmean, median
from typing import NamedTuple

from ...core.corpus import Corpus
from ...core.hits import Hit
from ...core.verdicts import NotChecked, Status, Verdict
from ...core.wording import excerpt, first_few
from ...evaluation.results import answerable
from .comparisons import is_clearly_over
from .findings import Cause, advice, fault, fine
from .own_scores import other_model
from .own_words import TINY_CORPUS, ask_for, opening_query, reachable_passages, whole_query
from .passages import OPENING_WORDS, is_usable, rank_of
from .prober import Prober
from .probes import DEEP, NEEDS_ANSWERS, WHOLE, WHOLE_TEXT, Target
from .single_words import any_word_trials, is_lexical
from .survey import (
    LOST_THROUGHOUT,
    NEAR_TOP,
    Trial,
    branch_targets,
    ordinary_loss,
    run_trials,
    smallest_loss,
    survey,
    survey_of,
    times_returned,
    uses_other_chunking,
)

# Fewer passages than this make no pattern.
_SEVERAL = 3
_SMALLEST_MAJORITY = 4
_MISSED_ASKED_DEEPER = 6
# The share of passages that a sound approximate index overlooks for one query, and that no try puts first.
_ORDINARY_OVERLOOKED = 0.035
_ORDINARY_OUTRANKED = 0.02
# A query singles its passage out if plain BM25 scores that this many times higher than any other.
_CLEAR_LEAD = 1.25
_TOO_MANY_LOST = 1 / 8
_TOO_MANY_IN_A_ROW = 5
_FOLLOWED_UP = 3
_FEWEST_OF_MAJORITY = 5
_MOST = 0.75
_ALL_BUT_CHANCE = 0.9
_LOST_ASKED_DEEPER = 3
# Hits are related to a query if plain BM25 scores them this many times higher than the average passage.
_RELATED = 1.5
_LESS_THAN_CHANCE = 0.85
_EXACT_COSINE = 0.999


@dataclass(frozen=True)
class _LostPart:
    """A part's trials, and the lost among them."""

    # Words to follow "passages" in a message; none for the whole corpus.
    where: str
    trials: Sequence[Trial]
    lost: Sequence[Trial]
    # Whether passages that follow each other in the corpus are lost together.
    in_stretches: bool = False

    @property
    def is_everything(self) -> bool:
        """Whether nearly all of the corpus is lost."""
        return not self.where and len(self.lost) >= LOST_THROUGHOUT * len(self.trials)


class _Explanation(NamedTuple):
    """The causes that fit, the likeliest first, and what to do."""

    causes: list[Cause]
    remedy: str


def check_self_retrieval(prober: Prober) -> Iterator[Verdict]:
    """Ask each branch, and then the whole retriever, for a sample of passages by their own words."""
    if not survey(prober):
        raise NotChecked(NEEDS_ANSWERS)
    targets = []
    # A hit of a hybrid may well be in only one of its branches.
    if prober.dataset.corpus is not None:
        targets = branch_targets(prober)
    for target in (*targets, WHOLE):
        try:
            trials = survey_of(prober, target)
        except NotChecked as reason:
            prober.log.missing.append(f"{target}, which {reason}")
            continue
        if not trials:
            prober.log.missing.append(f"{target}, of which no probe's hits were seen")
            continue
        verdict = _assess(prober, target, trials)
        # The scores of a hybrid are no cosines, and one under a shifted id is another passage's.
        has_own_scores = (target.name or not targets) and verdict.data.get("causes") != [Cause.SHIFTED_IDS]
        if has_own_scores:
            finding = other_model(prober, target)
            if finding is not None:
                yield finding
        yield verdict
    if prober.dataset.corpus is None:
        prober.log.missing.append("passages that no case returned, as hits stood in for them; give --rag-corpus")
        return
    if uses_other_chunking(prober):
        prober.log.missing.append(
            "a wrong model and small losses of rank, as the hits are other chunks than the corpus's; "
            "give --rag-corpus the chunks that were indexed"
        )
    share = smallest_loss(prober)
    if share is not None:
        yield Verdict(Status.PASSED, "", {"smallest_loss": share})


def _lost_part(prober: Prober, target: Target, trials: Sequence[Trial]) -> _LostPart | None:
    """The part that has lost too many, if one has. Where a passage is lost, those beside it are tried too."""
    lost = [trial for trial in trials if trial.rank is None]
    whole_corpus = _LostPart("", trials, lost)
    if prober.dataset.corpus is None:
        # A hit's text may be a summary or a snippet, and so not what was indexed.
        cases = answerable(prober.results)
        finds_gold = sum(result.rank == 1 for result in cases) > len(cases) / 2
        if len(lost) >= max(_SEVERAL, len(trials) / 2) and not finds_gold:
            return whole_corpus
        return None
    # One lost passage is never enough.
    if len(lost) >= 2 and whole_corpus.is_everything:
        return whole_corpus
    collection = _lost_collection(trials)
    if collection is not None:
        return collection
    stretch = _lost_stretch(prober, target, lost)
    is_large = len(lost) >= max(_SEVERAL, _TOO_MANY_LOST * len(trials)) or len(lost) >= max(2, len(trials) / 2)
    if is_large or (len(lost) >= _SEVERAL and is_clearly_over(len(lost), len(trials), ordinary_loss(prober))):
        return _LostPart("", trials, lost, in_stretches=stretch is not None)
    return stretch


def _explain_losses(prober: Prober, target: Target, trials: Sequence[Trial], part: _LostPart) -> _Explanation:
    """The causes and remedy for passages that are not among the hits at all."""
    lost = part.lost
    answered = [trial for trial in lost if trial.hits]
    if part.is_everything and len(answered) < len(lost) / 2:
        return _Explanation(
            [Cause.DEAD_INDEX, Cause.THRESHOLD, Cause.QUERY_SYNTAX],
            "nothing comes back: the index covers no rows, a threshold or filter drops every hit, or errors are hidden",
        )
    if len(lost) > len(trials) / 2 and _recur(answered):
        if len(lost) < _ALL_BUT_CHANCE * len(trials):
            remedy = (
                "a few passages come for most queries, and the right one only now and then; several causes fit: "
                "queries and passages have different models, a boost outweighs the match, or a branch is dead"
            )
            return _Explanation([Cause.OTHER_MODEL, Cause.WEAK_SCORING, Cause.DEAD_INDEX], remedy)
        remedy = "the same hits come whatever the query: the index was made before its rows, or nothing sorts by score"
        if prober.databases():
            remedy += "; if it is the index, run table.optimize()"
        return _Explanation([Cause.DEAD_INDEX, Cause.LOST_ORDER, Cause.WEAK_SCORING], remedy)
    shifted = _shifted_ids(prober, lost)
    if shifted is not None:
        return shifted
    if part.is_everything:
        return _explain_total_loss(prober, target, answered)
    tied = _tied_with_their_document(prober, lost)
    if tied is not None:
        return tied
    outranked = [trial for trial in trials if trial.rank and trial.rank > 1]
    if len(outranked) >= max(_SEVERAL, len(lost) / 2) and not part.where:
        return _explain_outranked(prober, trials, outranked)
    if part.in_stretches or part.where:
        remedy = (
            "passages that stand together are lost together; look for a batch, file or collection that is not indexed"
        )
    else:
        remedy = "look for writes that failed, ids that overwrite each other, or a filter that hides them"
    return _Explanation([Cause.MISSING_ROWS, Cause.OTHER_MODEL], f"{remedy}; or another model embedded them")


def _explain_outranked(prober: Prober, trials: Sequence[Trial], outranked: Sequence[Trial]) -> _Explanation:
    """The causes and remedy for passages that are among the hits, and below others."""
    shifted = _shifted_ids(prober, outranked)
    if shifted is not None:
        return shifted
    if sum(trial.rank == len(trial.hits) for trial in outranked) >= _MOST * len(trials):
        remedy = "the best hit comes last: the hits are sorted the wrong way, or arranged for a long prompt"
        return _Explanation([Cause.REVERSED_ORDER, Cause.LOST_ORDER], remedy)
    tied = _tied_with_their_document(prober, outranked)
    if tied is not None:
        return tied
    by_score = sum(_is_sorted_by_score(trial) for trial in outranked) >= _MOST * len(outranked)
    are_most = len(outranked) > sum(trial.rank is not None for trial in trials) / 2
    if not by_score and are_most:
        remedy = (
            "the order is lost after the search: look for hits fetched again by id, a set, a sort by another field or "
            "the wrong way, or a step that arranges them for a long prompt"
        )
        return _Explanation([Cause.LOST_ORDER, Cause.REVERSED_ORDER, Cause.FUSION], remedy)
    if _lose_to_longer_ones(prober, outranked):
        remedy = "longer passages come first: normalize the vectors, or allow for length in the score"
        return _Explanation([Cause.WEAK_SCORING], remedy)
    if are_most:
        remedy = "several causes fit: a branch is fused upside down, a boost outweighs the match, or a branch is dead"
        return _Explanation([Cause.FUSION, Cause.WEAK_SCORING, Cause.DEAD_INDEX], remedy)
    remedy = "several causes fit: a boost or a fusion outweighs the match, or another model embedded some passages"
    return _Explanation([Cause.WEAK_SCORING, Cause.OTHER_MODEL, Cause.FUSION], remedy)


def _assess(prober: Prober, target: Target, trials: Sequence[Trial]) -> Verdict:
    lost = [trial for trial in trials if trial.rank is None]
    part = _lost_part(prober, target, trials)
    if part is not None:
        causes, remedy = _explain_losses(prober, target, trials, part)
        found = len(part.trials) - len(part.lost)
        return fault(
            f"{target} finds {found} of {len(part.trials)} passages{part.where} from their own words "
            "(a healthy index finds all)",
            _example(part.lost[0]),
            remedy,
            causes=causes,
        )
    finding = _outranked(prober, target, trials) or _missed_at_first(prober, target, trials)
    if finding is not None:
        return finding
    summary = f"{target} finds {len(trials) - len(lost)} of {len(trials)}"
    if len(lost) >= _SEVERAL:
        remedy = "check that these are indexed; more probes ([health] calls) or a corpus may tell a fault from chance"
        return advice(f"{summary} passages from their own words", _example(lost[0]), remedy)
    return fine(summary)


def _outranked(prober: Prober, target: Target, trials: Sequence[Trial]) -> Verdict | None:
    """A fault if most passages rank low, or if many are not first even for a whole text that singles them out."""
    outranked = [trial for trial in trials if trial.rank and trial.rank > NEAR_TOP]
    if not _is_majority(outranked, trials):
        if len(prober.passages) < TINY_CORPUS or prober.is_off(WHOLE_TEXT) or not _knows_chunks(prober):
            return None
        outranked = []
        for trial in trials:
            if trial.rank != 1 and _singles_out(prober, whole_query(trial.passage), trial):
                outranked.append(trial)
        if not is_clearly_over(len(outranked), len(trials), _ORDINARY_OUTRANKED):
            return None
    causes, remedy = _explain_outranked(prober, trials, outranked)
    first_line = f"{target} ranks {len(outranked)} of {len(trials)} passages below others for their own words"
    return fault(first_line, _example(outranked[0]), remedy, causes=causes)


def _missed_at_first(prober: Prober, target: Target, trials: Sequence[Trial]) -> Verdict | None:
    """Passages that only their whole text finds. An exact search has them further down, and a lossy one nowhere."""
    missed = []
    for trial in trials:
        # An answer that was cut short is a matter for empty_answers.
        is_full = len(trial.hits) >= len(trial.second_hits or ())
        is_missed = trial.rank and trial.first_rank is None and is_full
        if is_missed and _singles_out(prober, opening_query(prober, trial.passage), trial):
            missed.append(trial)
    if not is_clearly_over(len(missed), len(trials), _ORDINARY_OVERLOOKED):
        return None
    lines = [
        f"{target} misses {len(missed)} of {len(trials)} passages from their first {OPENING_WORDS} words, "
        "and finds them from their whole text",
        _example(missed[0]),
    ]
    if not target.name and _knows_chunks(prober) and is_lexical(any_word_trials(prober), prober):
        remedy = "the start of these passages is not indexed; see that the chunks of one passage have distinct ids"
        return fault(*lines, remedy, causes=[Cause.PARTIAL_TEXT])
    queries = {trial.passage: opening_query(prober, trial.passage) for trial in missed[:_MISSED_ASKED_DEEPER]}
    deep = ask_for(prober, queries, target, DEEP, prober.deep_k)
    further_down = 0
    for passage, hits in deep.items():
        rank = rank_of(passage, hits, prober.passages)
        if rank and rank > len(missed[0].hits):
            further_down += 1
    if not _knows_chunks(prober) or further_down >= len(deep) / 2:
        return advice(*lines, "check that queries and passages use the same model, and that it suits these texts")
    remedy = "an approximate index searches too narrowly; widen the search, and build the index after its rows are in"
    return fault(*lines, remedy, causes=[Cause.APPROXIMATE_INDEX])


def _knows_chunks(prober: Prober) -> bool:
    """Whether the probes are the very texts that were indexed."""
    return prober.dataset.corpus is not None and not uses_other_chunking(prober)


def _singles_out(prober: Prober, query: str, trial: Trial) -> bool:
    found = prober.bm25.search(query, 2)
    if not found or found[0][0] != trial.passage:
        return False
    return len(found) == 1 or found[0][1] >= _CLEAR_LEAD * found[1][1]


def _is_majority(part: Sequence[Trial], trials: Sequence[Trial]) -> bool:
    return len(part) >= _SMALLEST_MAJORITY and len(part) > len(trials) / 2


def _example(trial: Trial) -> str:
    returned = first_few(map(_id_with_doc, trial.hits), 2) or "nothing"
    return f'e.g. "{excerpt(trial.passage.content, 60)}" should return {trial.passage.id} first; it returned {returned}'


def _id_with_doc(hit: Hit) -> str:
    """An id may be a random one, which says nothing without its document."""
    if hit.doc and hit.doc not in hit.id:
        return f"{hit.id} (of {hit.doc})"
    return hit.id


def _lost_collection(trials: Sequence[Trial]) -> _LostPart | None:
    """The first of several collections to have lost two thirds of its passages."""
    by_collection: dict[str | None, list[Trial]] = {}
    for trial in trials:
        by_collection.setdefault(trial.passage.collection, []).append(trial)
    if len(by_collection) < 2:
        return None
    # A collection stands out only if some other is sound.
    if not any(sum(trial.rank is None for trial in members) <= len(members) / 4 for members in by_collection.values()):
        return None
    for name, members in by_collection.items():
        lost = [trial for trial in members if trial.rank is None]
        fewest = max(2, min(_SEVERAL, len(members)))
        if len(lost) >= fewest and len(lost) >= len(members) * 2 / 3:
            return _LostPart(f" of the collection {name}", members, lost)
    return None


def _lost_stretch(prober: Prober, target: Target, lost: Sequence[Trial]) -> _LostPart | None:
    """The first long row of lost passages that starts or ends at one of these."""
    if not lost:
        return None
    corpus = reachable_passages(prober)
    for trial in lost[:_FOLLOWED_UP]:
        row = [trial]
        position = corpus.positions[trial.passage.id]
        for step in (1, -1):
            beside = position + step
            while len(row) < _TOO_MANY_IN_A_ROW and 0 <= beside < len(corpus) and prober.log.room >= 2:
                if not is_usable(corpus.passages[beside]):
                    break
                tried = run_trials(prober, [corpus.passages[beside]], target)
                if not tried or tried[0].rank is not None:
                    break
                row += tried
                beside += step
        if len(row) == _TOO_MANY_IN_A_ROW:
            row.sort(key=lambda each: corpus.positions[each.passage.id])
            return _LostPart(f" between {row[0].passage.id} and {row[-1].passage.id}", row, row, in_stretches=True)
    return None


def _explain_total_loss(prober: Prober, target: Target, answered: Sequence[Trial]) -> _Explanation:
    reversed_order = _Explanation(
        [Cause.REVERSED_ORDER],
        "the worst candidates come first; look for distances sorted as scores, or a reranker with the wrong sign",
    )
    queries = {trial.passage: opening_query(prober, trial.passage) for trial in answered[:_LOST_ASKED_DEEPER]}
    deep = ask_for(prober, queries, target, DEEP, prober.deep_k)
    if sum(rank_of(passage, hits, prober.passages) is not None for passage, hits in deep.items()) > len(deep) / 2:
        return reversed_order
    likeness = _likeness(prober, answered)
    if likeness is None:
        remedy = (
            "check that they are indexed, that queries and passages use one model, and that the best hits come first"
        )
        return _Explanation([Cause.REVERSED_ORDER, Cause.MISSING_ROWS, Cause.OTHER_MODEL], remedy)
    early, late = likeness
    if early < _LESS_THAN_CHANCE or (late > _RELATED and late > early):
        return reversed_order
    if early > _RELATED:
        remedy = (
            "related hits come, and never the best: an offset skips the first hits, or these passages are not indexed"
        )
        return _Explanation([Cause.LIMIT, Cause.MISSING_ROWS, Cause.REVERSED_ORDER], remedy)
    remedy = (
        "the hits have nothing to do with the query; several causes fit: "
        "queries and passages have different models, the ids are out of step, or the worst hits come first"
    )
    return _Explanation([Cause.OTHER_MODEL, Cause.SHIFTED_IDS, Cause.REVERSED_ORDER], remedy)


def _likeness(prober: Prober, trials: Sequence[Trial]) -> tuple[float, float] | None:
    """What plain BM25 gives the first and the second half of the hits, as a multiple of the average passage's score."""
    if prober.dataset.corpus is None:
        return None
    positions = prober.passages.positions
    early = []
    late = []
    for trial in trials:
        scores = prober.bm25.scores(opening_query(prober, trial.passage))
        of_hits = [scores[positions[hit.id]] / scores.mean() for hit in trial.hits if hit.id in positions]
        half = len(of_hits) // 2
        early += of_hits[:half]
        late += of_hits[half:]
    if not early:
        return None
    return fmean(early), fmean(late)


def _recur(trials: Sequence[Trial]) -> bool:
    """Whether one passage is among the hits of most."""
    times = times_returned([hit.id for hit in trial.hits] for trial in trials)
    if len(trials) < _SEVERAL or not times:
        return False
    return max(times.values()) >= len(trials) / 2


def _shifted_ids(prober: Prober, trials: Sequence[Trial]) -> _Explanation | None:
    if prober.dataset.corpus is None:
        return None
    offset = _common_offset(trials, prober.dataset.corpus)
    if offset is not None:
        remedy = f"the first hit is the passage {offset:+d} from the right one: ids and vectors are out of step"
        return _Explanation([Cause.SHIFTED_IDS], remedy)
    exact = 0
    for trial in trials:
        scores = [hit.score or 0 for hit in (*trial.hits[:1], *(trial.second_hits or ())[:1])]
        if len(scores) == 2 and scores[0] < _EXACT_COSINE < scores[1] < 2 - _EXACT_COSINE:
            exact += 1
    if exact >= max(_SEVERAL, _MOST * len(trials)):
        remedy = "a passage's whole text matches a vector exactly, under another id: ids and vectors are out of step"
        return _Explanation([Cause.SHIFTED_IDS], remedy)
    return None


def _common_offset(trials: Sequence[Trial], corpus: Corpus) -> int | None:
    """How far the first hit is from the right passage in the corpus, if that is the same for most of the trials."""
    offsets: Counter[int] = Counter()
    for trial in trials:
        hits = trial.second_hits or trial.hits
        if not hits or hits[0].id not in corpus.positions:
            continue
        offset = corpus.positions[hits[0].id] - corpus.positions[trial.passage.id]
        offsets[offset] += 1
    if not offsets:
        return None
    commonest, times = offsets.most_common(1)[0]
    if times >= _SEVERAL and times == len(trials):
        return commonest
    # The nearest to a missing passage is often its neighbour, but on either side. So a mere majority must be larger.
    if times >= _FEWEST_OF_MAJORITY and times >= _MOST * len(trials):
        return commonest
    return None


def _tied_with_their_document(prober: Prober, trials: Sequence[Trial]) -> _Explanation | None:
    by_id = prober.passages.by_id
    tied = 0
    for trial in trials:
        scores = [hit.score for hit in trial.hits if hit.id in by_id and by_id[hit.id].unit == trial.passage.unit]
        if len(scores) > 1 and len(set(scores)) == 1 and scores[0] is not None:
            tied += 1
    if tied < max(_SEVERAL, len(trials) / 2):
        return None
    remedy = "the passages of one document tie, so only their title or another shared field is searched"
    return _Explanation([Cause.PARTIAL_TEXT], remedy)


def _is_sorted_by_score(trial: Trial) -> bool:
    scores = [hit.score for hit in trial.hits if hit.score is not None]
    return bool(scores) and all(first >= second for first, second in pairwise(scores))


def _lose_to_longer_ones(prober: Prober, trials: Sequence[Trial]) -> bool:
    by_id = prober.passages.by_id
    ratios = []
    for trial in trials:
        if trial.hits and trial.hits[0].id in by_id:
            ratios.append(len(by_id[trial.hits[0].id].text) / len(trial.passage.text))
    return (
        len(ratios) >= _SEVERAL
        and sum(ratio > 1 for ratio in ratios) >= 0.9 * len(ratios)
        and median(ratios) > _RELATED
    )
