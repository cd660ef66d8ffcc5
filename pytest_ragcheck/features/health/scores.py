"""The checks of the hits' scores: `score_order` and `ties`.

`score_order` finds scores that disagree with the order of the hits. `ties` finds scores that are all the same, and gold
that is in the top k only because a tie fell its way.
"""

import math
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from ...core.hits import Hit
from ...core.verdicts import NotChecked, Verdict
from ...core.wording import count, first_few
from ...evaluation.results import Result
from ...gold.matching import meets
from .findings import Cause, advice, fault, fine
from .prober import Prober
from .probes import DEEP, TOO_FEW_CALLS, has_best_at_both_ends
from .survey import survey

_FEWEST_CASES = 5
# A place in a ranking runs from 0 for the first hit to 1 for the last.
_NEAR_TOP = 0.3
_ROUNDING = 1e-6
# If the first hit outscores this many later ones and is never outscored, that is no chance.
_FEWEST_BEHIND_THE_FIRST = 20

_FEWEST_FLAT_RANKINGS = 3
_NEARLY_ALL = 0.9


class _ScoredRanking(NamedTuple):
    """A ranking, and the scores of those of its hits that have one."""

    # A case's result, or else the id of the passage whose words were the query.
    source: Result | str
    hits: Sequence[Hit]
    scores: list[float]
    # The rank of the first gold hit, or of the passage.
    rank: int | None

    def __str__(self) -> str:
        if isinstance(self.source, Result):
            return f"case {self.source.case.id}"
        return f"the words of {self.source}"


def check_score_order(prober: Prober) -> Iterator[Verdict]:
    """Look for rankings in which a score rises, and tell unsorted hits from distances and from a chosen order."""
    rankings = _scored_rankings(prober)
    rising = []
    for ranking in rankings:
        # Sorting is the fast way past the many rankings that are in order.
        if ranking.scores != sorted(ranking.scores, reverse=True) and _first_rise(ranking.scores):
            rising.append(ranking)
    if not rising:
        yield fine(f"scores fall with rank in all {len(rankings)} rankings")
        return

    example = _example_of_rise(rising[0])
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


def check_ties(prober: Prober) -> Iterator[Verdict]:
    """Look for rankings with one score throughout and, if they are rare, for gold that ties with a hit that was cut."""
    rankings = _scored_rankings(prober)
    finding = _flat_scores(prober, rankings)
    if finding is not None:
        yield finding
        return
    if not prober.dataset.cases:
        yield fine(f"scores vary within {count(len(rankings), 'ranking')}")
        return

    lucky = _lucky_cases(prober, rankings)
    if lucky:
        yield advice(
            f"gold is in the top {prober.k} only by a tie in {count(len(lucky), 'case')}: {first_few(lucky)}",
            "another order of equal scores would lose it; break ties by id, or score more finely",
        )
    else:
        yield fine(f"no gold is in the top {prober.k} by a tie")


def _scored_rankings(prober: Prober) -> list[_ScoredRanking]:
    """The rankings that have two scores or more to compare: those of the cases or, with none, of the survey."""
    rankings = []
    for result in prober.any_results:
        rankings.append(_ScoredRanking(result, result.hits, _scores(result.hits), result.rank))
    if not rankings:
        for trial in survey(prober):
            rankings.append(_ScoredRanking(trial.passage.id, trial.hits, _scores(trial.hits), trial.first_rank))
    rankings = [ranking for ranking in rankings if len(ranking.scores) > 1]
    if not rankings:
        raise NotChecked("needs scores; return (id, score) pairs")
    return rankings


def _scores(hits: Sequence[Hit]) -> list[float]:
    return [hit.score for hit in hits if hit.score is not None]


def _assess_rising_throughout(rising: Sequence[_ScoredRanking], example: str) -> Verdict:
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


def _any_score_falls(rankings: Sequence[_ScoredRanking]) -> bool:
    for ranking in rankings:
        negated = [-score for score in ranking.scores]
        if _first_rise(negated):
            return True
    return False


def _are_dealt_to_both_ends(rankings: Sequence[_ScoredRanking]) -> bool:
    long = [ranking.scores for ranking in rankings if len(ranking.scores) > 3]
    return len(long) >= _FEWEST_CASES and all(map(has_best_at_both_ends, long))


def _first_is_always_best(rankings: Sequence[_ScoredRanking]) -> bool:
    """MMR takes the best hit first, and then trades score for variety."""
    behind = 0
    for ranking in rankings:
        if _first_rise([ranking.scores[0], max(ranking.scores)]):
            return False
        behind += len(ranking.scores) - 1
    return len(rankings) >= _FEWEST_CASES and behind >= _FEWEST_BEHIND_THE_FIRST


def _rest_is_in_another_order(rankings: Sequence[_ScoredRanking]) -> bool:
    """Whether the hits after the first are always worst first, or always by id. MMR's are neither."""
    rising = all(ranking.scores[1:] == sorted(ranking.scores[1:]) for ranking in rankings)
    later_ids = [[hit.id for hit in ranking.hits[1:]] for ranking in rankings]
    by_id = all(ids == sorted(ids) for ids in later_ids)
    return max(map(len, later_ids)) > 2 and (rising or by_id)


def _gold_is_near_top(rankings: Sequence[_ScoredRanking]) -> bool:
    """Scores that always rise are either distances in the right order, or similarities in the wrong one. Gold tells."""
    places = []
    for ranking in rankings:
        if ranking.rank:
            places.append((ranking.rank - 1) / (len(ranking.hits) - 1))
    return len(places) >= _FEWEST_CASES and sum(places) / len(places) < _NEAR_TOP


def _example_of_rise(ranking: _ScoredRanking) -> str:
    scores = ranking.scores
    rank = _first_rise(scores)
    return f"e.g. {ranking}: rank {rank} scores {scores[rank - 1]:.6g} and the next {scores[rank]:.6g}"


def _flat_scores(prober: Prober, rankings: Sequence[_ScoredRanking]) -> Verdict | None:
    """A fault if nearly every ranking gives all its hits the same score."""
    flat = []
    for ranking in rankings:
        if min(ranking.scores) == max(ranking.scores):
            # Copies of one passage have every right to one score.
            contents = {hit.text or hit.id for hit in ranking.hits}
            if len(contents) > 1:
                flat.append(ranking)

    nearly_all_flat = len(flat) >= max(_FEWEST_FLAT_RANKINGS, _NEARLY_ALL * len(rankings))
    one_score_everywhere = len(flat) == len(rankings) and len(_distinct_scores(prober.any_results or rankings)) == 1
    if not nearly_all_flat and not one_score_everywhere:
        return None
    scores = flat[0].scores
    return fault(
        f"every hit has the same score in {len(flat)} of {count(len(rankings), 'ranking')}",
        f"e.g. {flat[0]}: all {len(scores)} hits score {scores[0]:.6g}",
        "the order is then chance or storage order; return real scores, or none",
        causes=[Cause.WEAK_SCORING],
    )


def _distinct_scores(results: Sequence[Result | _ScoredRanking]) -> set[float | None]:
    scores = set()
    for result in results:
        for hit in result.hits:
            scores.add(hit.score)
    return scores


def _lucky_cases(prober: Prober, rankings: Sequence[_ScoredRanking]) -> list[str]:
    """The ids of the cases whose gold is in the top k only because a tie fell its way."""
    lucky = []
    next_hit_unknown = []
    for result, _, scores, _ in rankings:
        # Only gold that has the last hit's score can have tied with what was cut.
        if not isinstance(result, Result) or len(scores) != prober.k or not _gold_has_score(result, scores[-1]):
            continue
        next_hit = result.response.surplus
        if next_hit is None:
            next_hit_unknown.append(result)
        elif _tied_hit_was_cut(result, [*result.hits, next_hit]):
            lucky.append(result.case.id)

    if next_hit_unknown and not prober.can_search:
        cases = count(len(next_hit_unknown), "case")
        prober.log.missing.append(f"ties at the cut in {cases}, since the stored run holds no hit past it")
    elif next_hit_unknown:
        asked = next_hit_unknown[: prober.log.room]
        if len(asked) < len(next_hit_unknown):
            cases = count(len(next_hit_unknown) - len(asked), "case")
            prober.log.missing.append(f"ties at the cut in {cases}, which {TOO_FEW_CALLS}")
        responses = prober.answered([result.case.request for result in asked], {"k": prober.deep_k}, DEEP)
        for position, response in responses.items():
            if _tied_hit_was_cut(asked[position], response.hits):
                lucky.append(asked[position].case.id)
    return lucky


def _gold_has_score(result: Result, score: float) -> bool:
    for rank, _ in result.judged.credits:
        if result.hits[rank - 1].score == score:
            return True
    return False


def _tied_hit_was_cut(result: Result, deeper: Sequence[Hit]) -> bool:
    """Whether a hit that was cut, and is not gold, has the score of a gold hit that was kept."""
    kept = set(result.ids)
    kept_gold = set()
    for rank, _ in result.judged.credits:
        kept_gold.add(result.hits[rank - 1].id)
    gold_scores = set()
    for hit in deeper:
        if hit.id in kept_gold and hit.score is not None:
            gold_scores.add(hit.score)
    for hit in deeper:
        if hit.id in kept or hit.score not in gold_scores:
            continue
        is_gold = any(meets(hit, entry, result.corpus) for entry in result.case.relevant)
        if not is_gold:
            return True
    return False
