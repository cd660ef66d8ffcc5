"""The few passages of a corpus that may hold a quote or a part of it, found without comparing each.

The letters of all passages lie in one buffer, so that spacing makes no difference. It is read through for the first
few quotes. Then it is cut into blocks, and the key that starts at each block becomes a term of an inverted index:
any `block + key - 1` bytes hold one such key whole, wherever they start.
"""

from array import array
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING
from weakref import WeakKeyDictionary

from ..model.corpus import Corpus, Passage
from .chunks import document_mark
from .headings import as_in_document
from .readings import Reading, cut_readings, readings_of

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

    from ..text.postings import Postings

# The bytes of a block and of a key. A run of 23 bytes holds a wide key, and long quotes count none so short.
_WIDE = (8, 16)
# For a text that is too short to hold a wide key. Its index is twice as large.
_NARROW = (4, 4)
# To build an index costs about as much as to read the buffer so many times.
_SCANS_FOR_AN_INDEX = 50
# A buffer that is smaller is read faster than an index is asked.
_FEWEST_BYTES_FOR_AN_INDEX = 100_000
# Each 31 bytes of a run give a key at the least, and half of the shorter text must be shared. Half again is slack,
# since that half is counted in words.
_BYTES_PER_KEY = 128
# Keys are hashed to terms of so many bits, which keeps the index small. What it finds is checked in the buffer.
_BITS_IN_A_TERM = 17
_MIXER = 0x9E3779B97F4A7C15
# With no more places than this, to compare each whole is faster than to sift them by one more byte.
_FEW_PLACES = 32
# So many letters at each end of a passage are kept in order.
_END = 12


class TextSearch:
    """Each method gives positions among the passages: all that pass the exact test, and some that do not."""

    def __init__(self, passages: Sequence[Passage]) -> None:
        self._passages = passages
        # One text and one position for every reading of every passage.
        self._letters = _Letters()
        self._positions = array("i")
        # For every opening of every reading: the number of the reading, and the offset in it.
        self._opened = array("i")
        self._openings = array("i")
        by_id = {passage.id: passage for passage in passages}
        for position, passage in enumerate(passages):
            text, title = as_in_document(passage.text, passage, by_id)
            # Past the cache, which a corpus would only flush.
            readings = readings_of.__wrapped__(text, title)
            for reading in (*readings, *cut_readings.__wrapped__(text, title)):
                for opening in reading.openings:
                    self._opened.append(len(self._positions))
                    self._openings.append(opening)
                self._letters.add(reading)
                self._positions.append(position)

    def holding(self, quote: Reading) -> set[int]:
        """Those that may hold all of the quote."""
        return {self._positions[number] for number in self._letters.holding(quote.letters)}

    def overlapping(self, quote: Reading, any_run: bool = False) -> set[int]:
        """Those that may share enough with a long quote or, with `any_run`, a single run that counts."""
        return {self._positions[number] for number in self._letters.sharing(quote.letters, any_run)}

    def with_pieces(self, quote: Reading) -> set[int]:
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


class _Letters:
    """The letters of some texts in UTF-8, parted by zero bytes. All are added before any is sought."""

    def __init__(self) -> None:
        self._data = bytearray()
        # For each text: where it starts, where its body does, which is at the start of a block, and where it ends.
        self._starts = array("q")
        self._bodies = array("q")
        self._ends = array("q")
        self._scans = {_WIDE: 0, _NARROW: 0}
        self._indexes: dict[tuple[int, int], Postings] = {}

    def add(self, reading: Reading) -> None:
        """Put a text after the others."""
        block, _ = _WIDE
        title_size = len(reading.letters[: reading.body].encode())
        self._data += bytes(block - (len(self._data) + title_size) % block)
        self._starts.append(len(self._data))
        self._bodies.append(len(self._data) + title_size)
        self._data += reading.letters.encode()
        self._ends.append(len(self._data))

    def __getitem__(self, number: int) -> str:
        return self._data[self._starts[number] : self._ends[number]].decode()

    def holding(self, letters: str) -> set[int]:
        """The texts that have these letters in a row."""
        wanted = letters.encode()
        if not wanted:
            return set(range(len(self._starts)))
        shape = self._shape_for(wanted)
        if shape is None:
            return self._scan(wanted)
        return {bisect_right(self._starts, offset) - 1 for offset in self._look_up(wanted, shape)}

    def sharing(self, letters: str, any_run: bool = False) -> list[int]:
        """The texts whose bodies may share half of the shorter of the two with these letters, or else any long run."""
        # NumPy is slow to import, and only long quotes and many quotes need it.
        import numpy as np

        wanted = letters.encode()
        block, _ = _WIDE
        bodies = np.frombuffer(self._bodies, dtype=np.int64)
        keys = np.unique(_keys(wanted, np.arange(len(wanted) - _WIDE[1] + 1), _WIDE))
        rows, which = self._index(_WIDE).of_many(_terms(keys))
        offsets = (rows * block)[_keys(self._data, rows * block, _WIDE) == keys[which]]
        owners = np.frombuffer(self._starts, dtype=np.int64).searchsorted(offsets, "right") - 1
        numbers, shared = np.unique(owners[offsets >= bodies[owners]], return_counts=True)
        if not any_run:
            sizes = np.frombuffer(self._ends, dtype=np.int64)[numbers] - bodies[numbers]
            padded = (sizes // block + 1) * block
            numbers = numbers[shared >= np.minimum(padded, len(wanted)) // _BYTES_PER_KEY]
        return [int(number) for number in numbers]

    def _scan(self, wanted: bytes) -> set[int]:
        numbers = set()
        offset = self._data.find(wanted)
        while offset >= 0:
            number = bisect_right(self._starts, offset) - 1
            numbers.add(number)
            offset = self._data.find(wanted, self._ends[number])
        return numbers

    def _look_up(self, wanted: bytes, shape: tuple[int, int]) -> list[int]:
        """Each offset at which the buffer has these bytes. One of their middle keys starts at a block there."""
        import numpy as np

        block, key = shape
        shifts = np.arange(block) + (len(wanted) - block - key + 1) // 2
        rows, which = self._index(shape).of_many(_terms(_keys(wanted, shifts, shape)))
        starts = rows * block - shifts[which]
        starts = starts[(starts >= 0) & (starts <= len(self._data) - len(wanted))]
        data = np.frombuffer(self._data, dtype=np.uint8)
        for offset, byte in enumerate(wanted):
            if len(starts) <= _FEW_PLACES:
                break
            starts = starts[data[starts + offset] == byte]
        return [start for start in starts.tolist() if self._data.startswith(wanted, start)]

    def _shape_for(self, wanted: bytes) -> tuple[int, int] | None:
        """The shape of the index that can find these bytes, once so many like them were sought that it pays."""
        shape = _WIDE if len(wanted) >= sum(_WIDE) - 1 else _NARROW
        if len(self._data) < _FEWEST_BYTES_FOR_AN_INDEX or len(wanted) < sum(shape) - 1:
            return None
        self._scans[shape] += 1
        if shape in self._indexes or self._scans[shape] > _SCANS_FOR_AN_INDEX:
            return shape
        return None

    def _index(self, shape: tuple[int, int]) -> "Postings":
        import numpy as np

        from ..text.postings import TERMS_IN_SEGMENT, Postings

        if shape not in self._indexes:
            block, key = shape
            index = self._indexes[shape] = Postings()
            blocks = (len(self._data) - key) // block + 1
            for first in range(0, blocks, TERMS_IN_SEGMENT):
                rows = np.arange(first, min(first + TERMS_IN_SEGMENT, blocks))
                index.add(_terms(_keys(self._data, rows * block, shape)), rows)
        return self._indexes[shape]


def _keys(text: bytes | bytearray, offsets: "NDArray[np.int64]", shape: tuple[int, int]) -> "NDArray[np.uint64]":
    """The key that starts at each offset, as one number."""
    import numpy as np

    block, key = shape
    block_at = np.ndarray((max(0, len(text) - block + 1),), dtype=f"u{block}", buffer=text, strides=(1,))
    keys: NDArray[np.uint64] = block_at[offsets].astype(np.uint64)
    if key > block:
        keys = keys * np.uint64(_MIXER) + block_at[offsets + block]
    return keys


def _terms(keys: "NDArray[np.uint64]") -> "NDArray[np.int32]":
    return (keys * _MIXER >> 64 - _BITS_IN_A_TERM).astype("int32")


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
        """The positions of the passages whose texts start so."""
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
