"""The few passages of a corpus that may hold a quote or a part of it, found without comparing each."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from functools import cached_property
from typing import TYPE_CHECKING
from weakref import WeakKeyDictionary

from ..model.corpus import Corpus
from .folded import Folded, fold

if TYPE_CHECKING:
    from .run_index import RunIndex

# So many letters at each end of a passage are kept in order.
_END = 12


class TextSearch:
    """Each method gives positions in the corpus: all that pass the exact test, and some that do not."""

    def __init__(self, corpus: Corpus) -> None:
        # One of each for every reading of every passage.
        self._letters: list[str] = []
        self._openings: list[list[int]] = []
        self._bodies: list[int] = []
        self._positions: list[int] = []
        for position, passage in enumerate(corpus):
            # Past the cache, which a corpus would only flush.
            for folded in fold.__wrapped__(passage.text, passage.title):
                self._letters.append(folded.letters)
                self._openings.append(folded.openings)
                self._bodies.append(folded.body)
                self._positions.append(position)

    def holding(self, quote: Folded) -> set[int]:
        """Those that may hold all of the quote."""
        wanted = quote.letters
        found = set()
        for position, letters in zip(self._positions, self._letters, strict=True):
            if wanted in letters:
                found.add(position)
        return found

    def overlapping(self, quote: Folded) -> set[int]:
        """Those that may share enough with a long quote."""
        return {self._positions[number] for number in self._runs.sharing(quote.letters)}

    def with_pieces(self, quote: Folded) -> set[int]:
        """Those that may start or end inside the quote."""
        wanted = quote.letters
        found: set[int] = set()
        # Thousands of passages end in the quote's first letter, so short pieces are sought only where one is needed.
        earliest_start = len(wanted)
        latest_end = 0
        for offset in range(1, len(wanted) - _END + 1):
            for position in _starting_with(self._starts, wanted[offset : offset + _END]):
                found.add(position)
                earliest_start = min(earliest_start, offset)
        for offset in range(_END, len(wanted)):
            for position in _starting_with(self._ends, wanted[offset - _END : offset][::-1]):
                found.add(position)
                latest_end = offset
        for letters, positions in self._tiny.items():
            if letters in wanted:
                found.update(positions)
                earliest_start = min(earliest_start, wanted.find(letters))
                latest_end = max(latest_end, wanted.rfind(letters) + len(letters))
        if len(wanted) < 2 * _END:
            earliest_start = 1
            latest_end = len(wanted)
        for size in range(1, min(_END, len(wanted))):
            if size >= earliest_start:
                found.update(_starting_with(self._ends, wanted[:size][::-1]))
            if len(wanted) - size <= latest_end:
                found.update(_starting_with(self._starts, wanted[-size:]))
        return found

    def _opening_letters(self) -> Iterator[tuple[str, int]]:
        for letters, openings, position in zip(self._letters, self._openings, self._positions, strict=True):
            for opening in openings:
                yield letters[opening : opening + _END], position

    @cached_property
    def _starts(self) -> list[tuple[str, int]]:
        return sorted(self._opening_letters())

    @cached_property
    def _ends(self) -> list[tuple[str, int]]:
        ends = []
        for letters, position in zip(self._letters, self._positions, strict=True):
            ends.append((letters[-_END:][::-1], position))
        return sorted(ends)

    @cached_property
    def _tiny(self) -> dict[str, list[int]]:
        """The passages that are too short to be found by their ends."""
        tiny: dict[str, list[int]] = {}
        for letters, position in self._starts:
            if 0 < len(letters) < _END:
                tiny.setdefault(letters, []).append(position)
        return tiny

    @cached_property
    def _runs(self) -> "RunIndex":
        # NumPy is slow to import, and only long quotes need it.
        from .run_index import RunIndex

        return RunIndex([letters[body:] for letters, body in zip(self._letters, self._bodies, strict=True)])


def _starting_with(ordered: list[tuple[str, int]], prefix: str) -> list[int]:
    first = bisect_left(ordered, (prefix,))
    if first == len(ordered) or not ordered[first][0].startswith(prefix):
        return []
    last = bisect_right(ordered, (prefix + "\U0010ffff",), first)
    return [position for _, position in ordered[first:last]]


_KNOWN: WeakKeyDictionary[Corpus, TextSearch] = WeakKeyDictionary()


def text_search_of(corpus: Corpus) -> TextSearch:
    """The corpus's search, made once."""
    if corpus not in _KNOWN:
        _KNOWN[corpus] = TextSearch(corpus)
    return _KNOWN[corpus]
