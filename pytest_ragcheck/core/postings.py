"""Inverted indexes in NumPy arrays, of words and of substrings.

Each gives the rows that contain a term, and how often, in about four bytes for each such pair.
"""

import itertools
from array import array
from collections import defaultdict
from collections.abc import Collection, Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

# Terms are sorted a segment at a time, since sorting takes many times the room of its result.
_TERMS_IN_SEGMENT = 2**21
# Keys are hashed to terms of so many bits, which keeps the index small. What it finds is checked in the text.
_BITS_IN_A_TERM = 17
_MIXER = np.uint64(0x9E3779B97F4A7C15)

Numbers = NDArray[np.int64]


class WordPostings:
    """The postings of some texts' words. A text's row is its position among the texts."""

    def __init__(self, words_of_texts: Iterable[Collection[str]]) -> None:
        self._numbers: defaultdict[str, int] = defaultdict(itertools.count().__next__)
        self._postings = _Postings()
        # How many words each text has.
        self.lengths = array("q")
        terms = array("i")
        first_row = 0
        for found in words_of_texts:
            terms.fromlist(list(map(self._numbers.__getitem__, found)))
            self.lengths.append(len(found))
            if len(terms) >= _TERMS_IN_SEGMENT:
                self._add(terms, first_row)
                terms = array("i")
                first_row = len(self.lengths)
        self._add(terms, first_row)

    def of(self, word: str) -> tuple[Numbers, NDArray[Any]]:
        """The rows that contain a word, in order, and how many times each does."""
        return self._postings.of(self._numbers.get(word, -1))

    def _add(self, terms: "array[int]", first_row: int) -> None:
        rows = np.arange(first_row, len(self.lengths), dtype=np.int64).repeat(self.lengths[first_row:])
        self._postings.add(np.asarray(terms), rows)


class SubstringPostings:
    """An index of some bytes by key. A key is two blocks in a row, and a row is the number of the first."""

    def __init__(self, data: bytearray, block: int) -> None:
        self._data = data
        self._block = block
        self._postings = _Postings()
        blocks = len(data) // block - 1
        for first in range(0, blocks, _TERMS_IN_SEGMENT):
            rows = np.arange(first, min(first + _TERMS_IN_SEGMENT, blocks))
            self._postings.add(_terms(self._keys(data, rows * block)), rows)

    def find(self, wanted: bytes) -> list[int]:
        """Each offset of a run of `3 * block - 1` bytes or more. One of its middle keys starts at a block there."""
        shifts = np.arange(self._block) + (len(wanted) - 3 * self._block + 1) // 2
        offsets, which = self._places(self._keys(wanted, shifts))
        starts = offsets - shifts[which]
        return [start for start in starts[starts >= 0].tolist() if self._data.startswith(wanted, start)]

    def shared_keys(self, wanted: bytes) -> list[int]:
        """The offset of each key that `wanted` has too."""
        offsets, _ = self._places(np.unique(self._keys(wanted, np.arange(len(wanted) - 2 * self._block + 1))))
        return list(offsets.tolist())

    def _places(self, keys: NDArray[np.uint64]) -> tuple[Numbers, Numbers]:
        """Each offset at which one of the keys occurs, and beside it the index of that key among them."""
        rows, which = self._postings.of_many(_terms(keys))
        is_same = self._keys(self._data, rows * self._block) == keys[which]
        return rows[is_same] * self._block, which[is_same]

    def _keys(self, text: bytes | bytearray, offsets: Numbers) -> NDArray[np.uint64]:
        """The key that starts at each offset, as one number."""
        block_at = np.ndarray((max(0, len(text) - self._block + 1),), f"u{self._block}", text, strides=(1,))
        keys: NDArray[np.uint64] = block_at[offsets].astype(np.uint64) * _MIXER + block_at[offsets + self._block]
        return keys


class _Postings:
    """An index of terms below 2**31. Rows are whatever the caller numbers: passages, or places in a text."""

    def __init__(self) -> None:
        self._segments: list[_Segment] = []

    def add(self, terms: NDArray[Any], rows: Numbers) -> None:
        """Index each term as one of the row beside it. Rows ascend, within a call and from one call to the next."""
        if len(terms):
            self._segments.append(_Segment(terms, rows))

    def of(self, term: int) -> tuple[Numbers, NDArray[Any]]:
        """The rows that contain a term, in order, and how many times each does."""
        rows = [np.empty(0, np.int64)]
        times = [np.empty(0, np.uint8)]
        for segment in self._segments:
            place = segment.terms.searchsorted(np.int32(term))
            if place < len(segment.terms) and segment.terms[place] == term:
                span = slice(segment.starts[place], segment.starts[place + 1])
                rows.append(segment.rows[span].astype(np.int64) + segment.first_row)
                times.append(segment.times[span])
        return np.concatenate(rows), np.concatenate(times)

    def of_many(self, terms: NDArray[np.int32]) -> tuple[Numbers, Numbers]:
        """Each row that contains one of the terms, and beside it the index of that term among them."""
        rows = [np.empty(0, np.int64)]
        indexes = [np.empty(0, np.int64)]
        for segment in self._segments:
            firsts = segment.starts[segment.terms.searchsorted(terms)].astype(np.int64)
            ends = segment.starts[segment.terms.searchsorted(terms, "right")]
            sizes = ends - firsts
            indexes.append(np.arange(len(terms)).repeat(sizes))
            places = np.arange(len(indexes[-1])) + (ends - sizes.cumsum()).repeat(sizes)
            rows.append(segment.rows[places].astype(np.int64) + segment.first_row)
        return np.concatenate(rows), np.concatenate(indexes)


class _Segment:
    """The postings of some neighbouring rows, by term and then by row."""

    def __init__(self, terms: NDArray[Any], rows: Numbers) -> None:
        self.first_row = int(rows[0])
        pairs, times = np.unique(terms.astype(np.int64) << 32 | (rows - self.first_row), return_counts=True)
        self.terms, rows_with_term = np.unique((pairs >> 32).astype(np.int32), return_counts=True)
        # Where each term's postings start, and then where the last term's end.
        self.starts = _narrowed(np.concatenate([[0], np.cumsum(rows_with_term)]))
        self.rows = _narrowed(pairs & 0xFFFFFFFF)
        self.times = _narrowed(times) if len(times) < len(rows) else np.broadcast_to(np.uint8(1), len(times))


def _terms(keys: NDArray[np.uint64]) -> NDArray[np.int32]:
    return (keys * _MIXER >> np.uint64(64 - _BITS_IN_A_TERM)).astype(np.int32)


def _narrowed(counts: NDArray[Any]) -> NDArray[Any]:
    return counts.astype(np.min_scalar_type(counts.max(initial=0)))
