"""Scores that disagree with the order of the hits."""

import math
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from ...core.hits import Hit
from ...core.verdicts import NotChecked, Verdict
from ...evaluation.results import Result
from .causes import Cause
from .findings import advice, fault, fine
from .prober import Prober
from .survey import survey
from .targets import has_best_at_both_ends

_FEWEST_CASES = 5
# A place in a ranking runs from 0 for the first hit to 1 for the last.
_NEAR_TOP = 0.3
_ROUNDING = 1e-6
# If the first hit outscores this many later ones and is never outscored, that is no chance.
_FEWEST_BEHIND_THE_FIRST = 20


class Scored(NamedTuple):
    """A ranking, and the scores of those of its hits that have one."""

    # A case's result, or else the id of the passage whose words were the query.
    source: Result | str
    hits: Sequence[Hit]
    scores: list[float]
    # That of the first gold hit, or of the passage.
    rank: int | None

    def __str__(self) -> str:
        if isinstance(self.source, Result):
            return f"case {self.source.case.id}"
        return f"the words of {self.source}"


def scored(prober: Prober) -> list[Scored]:
    """The rankings that have two scores or more to compare: those of the cases or, with none, of the survey."""
    rankings = []
    for result in prober.any_results:
        rankings.append(Scored(result, result.hits, _scores(result.hits), result.rank))
    if not rankings:
        for trial in survey(prober):
            rankings.append(Scored(trial.passage.id, trial.hits, _scores(trial.hits), trial.first_rank))
    rankings = [ranking for ranking in rankings if len(ranking.scores) > 1]
    if not rankings:
        raise NotChecked("needs scores; return (id, score) pairs")
    return rankings


def _scores(hits: Sequence[Hit]) -> list[float]:
    return [hit.score for hit in hits if hit.score is not None]


def check(prober: Prober) -> Iterator[Verdict]:
    """Look for rankings in which a score rises, and tell unsorted hits from distances and from a chosen order."""
    rankings = scored(prober)
    rising = []
    for ranking in rankings:
        # Sorting is the fast way past the many rankings that are in order.
        if ranking.scores != sorted(ranking.scores, reverse=True) and _first_rise(ranking.scores):
            rising.append(ranking)
    if not rising:
        yield fine(f"scores fall with rank in all {len(rankings)} rankings")
        return

    example = _example(rising[0])
    some = f"{len(rising)} of {len(rankings)} rankings"
    if not _any_score_falls(rankings):
        yield _assess_rising_throughout(rising, example)
    elif _are_dealt_to_both_ends(rising):
        yield advice(f"the best hits stand at both ends in {some}, as for a long prompt; measures take that order")
    elif _first_is_always_best(rankings) and not _rest_is_in_another_order(rising):
        yield advice(f"the first hit always scores best, and later ones are out of order in {some}, as after MMR")
    else:
        remedy = "sort the hits by score or, if they were reranked, return the reranker's scores"
        yield fault(f"scores are out of order in {some}", example, remedy, causes=[Cause.LOST_ORDER])


def _assess_rising_throughout(rising: Sequence[Scored], example: str) -> Verdict:
    if _gold_is_near_top(rising):
        what = "scores rise with rank and the right hit is near the top"
        return advice(f"{what}, so they look like distances; negate them", example)
    remedy = "sort the hits best first; if the scores are distances, negate them"
    lines = ["scores are out of order: they rise with rank in every ranking", example, remedy]
    return fault(*lines, causes=[Cause.REVERSED_ORDER])


def _first_rise(scores: list[float]) -> int:
    """The first rank whose score is under the next by more than rounding, or 0."""
    for rank, (score, following) in enumerate(pairwise(scores), 1):
        if score < following and not math.isclose(score, following, rel_tol=_ROUNDING):
            return rank
    return 0


def _any_score_falls(rankings: Sequence[Scored]) -> bool:
    for ranking in rankings:
        negated = [-score for score in ranking.scores]
        if _first_rise(negated):
            return True
    return False


def _are_dealt_to_both_ends(rankings: Sequence[Scored]) -> bool:
    long = [ranking.scores for ranking in rankings if len(ranking.scores) > 3]
    return len(long) >= _FEWEST_CASES and all(map(has_best_at_both_ends, long))


def _first_is_always_best(rankings: Sequence[Scored]) -> bool:
    """MMR takes the best hit first, and then trades score for variety."""
    behind = 0
    for ranking in rankings:
        if _first_rise([ranking.scores[0], max(ranking.scores)]):
            return False
        behind += len(ranking.scores) - 1
    return len(rankings) >= _FEWEST_CASES and behind >= _FEWEST_BEHIND_THE_FIRST


def _rest_is_in_another_order(rankings: Sequence[Scored]) -> bool:
    """Whether the hits after the first are always worst first, or always by id. MMR's are neither."""
    rising = all(ranking.scores[1:] == sorted(ranking.scores[1:]) for ranking in rankings)
    later_ids = [[hit.id for hit in ranking.hits[1:]] for ranking in rankings]
    by_id = all(ids == sorted(ids) for ids in later_ids)
    return max(map(len, later_ids)) > 2 and (rising or by_id)


def _gold_is_near_top(rankings: Sequence[Scored]) -> bool:
    """Scores that always rise are either distances in the right order, or similarities in the wrong one. Gold tells."""
    places = []
    for ranking in rankings:
        if ranking.rank:
            places.append((ranking.rank - 1) / (len(ranking.hits) - 1))
    return len(places) >= _FEWEST_CASES and sum(places) / len(places) < _NEAR_TOP


def _example(ranking: Scored) -> str:
    scores = ranking.scores
    rank = _first_rise(scores)
    return f"e.g. {ranking}: rank {rank} scores {scores[rank - 1]:.6g} and the next {scores[rank]:.6g}"
