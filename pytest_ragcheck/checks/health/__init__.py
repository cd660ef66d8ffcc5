"""Health checks: faults that leave a retriever returning believable results. Each is a module with a `check`."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

from ...errors import Problems, suggest
from ...model.verdicts import NotChecked, Status, Verdict, worst
from ...settings.values import Settings
from . import (
    branch_alive,
    collection_quota,
    depth,
    distractors,
    fusion_loss,
    gold_present,
    index_coverage,
    repeatable,
    scope_starvation,
    score_order,
    self_retrieval,
    ties,
)
from .context import CheckBroke
from .extra import findings_of, installed_names, load_users_checks
from .inspection import Inspection

CHECKS: dict[str, Callable[[Inspection], Iterator[Verdict]]] = {
    "index_coverage": index_coverage.check,
    "self_retrieval": self_retrieval.check,
    "branch_alive": branch_alive.check,
    "fusion_loss": fusion_loss.check,
    "depth": depth.check,
    "collection_quota": collection_quota.check,
    "scope_starvation": scope_starvation.check,
    "score_order": score_order.check,
    "ties": ties.check,
    "repeatable": repeatable.check,
    "gold_present": gold_present.check,
    "distractors": distractors.check,
}


@dataclass(frozen=True)
class HealthCheck:
    """A function that yields findings. What an `advisory` check finds fails nothing."""

    name: str
    findings: Callable[[Inspection], Iterator[Verdict]]
    advisory: bool = False


def health_checks(settings: Settings) -> list[HealthCheck]:
    """The built-in checks and then the user's, less those that the settings turn off."""
    advisory = {name.text for name in settings.health.advisory}
    off = {name.text for name in settings.health.off}
    functions = dict(CHECKS)
    for name, function in load_users_checks(settings, CHECKS, off).items():
        functions[name] = partial(findings_of, function)
    known = {*functions, *installed_names()}
    problems = Problems()
    for named in (*settings.health.advisory, *settings.health.off):
        if named.text not in known:
            problems.add(named.place, f"there is no health check {named.text!r}; {suggest(named.text, known)}")
    problems.raise_any()
    return [HealthCheck(name, function, name in advisory) for name, function in functions.items() if name not in off]


def check_health(check: HealthCheck, inspection: Inspection) -> Verdict:
    """One verdict from all of a check's findings: the worst status, with the findings of that status first."""
    inspection.probes.clear()
    findings = []
    is_advisory = check.advisory
    try:
        for finding in check.findings(inspection):
            findings.append(finding)
    except NotChecked as reason:
        findings.append(Verdict(Status.NOT_CHECKED, str(reason)))
    except CheckBroke as reason:
        findings.append(Verdict(Status.FAILED, str(reason)))
        is_advisory = False
    status = worst(finding.status for finding in findings)
    leading = []
    following = []
    data: dict[str, Any] = {}
    for finding in findings:
        data.update(finding.data)
        if finding.status is status:
            leading.append(finding.message)
        elif finding.status is not Status.PASSED:
            following.append(finding.message)
    if status is Status.PASSED:
        message = "; ".join(leading)
    else:
        message = "\n".join(leading + following)
    if is_advisory and status is Status.FAILED:
        status = Status.ADVISORY
    return Verdict(status, message, data, probes=sorted(inspection.probes))
