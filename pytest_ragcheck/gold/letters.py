"""The letters of many passages in one buffer, and which of them hold a text or share long runs with it."""

from array import array
from bisect import bisect_right
from typing import TYPE_CHECKING

from .folded import Folded

if TYPE_CHECKING:
    from .block_index import BlockIndex

# The bytes of a block and of a key. A run of 23 bytes holds a wide key, and `overlap.py` counts none so short.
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


class Letters:
    """Folded texts in UTF-8, parted by zero bytes, and numbered in their order. All are added before any is sought."""

    def __init__(self) -> None:
        self._data = bytearray()
        # For each text: where it starts, where its body does, which is at the start of a block, and where it ends.
        self._starts = array("q")
        self._bodies = array("q")
        self._ends = array("q")
        self._scans = {_WIDE: 0, _NARROW: 0}
        self._indexes: dict[tuple[int, int], BlockIndex] = {}

    def add(self, folded: Folded) -> None:
        """Put a text after the others."""
        block, _ = _WIDE
        title_size = len(folded.letters[: folded.body].encode())
        self._data += bytes(block - (len(self._data) + title_size) % block)
        self._starts.append(len(self._data))
        self._bodies.append(len(self._data) + title_size)
        self._data += folded.letters.encode()
        self._ends.append(len(self._data))

    def __getitem__(self, number: int) -> str:
        return self._data[self._starts[number] : self._ends[number]].decode()

    def holding(self, letters: str) -> set[int]:
        """The texts that have these letters in a row."""
        wanted = letters.encode()
        if not wanted:
            return set(range(len(self._starts)))
        index = self._index_for(wanted)
        if index is None:
            return self._scan(wanted)
        return {bisect_right(self._starts, offset) - 1 for offset in index.occurrences(wanted)}

    def sharing(self, letters: str, any_run: bool = False) -> list[int]:
        """The texts whose bodies may share half of the shorter of the two with these letters, or else any long run."""
        # NumPy is slow to import, and only long quotes and many quotes need it.
        import numpy as np

        wanted = letters.encode()
        block, _ = _WIDE
        bodies = np.frombuffer(self._bodies, dtype=np.int64)
        offsets = self._index(_WIDE).shared_keys(wanted)
        owners = np.frombuffer(self._starts, dtype=np.int64).searchsorted(offsets, "right") - 1
        numbers, keys = np.unique(owners[offsets >= bodies[owners]], return_counts=True)
        if not any_run:
            sizes = np.frombuffer(self._ends, dtype=np.int64)[numbers] - bodies[numbers]
            padded = (sizes // block + 1) * block
            numbers = numbers[keys >= np.minimum(padded, len(wanted)) // _BYTES_PER_KEY]
        return [int(number) for number in numbers]

    def _scan(self, wanted: bytes) -> set[int]:
        numbers = set()
        offset = self._data.find(wanted)
        while offset >= 0:
            number = bisect_right(self._starts, offset) - 1
            numbers.add(number)
            offset = self._data.find(wanted, self._ends[number])
        return numbers

    def _index_for(self, wanted: bytes) -> "BlockIndex | None":
        """The index that can find these bytes, once so many like them were sought that it pays."""
        if len(self._data) < _FEWEST_BYTES_FOR_AN_INDEX:
            return None
        for shape in (_WIDE, _NARROW):
            block, key = shape
            if len(wanted) < block + key - 1:
                continue
            if shape in self._indexes or self._scans[shape] >= _SCANS_FOR_AN_INDEX:
                return self._index(shape)
            self._scans[shape] += 1
            break
        return None

    def _index(self, shape: tuple[int, int]) -> "BlockIndex":
        from .block_index import BlockIndex

        if shape not in self._indexes:
            self._indexes[shape] = BlockIndex(self._data, *shape)
        return self._indexes[shape]
