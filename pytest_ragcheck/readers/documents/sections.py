"""The parts of a document that no passage spans, and cutting them to size."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

_BREAKS = (r"\n\s*\n", r"[.!?]\s|[。！？]|\n", r"\s")


@dataclass(frozen=True)
class Section:
    """The text under one heading, or on one page."""

    text: str
    title: str = ""
    page: int | None = None


@dataclass(frozen=True)
class Document:
    """What was read from a file. Each word that a reader of it sees is here, or is accounted for here."""

    sections: tuple[Section, ...]
    # What the file may hold besides, and why it was not read.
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
