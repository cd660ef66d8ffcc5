"""Where some bytes stand in a long text, found without reading it."""

import numpy as np
from numpy.typing import NDArray

# So many blocks are hashed at a time, which bounds the memory that the work takes beside the index.
_BATCH = 2**18
_MIXER = np.uint64(0x9E3779B97F4A7C15)
# An entry has a key's hash in its high half, and the number of its block in the low half.
_HIGH = np.uint64(0xFFFFFFFF00000000)
_LOW = np.uint64(0x00000000FFFFFFFF)
# With no more places than this, to compare each whole is faster than to sift them by one more byte.
_FEW_PLACES = 8


class BlockIndex:
    """A text cut into blocks of 4 or 8 bytes, and sorted by a hash of the key that starts at each: 8 bytes a block.

    A key is one block or two. Any `block + key - 1` bytes of the text hold one whole, wherever they start.
    """

    def __init__(self, data: bytearray, block: int, key: int) -> None:
        self._data = data
        self._bytes = np.frombuffer(data, dtype=np.uint8)
        self._block = block
        self._key = key
        self._entries = np.empty(max(0, (len(data) - key) // block + 1), dtype=np.uint64)
        for first in range(0, len(self._entries), _BATCH):
            numbers = np.arange(first, min(first + _BATCH, len(self._entries)))
            hashes = _hashes(self._keys(data, numbers * block))
            self._entries[first : first + _BATCH] = hashes | numbers.astype(np.uint64)
        self._entries.sort()

    def occurrences(self, wanted: bytes) -> list[int]:
        """Each offset at which the text has these bytes, of which there must be enough to hold a key."""
        firsts, lasts = self._ranges(self._all_keys(wanted))
        sizes = (lasts - firsts).tolist()
        found = []
        for shift in range(self._block):
            # If a block starts so many bytes into them, each of these keys is in the index. The rarest is followed.
            offset = min(range(shift, len(sizes), self._block), key=sizes.__getitem__)
            if sizes[offset]:
                starts = self._offsets(self._entries[firsts[offset] : lasts[offset]]) - offset
                found += self._confirmed(starts, wanted)
        return found

    def shared_keys(self, other: bytes) -> NDArray[np.int64]:
        """The offset of each key of the text that the other text has too."""
        keys = np.unique(self._all_keys(other))
        firsts, lasts = self._ranges(keys)
        sizes = lasts - firsts
        rows = np.arange(sizes.sum()) + np.repeat(lasts - np.cumsum(sizes), sizes)
        offsets = self._offsets(self._entries[rows])
        # Two keys may have one hash.
        shared: NDArray[np.int64] = offsets[self._keys(self._data, offsets) == np.repeat(keys, sizes)]
        return shared

    def _confirmed(self, starts: NDArray[np.int64], wanted: bytes) -> list[int]:
        starts = starts[(starts >= 0) & (starts <= len(self._data) - len(wanted))]
        for offset, byte in enumerate(wanted):
            if len(starts) <= _FEW_PLACES:
                break
            starts = starts[self._bytes[starts + offset] == byte]
        return [start for start in starts.tolist() if self._data.startswith(wanted, start)]

    def _all_keys(self, text: bytes) -> NDArray[np.uint64]:
        return self._keys(text, np.arange(len(text) - self._key + 1))

    def _keys(self, text: bytes | bytearray, offsets: NDArray[np.int64]) -> NDArray[np.uint64]:
        """The key that starts at each offset, as one number."""
        size = max(0, len(text) - self._block + 1)
        block_at = np.ndarray((size,), dtype=f"u{self._block}", buffer=text, strides=(1,))
        keys: NDArray[np.uint64] = block_at[offsets].astype(np.uint64)
        if self._key > self._block:
            keys = keys * _MIXER + block_at[offsets + self._block]
        return keys

    def _ranges(self, keys: NDArray[np.uint64]) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
        hashes = _hashes(keys)
        return self._entries.searchsorted(hashes, "left"), self._entries.searchsorted(hashes | _LOW, "right")

    def _offsets(self, entries: NDArray[np.uint64]) -> NDArray[np.int64]:
        return (entries & _LOW).astype(np.int64) * self._block


def _hashes(keys: NDArray[np.uint64]) -> NDArray[np.uint64]:
    return (keys * _MIXER) & _HIGH
