"""The few passages of a corpus that may hold a quote or a part of it, found without comparing each."""

from array import array
from bisect import bisect_left
from collections.abc import Iterable, Sequence
from functools import cached_property
from weakref import WeakKeyDictionary

from ..model.corpus import Corpus, Passage
from .chunks import document_mark
from .folded import Folded, fold
from .letters import Letters

# So many letters at each end of a passage are kept in order.
_END = 12


class TextSearch:
    """Each method gives positions among the passages: all that pass the exact test, and some that do not."""

    def __init__(self, passages: Sequence[Passage]) -> None:
        self._passages = passages
        # One text and one position for every reading of every passage.
        self._letters = Letters()
        self._positions = array("i")
        # For every opening of every reading: the number of the reading, and the offset in it.
        self._opened = array("i")
        self._openings = array("i")
        for position, passage in enumerate(passages):
            # Past the cache, which a corpus would only flush.
            for folded in fold.__wrapped__(passage.text, passage.title):
                for opening in folded.openings:
                    self._opened.append(len(self._positions))
                    self._openings.append(opening)
                self._letters.add(folded)
                self._positions.append(position)

    def holding(self, quote: Folded) -> set[int]:
        """Those that may hold all of the quote."""
        return {self._positions[number] for number in self._letters.holding(quote.letters)}

    def overlapping(self, quote: Folded, any_run: bool = False) -> set[int]:
        """Those that may share enough with a long quote or, with `any_run`, a single run that counts."""
        return {self._positions[number] for number in self._letters.sharing(quote.letters, any_run)}

    def with_pieces(self, quote: Folded) -> set[int]:
        """Those that may hold the quote together: some that end inside it, and some that start inside it."""
        wanted = quote.letters
        ending: set[int] = set()
        starting: set[int] = set()
        # Thousands of passages end in the quote's first letter, so short pieces are sought only where one is needed.
        earliest_start = len(wanted)
        latest_end = 0
        for offset in range(1, len(wanted)):
            piece = wanted[offset : offset + _END]
            if self._starts.has(piece):
                earliest_start = min(earliest_start, offset)
                if len(piece) == _END:
                    starting.update(self._starts.positions(piece))
            piece = wanted[max(0, offset - _END) : offset][::-1]
            if self._ends.has(piece):
                latest_end = offset
                if len(piece) == _END:
                    ending.update(self._ends.positions(piece))
        for letters in self._tiny_within(wanted):
            starting.update(self._tiny[letters])
            earliest_start = min(earliest_start, wanted.find(letters))
            latest_end = max(latest_end, wanted.rfind(letters) + len(letters))
        for size in range(1, min(_END, len(wanted))):
            if size >= earliest_start:
                ending.update(self._ends.positions(wanted[:size][::-1]))
            if len(wanted) - size <= latest_end:
                starting.update(self._starts.positions(wanted[-size:]))
        return self._of_one_document(ending, starting)

    def _of_one_document(self, ending: set[int], starting: set[int]) -> set[int]:
        """Pieces join only within a document, so it must have a passage of each kind."""
        if not ending or not starting:
            return set()
        documents = self._documents
        with_both = {documents[position] for position in ending} & {documents[position] for position in starting}
        return {position for position in ending | starting if documents[position] in with_both}

    def _tiny_within(self, wanted: str) -> set[str]:
        found: set[str] = set()
        for size in self._tiny_sizes:
            found.update(self._tiny.keys() & (wanted[start : start + size] for start in range(len(wanted))))
        return found

    @cached_property
    def _starts(self) -> "_Ordered":
        starts = []
        for number, opening in zip(self._opened, self._openings, strict=True):
            starts.append(self._letters[number][opening : opening + _END])
        return _Ordered(starts, array("i", (self._positions[number] for number in self._opened)))

    @cached_property
    def _ends(self) -> "_Ordered":
        ends = [self._letters[number][-_END:][::-1] for number in range(len(self._positions))]
        return _Ordered(ends, self._positions)

    @cached_property
    def _tiny(self) -> dict[str, list[int]]:
        """The passages that are too short to be found by their ends."""
        tiny: dict[str, list[int]] = {}
        for letters, position in self._starts.items():
            if 0 < len(letters) < _END:
                tiny.setdefault(letters, []).append(position)
        return tiny

    @cached_property
    def _tiny_sizes(self) -> set[int]:
        return set(map(len, self._tiny))

    @cached_property
    def _documents(self) -> Sequence[int]:
        """A number for each passage. Two whose numbers differ are known to be from different documents."""
        numbers: dict[tuple[str, str], int] = {}
        documents = array("i")
        for passage in self._passages:
            documents.append(numbers.setdefault(document_mark(passage), len(numbers)))
        if len({kind for kind, _ in numbers}) > 1:
            # Values of different fields cannot be compared, so all count as one document.
            return [0] * len(documents)
        return documents


class _Ordered:
    """Texts, each of a passage at some position, found by how they start."""

    def __init__(self, texts: Sequence[str], positions: Sequence[int]) -> None:
        order = sorted(range(len(texts)), key=texts.__getitem__)
        self._texts = [texts[index] for index in order]
        self._positions = array("i", (positions[index] for index in order))

    def has(self, prefix: str) -> bool:
        """Whether any text starts so."""
        first = bisect_left(self._texts, prefix)
        return first < len(self._texts) and self._texts[first].startswith(prefix)

    def positions(self, prefix: str) -> Sequence[int]:
        """Those of the texts that start so."""
        first = bisect_left(self._texts, prefix)
        return self._positions[first : bisect_left(self._texts, prefix + "\U0010ffff", first)]

    def items(self) -> Iterable[tuple[str, int]]:
        """Each text, with its position."""
        return zip(self._texts, self._positions, strict=True)


_KNOWN: WeakKeyDictionary[Corpus, TextSearch] = WeakKeyDictionary()


def text_search_of(corpus: Corpus) -> TextSearch:
    """The corpus's search, made once."""
    if corpus not in _KNOWN:
        _KNOWN[corpus] = TextSearch(corpus.passages)
    return _KNOWN[corpus]
