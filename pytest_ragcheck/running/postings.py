"""Which passages hold each word, and how often, in about four bytes for each pair of a word and a passage."""

import itertools
from array import array
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..text.folding import unordered_words

# Words are sorted a block at a time, since sorting takes many times the room of its result.
_WORDS_IN_BLOCK = 2**21


@dataclass(frozen=True)
class _Block:
    """The postings of some neighbouring texts, by word and then by row. Rows count from the block's first."""

    words: NDArray[np.int32]
    # Where each word's postings start, and then where the last word's end.
    starts: NDArray[Any]
    rows: NDArray[Any]
    times: NDArray[Any]
    lengths: NDArray[np.int64]

    def span(self, number: np.int32) -> slice:
        place = self.words.searchsorted(number)
        if place == len(self.words) or self.words[place] != number:
            return slice(0, 0)
        return slice(self.starts[place], self.starts[place + 1])


class Postings:
    """An inverted index of folded words. A text's row is its position among the texts."""

    def __init__(self, texts: Iterable[str]) -> None:
        self._numbers: defaultdict[str, int] = defaultdict(itertools.count().__next__)
        self._blocks = list(self._read(texts))
        self.lengths = np.concatenate([block.lengths for block in self._blocks])

    def of(self, word: str) -> tuple[NDArray[np.intp], NDArray[Any]]:
        """The rows that hold a folded word, in order, and how many times each does."""
        number = np.int32(self._numbers.get(word, -1))
        rows = []
        times = []
        first_row = 0
        for block in self._blocks:
            span = block.span(number)
            rows.append(block.rows[span].astype(np.intp) + first_row)
            times.append(block.times[span])
            first_row += len(block.lengths)
        return np.concatenate(rows), np.concatenate(times)

    def _read(self, texts: Iterable[str]) -> Iterator[_Block]:
        numbers = array("i")
        lengths = []
        for text in texts:
            found = unordered_words(text)
            numbers.fromlist(list(map(self._numbers.__getitem__, found)))
            lengths.append(len(found))
            if len(numbers) >= _WORDS_IN_BLOCK:
                yield _sorted_block(np.asarray(numbers), np.array(lengths, np.int64))
                numbers = array("i")
                lengths = []
        yield _sorted_block(np.asarray(numbers), np.array(lengths, np.int64))


def _sorted_block(numbers: NDArray[Any], lengths: NDArray[np.int64]) -> _Block:
    """From the number of each word in turn, and the length of each text."""
    rows = np.repeat(np.arange(len(lengths), dtype=np.int64), lengths)
    pairs, times = np.unique(numbers.astype(np.int64) << 32 | rows, return_counts=True)
    words, texts_with_word = np.unique((pairs >> 32).astype(np.int32), return_counts=True)
    starts = np.concatenate([[0], np.cumsum(texts_with_word)])
    return _Block(words, _narrowed(starts), _narrowed(pairs & 0xFFFFFFFF), _narrowed(times), lengths)


def _narrowed(counts: NDArray[Any]) -> NDArray[Any]:
    return counts.astype(np.min_scalar_type(counts.max(initial=0)))
