"""The inverted index: the rows that hold each term, and how often, in about four bytes for each such pair."""

import itertools
from array import array
from collections import defaultdict
from collections.abc import Collection, Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

# Terms are sorted a segment at a time, since sorting takes many times the room of its result.
TERMS_IN_SEGMENT = 2**21

Numbers = NDArray[np.int64]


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


class Postings:
    """Terms are numbers below 2**31, and rows are whatever the caller numbers: passages, or places in a text."""

    def __init__(self) -> None:
        self._segments: list[_Segment] = []

    def add(self, terms: NDArray[Any], rows: Numbers) -> None:
        """Index each term as one of the row beside it. Rows ascend, within a call and from one call to the next."""
        if len(terms):
            self._segments.append(_Segment(terms, rows))

    def of(self, term: int) -> tuple[Numbers, NDArray[Any]]:
        """The rows that hold a term, in order, and how many times each does."""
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
        """Each row that holds one of the terms, and beside it the index of that term among them."""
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


class WordPostings:
    """The postings of some texts' words. A text's row is its position among the texts."""

    def __init__(self, words_of_texts: Iterable[Collection[str]]) -> None:
        self._numbers: defaultdict[str, int] = defaultdict(itertools.count().__next__)
        self._postings = Postings()
        # How many words each text has.
        self.lengths = array("q")
        terms = array("i")
        first_row = 0
        for found in words_of_texts:
            terms.fromlist(list(map(self._numbers.__getitem__, found)))
            self.lengths.append(len(found))
            if len(terms) >= TERMS_IN_SEGMENT:
                self._add(terms, first_row)
                terms = array("i")
                first_row = len(self.lengths)
        self._add(terms, first_row)

    def of(self, word: str) -> tuple[Numbers, NDArray[Any]]:
        """The rows that hold a word, in order, and how many times each does."""
        return self._postings.of(self._numbers.get(word, -1))

    def _add(self, terms: "array[int]", first_row: int) -> None:
        rows = np.arange(first_row, len(self.lengths), dtype=np.int64).repeat(self.lengths[first_row:])
        self._postings.add(np.asarray(terms), rows)


def _narrowed(counts: NDArray[Any]) -> NDArray[Any]:
    return counts.astype(np.min_scalar_type(counts.max(initial=0)))
