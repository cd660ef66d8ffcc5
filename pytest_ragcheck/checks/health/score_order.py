"""Scores that disagree with the order of the hits."""

import math
from collections.abc import Iterator, Sequence
from itertools import pairwise

from ...model.verdicts import NotChecked, Verdict
from ...running.results import Result
from .findings import advice, fault, fine
from .inspection import Inspection

_FEWEST_CASES = 5
# A place in a ranking runs from 0 for the first hit to 1 for the last.
_NEAR_TOP = 0.3
_ROUNDING = 1e-6

# A result, and the scores of those of its hits that have one.
ScoredResult = tuple[Result, list[float]]


def scored(inspection: Inspection) -> list[ScoredResult]:
    """The results that have two scores or more to compare, with those scores."""
    rankings = []
    for result in inspection.results:
        scores = [hit.score for hit in result.hits if hit.score is not None]
        if len(scores) > 1:
            rankings.append((result, scores))
    if not rankings:
        raise NotChecked("needs scores; return (id, score) pairs")
    return rankings


def check(inspection: Inspection) -> Iterator[Verdict]:
    """Look for rankings in which a score rises, and tell unsorted hits from distances."""
    rankings = scored(inspection)
    rising = []
    for result, scores in rankings:
        # Sorting is the fast way past the many rankings that are in order.
        if scores != sorted(scores, reverse=True) and _first_rise(scores):
            rising.append((result, scores))
    if not rising:
        yield fine(f"scores fall with rank in all {len(rankings)} rankings")
        return

    example = _example(*rising[0])
    if _any_score_falls(rankings):
        remedy = "sort the hits by score or, if they were reranked, return the reranker's scores"
        yield fault(f"scores are out of order in {len(rising)} of {len(rankings)} rankings", example, remedy)
    elif _gold_is_near_top(rising):
        yield advice(
            "scores rise with rank and gold is near the top, so they look like distances; negate them", example
        )
    else:
        remedy = "sort the hits best first; if the scores are distances, negate them"
        yield fault("scores are out of order: they rise with rank in every ranking", example, remedy)


def _first_rise(scores: list[float]) -> int:
    """The first rank whose score is under the next by more than rounding, or 0."""
    for rank, (score, following) in enumerate(pairwise(scores), 1):
        if score < following and not math.isclose(score, following, rel_tol=_ROUNDING):
            return rank
    return 0


def _any_score_falls(rankings: Sequence[ScoredResult]) -> bool:
    for _, scores in rankings:
        negated = [-score for score in scores]
        if _first_rise(negated):
            return True
    return False


def _gold_is_near_top(rankings: Sequence[ScoredResult]) -> bool:
    """Scores that always rise are either distances in the right order, or similarities in the wrong one. Gold tells."""
    places = []
    for result, _ in rankings:
        rank = result.rank
        if rank:
            places.append((rank - 1) / (len(result.hits) - 1))
    return len(places) >= _FEWEST_CASES and sum(places) / len(places) < _NEAR_TOP


def _example(result: Result, scores: list[float]) -> str:
    rank = _first_rise(scores)
    return f"e.g. case {result.case.id}: rank {rank} scores {scores[rank - 1]:.6g} and the next {scores[rank]:.6g}"
