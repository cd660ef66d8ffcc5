"""Where some bytes stand in a long text, found without reading it."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

# So many blocks are hashed at a time, which bounds the memory that the work takes beside the index.
_BATCH = 2**18
_MIXER = np.uint64(0x9E3779B97F4A7C15)
# A bucket has so many blocks on average, or down to half of that.
_BLOCKS_IN_BUCKET = 16
# With no more places than this, to compare each whole is faster than to sift them by one more byte.
_FEW_PLACES = 8

_Numbers = NDArray[np.int64]


class BlockIndex:
    """A text cut into blocks of 4 or 8 bytes, in buckets by a hash of the key that starts at each: 4.5 bytes a block.

    A key is one block or two. Any `block + key - 1` bytes of the text hold one whole, wherever they start.
    """

    def __init__(self, data: bytearray, block: int, key: int) -> None:
        self._data = data
        self._bytes = np.frombuffer(data, dtype=np.uint8)
        self._block = block
        self._key = key
        # The numbers of the blocks, by bucket, and where each bucket starts among them.
        self._entries = np.empty(max(0, (len(data) - key) // block + 1), dtype=np.uint32)
        self._bits = max(1, (len(self._entries) // _BLOCKS_IN_BUCKET).bit_length())
        self._starts = np.zeros(2**self._bits + 1, dtype=np.uint32)
        for buckets, sizes, _ in self._batches():
            self._starts[buckets + 1] += sizes.astype(np.uint32)
        np.cumsum(self._starts, out=self._starts)
        next_free = self._starts.copy()
        for buckets, sizes, numbers in self._batches():
            self._entries[_spans(next_free[buckets], sizes)] = numbers
            next_free[buckets] += sizes.astype(np.uint32)

    def occurrences(self, wanted: bytes) -> list[int]:
        """Each offset at which the text has these bytes, of which there must be enough to hold a key."""
        firsts, counts = self._ranges(self._all_keys(wanted))
        sizes = counts.tolist()
        found = []
        for shift in range(self._block):
            # If a block starts so many bytes into them, each of these keys is in the index. The rarest is followed.
            offset = min(range(shift, len(sizes), self._block), key=sizes.__getitem__)
            if sizes[offset]:
                starts = self._offsets(self._entries[firsts[offset] :][: sizes[offset]]) - offset
                found += self._confirmed(starts, wanted)
        return found

    def shared_keys(self, other: bytes) -> _Numbers:
        """The offset of each key of the text that the other text has too."""
        keys = np.unique(self._all_keys(other))
        firsts, sizes = self._ranges(keys)
        offsets = self._offsets(self._entries[_spans(firsts, sizes)])
        # A bucket holds other keys too.
        shared: _Numbers = offsets[self._keys(self._data, offsets) == np.repeat(keys, sizes)]
        return shared

    def _batches(self) -> Iterator[tuple[_Numbers, _Numbers, _Numbers]]:
        """For some blocks at a time: their buckets, how many fall in each, and their numbers in that order."""
        for first in range(0, len(self._entries), _BATCH):
            numbers = np.arange(first, min(first + _BATCH, len(self._entries)))
            pairs = np.sort(self._buckets(self._keys(self._data, numbers * self._block)) << 32 | numbers)
            buckets, sizes = np.unique(pairs >> 32, return_counts=True)
            yield buckets, sizes, pairs & 0xFFFFFFFF

    def _confirmed(self, starts: _Numbers, wanted: bytes) -> list[int]:
        starts = starts[(starts >= 0) & (starts <= len(self._data) - len(wanted))]
        for offset, byte in enumerate(wanted):
            if len(starts) <= _FEW_PLACES:
                break
            starts = starts[self._bytes[starts + offset] == byte]
        return [start for start in starts.tolist() if self._data.startswith(wanted, start)]

    def _all_keys(self, text: bytes) -> NDArray[np.uint64]:
        return self._keys(text, np.arange(len(text) - self._key + 1))

    def _keys(self, text: bytes | bytearray, offsets: _Numbers) -> NDArray[np.uint64]:
        """The key that starts at each offset, as one number."""
        size = max(0, len(text) - self._block + 1)
        block_at = np.ndarray((size,), dtype=f"u{self._block}", buffer=text, strides=(1,))
        keys: NDArray[np.uint64] = block_at[offsets].astype(np.uint64)
        if self._key > self._block:
            keys = keys * _MIXER + block_at[offsets + self._block]
        return keys

    def _buckets(self, keys: NDArray[np.uint64]) -> _Numbers:
        return ((keys * _MIXER) >> np.uint64(64 - self._bits)).astype(np.int64)

    def _ranges(self, keys: NDArray[np.uint64]) -> tuple[_Numbers, _Numbers]:
        """Where the bucket of each key starts among the entries, and its size."""
        buckets = self._buckets(keys)
        firsts = self._starts[buckets].astype(np.int64)
        return firsts, self._starts[buckets + 1] - firsts

    def _offsets(self, entries: NDArray[np.uint32]) -> _Numbers:
        return entries.astype(np.int64) * self._block


def _spans(firsts: NDArray[Any], sizes: _Numbers) -> _Numbers:
    """So many consecutive numbers from each first one, all in one array."""
    spans: _Numbers = np.arange(sizes.sum()) + np.repeat(firsts - (np.cumsum(sizes) - sizes), sizes)
    return spans
