"""The health checks in a report: the diagnosis, how many probes they made, and their passes and skips."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from ...core.verdicts import Status
from ...report.blocks import Block, Fault, Folded, Medium, Note
from ...report.data import CheckReport, ReportData
from . import DIAGNOSIS, HEALTH

_REMEDY = re.compile(r"(?<=; give )--rag-[a-z]+|--rag-branch|(?<=raise )\[health\] calls")


@dataclass(frozen=True)
class Diagnosis:
    """One distinct fault.

    Attributes:
        area: "storage", "indexing", "query", "ranking" or "filtering"; None if the evidence does not place it.
        cause: Such as "tokenizer"; None unless an experiment confirmed it.
        branch: The one branch of a hybrid that has it; None for the retriever as a whole.
        checks: The health checks that it fails, with the one that sees it most directly first.
        evidence: What was seen, and then what confirmed the cause, or what was ruled out and what would tell.

    Example:
        for fault in report.diagnosis:
            print(fault.area, fault.cause, fault.evidence)
    """

    area: str | None
    cause: str | None
    branch: str | None
    checks: tuple[str, ...]
    evidence: str


Diagnoses = tuple[Diagnosis, ...]


def blocks(report: ReportData, medium: Medium) -> Iterator[Block]:
    """A check that passed only in part is not folded, and nor are the skips under -v."""
    checks = [check for check in report.checks if check.kind == HEALTH.name and not check.deselected]
    yield from _faults(report)
    if report.probes:
        yield Note(_probes_note(report, checks))
    skipped = [check for check in checks if check.status is Status.NOT_CHECKED]
    if skipped and medium is not Medium.VERBOSE:
        yield _folded(skipped, _what_would_help(skipped))
    passed = [check for check in checks if check.status is Status.PASSED and not check.data.get("missing")]
    if passed:
        yield _folded(passed)


def _faults(report: ReportData) -> Iterator[Fault]:
    for entry in report.section(DIAGNOSIS):
        title, *lines = entry.evidence.split("\n")
        yield Fault(title, lines, [f"{HEALTH.name}[{name}]" for name in entry.checks])


def _folded(checks: Sequence[CheckReport], *more_lines: str) -> Folded:
    names = ", ".join(check.name for check in checks)
    return Folded([check.key for check in checks], checks[0].status, [f"health: {names}", *more_lines])


def _what_would_help(skipped: Sequence[CheckReport]) -> str:
    """The flags that would let most of the skipped checks run."""
    remedies: Counter[str] = Counter()
    for check in skipped:
        remedies.update(_REMEDY.findall(check.message)[:1])
    hints = [f"{remedy} would add {number}" for remedy, number in remedies.most_common()]
    return "; ".join([*hints, "pytest -v says what each needs"])


def _probes_note(report: ReportData, checks: Sequence[CheckReport]) -> str:
    note = f"health checks made {report.probes:,} probes"
    if report.has_cases:
        note += " beyond the cases"
    for check in checks:
        share = check.data.get("smallest_loss")
        if check.name == "self_retrieval" and isinstance(share, float):
            note += f"; their budget ([health] calls) can find a loss of {share:.0%} of the passages"
    return note
