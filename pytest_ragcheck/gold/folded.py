"""The form in which quotes and passages are compared: their letters and digits, and what stood between them."""

import re
import string
from bisect import bisect_left, bisect_right
from functools import cached_property, lru_cache
from itertools import accumulate

import regex

from ..text.folding import word_count, word_spans
from .gaps import INSIDE_A_WORD, Gap, in_one_form, read_gap

_ASCII_GAPS = bytes(code for code in range(128) if chr(code) not in string.ascii_letters + string.digits)
_OTHER_GAPS = regex.compile(r"[^\p{L}\p{N}\p{M}]+")
_ESCAPE = re.compile(r"\\+[nrt]")
_SPACE = re.compile(r"\s")
# A chunker may put so many lines, of at most this length, above each chunk.
_TITLE_LINES = 3
_LONGEST_TITLE = 300


class Folded:
    """A text in one case and form. An offset counts its `letters`; a position counts the characters of its `text`."""

    def __init__(self, text: str, body: int = 0, top_lines: tuple[tuple[str, int], ...] = ()) -> None:
        self.text = text
        self.letters = letters_of(text)
        # Where the passage's own text starts, below the title that the corpus gives it.
        self.body = body
        # The lines that may be a title, as they were written, each with the offset at which it ends.
        self.top_lines = top_lines
        self._gaps: dict[int, Gap] = {}

    @property
    def openings(self) -> list[int]:
        """The offsets at which the text may take up where another left off: its start, and below each top line."""
        return sorted({0, self.body, *(end for _, end in self.top_lines)})

    @cached_property
    def _spans(self) -> list[tuple[int, int]]:
        return word_spans(self.text)

    @cached_property
    def edges(self) -> list[int]:
        """The offset at which each word starts, and that at which the last one ends."""
        return [0, *accumulate([end - start for start, end in self._spans])]

    def gaps_between(self, start: int, end: int) -> set[tuple[int, str]]:
        """The characters of each gap between two offsets, with how many letters after `start` it is."""
        spans = self._spans
        numbers = range(bisect_right(self.edges, start), bisect_left(self.edges, end))
        return {(self.edges[n] - start, self.text[spans[n - 1][1] : spans[n][0]]) for n in numbers}

    def gap_span(self, offset: int) -> tuple[int, int]:
        """The positions at which the gap at an offset starts and ends. Inside a word they are the same."""
        number = bisect_left(self.edges, offset)
        if self.edges[number] != offset:
            position = self._spans[number - 1][1] - (self.edges[number] - offset)
            return position, position
        start = 0
        if number > 0:
            start = self._spans[number - 1][1]
        if number == len(self._spans):
            return start, len(self.text)
        return start, self._spans[number][0]

    def gap(self, offset: int) -> Gap:
        """What the characters at an offset say."""
        if self.edges[bisect_left(self.edges, offset)] != offset:
            return INSIDE_A_WORD
        if offset not in self._gaps:
            self._gaps[offset] = read_gap(self.text, *self.gap_span(offset))
        return self._gaps[offset]

    @cached_property
    def _words_before(self) -> list[float]:
        """For each edge, the words before it as a person counts them: "don't" and "1.5" are one each."""
        totals = [0.0]
        last_end = 0
        last_share = 0.0
        for start, end in self._spans:
            share = word_count([self.text[start:end]])
            if share == 1 and last_share == 1 and not _SPACE.search(self.text, last_end, start):
                totals.append(totals[-1])
            else:
                totals.append(totals[-1] + share)
            last_end = end
            last_share = share
        return totals

    def words(self, start: int = 0, end: int | None = None) -> float:
        """How many whole words lie between two offsets."""
        if end is None:
            end = len(self.letters)
        first = bisect_left(self.edges, start)
        last = bisect_right(self.edges, end) - 1
        return max(0.0, self._words_before[last] - self._words_before[first])


@lru_cache(maxsize=8192)
def fold(text: str, title: str | None = None) -> tuple[Folded, ...]:
    """The text under its title, folded. One with a backslash and an n is also read with a line break there."""
    readings = [_fold_one(text, title)]
    if "\\" in text and _ESCAPE.search(text):
        readings.append(_fold_one(_ESCAPE.sub("\n", text), title))
    return tuple(readings)


def letters_of(folded_text: str) -> str:
    """The letters and digits alone."""
    letters = folded_text.encode("utf-8", "replace").translate(None, _ASCII_GAPS).decode()
    if letters.isascii():
        return letters
    return _OTHER_GAPS.sub("", letters)


def _fold_one(text: str, title: str | None) -> Folded:
    headings = []
    if title and not text.startswith(title):
        # A folder's headings are taken out of its text, and a quote that was copied from the file may hold them.
        headings = title.split(" > ")
    top_lines = []
    offset = 0
    for line in headings:
        offset += len(letters_of(in_one_form(line)))
        top_lines.append((line, offset))
    body = offset
    for line in _top_lines(text):
        offset += len(letters_of(in_one_form(line)))
        top_lines.append((line, offset))
    return Folded(in_one_form("\n".join([*headings, text])), body, tuple(top_lines))


def _top_lines(text: str) -> list[str]:
    lines: list[str] = []
    for line in text.split("\n", 2 * _TITLE_LINES)[:-1]:
        if len(line) > _LONGEST_TITLE or len(lines) == _TITLE_LINES:
            break
        if line.strip():
            lines.append(line.strip())
    return lines
