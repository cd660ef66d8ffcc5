"""Which of many texts share long runs of letters with another."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

# A key is two blocks in a row. A run of 23 bytes holds one wherever it starts, and `overlap.py` counts none so short.
_BLOCK = 8
# Each 31 bytes of a run give a key at the least, and half of the shorter text must be shared. Half again is slack,
# since that half is counted in words.
_BYTES_PER_KEY = 128
_MIXER = np.uint64(0x9E3779B97F4A7C15)


class RunIndex:
    """The texts cut into blocks, and sorted by a hash of each two in a row."""

    def __init__(self, texts: Sequence[str]) -> None:
        padded = []
        for text in texts:
            data = text.encode()
            padded.append(data + bytes(_BLOCK - len(data) % _BLOCK))
        self._sizes = np.array([len(data) for data in padded], dtype=np.int64)
        keys = _keys(b"".join(padded))
        owners = np.repeat(np.arange(len(padded), dtype=np.int32), self._sizes // _BLOCK)
        order = np.argsort(keys)
        self._keys = keys[order]
        self._owners = owners[order]

    def sharing(self, text: str) -> list[int]:
        """The indexes of the texts that may share half of the shorter of the two with this one."""
        data = text.encode()
        keys = np.unique(np.concatenate([_keys(data[shift:]) for shift in range(_BLOCK)]))
        firsts = np.searchsorted(self._keys, keys, "left")
        lasts = np.searchsorted(self._keys, keys, "right")
        found = firsts < lasts
        if not found.any():
            return []
        owners = [self._owners[first:last] for first, last in zip(firsts[found], lasts[found], strict=True)]
        indexes, counts = np.unique(np.concatenate(owners), return_counts=True)
        needed = np.minimum(self._sizes[indexes], len(data)) // _BYTES_PER_KEY
        return [int(index) for index in indexes[counts >= needed]]


def _keys(data: bytes) -> NDArray[np.uint64]:
    blocks = np.frombuffer(data, dtype=np.uint64, count=len(data) // _BLOCK)
    return blocks[:-1] * _MIXER + blocks[1:]
