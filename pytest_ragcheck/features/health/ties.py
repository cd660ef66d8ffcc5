"""Scores that are all the same, and gold that is in the top k only because a tie fell its way."""

from collections.abc import Iterator, Sequence

from ...core.hits import Hit
from ...core.verdicts import Verdict
from ...core.wording import count, first_few
from ...evaluation.results import Result
from ...gold.matching import meets
from .causes import Cause
from .findings import advice, fault, fine
from .prober import Prober
from .probes import DEEP, TOO_FEW_CALLS
from .score_order import Scored, scored

_FEWEST_FLAT_RANKINGS = 3
_NEARLY_ALL = 0.9


def check(prober: Prober) -> Iterator[Verdict]:
    """Look for rankings with one score throughout and, if they are rare, for gold that ties with a hit that was cut."""
    rankings = scored(prober)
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


def _flat_scores(prober: Prober, rankings: Sequence[Scored]) -> Verdict | None:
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


def _distinct_scores(results: Sequence[Result | Scored]) -> set[float | None]:
    scores = set()
    for result in results:
        for hit in result.hits:
            scores.add(hit.score)
    return scores


def _lucky_cases(prober: Prober, rankings: Sequence[Scored]) -> list[str]:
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
        elif _rival_was_cut(result, [*result.hits, next_hit]):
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
            if _rival_was_cut(asked[position], response.hits):
                lucky.append(asked[position].case.id)
    return lucky


def _gold_has_score(result: Result, score: float) -> bool:
    for rank, _ in result.judged.credits:
        if result.hits[rank - 1].score == score:
            return True
    return False


def _rival_was_cut(result: Result, deeper: Sequence[Hit]) -> bool:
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
