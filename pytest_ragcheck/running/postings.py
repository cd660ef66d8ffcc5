"""Which passages hold each word, and how often, in about five bytes for each pair of a word and a passage."""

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
    texts_with_word: NDArray[Any]
    rows: NDArray[Any]
    times: NDArray[Any]
    lengths: NDArray[np.int64]


class Postings:
    """An inverted index of folded words. A text's row is its position among the texts."""

    def __init__(self, texts: Iterable[str]) -> None:
        self._numbers: defaultdict[str, int] = defaultdict(itertools.count().__next__)
        blocks = list(self._blocks(texts))
        self.lengths = np.concatenate([block.lengths for block in blocks])

        totals = np.zeros(len(self._numbers) + 1, np.int64)
        for block in blocks:
            totals[block.words + 1] += block.texts_with_word
        self._starts = np.cumsum(totals)
        self._rows = np.empty(self._starts[-1], np.int32)
        self._times = np.empty(self._starts[-1], np.result_type(*{block.times.dtype for block in blocks}))
        self._merge(blocks)

    def of(self, word: str) -> tuple[NDArray[np.int32], NDArray[Any]]:
        """The rows that hold a folded word, in order, and how many times each does."""
        number = self._numbers.get(word)
        span = slice(0, 0)
        if number is not None:
            span = slice(self._starts[number], self._starts[number + 1])
        return self._rows[span], self._times[span]

    def _blocks(self, texts: Iterable[str]) -> Iterator[_Block]:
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

    def _merge(self, blocks: Iterable[_Block]) -> None:
        next_free = self._starts[:-1].copy()
        first_row = 0
        for block in blocks:
            sizes = block.texts_with_word.astype(np.int64)
            starts_in_block = np.cumsum(sizes) - sizes
            places = np.repeat(next_free[block.words] - starts_in_block, sizes) + np.arange(len(block.rows))
            self._rows[places] = block.rows.astype(np.int32) + first_row
            self._times[places] = block.times
            next_free[block.words] += sizes
            first_row += len(block.lengths)


def _sorted_block(numbers: NDArray[Any], lengths: NDArray[np.int64]) -> _Block:
    """From the number of each word in turn, and the length of each text."""
    rows = np.repeat(np.arange(len(lengths), dtype=np.int64), lengths)
    pairs, times = np.unique(numbers.astype(np.int64) << 32 | rows, return_counts=True)
    words, texts_with_word = np.unique((pairs >> 32).astype(np.int32), return_counts=True)
    return _Block(words, _narrowed(texts_with_word), _narrowed(pairs & 0xFFFFFFFF), _narrowed(times), lengths)


def _narrowed(counts: NDArray[Any]) -> NDArray[Any]:
    return counts.astype(np.min_scalar_type(counts.max(initial=0)))
