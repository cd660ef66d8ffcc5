"""The parts of a document that no passage spans: gathering them from a tree of markup, and cutting them to size."""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field

# What may come between two pieces of text. Where several meet, the last in this order is kept.
SPACE = " "
LINE = "\n"
PARAGRAPH = "\n\n"
_GAPS = ("", SPACE, LINE, PARAGRAPH)
_INVISIBLE = re.compile("[\u00ad\u200b\u2060\ufeff]")
_BREAKS = (r"\n\s*\n", r"[.!?]\s|[。！？]|\n", r"\s")


@dataclass(frozen=True)
class Section:
    """The text under one heading, or on one page."""

    text: str
    title: str = ""
    page: int | None = None


@dataclass(frozen=True)
class Document:
    """The text of one file. Each word that a reader of it sees is here, or is accounted for here."""

    sections: tuple[Section, ...]
    # What the file may contain besides, and why it was not read.
    gaps: tuple[str, ...] = ()
    # The lines around a page's content, which other pages of its site may have too.
    around: str = ""
    # How many words were left out on purpose, by what they are.
    left_out: Mapping[str, int] = field(default_factory=dict)


def word_count(text: str) -> int:
    """How many runs of letters or digits the text has."""
    return len(re.findall(r"\w+", text))


class Outline:
    """The headings above the place that is being read, under the document's own title if it has one."""

    def __init__(self, document_title: str = "") -> None:
        self._document_title = document_title
        self._headings: dict[int, str] = {}

    def enter(self, level: int, name: str) -> None:
        """Go past a heading, which ends those of its level and below."""
        for depth in list(self._headings):
            if depth >= level:
                del self._headings[depth]
        self._headings[level] = name

    @property
    def title(self) -> str:
        """The headings from the top down. A title that the top heading repeats is given once."""
        names = list(self._headings.values())
        repeated = bool(names) and names[0].casefold() == self._document_title.casefold()
        if self._document_title and not repeated:
            names.insert(0, self._document_title)
        return " > ".join(names)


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

    def label(self, marker: str) -> None:
        """Put a bullet, a number or a name before the next text, on its line."""
        self.gap(LINE)
        self._marker += f"{marker} "

    @contextmanager
    def item(self, marker: str) -> Iterator[None]:
        """What is written meanwhile is an item of a list. An empty one leaves no bullet."""
        self.label(marker)
        yield
        self._marker = ""
        self.gap(LINE)

    @contextmanager
    def row(self) -> Iterator[None]:
        """What is written meanwhile is a row of a table."""
        self.gap(LINE)
        self._cells_in_rows.append(0)
        yield
        self._cells_in_rows.pop()
        self.gap(LINE)

    def start_cell(self) -> None:
        """Begin a cell. An empty one keeps its place, so that the others stay under their columns."""
        if not self._cells_in_rows:
            return
        if self._cells_in_rows[-1]:
            self.words(" | ")
        self._cells_in_rows[-1] += 1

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


def split_text(text: str, size: int) -> Iterator[str]:
    """Pieces of at most `size` characters, cut at a paragraph if one ends late enough, else a sentence, else a word."""
    start = 0
    while start < len(text):
        window = text[start : start + size]
        end = len(window)
        if start + size < len(text):
            end = _best_cut(window, size)
        piece = window[:end].strip()
        if piece:
            yield piece
        start += end


def _best_cut(window: str, size: int) -> int:
    for pattern in _BREAKS:
        breaks = list(re.finditer(pattern, window))
        if breaks and breaks[-1].end() > size // 4:
            return breaks[-1].end()
    return size
