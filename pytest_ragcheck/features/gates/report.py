"""The gates and the latency in the terminal's short summary: a line for each, with its figure."""

from collections.abc import Iterator

from ...core.verdicts import Status
from ...report.blocks import Block, Folded, Medium
from ...report.data import ReportData
from . import GATE, LATENCY

# More gates than these are only counted.
_MOST_GATES = 6


def blocks(report: ReportData, medium: Medium) -> Iterator[Block]:
    """The message of each that passed. It names the cohort and the measure, and so needs no key."""
    if medium is not Medium.TERMINAL:
        return
    passed = [check for check in (*report.checks, *report.measurements) if check.status is Status.PASSED]
    gates = [check for check in passed if check.kind == GATE.name]
    latency = [check for check in passed if check.kind == LATENCY.name]
    for check in latency if len(gates) > _MOST_GATES else gates + latency:
        yield Folded([check.key], Status.PASSED, f"{check.kind} {check.message}".split("\n"))
