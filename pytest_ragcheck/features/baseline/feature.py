"""Writing the baseline, when that was asked for and nothing speaks against it."""

from collections.abc import Sequence

from ...core.dataset import Dataset
from ...core.files import cannot_write, display_path, locked, write_files
from ...core.verdicts import Kind, Status
from ...core.wording import count, first_few
from ...evaluation.evaluation import Evaluation
from ...evaluation.outcomes import Outcomes
from ...evaluation.plan import Check
from ...evaluation.results import Result, answerable
from ..gates.feature import Gate
from .records import BaselineCheck

_ENOUGH_TO_LOOK_DEAD = 5


def record_baseline(evaluation: Evaluation, outcomes: Outcomes, complete: bool, can_search: bool = True) -> bool:
    """True if the baseline was written. A refusal becomes one of the run's failures.

    Unless it `can_search`, the retriever has been torn down, and a gate that did not run has only the known results.
    """
    baseline = evaluation.plan.baseline
    if baseline is None or not baseline.updating:
        return False
    # Taken first: what a deselected gate goes on to retrieve was not asked to be recorded.
    results = evaluation.run.known_results(evaluation.dataset.cases)
    reason = _objection(evaluation, outcomes, results) or _deselected_check(evaluation, outcomes, results, can_search)
    if reason:
        outcomes.failures.append(f"{display_path(baseline.path)} is left as it was, since {reason}")
        return False
    try:
        dropped = _write(baseline, results, complete)
    except OSError as error:
        outcomes.failures.append(cannot_write(baseline.path, error))
        return False
    if dropped:
        outcomes.notes.append(
            f"the baseline no longer holds {count(len(dropped), 'removed case')}: {first_few(dropped)}"
        )
    return True


def _objection(evaluation: Evaluation, outcomes: Outcomes, results: Sequence[Result]) -> str | None:
    failed = []
    for check in evaluation.plan.checks:
        if check.kind in (Kind.GATE, Kind.HEALTH) and outcomes.found_a_fault(check.key):
            failed.append(check.key)
    if failed:
        return f"{first_few(failed)} failed; mend that first"
    if outcomes.ended_early:
        return "the run ended before its checks did; mend what stopped it, or run without -x"
    if outcomes.cases.keys() - {result.case.id for result in results}:
        return "results were lost with the process that had them; use --forked or -n in place of the forked mark"
    if all(result.error for result in answerable(results) or results):
        return "no answerable case gave a result to record"
    return None


def _deselected_check(
    evaluation: Evaluation, outcomes: Outcomes, results: Sequence[Result], can_search: bool
) -> str | None:
    """Why a check that did not run would have refused these results, if one would."""
    for check in evaluation.plan.checks:
        if check.key in outcomes.verdicts or not _guards(check, evaluation.dataset, results):
            continue
        cohort = evaluation.dataset.cohort(check.cohort)
        if not can_search and check.kind is Kind.HEALTH:
            return "no case found any gold, and the health checks did not run; select them too"
        if not can_search and len(evaluation.run.known_results(cohort)) < len(cohort):
            return f"{check.key} did not run, and needs all of its cases; select it too"
        verdict = evaluation.verdict(check)
        if verdict.status is Status.FAILED:
            headline = verdict.message.partition("\n")[0]
            return f"{check.key} fails, though it was not selected: {headline}; mend that first"
    return None


def _guards(check: Check, dataset: Dataset, results: Sequence[Result]) -> bool:
    """Whether this is a binding gate over some case that would be recorded, or a health check and they all missed."""
    if check.kind is Kind.HEALTH:
        return len(answerable(results)) >= _ENOUGH_TO_LOOK_DEAD and not any(result.rank for result in results)
    if not isinstance(check.subject, Gate) or check.subject.when_broken is not Status.FAILED:
        return False
    return any(dataset.is_in(result.case, check.cohort) for result in results)


def _write(baseline: BaselineCheck, results: Sequence[Result], complete: bool) -> list[str]:
    with locked(baseline.path):
        updated, dropped = baseline.updated(results, complete)
        write_files({baseline.path: updated.dumps()})
    return dropped
