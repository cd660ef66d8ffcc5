"""The figures of each variant beside the full system's, and the best point of each sweep.

They are made for the report from results that are already known, so a cohort that did not run whole has none.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from statistics import fmean

from ...core.cases import ALL, Case
from ...evaluation.case_reports import other_ranking
from ...evaluation.evaluation import Evaluation
from ...evaluation.plan import Plan
from ...evaluation.results import Result, answerable, cohort_means, groups_of, why_unmeasurable
from ...evaluation.runs import Run
from ...measures.measures import Measure, headline
from ...measures.moves import Move
from ...measures.statistics import Difference, cross_validated_gain, difference, holm
from ...report.data import AT_OWN_K, Change, OtherRanking
from ...report.json_writing import as_json_holds
from . import SWEEP, SYSTEM
from .budgets import recall_by_tokens
from .comparison import Compared, cases_of, change, changes_at_own_k, changes_in, move_of, side_by_side, won_and_lost
from .fit import why_gold_does_not_fit, why_incomparable
from .sections import BestPoint, VariantCohort, VariantReport

# A gain that is smaller is rounding.
_LEAST_GAIN = 1e-9


def is_comparable(full: Run, variant: Compared) -> bool:
    """Whether the gold fits the variant. If not, its figures would only mislead, and its check says why."""
    if variant.kind is SYSTEM:
        return why_incomparable(full, variant.run) is None
    return why_gold_does_not_fit(full, variant.run, full.dataset.cases) is None


def variant_reports(evaluation: Evaluation, variants: Mapping[str, Compared]) -> dict[str, VariantReport]:
    """The figures of the variants that ran some cohort whole, by name."""
    cohorts: dict[str, dict[str, VariantCohort]] = {name: {} for name in variants}
    for cohort in evaluation.dataset.cohort_names:
        for name, figures in _on_cohort(evaluation, variants, cohort).items():
            cohorts[name][cohort] = figures
    reports = {name: replace(bare_report(variants[name]), cohorts=some) for name, some in cohorts.items() if some}
    for name, report in reports.items():
        if variants[name].kind is SYSTEM and ALL in report.cohorts:
            sides = side_by_side(evaluation.run, variants[name].run, ALL)
            reports[name] = replace(report, by_tokens=recall_by_tokens(*map(answerable, sides)))
    return reports


def bare_report(variant: Compared) -> VariantReport:
    """A variant's entry in the report, as yet with no figures."""
    retriever = variant.run.variant.system.profile.name if variant.kind is SYSTEM else None
    return VariantReport(variant.kind.name, variant.run.k, as_json_holds(variant.options), {}, retriever)


def other_rankings(evaluation: Evaluation, variants: Mapping[str, Compared]) -> dict[str, dict[str, OtherRanking]]:
    """By case and then by variant: each result of a rival, and those of the others that won or lost their case."""
    full = {result.case.id: result for result in evaluation.known_results}
    rankings: dict[str, dict[str, OtherRanking]] = {}
    for name, variant in variants.items():
        for result in variant.run.known_results(variant.run.dataset.cases):
            id = result.case.id
            if id in full and (variant.kind is SYSTEM or move_of(full[id], result) is not Move.SAME):
                # A sweep may have a hundred points, whose hits would be most of the report.
                rankings.setdefault(id, {})[name] = other_ranking(result, with_hits=variant.kind is not SWEEP)
    return rankings


def best_points(evaluation: Evaluation, key: str, points: Mapping[str, Compared]) -> dict[str, BestPoint]:
    """A sweep's best point for each cohort that all of its points ran whole and with no error."""
    found = {}
    for cohort in evaluation.dataset.cohort_names:
        cases = [case for case in evaluation.dataset.cohort(cohort) if not case.unanswerable]
        best = _best_point(evaluation, key, {name: point.run for name, point in points.items()}, cases)
        if best is not None:
            found[cohort] = best
    return found


def _lead_measure(plan: Plan, *runs: Sequence[Result]) -> Measure:
    """What these results are compared on: the first budget that the settings name, and else recall at a rank."""
    for measure in plan.named_measures:
        if measure.is_budget and not any(why_unmeasurable(measure, results) for results in runs):
            return measure
    return headline(min(results[0].k for results in runs))


def _on_cohort(evaluation: Evaluation, variants: Mapping[str, Compared], cohort: str) -> dict[str, VariantCohort]:
    cases = evaluation.dataset.cohort(cohort)
    if all(case.unanswerable for case in cases) or not _has_run(evaluation.run, cases):
        return {}
    found = {}
    for name, variant in variants.items():
        own_cases = cases_of(variant.run, cases)
        if _has_run(variant.run, own_cases):
            found[name] = _figures_of(evaluation, variant, own_cases)
    return _corrected(found)


def _corrected(found: dict[str, VariantCohort]) -> dict[str, VariantCohort]:
    """The figures with Holm's correction, which is made together for the p-values that the tables show."""
    shown = holm([figures.shown_change.p for figures in found.values()])
    at_one_rank = holm([figures.change.p for figures in found.values()])
    corrected = {}
    for (name, figures), shown_p, other_p in zip(found.items(), shown, at_one_rank, strict=True):
        if figures.change_at_own_k is None:
            corrected[name] = replace(figures, change=replace(figures.change, p_corrected=shown_p))
        else:
            at_own_k = replace(figures.change_at_own_k, p_corrected=shown_p)
            moved = replace(figures.change, p_corrected=other_p)
            corrected[name] = replace(figures, change=moved, change_at_own_k=at_own_k)
    return corrected


def _has_run(run: Run, cases: Sequence[Case]) -> bool:
    return len(run.known_results(cases)) == len(cases)


def _figures_of(evaluation: Evaluation, variant: Compared, cases: Sequence[Case]) -> VariantCohort:
    every_before = evaluation.run.known_results(cases)
    every_after = variant.run.known_results(cases)
    before = answerable(every_before)
    after = answerable(every_after)
    lead = _lead_measure(evaluation.plan, before, after)
    at_own_k = None
    if variant.run.k != evaluation.run.k and not lead.is_budget:
        at_own_k = _reported(AT_OWN_K, difference(changes_at_own_k(before, after), groups_of(before)))
    won, lost = won_and_lost(every_before, every_after)
    return VariantCohort(
        n=len(after),
        measures=cohort_means(evaluation.plan.measures_at(variant.run.k), every_after),
        errors=sum(result.error is not None for result in every_after),
        change=_reported(str(lead), change(lead, before, after)),
        won=tuple(won),
        lost=tuple(lost),
        overlap=_branch_overlap(variant.branches, [result.case for result in after]),
        change_at_own_k=at_own_k,
    )


def _reported(measure: str, found: Difference) -> Change:
    return Change(measure, found.mean, found.interval, found.p, p_corrected=found.p)


def _branch_overlap(branches: Sequence[Run], cases: Sequence[Case]) -> float | None:
    """The mean share of hits that two branches have in common; None unless both ran on all these cases."""
    if not branches or not all(_has_run(branch, cases) for branch in branches):
        return None
    first, second = branches
    shares = []
    for one, other in zip(first.known_results(cases), second.known_results(cases), strict=True):
        shares.append(len(set(one.ids) & set(other.ids)) / max(len(one.hits), len(other.hits), 1))
    return fmean(shares)


def _best_point(evaluation: Evaluation, key: str, runs: Mapping[str, Run], cases: Sequence[Case]) -> BestPoint | None:
    before = evaluation.run.known_results(cases)
    points = {name: run.known_results(cases) for name, run in runs.items()}
    if not cases or not all(_is_whole(results, cases) for results in (before, *points.values())):
        return None
    measure = _lead_measure(evaluation.plan, before, *points.values())
    measure_name = str(measure)
    changes = {}
    for name, after in points.items():
        if key == "k" and not measure.is_budget:
            measure_name = AT_OWN_K
            changes[name] = changes_at_own_k(before, after)
        else:
            changes[name] = changes_in(measure, before, after)
    gains = {name: math.fsum(each) / len(cases) for name, each in changes.items()}
    tied = [name for name, gain in gains.items() if gain >= max(gains.values()) - _LEAST_GAIN]
    best = max(tied, key=lambda name: _tie_break(runs[name]))
    groups = groups_of(before)
    held_out = cross_validated_gain(list(changes.values()), groups)
    if gains[best] <= _LEAST_GAIN:
        return BestPoint(None, measure_name, 0.0, held_out, len(set(groups)))
    return BestPoint(best, measure_name, gains[best], held_out, len(set(groups)))


def _tie_break(run: Run) -> tuple[int, int]:
    """A key for points that gain alike: the best abstains most often, and then returns the fewest hits."""
    results = run.known_results(run.dataset.cases)
    abstained = sum(result.case.unanswerable and result.abstained for result in results)
    return abstained, -sum(len(result.hits) for result in results)


def _is_whole(results: Sequence[Result], cases: Sequence[Case]) -> bool:
    return len(results) == len(cases) and not any(result.error for result in results)
