"""Scores that disagree with the order of the hits."""

import math
from collections.abc import Iterator
from itertools import pairwise

from ...model.verdicts import NotChecked, Verdict
from ...running.results import Result
from .findings import advice, fault, fine
from .inspection import Inspection

_FEWEST_CASES = 5


def scored(inspection: Inspection) -> list[tuple[Result, list[float]]]:
    """The results that have two scores or more to compare, with those scores."""
    pairs = [(each, [hit.score for hit in each.hits if hit.score is not None]) for each in inspection.results]
    if not (found := [(each, scores) for each, scores in pairs if len(scores) > 1]):
        raise NotChecked("needs scores; return (id, score) pairs")
    return found


def check(inspection: Inspection) -> Iterator[Verdict]:
    rankings = scored(inspection)
    rising = [(each, scores) for each, scores in rankings if scores != sorted(scores, reverse=True) and _rise(scores)]
    if not rising:
        yield fine(f"scores fall with rank in all {len(rankings)} rankings")
        return
    result, scores = rising[0]
    rank = _rise(scores)
    example = f"e.g. case {result.case.id}: rank {rank} scores {scores[rank - 1]:.6g} and the next {scores[rank]:.6g}"
    if any(_rise([-score for score in scores]) for _, scores in rankings):
        remedy = "sort the hits by score or, if they were reranked, return the reranker's scores"
        yield fault(f"scores are out of order in {len(rising)} of {len(rankings)} rankings", example, remedy)
        return
    # Scores that always rise are either distances in the right order, or similarities in the wrong one. Gold tells.
    places = [(each.rank - 1) / (len(each.hits) - 1) for each, _ in rising if each.rank]
    if len(places) >= _FEWEST_CASES and sum(places) / len(places) < 0.3:
        yield advice(
            "scores rise with rank and gold is near the top, so they look like distances; negate them", example
        )
    else:
        remedy = "sort the hits best first; if the scores are distances, negate them"
        yield fault("scores are out of order: they rise with rank in every ranking", example, remedy)


def _rise(scores: list[float]) -> int:
    """The first rank whose score is under the next by more than rounding, or 0."""
    steps = enumerate(pairwise(scores), 1)
    return next((rank for rank, (a, b) in steps if a < b and not math.isclose(a, b, rel_tol=1e-6)), 0)
