"""The health checks in a report: the diagnosis, how many probes they made, and their passes and skips."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from ...core.verdicts import Status
from ...report.blocks import Block, Fault, Folded, Medium, Note
from ...report.data import CheckReport, ReportData
from . import DIAGNOSIS, HEALTH

# How the line of a message that names a confirmed cause begins.
CAUSE_LINE = "cause: "
# What any retriever can be given. Other flags, which only some have a use for, are left to each check's own message.
_REMEDY = re.compile(r"(?<=; give )--rag-(?:corpus|cases)|(?<=raise )\[health\] calls")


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
    """Each fault once. The terminal only names the checks that were skipped, and -v those that passed whole."""
    checks = [check for check in report.checks if check.kind == HEALTH.name and not check.deselected]
    yield from _faults(report, {check.name: check for check in checks})
    if report.probes and medium is not Medium.TERMINAL:
        yield Note(_probes_note(report, checks))
    skipped = [check for check in checks if check.status is Status.NOT_CHECKED]
    if skipped and medium is Medium.TERMINAL:
        yield _folded(skipped, *_what_would_help(skipped))
    passed = [check for check in checks if check.status is Status.PASSED]
    whole = [check for check in passed if not check.data.get("missing")]
    if whole and medium is Medium.VERBOSE:
        yield _folded(whole)
    elif passed and medium is Medium.TERMINAL and not report.has_cases:
        # These checks are all that such a run has to show, so there is room for their names and what they left out.
        yield _folded(passed)
        for check in passed:
            for part in check.data.get("missing", ()):
                yield Folded([], Status.NOT_CHECKED, [f"in {check.name}: {part}"])


def _faults(report: ReportData, checks: Mapping[str, CheckReport]) -> Iterator[Fault]:
    """A fault for each check that leads an entry of the diagnosis: its message, under the cause if one is confirmed."""
    led: dict[str, list[str]] = {}
    for entry in report.section(DIAGNOSIS):
        if entry.checks and entry.checks[0] in checks:
            led.setdefault(entry.checks[0], []).extend(entry.checks)
    for lead, names in led.items():
        lines = checks[lead].message.split("\n")
        title = next((line for line in lines if line.startswith(CAUSE_LINE)), lines[0])
        lines.remove(title)
        keys = [checks[name].key for name in dict.fromkeys(names) if name in checks]
        if title.startswith(CAUSE_LINE):
            cause, _, meaning = title.partition("; ")
            title = f"{meaning} ({cause})"
        yield Fault(title, lines, keys)


def _folded(checks: Sequence[CheckReport], *more_lines: str) -> Folded:
    names = ", ".join(check.name for check in checks)
    return Folded([check.key for check in checks], checks[0].status, [f"health: {names}", *more_lines])


def _what_would_help(skipped: Sequence[CheckReport]) -> list[str]:
    """A line on the flags that would let most of the skipped checks run, if any would."""
    remedies: Counter[str] = Counter()
    for check in skipped:
        remedies.update(_REMEDY.findall(check.message)[:1])
    hints = [f"{remedy} would add {number}" for remedy, number in remedies.most_common()]
    return ["; ".join(hints)] if hints else []


def _probes_note(report: ReportData, checks: Sequence[CheckReport]) -> str:
    note = f"health checks made {report.probes:,} probes"
    if report.has_cases:
        note += " beyond the cases"
    for check in checks:
        share = check.data.get("smallest_loss")
        if check.name == "self_retrieval" and isinstance(share, float):
            note += f"; their budget ([health] calls) can find a loss of {share:.0%} of the passages"
    return note
