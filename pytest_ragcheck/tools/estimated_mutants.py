"""Mutants of a report that has none. It holds only the top k, so no hit moves up from below."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

from ..core.cases import ALL
from ..core.hits import Hit
from ..features.gates.bounds import gated_measures
from ..features.mutants.damage import CaseRanking, mutants_of
from ..features.mutants.report import MutantReport
from ..gold.matching import Judged, judge
from ..measures.measures import ABSTAIN, known_means
from ..report.data import CaseReport, ReportData


def estimated_mutants(report: ReportData) -> list[MutantReport]:
    """Their means and costs, with no word on what notices them. A report of the first release has none."""
    if any(case.judged is None for case in report.cases):
        return []
    specimens = list(map(_specimen, report.cases))
    real = [case.hits for case in report.cases]
    judges = list(map(_judge_of, report.cases))
    before = _means(report, [case.judged for case in report.cases if case.judged], ALL)
    reports = []
    for mutant in mutants_of(specimens, report.k):
        rankings = list(map(mutant.damage, specimens))
        changed = sum(tuple(one) != tuple(other) for one, other in zip(rankings, real, strict=True))
        if changed:
            judged = [judge_of_case(hits) for judge_of_case, hits in zip(judges, rankings, strict=True)]
            means = {name: _means(report, judged, name) for name in (*report.origins, ALL)}
            cost = {measure: value - means[ALL][measure] for measure, value in before.items()}
            reports.append(MutantReport(mutant.name, False, (), mutant.part, changed, cost, means))
    return reports


def _specimen(case: CaseReport) -> CaseRanking:
    assert case.judged is not None
    gold_ids = {case.hits[rank - 1].id for rank, _ in case.judged.credits if rank <= len(case.hits)}
    return CaseRanking(case.id, case.hits, gold_ids, unanswerable=not case.relevant)


def _means(report: ReportData, of_each_case: Sequence[Judged], cohort: str) -> dict[str, float]:
    judged = []
    abstained = []
    members = {case.id for case in report.cases_in(cohort)}
    for case, ranking in zip(report.cases, of_each_case, strict=True):
        if case.id not in members:
            continue
        if case.relevant:
            judged.append(ranking)
        else:
            abstained.append(not ranking.returned)
    means = known_means(gated_measures(report.k), judged)
    if abstained:
        means[str(ABSTAIN)] = sum(abstained) / len(abstained)
    return means


def _judge_of(case: CaseReport) -> Callable[[Sequence[Hit]], Judged]:
    """The gold itself, which several hits may meet, unless the report lacks the text or the corpus that it needs."""
    assert case.judged is not None
    if judge(case.gold, case.hits).credits == case.judged.credits:
        return partial(judge, case.gold)
    return partial(_with_credits_moved, case)


def _with_credits_moved(case: CaseReport, hits: Sequence[Hit]) -> Judged:
    """Each credit goes with its hit."""
    assert case.judged is not None
    earned = {case.hits[rank - 1].id: grades for rank, grades in case.judged.credits if rank <= len(case.hits)}
    credits = []
    for rank, hit in enumerate(hits, 1):
        if hit.id in earned:
            credits.append((rank, earned.pop(hit.id)))
    return replace(case.judged, credits=tuple(credits), returned=len(hits))
