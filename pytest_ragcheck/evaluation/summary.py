"""The report of a run. Nothing is retrieved or decided here."""

from collections.abc import Mapping, Sequence

from ..checks.cases import faults, stale_gold
from ..checks.health import CHECKS, HealthCheck
from ..checks.health.diagnosis import linked
from ..gold.coverage import Coverage, coverage_of
from ..model.cases import Case
from ..model.cohorts import ALL
from ..model.mutants import MutantReport
from ..model.requests import Response
from ..model.verdicts import Kind, Status, Verdict
from ..reports.contents import CheckReport, CohortReport, Contents, Unanswerable
from ..reports.json_writing import as_json_holds
from ..reports.redacting import redacted
from ..reports.report import Report
from ..running.identical_ids import is_other_than_its_gold, own_id_notes
from ..running.results import Result, answerable, cohort_means, groups_of
from ..running.runs import Run
from ..scoring.measures import Measure, headline, reported_ranks
from ..scoring.statistics import interval
from ..scoring.tokens import ESTIMATE_NAME
from ..settings.options import format_options
from ..text.redaction import hides_passages
from ..text.wording import count, first_few
from .cases import case_report
from .collections import collections_report
from .evaluation import Evaluation
from .flattery import flattery_notes
from .outcomes import Outcomes
from .plan import Check
from .token_notes import budget_notes
from .variants import measures_of, variant_reports

_MEASUREMENTS = (Kind.SWEEP, Kind.LATENCY)


def make_report(evaluation: Evaluation, outcomes: Outcomes, partial: bool, brief: bool = False) -> Report:
    """A `brief` report has only what the terminal shows: the cases that missed or failed, and fewer intervals."""
    run = evaluation.run
    dataset = evaluation.dataset
    results = run.known_results(dataset.cases)
    measures = measures_of(run.k, evaluation.plan)

    cases = []
    whys = {}
    for result in results:
        fails = outcomes.cases.get(result.case.id)
        why = evaluation.why(result, may_search=False)
        if why is not None:
            whys[result.case.id] = why
        if not brief:
            cases.append(case_report(result, fails, evaluation.locator, why, measures))
        elif fails or result.missed:
            cases.append(case_report(result, fails, evaluation.locator, why))

    with_intervals = [Measure("R", rank) for rank in reported_ranks(run.k)]
    if brief:
        with_intervals = [headline(run.k)]
    whole = _cohort_report(run, dataset.cohort(ALL), measures, with_intervals)
    cohorts = {}
    for name in dataset.cohort_names:
        members = dataset.cohort(name)
        # A lone origin has the figures of all the cases.
        if members == dataset.cohort(ALL):
            cohorts[name] = whole
        else:
            cohorts[name] = _cohort_report(run, members, measures, with_intervals)

    verdicts = _with_linked_findings(evaluation, outcomes.verdicts)
    checks = [_check_report(check, verdicts.get(check.key), outcomes) for check in evaluation.plan.checks]
    probes: set[str] = set()
    for verdict in outcomes.verdicts.values():
        probes.update(verdict.probes)

    misses = None
    if any(result.missed for result in results):
        from .misses import misses_report

        misses = misses_report(results, whys, evaluation.explainer)
    variants = variant_reports(evaluation)
    sweeps = {}
    if evaluation.plan.sweeps:
        from .sweeps import best_points

        sweeps = best_points(evaluation, variants)

    contents = Contents(
        passed=outcomes.passed,
        k=run.k,
        partial=partial or len(results) < len(dataset.cases),
        retriever=evaluation.system.profile.name,
        options=as_json_holds(dict(run.options)),
        origins=tuple(dataset.origins),
        cohorts=cohorts,
        cases=tuple(cases),
        checks=tuple(check for check in checks if check.kind not in _MEASUREMENTS),
        measurements=tuple(check for check in checks if check.kind in _MEASUREMENTS),
        variants=variants,
        collections=collections_report(answerable(results), dataset.corpus, evaluation.locator),
        probes=len(probes),
        notes=(*outcomes.notes, *evaluation.system.profile.notes, *_notes(evaluation, outcomes, results)),
        failures=tuple(outcomes.failures),
        retries=evaluation.system.retries,
        misses=misses,
        sweeps=sweeps,
        tokenizer=evaluation.plan.tokenizer.name,
        estimate=ESTIMATE_NAME,
        mutants=_mutant_reports(outcomes),
        coverage=_coverage(evaluation, results),
    )
    return Report(**vars(redacted(contents)))


def _coverage(evaluation: Evaluation, results: Sequence[Result]) -> Coverage | None:
    """A run of a few selected cases does not wait for the gold of all the others to be looked up."""
    cases = evaluation.dataset.cases
    if evaluation.locator is None or not cases or len(results) < len(cases):
        return None
    return coverage_of(cases, evaluation.locator)


def _mutant_reports(outcomes: Outcomes) -> tuple[MutantReport, ...]:
    """They come as the data of a verdict, which is how they cross from the process that tried them."""
    verdict = outcomes.verdicts.get(f"{Kind.MUTANTS}[{ALL}]")
    if verdict is None:
        return ()
    import msgspec

    return msgspec.convert(as_json_holds(verdict.data.get("mutants", [])), tuple[MutantReport, ...])


def _with_linked_findings(evaluation: Evaluation, verdicts: Mapping[str, Verdict]) -> dict[str, Verdict]:
    keys = {}
    for check in evaluation.plan.checks:
        if isinstance(check.subject, HealthCheck) and check.subject.built_in and check.key in verdicts:
            keys[check.name] = check.key
    advisory = [name.text for name in evaluation.plan.settings.health.advisory]
    changed = dict(verdicts)
    for name, verdict in linked({name: verdicts[key] for name, key in keys.items()}, advisory).items():
        changed[keys[name]] = verdict
    return changed


def _check_report(check: Check, verdict: Verdict | None, outcomes: Outcomes) -> CheckReport:
    if verdict is not None:
        data = dict(verdict.data)
        if check.kind is Kind.MUTANTS:
            data.pop("mutants", None)
        return CheckReport(check.kind, check.name, verdict.status, verdict.message, as_json_holds(data))
    if check.key in outcomes.unfinished:
        return CheckReport(check.kind, check.name, Status.NOT_CHECKED, "it was skipped, or the run ended first")
    return CheckReport(check.kind, check.name, Status.NOT_CHECKED, "deselected", deselected=True)


def _cohort_report(
    run: Run, cases: Sequence[Case], measures: Sequence[Measure], with_intervals: Sequence[Measure]
) -> CohortReport:
    known = run.known_results(cases)
    results = list(known)
    if len(known) < len(cases):
        # A case that did not run counts as 0, so that no selection can raise a mean.
        ran = {result.case.id for result in known}
        results += [Result.of(case, Response(error="it did not run"), run.k) for case in cases if case.id not in ran]
    values = cohort_means(measures, results)
    results = answerable(results)
    rankings = [result.judged for result in results]
    groups = groups_of(results)
    intervals = {}
    for measure in with_intervals:
        bounds = interval(list(map(measure, rankings)), groups)
        if bounds:
            intervals[str(measure)] = bounds
    abstained = sum(1 for result in known if result.case.unanswerable and result.abstained)
    return CohortReport(
        n=len(results),
        measures=values,
        intervals=intervals,
        missed=sum(result.missed for result in known),
        errors=sum(result.error is not None for result in known),
        not_run=len(cases) - len(known),
        unanswerable=Unanswerable(len(cases) - len(results), abstained),
    )


def _notes(evaluation: Evaluation, outcomes: Outcomes, results: Sequence[Result]) -> list[str]:
    notes = budget_notes(evaluation)
    if hides_passages():
        notes.append("the text of passages, and any message that might quote it, is hidden (--rag-no-passages)")
    off = [name.text for name in evaluation.plan.settings.health.off]
    if off:
        notes.append(f"health checks turned off in the settings: {', '.join(off)}")
    for check in evaluation.plan.checks:
        if isinstance(check.subject, HealthCheck) and not check.subject.built_in and check.name in CHECKS:
            notes.append(f"your health check {check.name} takes the place of the built-in one; rename it to run both")
    probe_options = evaluation.plan.settings.health.options
    if probe_options:
        notes.append(f"health checks probed with {format_options(probe_options)}, which is not what production runs")
    if evaluation.plan.settings.ignore_identical_ids:
        notes.append("a hit with its case's own id is dropped, as BEIR does (ignore_identical_ids)")
    elif evaluation.plan.settings.ignore_identical_ids is None:
        own = [each.case.id for each in results if each.case.id in each.ids and is_other_than_its_gold(each.case)]
        notes += own_id_notes(own, "--rag-ignore-identical-ids")
    repeating = [result for result in results if result.repeats]
    if repeating:
        what = "a repeated hit, which uses a slot and earns nothing"
        example = f"{repeating[0].repeats[0]} in {repeating[0].case.id}"
        notes.append(f"{count(len(repeating), 'case')} had {what}: {example}")
    stale = [result.case.id for result in results if stale_gold(result.case, evaluation.locator)]
    if stale:
        notes.append(f"{count(len(stale), 'case')} with a stale label, gold that the corpus lacks: {first_few(stale)}")
    if any(result.case.forbidden for result in results):
        from ..checks.forbidden import forbidden_notes

        notes += forbidden_notes(results, evaluation.dataset.corpus)
    if outcomes.waived_cases:
        waived = sorted(outcomes.waived_cases)
        notes.append(f"{count(len(waived), 'case')} failed as an xfail mark expects: {first_few(waived, 10)}")
    unjudged = [result.case.id for result in results if result.case.id not in outcomes.cases and faults(result)]
    if unjudged:
        why = "which fails nothing, since that test item did not run"
        notes.append(f"{count(len(unjudged), 'case')} broke a rule, {why}: {first_few(unjudged)}")
    return notes + flattery_notes(evaluation, outcomes.verdicts, results)
