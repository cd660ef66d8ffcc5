"""The lifecycle checks in the terminal: what was tried even if all is well, and a test that can be pasted."""

from collections.abc import Iterator

from ...core.verdicts import Status
from ...report.blocks import Block, Code, Folded, Medium, Note, Reworded
from ...report.data import ReportData
from . import LIFECYCLE

BEFORE_TEST = "to repeat it, paste this into a test file:"


def blocks(report: ReportData, medium: Medium) -> Iterator[Block]:
    """Each verdict in full. If both checks fail, the first has the smaller example, and the other only its heading."""
    has_failed = False
    for check in report.checks:
        if check.kind != LIFECYCLE.name or check.status is Status.NOT_CHECKED or medium is Medium.HTML:
            continue
        if medium is Medium.MARKDOWN:
            # It keeps no indentation, and cuts a pass short.
            yield Reworded(check.key, check.message.partition(f"\n{BEFORE_TEST}")[0])
            yield from (Note(f"{check.key} did not check {part}") for part in check.data.get("missing", ()))
            continue
        message, before_test, test = f"{check.key}  {check.message}".rpartition(f"\n{BEFORE_TEST}\n")
        lines = (message or test).split("\n")
        if check.status is Status.FAILED and has_failed and medium is Medium.TERMINAL:
            yield Folded([check.key], check.status, lines[:1])
        elif before_test:
            yield Folded([check.key], check.status, [*lines, BEFORE_TEST, Code(test)])
        else:
            yield Folded([check.key], check.status, lines)
        has_failed = has_failed or check.status is Status.FAILED
