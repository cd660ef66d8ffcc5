"""The plan's gates, baselines and rules for cases, as they are tried against mutants."""

from collections.abc import Sequence
from functools import partial

from ..checks.baseline import BaselineCheck
from ..checks.gates import Gate, check_gate
from ..checks.mutants.trial import Guards
from ..gold.locating import Locator
from ..model.dataset import Dataset
from ..model.verdicts import NotChecked, Status
from ..running.results import Result, counted_by, why_unmeasurable
from .plan import Check, Plan, failure_of


def guards_of(plan: Plan, locator: Locator | None) -> Guards:
    """What would fail a run of everything, which an advisory gate or a baseline that is being updated does not."""
    checks = {}
    for check in plan.checks:
        is_gate = isinstance(check.subject, Gate) and check.subject.when_broken is Status.FAILED
        is_baseline = isinstance(check.subject, BaselineCheck) and not check.subject.updating
        if is_gate or is_baseline:
            checks[check.key] = partial(_fails, check, plan.dataset, locator)
    covering = [check for check in plan.checks if check.can_cover]
    left_out = []
    if plan.baseline is not None and plan.baseline.updating:
        left_out.append("the baseline, which notices nothing while it is being updated")
    return Guards(checks, partial(_case_fails, covering, locator), left_out)


def _fails(check: Check, dataset: Dataset, locator: Locator | None, results: Sequence[Result]) -> bool:
    subject = check.subject
    if isinstance(subject, Gate):
        members = [result for result in results if dataset.is_in(result.case, check.cohort)]
        # A hit that only a branch gave may have no text to count, where a real run's would.
        if why_unmeasurable(subject.measure, counted_by(subject.measure, members)):
            return False
        return check_gate(subject, members).status is Status.FAILED
    assert isinstance(subject, BaselineCheck)
    members = [result for result in results if result.case.origin == check.cohort]
    try:
        return subject.check(check.cohort, members, locator).status is Status.FAILED
    except NotChecked:
        return False


def _case_fails(covering: Sequence[Check], locator: Locator | None, result: Result) -> bool:
    return failure_of(result, covering, locator) is not None
