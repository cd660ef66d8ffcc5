"""The few passages of a corpus that may contain a quote or a part of it, found without comparing each.

The letters of all passages lie in one buffer, so that spacing makes no difference. It is read through for the first
few quotes. Then it is cut into blocks, and each two blocks in a row are a key of an inverted index: any run of
`3 * block - 1` bytes contains a key whole, wherever it starts.
"""

from array import array
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import TYPE_CHECKING
from weakref import WeakKeyDictionary

from ..core.corpus import Corpus, Passage
from .chunks import as_in_document, document_mark
from .readings import Reading, cut_readings, readings_of

if TYPE_CHECKING:
    from ..core.postings import SubstringPostings

# The bytes of a block. A run that counts for a long quote contains a wide key; the narrow index is for short quotes.
_WIDE = 8
_NARROW = 4
# To build an index costs about as much as to read the buffer so many times. A small one is always read.
_SCANS_FOR_AN_INDEX = 50
_FEWEST_BYTES_FOR_AN_INDEX = 100_000
# Each 31 bytes of a run give a key at the least, and half of the shorter text must be shared. Half again is slack,
# since that half is counted in words.
_BYTES_PER_KEY = 128
# So many bytes at each end of a passage are kept in order.
_EDGE = 12

_BY_CORPUS: WeakKeyDictionary[Corpus, "TextSearch"] = WeakKeyDictionary()


class TextSearch:
    """An index of passages for quotes. A search gives the positions of all that match, and of some that do not."""

    def __init__(self, passages: Sequence[Passage]) -> None:
        self.passages = passages
        # The letters of every reading of every passage in UTF-8, each followed by a zero byte.
        self._data = bytearray()
        # For each reading: where it starts, its passage's position, and its size without the title.
        self._starts = array("q")
        self._positions = array("i")
        self._sizes = array("i")
        # Where a reading may take up a quote that another left off.
        self._openings = array("q")
        by_id = {passage.id: passage for passage in passages}
        for position, passage in enumerate(passages):
            text, title = as_in_document(passage.text, passage, by_id)
            # Past the cache, which a corpus would only flush.
            readings = readings_of.__wrapped__(text, title)
            for reading in (*readings, *cut_readings.__wrapped__(text, title)):
                self._starts.append(len(self._data))
                self._positions.append(position)
                self._sizes.append(len(reading.letters[reading.body :].encode()))
                for opening in reading.openings:
                    self._openings.append(len(self._data) + len(reading.letters[:opening].encode()))
                self._data += reading.letters.encode() + b"\0"
        self._scans: Counter[int] = Counter()
        self._indexes: dict[int, SubstringPostings] = {}

    def containing(self, quote: Reading) -> set[int]:
        """The passages that may contain all of the quote."""
        wanted = quote.letters.encode()
        block = _WIDE if len(wanted) >= 3 * _WIDE - 1 else _NARROW
        offsets: Iterable[int] = self._scan(wanted)
        if len(self._data) >= _FEWEST_BYTES_FOR_AN_INDEX and len(wanted) >= 3 * block - 1:
            self._scans[block] += 1
            if block in self._indexes or self._scans[block] > _SCANS_FOR_AN_INDEX:
                offsets = self._index(block).find(wanted)
        return {self._positions[self._reading_at(offset)] for offset in offsets}

    def overlapping(self, quote: Reading) -> set[int]:
        """The passages that may share half of the shorter of the two with a long quote."""
        wanted = quote.letters.encode()
        positions = set()
        for number, keys in Counter(map(self._reading_at, self._index(_WIDE).shared_keys(wanted))).items():
            if keys >= min(self._sizes[number], len(wanted)) // _BYTES_PER_KEY:
                positions.add(self._positions[number])
        return positions

    def with_pieces(self, quote: Reading) -> set[int]:
        """The passages that may contain the quote together: some that end inside it, and some that start inside it."""
        wanted = quote.letters.encode()
        beginnings, endings = self._edges
        starts = list(beginnings.inside(wanted))
        ends = list(endings.inside(wanted[::-1]))
        if not starts or not ends:
            return set()
        # Thousands of passages end in the quote's first letter, so a piece is taken only if another can reach it.
        starting = [(at, each) for at, found in starts if at + ends[0][0] <= len(wanted) for each in found]
        ending = [(at, each) for at, found in ends if at + starts[0][0] <= len(wanted) for each in found]
        # And that other must be of its own document.
        documents = self._documents
        positions: set[int] = set()
        for pieces, others in ((starting, ending), (ending, starting)):
            reach = {documents[position]: len(wanted) - offset for offset, position in reversed(others)}
            positions.update(position for offset, position in pieces if offset <= reach.get(documents[position], 0))
        return positions

    def _reading_at(self, offset: int) -> int:
        return bisect_right(self._starts, offset) - 1

    def _scan(self, wanted: bytes) -> Iterator[int]:
        """The first offset of these bytes in each reading that has them."""
        offset = self._data.find(wanted) if wanted else -1
        while offset >= 0:
            yield offset
            offset = self._data.find(wanted, self._data.index(0, offset))

    def _index(self, block: int) -> "SubstringPostings":
        # NumPy is slow to import, and only long quotes and many quotes need it.
        from ..core.postings import SubstringPostings

        if block not in self._indexes:
            self._indexes[block] = SubstringPostings(self._data, block)
        return self._indexes[block]

    @cached_property
    def _edges(self) -> tuple["_Edges", "_Edges"]:
        """How the text after each opening begins, and, backwards, how it ends."""
        beginnings, endings, positions = [], [], []
        for offset in self._openings:
            text = bytes(self._data[offset : self._data.index(0, offset)])
            beginnings.append(text[:_EDGE])
            endings.append(text[-_EDGE:][::-1])
            positions.append(self._positions[self._reading_at(offset)])
        return _Edges(beginnings, positions), _Edges(endings, positions)

    @cached_property
    def _documents(self) -> Sequence[int]:
        """A number for each passage. Two whose numbers differ are known to be from different documents."""
        numbers: dict[tuple[str, str], int] = {}
        documents = array("i", (numbers.setdefault(document_mark(passage), len(numbers)) for passage in self.passages))
        if len({kind for kind, _ in numbers}) > 1:
            # Values of different fields cannot be compared, so all count as one document.
            return [0] * len(documents)
        return documents


def text_search_of(corpus: Corpus) -> TextSearch:
    """The corpus's search, made once."""
    if corpus not in _BY_CORPUS:
        _BY_CORPUS[corpus] = TextSearch(corpus.passages)
    return _BY_CORPUS[corpus]


class _Edges:
    """The first bytes of some readings, in order, each with the position of its passage."""

    def __init__(self, texts: Sequence[bytes], positions: Sequence[int]) -> None:
        order = sorted(range(len(texts)), key=texts.__getitem__)
        self._texts = [texts[index] for index in order]
        self._positions = array("i", (positions[index] for index in order))
        self._short = {text for text in texts if 0 < len(text) < _EDGE}
        self._short_sizes = set(map(len, self._short))

    def inside(self, wanted: bytes) -> Iterator[tuple[int, Sequence[int]]]:
        """For each offset of `wanted` but 0, in order: the passages that start there and follow it until one ends."""
        for offset in range(1, len(wanted)):
            rest = wanted[offset : offset + _EDGE]
            first = bisect_left(self._texts, rest)
            if first < len(self._texts) and self._texts[first].startswith(rest):
                # No UTF-8 has the byte 255.
                yield offset, self._positions[first : bisect_left(self._texts, rest + b"\xff", first)]
            for size in self._short_sizes:
                if (short := rest[:size]) in self._short:
                    yield offset, self._positions[bisect_left(self._texts, short) : bisect_right(self._texts, short)]
