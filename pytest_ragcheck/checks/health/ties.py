"""Scores that are all the same, and gold that is in the top k only because a tie fell its way."""

from collections.abc import Iterator, Sequence

from ...model.hits import Hit
from ...model.verdicts import Verdict
from ...running.results import Result
from ...scoring.matching import meets
from ...text.wording import count, first_few
from .findings import advice, fault, fine
from .inspection import SAMPLE, Inspection
from .score_order import scored


def check(inspection: Inspection) -> Iterator[Verdict]:
    rankings = scored(inspection)
    # Copies of one passage have every right to one score.
    flat = [
        (r, scores)
        for r, scores in rankings
        if min(scores) == max(scores) and len({h.text or h.id for h in r.hits}) > 1
    ]
    one_score = len(flat) == len(rankings) and len({h.score for each in inspection.results for h in each.hits}) == 1
    if flat and (one_score or len(flat) >= max(3, 0.9 * len(rankings))):
        result, scores = flat[0]
        yield fault(
            f"every hit has the same score in {len(flat)} of {count(len(rankings), 'ranking')}",
            f"e.g. case {result.case.id}: all {len(scores)} hits score {scores[0]:.6g}",
            "the order is then chance or storage order; return real scores, or none",
        )
        return
    # Only gold that has the last hit's score can have tied with what was cut.
    edge = [each for each, scores in rankings if len(scores) == inspection.k and _gold_scoring(each, scores[-1])]
    lucky = [
        each.case.id for each in edge if each.response.surplus and _rival(each, [*each.hits, each.response.surplus])
    ]
    if unknown := [] if not inspection.can_search else [each for each in edge if not each.response.surplus][:SAMPLE]:
        responses = inspection.probe([each.case.request for each in unknown], {"k": inspection.deep_k})
        lucky += [
            each.case.id for each, response in zip(unknown, responses, strict=True) if _rival(each, response.hits)
        ]
    if lucky:
        yield advice(
            f"gold is in the top {inspection.k} only by a tie in {count(len(lucky), 'case')}: {first_few(lucky)}",
            "another order of equal scores would lose it; break ties by id, or score more finely",
        )
    else:
        yield fine(f"no gold is in the top {inspection.k} by a tie")


def _gold_scoring(result: Result, score: float | None) -> bool:
    return any(result.hits[rank - 1].score == score for rank, _ in result.judged.credits)


def _rival(result: Result, deeper: Sequence[Hit]) -> bool:
    """Whether a hit that was cut, and is not gold, has the score of a gold hit that was kept."""
    kept, gold = set(result.ids), {result.ids[rank - 1] for rank, _ in result.judged.credits}
    scores = {hit.score for hit in deeper if hit.id in gold} - {None}
    cut = (hit for hit in deeper if hit.id not in kept and hit.score in scores)
    return any(not any(meets(hit, entry) for entry in result.case.relevant) for hit in cut)
