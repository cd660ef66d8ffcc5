"""The causes of a run's misses, counted, and what each is worth."""

import math
from collections.abc import Mapping, Sequence

from ..checks.why.explainer import Explainer
from ..gold.matching import find
from ..model.hits import Hit
from ..model.misses import MissCause, Why
from ..reports.contents import CauseCount, MissesReport, PerfectOrder
from ..running.results import Result, answerable, completed, mean_of
from ..scoring.measures import Measure, headline


def misses_report(results: Sequence[Result], whys: Mapping[str, Why], explainer: Explainer) -> MissesReport | None:
    """None if no case missed. The figures are over the answerable cases that ran."""
    results = answerable(results)
    by_cause: dict[tuple[MissCause, str | None], list[Result]] = {}
    for result in results:
        if result.missed:
            why = whys[result.case.id]
            by_cause.setdefault((why.cause, why.stage), []).append(result)
    if not by_cause:
        return None
    measure = headline(results[0].k)
    causes = []
    for (cause, stage), missed in by_cause.items():
        worth = math.fsum(measure.ceiling(result.judged.grades) for result in missed) / len(results)
        causes.append(CauseCount(cause, stage, len(missed), worth))
    causes.sort(key=lambda each: (-each.n, list(MissCause).index(each.cause), each.stage or ""))
    return MissesReport(
        n=len(results),
        measure=str(measure),
        value=mean_of(measure, results),
        causes=tuple(causes),
        perfect_order=_perfect_order(measure, results, explainer),
        searches=len(explainer.searches),
    )


def _perfect_order(measure: Measure, results: Sequence[Result], explainer: Explainer) -> PerfectOrder:
    """The mean if the gold among each case's known candidates stood first, as a perfect reranker would put it."""
    k = results[0].k
    depth = k
    unknown = 0
    values = []
    for result in results:
        entries = len(result.judged.grades)
        found = 0
        for _, grades in result.judged.credits:
            found += len(grades)
        if found < min(entries, measure.cutoff) and not result.error:
            candidates = explainer.candidates(result)
            if candidates is None:
                unknown += 1
            else:
                depth = max(depth, len(candidates))
                found = _found_among(candidates, result)
        # One hit may meet several entries, so the present order can be over this.
        values.append(max(min(found, measure.cutoff) / entries, result.value_of(measure)))
    return PerfectOrder(depth, math.fsum(values) / len(values), is_lower_bound=depth > k and unknown > 0)


def _found_among(candidates: Sequence[Hit], result: Result) -> int:
    hits = completed(candidates, result.corpus, result.case)
    found = 0
    for entry, rank in result.gold_ranks.items():
        if rank is not None or find(entry, hits, result.corpus).rank is not None:
            found += 1
    return found
