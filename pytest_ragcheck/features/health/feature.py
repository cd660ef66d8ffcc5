"""Health checks: faults that leave a retriever returning believable results. Each is a module with a `check`."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from ...core.errors import Problems, suggest
from ...core.verdicts import NotChecked, Status, Verdict, worst
from ...settings.values import Settings
from . import (
    branch_alive,
    collection_quota,
    control,
    corpus_text,
    depth,
    distractors,
    duplicates,
    empty_answers,
    fusion_loss,
    gold_present,
    index_coverage,
    own_limit,
    passage_end,
    query_end,
    repeatable,
    scope_leak,
    scope_starvation,
    score_order,
    self_retrieval,
    stale_rows,
    ties,
    word_forms,
)
from .diagnosis import with_acceptance
from .extra import findings_of, installed_names, load_users_checks
from .prober import Prober
from .probes import WHOLE_TEXT, CheckBroke, ProbeLog

CHECKS: dict[str, Callable[[Prober], Iterator[Verdict]]] = {
    "index_coverage": index_coverage.check,
    "self_retrieval": self_retrieval.check,
    "branch_alive": branch_alive.check,
    "fusion_loss": fusion_loss.check,
    "own_limit": own_limit.check,
    "depth": depth.check,
    "collection_quota": collection_quota.check,
    "scope_starvation": scope_starvation.check,
    "score_order": score_order.check,
    "ties": ties.check,
    "repeatable": repeatable.check,
    "gold_present": gold_present.check,
    "distractors": distractors.check,
    "control": control.check,
    "empty_answers": empty_answers.check,
    "passage_end": passage_end.check,
    "query_end": query_end.check,
    "word_forms": word_forms.check,
    "scope_leak": scope_leak.check,
    "duplicates": duplicates.check,
    "stale_rows": stale_rows.check,
    "corpus_text": corpus_text.check,
}
# Users' checks could have the later names before we did. Such a check takes the place of ours.
_RESERVED = list(CHECKS)[: list(CHECKS).index("control")]


@dataclass(frozen=True)
class HealthCheck:
    """A function that yields findings. What an `advisory` check finds fails nothing."""

    name: str
    findings: Callable[[Prober], Iterator[Verdict]]
    advisory: bool = False
    built_in: bool = False


def health_checks(settings: Settings) -> list[HealthCheck]:
    """The built-in checks and then the user's, less those that the settings turn off."""
    advisory = {name.text for name in settings.health.advisory}
    off = {name.text for name in settings.health.off}
    functions = dict(CHECKS)
    users = load_users_checks(settings, _RESERVED, off)
    for name, users_check in users.items():
        functions[name] = partial(findings_of, users_check)
    known = {*functions, *installed_names()}
    problems = Problems()
    for names, choices in ((settings.health.advisory, known), (settings.health.off, {*known, WHOLE_TEXT.switch})):
        for named in names:
            if named.text not in choices:
                problems.add(named.place, f"there is no health check {named.text!r}; {suggest(named.text, choices)}")
    problems.raise_any()
    checks = []
    for name, function in functions.items():
        if name not in off:
            checks.append(HealthCheck(name, function, name in advisory, built_in=name not in users))
    return checks


def check_health(check: HealthCheck, prober: Prober) -> Verdict:
    """One verdict from all of a check's findings: the worst status, with the findings of that status first."""
    log = prober.log = ProbeLog()
    if check.built_in:
        log.room = prober.allowances.get(check.name, 0)
    findings = []
    errors = []
    try:
        for finding in check.findings(prober):
            findings.append(finding)
    except NotChecked as reason:
        findings.append(Verdict(Status.NOT_CHECKED, str(reason)))
    except CheckBroke as reason:
        errors.append(str(reason))
    errors = list(dict.fromkeys([*log.errors.values(), *errors]))
    for error in errors:
        findings.append(Verdict(Status.FAILED, error))

    status = worst(finding.status for finding in findings)
    lines = [_message(findings, status)]
    data: dict[str, Any] = {}
    for finding in findings:
        data.update(finding.data)
    if check.built_in and "causes" in data:
        data["causes"] = next(finding.data["causes"] for finding in findings if "causes" in finding.data)
    if log.missing and status is not Status.NOT_CHECKED:
        data["missing"] = list(dict.fromkeys(log.missing))
        lines += [f"not checked: {part}" for part in data["missing"]]
    message = "\n".join(lines)
    if status is Status.FAILED and not errors:
        if check.advisory:
            status = Status.ADVISORY
        elif check.built_in:
            message = with_acceptance(message, data.get("causes", ()), [*prober.advisory, check.name])
    return Verdict(status, message, data, probes=sorted(log.probes))


def _message(findings: Sequence[Verdict], status: Status) -> str:
    leading = []
    following = []
    for finding in findings:
        if not finding.message:
            continue
        if finding.status is status:
            leading.append(finding.message)
        elif finding.status is not Status.PASSED:
            following.append(finding.message)
    if status is Status.PASSED:
        return "; ".join(leading)
    return "\n".join(leading + following)
