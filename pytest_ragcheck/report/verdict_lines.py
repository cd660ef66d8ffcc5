"""A verdict in the terminal: its status in a column of its own, and then its lines."""

from collections.abc import Sequence

from ..core.redaction import MASK, redact
from ..core.verdicts import Status
from .blocks import Code, Command, Folded, Grid, Text
from .data import CheckReport
from .screen import Screen
from .tables import STATUS_WORDS

_COLUMN = 12
_COLOURS = {Status.FAILED: "red", Status.ADVISORY: "yellow", Status.PASSED: "green"}


def write_verdict(screen: Screen, status: Status, lines: Sequence[Text], command: Sequence[str] = ()) -> None:
    """Write a heading and what goes under it. A failure is a paragraph, and its lines get most of the width."""
    heading, *body = lines
    indent = _COLUMN
    if status is Status.FAILED:
        screen.gap()
        indent = 2
    column = len(STATUS_WORDS[status]) + 1 if status is Status.FAILED else _COLUMN
    screen.say(f"{STATUS_WORDS[status]:<{column}}{heading}", hang=column, colour=_COLOURS.get(status))
    for text in body:
        if isinstance(text, Grid):
            screen.table(text.rows, indent)
        elif isinstance(text, Code):
            screen.code(text.source)
        elif isinstance(text, Command):
            screen.command([*(command or ["pytest", "..."]), text.flag], indent + 2)
            if any(redact(word) != word for word in command):
                screen.say(f"and your own value in place of {MASK}", indent)
        else:
            screen.say(text, indent)


def write_folded(screen: Screen, group: Folded, command: Sequence[str]) -> None:
    """Write the lines that a feature gives in place of some verdicts, if it gives any."""
    if group.lines:
        write_verdict(screen, group.status, group.lines, command)


def write_check(screen: Screen, check: CheckReport) -> None:
    """Write a check's whole message under its key."""
    write_verdict(screen, check.status, lines_of(check))


def lines_of(check: CheckReport) -> list[str]:
    """The lines of a check's message, with its key before the first."""
    return f"{check.key}  {check.message}".split("\n")
