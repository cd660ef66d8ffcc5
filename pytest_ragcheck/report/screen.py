"""Text laid out for a terminal: no line is wider than it is, and none is anything but text."""

import re
import shlex
import shutil
import textwrap
from collections.abc import Iterator, Sequence
from typing import NamedTuple
from unicodedata import east_asian_width

from ..core.wording import one_line, printable

_NARROWEST = 40
# Stand-ins while a line is wrapped. `printable` has left neither in it.
_SECOND_COLUMN = "\0"
_UNBROKEN_SPACE = "\1"
# A gate in quotes, which a reader may copy; and a change, as in "R@5 0.712 -> 0.782".
_KEPT_TOGETHER = re.compile(r'"[^"]{1,60} [<>]= [\d.]+"|(?<= )\S{1,20} [\d.]+ -> [\d.]+')


class Line(NamedTuple):
    """A line of output, and the colour that pytest's terminal knows it by."""

    text: str
    colour: str | None = None


class Screen:
    """Gathers `lines` for a terminal that is `width` columns wide."""

    def __init__(self) -> None:
        self.width = max(shutil.get_terminal_size().columns, _NARROWEST)
        self.lines: list[Line] = []

    def say(self, text: str, indent: int = 0, hang: int = 2, colour: str | None = None) -> None:
        """Add the text, wrapped. Its further lines are set in by `hang`, so that none can pass for a line of ours."""
        text = " " * indent + printable(one_line(text)).expandtabs()
        # A request that failed is shown as a command, which could not be pasted if it were broken.
        if _columns(text) <= self.width or text.lstrip().startswith("curl "):
            self.lines.append(Line(text, colour))
            return
        margin = " " * min(len(text) - len(text.lstrip()) + hang, self.width // 2)
        padded = _KEPT_TOGETHER.sub(lambda part: part[0].replace(" ", _UNBROKEN_SPACE), _padded(text))
        # A break may fall inside a wide character, which then takes a column more on the next line.
        room = self.width - (_SECOND_COLUMN in padded)
        for line in textwrap.wrap(padded, room, subsequent_indent=margin, break_on_hyphens=False):
            # A break may have put "::" at the start of a line, where a CI runner would obey it.
            self.lines.append(Line(printable(line.replace(_SECOND_COLUMN, "").replace(_UNBROKEN_SPACE, " ")), colour))

    def cut(self, text: str, indent: int = 0) -> None:
        """Add as much of the text as fits on one line."""
        self.lines.append(Line(cut_to(" " * indent + printable(one_line(text)).expandtabs(), self.width)))

    def command(self, words: Sequence[str], indent: int = 0) -> None:
        """Add a shell command that can be pasted. It is broken only between words, however long one is."""
        first, *others = (printable(one_line(shlex.quote(word))) for word in words)
        line = " " * indent + first
        for word in others:
            if _columns(f"{line} {word} \\") > self.width:
                self.lines.append(Line(f"{line} \\"))
                line = " " * (indent + 1)
            line += f" {word}"
        self.lines.append(Line(printable(line)))

    def code(self, source: str) -> None:
        """Add lines that can be pasted, as a paragraph. They stay whole, however long they are."""
        self.gap()
        self.lines += [Line(printable(line)) for line in source.split("\n")]

    def table(self, rows: Sequence[Sequence[str]], indent: int = 0) -> None:
        """Add a table. Columns that do not fit go into further tables below it, each with the first column again."""
        room = self.width - indent
        columns = []
        for number in range(len(rows[0])):
            cells = [printable(one_line(row[number])) if number < len(row) else "" for row in rows]
            columns.append(_aligned([cut_to(cell, room // 2 - 1) for cell in cells], to_left=number == 0))
        gap = "  " if sum(_columns(column[0]) + 2 for column in columns) - 2 <= room else " "
        for part in _side_by_side(columns, room, gap):
            self.lines += [Line((" " * indent + line).rstrip()) for line in part]

    def fits(self, rows: Sequence[Sequence[str]]) -> bool:
        """Whether this table needs no more than the width."""
        return sum(max(map(_columns, column)) + 1 for column in zip(*rows, strict=True)) - 1 <= self.width

    def gap(self) -> None:
        """End a paragraph with an empty line, unless it has one."""
        if self.lines and self.lines[-1].text:
            self.lines.append(Line(""))


def cut_to(text: str, width: int) -> str:
    """Printable text, cut to at most this many columns."""
    if _columns(text) <= width:
        return text
    return _padded(text)[: width - 4].replace(_SECOND_COLUMN, "").rstrip() + " ..."


def _padded(text: str) -> str:
    """The text with a stand-in before each character that takes two columns, so that its length is its width."""
    if text.isascii():
        return text
    return "".join(_SECOND_COLUMN + each if east_asian_width(each) in "WF" else each for each in text)


def _columns(text: str) -> int:
    return len(_padded(text))


def _aligned(cells: Sequence[str], to_left: bool) -> list[str]:
    width = max(map(_columns, cells))
    spaces = [" " * (width - _columns(cell)) for cell in cells]
    return [cell + space if to_left else space + cell for cell, space in zip(cells, spaces, strict=True)]


def _side_by_side(columns: Sequence[Sequence[str]], room: int, gap: str) -> Iterator[Sequence[str]]:
    names, *others = columns
    lines = names
    for column in others:
        if _columns(lines[0] + gap + column[0]) > room:
            yield lines
            lines = names
        lines = [line + gap + cell for line, cell in zip(lines, column, strict=True)]
    yield lines
