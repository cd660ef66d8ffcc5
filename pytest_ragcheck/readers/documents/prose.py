"""Plain text from a tree of markup, with its paragraphs, lists and tables kept apart."""

import re

from .sections import Outline, Section

# What may stand between two pieces of text. Where several meet, the last in this order is kept.
SPACE = " "
LINE = "\n"
PARAGRAPH = "\n\n"
_GAPS = ("", SPACE, LINE, PARAGRAPH)
_INVISIBLE = re.compile("[\u00ad\u200b\u2060\ufeff]")


class Prose:
    """Gathers a document's text in reading order, and cuts it into sections at its headings."""

    def __init__(self, title: str = "", has_sections: bool = True) -> None:
        # Whether headings cut the text. If not, they are to be written as paragraphs.
        self.has_sections = has_sections
        self._outline = Outline(title)
        self._sections: list[Section] = []
        self._pieces: list[str] = []
        self._gap = ""
        self._marker = ""
        self._cells_in_rows: list[int] = []
        self._level = 0
        self._heading = ""

    def words(self, text: str) -> None:
        """Add running text, in which any white space is one space."""
        if text[:1].isspace():
            self.gap(SPACE)
        self._add(" ".join(text.split()))
        if text[-1:].isspace():
            self.gap(SPACE)

    def verbatim(self, text: str) -> None:
        """Add text whose lines and indentation matter."""
        self._add(text)

    def gap(self, gap: str) -> None:
        """Keep the text so far apart from the next. A row of a table stays on one line."""
        if self._cells_in_rows and self._cells_in_rows[-1]:
            gap = SPACE
        if not self._marker.strip() and _GAPS.index(gap) > _GAPS.index(self._gap):
            self._gap = gap

    def start_item(self, marker: str) -> None:
        """Begin an item of a list, with its bullet or number."""
        self.gap(LINE)
        self._marker += f"{marker} "

    def end_item(self) -> None:
        """End an item of a list. An empty one leaves no bullet."""
        self._marker = ""
        self.gap(LINE)

    def start_row(self) -> None:
        """Begin a row of a table."""
        self.gap(LINE)
        self._cells_in_rows.append(0)

    def start_cell(self) -> None:
        """Begin a cell. An empty one keeps its place, so that the others stay under their columns."""
        if not self._cells_in_rows:
            return
        if self._cells_in_rows[-1]:
            self.words(" | ")
        self._cells_in_rows[-1] += 1

    def end_row(self) -> None:
        """End a row of a table."""
        self._cells_in_rows.pop()
        self.gap(LINE)

    def heading(self, level: int, name: str) -> None:
        """Begin a section. Level 1 is the top."""
        name = " ".join(_INVISIBLE.sub("", name).split())
        if not name:
            self.gap(PARAGRAPH)
            return
        self._end_section(level)
        self._outline.enter(level, name)
        self._level = level
        self._heading = name

    def finish(self) -> tuple[Section, ...]:
        """The sections that have text."""
        self._end_section(0)
        return tuple(self._sections)

    def _add(self, text: str) -> None:
        if text:
            self._pieces += [self._gap, self._marker, text]
            self._gap = ""
            self._marker = ""

    def _end_section(self, next_level: int) -> None:
        text = _INVISIBLE.sub("", "".join(self._pieces)).strip()
        if not text.strip("| \n"):
            # A heading with no text or subheading is in no later title, so it is a passage by itself.
            text = self._heading if next_level <= self._level else ""
        if text:
            self._sections.append(Section(text, self._outline.title))
        self._pieces = []
        self._marker = ""
