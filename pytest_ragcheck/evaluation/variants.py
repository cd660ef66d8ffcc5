"""Ablations and sweep points, each set beside the full system."""

from collections.abc import Sequence
from dataclasses import replace
from statistics import fmean
from typing import NamedTuple

from ..checks.comparison import change, won_and_lost
from ..model.cases import Case
from ..model.verdicts import Kind
from ..reports.contents import Change, VariantCohort, VariantReport
from ..reports.json_writing import as_json_holds
from ..running.runs import Run
from ..scoring.measures import Measure, headline, means, reported_measures
from ..scoring.statistics import holm
from ..settings.values import Options
from .evaluation import Evaluation


class _Compared(NamedTuple):
    """A variant that the plan declares: the options that it changes, its run, and those of its branches."""

    kind: Kind
    options: Options
    run: Run
    branches: Sequence[Run]


def variant_reports(evaluation: Evaluation) -> dict[str, VariantReport]:
    """The variants that ran some cohort whole, by name."""
    if not evaluation.system.can_search:
        return {}
    variants = _declared(evaluation)
    if not variants:
        return {}
    cohorts: dict[str, dict[str, VariantCohort]] = {name: {} for name in variants}
    for cohort in evaluation.dataset.cohort_names:
        for name, figures in _on_cohort(evaluation, variants, cohort).items():
            cohorts[name][cohort] = figures
    reports = {}
    for name, variant in variants.items():
        if cohorts[name]:
            reports[name] = VariantReport(variant.kind, variant.run.k, as_json_holds(variant.options), cohorts[name])
    return reports


def _declared(evaluation: Evaluation) -> dict[str, _Compared]:
    variants = {}
    for ablation in evaluation.plan.ablations:
        run = evaluation.run_with(ablation.name, ablation.options)
        variants[ablation.name] = _Compared(Kind.ABLATION, ablation.options, run, [])
    for sweep in evaluation.plan.sweeps:
        for name, options in sweep.points.items():
            run = evaluation.run_with(name, options)
            variants[name] = _Compared(Kind.SWEEP, options, run, evaluation.branch_runs(options))
    return variants


def _on_cohort(evaluation: Evaluation, variants: dict[str, _Compared], cohort: str) -> dict[str, VariantCohort]:
    cases = [case for case in evaluation.dataset.cohort(cohort) if not case.unanswerable]
    if not cases or not _has_run(evaluation.run, cases):
        return {}
    found = {}
    for name, variant in variants.items():
        if _has_run(variant.run, cases):
            found[name] = _beside(evaluation.run, variant, cases, evaluation.plan.named_measures)
    corrected = holm([figures.change.p for figures in found.values()])
    for name, p in zip(list(found), corrected, strict=True):
        found[name] = replace(found[name], change=replace(found[name].change, p_corrected=p))
    return found


def _has_run(run: Run, cases: Sequence[Case]) -> bool:
    return len(run.known_results(cases)) == len(cases)


def _beside(full: Run, variant: _Compared, cases: Sequence[Case], named: Sequence[Measure]) -> VariantCohort:
    before = full.known_results(cases)
    after = variant.run.known_results(cases)
    measures = reported_measures(variant.run.k, named)
    values = means(measures, [result.judged for result in after])
    lead = headline(min(variant.run.k, full.k))
    moved = change(lead, before, after)
    won, lost = won_and_lost(before, after)
    return VariantCohort(
        n=len(cases),
        measures=dict(zip(map(str, measures), values, strict=True)),
        errors=sum(result.error is not None for result in after),
        change=Change(str(lead), moved.mean, moved.interval, moved.p, p_corrected=moved.p),
        won=tuple(won),
        lost=tuple(lost),
        overlap=_overlap(variant.branches, cases),
    )


def _overlap(branches: Sequence[Run], cases: Sequence[Case]) -> float | None:
    if not branches or not all(_has_run(branch, cases) for branch in branches):
        return None
    first, second = branches
    shares = []
    for one, other in zip(first.known_results(cases), second.known_results(cases), strict=True):
        shares.append(len(set(one.ids) & set(other.ids)) / max(len(one.hits), len(other.hits), 1))
    return fmean(shares)
