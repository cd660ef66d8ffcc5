"""Why passages are not found by their own words, as far as what came in their place can tell."""

from collections import Counter
from collections.abc import Sequence
from itertools import pairwise
from statistics import fmean, median
from typing import NamedTuple

from ...core.corpus import Corpus
from .causes import Cause
from .lost_parts import LostPart
from .own_words import ask_for, opening_query
from .prober import Prober
from .probes import DEEP
from .recognizing import rank_of
from .recurring import times_returned
from .survey import Trial
from .targets import Target

_SEVERAL = 3
_FEWEST_OF_MAJORITY = 5
_MOST = 0.75
_ALL_BUT_CHANCE = 0.9
_ASKED_DEEPER = 3
# Hits are related to a query if plain BM25 scores them this many times higher than the average passage.
_RELATED = 1.5
_LESS_THAN_CHANCE = 0.85
_EXACT_COSINE = 0.999


class Explanation(NamedTuple):
    """The causes that fit, the likeliest first, and what to do."""

    causes: list[Cause]
    remedy: str


def explain_losses(prober: Prober, target: Target, trials: Sequence[Trial], part: LostPart) -> Explanation:
    """For passages that are not among the hits at all."""
    lost = part.lost
    answered = [trial for trial in lost if trial.hits]
    if part.is_everything and len(answered) < len(lost) / 2:
        return Explanation(
            [Cause.DEAD_INDEX, Cause.THRESHOLD, Cause.QUERY_SYNTAX],
            "nothing comes back: the index covers no rows, a threshold or filter drops every hit, or errors are hidden",
        )
    if len(lost) > len(trials) / 2 and _recur(answered):
        if len(lost) < _ALL_BUT_CHANCE * len(trials):
            remedy = (
                "a few passages come for most queries, and the right one only now and then; several causes fit: "
                "queries and passages have different models, a boost outweighs the match, or a branch is dead"
            )
            return Explanation([Cause.OTHER_MODEL, Cause.WEAK_SCORING, Cause.DEAD_INDEX], remedy)
        remedy = "the same hits come whatever the query: the index was made before its rows, or nothing sorts by score"
        if prober.databases():
            remedy += "; if it is the index, run table.optimize()"
        return Explanation([Cause.DEAD_INDEX, Cause.LOST_ORDER, Cause.WEAK_SCORING], remedy)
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
        return explain_outranked(prober, trials, outranked)
    if part.in_stretches or part.where:
        remedy = (
            "passages that stand together are lost together; look for a batch, file or collection that is not indexed"
        )
    else:
        remedy = "look for writes that failed, ids that overwrite each other, or a filter that hides them"
    return Explanation([Cause.MISSING_ROWS, Cause.OTHER_MODEL], f"{remedy}; or another model embedded them")


def explain_outranked(prober: Prober, trials: Sequence[Trial], outranked: Sequence[Trial]) -> Explanation:
    """For passages that are among the hits, and below others."""
    shifted = _shifted_ids(prober, outranked)
    if shifted is not None:
        return shifted
    if sum(trial.rank == len(trial.hits) for trial in outranked) >= _MOST * len(trials):
        remedy = "the best hit comes last: the hits are sorted the wrong way, or arranged for a long prompt"
        return Explanation([Cause.REVERSED_ORDER, Cause.LOST_ORDER], remedy)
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
        return Explanation([Cause.LOST_ORDER, Cause.REVERSED_ORDER, Cause.FUSION], remedy)
    if _lose_to_longer_ones(prober, outranked):
        remedy = "longer passages come first: normalize the vectors, or allow for length in the score"
        return Explanation([Cause.WEAK_SCORING], remedy)
    if are_most:
        remedy = "several causes fit: a branch is fused upside down, a boost outweighs the match, or a branch is dead"
        return Explanation([Cause.FUSION, Cause.WEAK_SCORING, Cause.DEAD_INDEX], remedy)
    remedy = "several causes fit: a boost or a fusion outweighs the match, or another model embedded some passages"
    return Explanation([Cause.WEAK_SCORING, Cause.OTHER_MODEL, Cause.FUSION], remedy)


def _explain_total_loss(prober: Prober, target: Target, answered: Sequence[Trial]) -> Explanation:
    reversed_order = Explanation(
        [Cause.REVERSED_ORDER],
        "the worst candidates come first; look for distances sorted as scores, or a reranker with the wrong sign",
    )
    queries = {trial.passage: opening_query(prober, trial.passage) for trial in answered[:_ASKED_DEEPER]}
    deep = ask_for(prober, queries, target, DEEP, prober.deep_k)
    if sum(rank_of(passage, hits, prober.passages) is not None for passage, hits in deep.items()) > len(deep) / 2:
        return reversed_order
    likeness = _likeness(prober, answered)
    if likeness is None:
        remedy = (
            "check that they are indexed, that queries and passages use one model, and that the best hits come first"
        )
        return Explanation([Cause.REVERSED_ORDER, Cause.MISSING_ROWS, Cause.OTHER_MODEL], remedy)
    early, late = likeness
    if early < _LESS_THAN_CHANCE or (late > _RELATED and late > early):
        return reversed_order
    if early > _RELATED:
        remedy = (
            "related hits come, and never the best: an offset skips the first hits, or these passages are not indexed"
        )
        return Explanation([Cause.LIMIT, Cause.MISSING_ROWS, Cause.REVERSED_ORDER], remedy)
    remedy = (
        "the hits have nothing to do with the query; several causes fit: "
        "queries and passages have different models, the ids are out of step, or the worst hits come first"
    )
    return Explanation([Cause.OTHER_MODEL, Cause.SHIFTED_IDS, Cause.REVERSED_ORDER], remedy)


def _likeness(prober: Prober, trials: Sequence[Trial]) -> tuple[float, float] | None:
    """What plain BM25 gives the first and the second half of the hits, as a multiple of the average passage's score."""
    if prober.dataset.corpus is None:
        return None
    positions = prober.passages.positions
    early = []
    late = []
    for trial in trials:
        scores = prober.control.scores(opening_query(prober, trial.passage))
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


def _shifted_ids(prober: Prober, trials: Sequence[Trial]) -> Explanation | None:
    if prober.dataset.corpus is None:
        return None
    offset = _common_offset(trials, prober.dataset.corpus)
    if offset is not None:
        remedy = f"the first hit is the passage {offset:+d} from the right one: ids and vectors are out of step"
        return Explanation([Cause.SHIFTED_IDS], remedy)
    exact = 0
    for trial in trials:
        scores = [hit.score or 0 for hit in (*trial.hits[:1], *(trial.second_hits or ())[:1])]
        if len(scores) == 2 and scores[0] < _EXACT_COSINE < scores[1] < 2 - _EXACT_COSINE:
            exact += 1
    if exact >= max(_SEVERAL, _MOST * len(trials)):
        remedy = "a passage's whole text matches a vector exactly, under another id: ids and vectors are out of step"
        return Explanation([Cause.SHIFTED_IDS], remedy)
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


def _tied_with_their_document(prober: Prober, trials: Sequence[Trial]) -> Explanation | None:
    by_id = prober.passages.by_id
    tied = 0
    for trial in trials:
        scores = [hit.score for hit in trial.hits if hit.id in by_id and by_id[hit.id].unit == trial.passage.unit]
        if len(scores) > 1 and len(set(scores)) == 1 and scores[0] is not None:
            tied += 1
    if tied < max(_SEVERAL, len(trials) / 2):
        return None
    remedy = "the passages of one document tie, so only their title or another shared field is searched"
    return Explanation([Cause.PARTIAL_TEXT], remedy)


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
