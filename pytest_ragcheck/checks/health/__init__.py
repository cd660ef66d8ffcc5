"""Health checks: faults that leave a retriever returning believable results. Each is a module with a `check`."""

from collections.abc import Callable, Iterator
from functools import partial

from ...errors import Problems, suggest
from ...running.runner import Runner
from ..verdict import Check, Verdict, worst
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
from .lab import Lab, NotChecked

CHECKS: dict[str, Callable[[Lab], Iterator[Verdict]]] = {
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


def health_checks(runner: Runner) -> list[Check]:
    settings, problems = runner.settings.health, Problems()
    for each in (*settings.advisory, *settings.off):
        if each.text not in CHECKS:
            problems.add(each.place, f"there is no health check {each.text!r}; {suggest(each.text, CHECKS)}")
    problems.raise_any()
    lab = Lab(runner, settings.seed)
    advisory, off = ({each.text for each in names} for names in (settings.advisory, settings.off))
    return [
        Check("health", name, partial(run_check, name, lab, name in advisory)) for name in CHECKS if name not in off
    ]


def run_check(name: str, lab: Lab, advisory: bool = False) -> Verdict:
    findings: list[Verdict] = []
    lab.probes.clear()
    try:
        for finding in CHECKS[name](lab):
            findings.append(finding)
    except NotChecked as reason:
        findings.append(Verdict("not_checked", str(reason)))
    status = worst(each.status for each in findings)
    shown = [each.message for each in findings if each.status == status]
    shown += [each.message for each in findings if each.status not in (status, "passed")]
    message = ("; " if status == "passed" else "\n").join(shown)
    return Verdict("advisory" if advisory and status == "failed" else status, message, {"probes": sorted(lab.probes)})
