"""Plain BM25 over a corpus: a ranking that depends on no index, no model and no other package."""

import itertools
import math
from array import array
from collections import Counter, defaultdict
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from ..model.corpus import Corpus, Passage
from ..model.hits import Hit
from ..text.folding import words

_K1 = 1.2
_B = 0.75


class Control:
    """The passages that hold each word, in flat arrays. Ties go by the corpus's order."""

    def __init__(self, corpus: Corpus) -> None:
        self.corpus = corpus
        numbers: defaultdict[str, int] = defaultdict(itertools.count().__next__)
        word_numbers = array("i")
        times = array("f")
        distinct_words = []
        lengths = []
        for passage in corpus:
            counts = Counter(words(passage.content))
            word_numbers.extend(map(numbers.__getitem__, counts))
            times.extend(counts.values())
            distinct_words.append(len(counts))
            lengths.append(max(1, counts.total()))
        self._numbers = dict(numbers)

        order = np.argsort(word_numbers, kind="stable")
        self._rows = np.repeat(np.arange(len(corpus), dtype=np.int32), distinct_words)[order]
        self._times = np.asarray(times)[order]
        self._starts = np.searchsorted(np.asarray(word_numbers)[order], np.arange(len(numbers) + 1, dtype=np.int32))
        self._damping = _K1 * (1 - _B + _B * np.array(lengths) / np.mean(lengths))
        self._collection_numbers = {name: number for number, name in enumerate((None, *corpus.collections))}
        self._collections = np.array([self._collection_numbers[passage.collection] for passage in corpus])

    def passages_with(self, word: str) -> int:
        """How many passages hold a folded word."""
        span = self._span(word)
        return int(span.stop - span.start)

    def scores(self, query: str) -> NDArray[np.float64]:
        """The score of every passage, in the corpus's order."""
        scores = np.zeros(len(self.corpus))
        for word, repeats in Counter(words(query)).items():
            span = self._span(word)
            rows = self._rows[span]
            if len(rows):
                times = self._times[span]
                rarity = math.log((len(self.corpus) + 1) / len(rows))
                scores[rows] += repeats * rarity * (_K1 + 1) * times / (self._damping[rows] + times)
        return scores

    def search(self, query: str, k: int, scope: Sequence[str] | None = None) -> list[tuple[Passage, float]]:
        """The best k passages that match, with their scores."""
        scores = self.scores(query)
        matches = np.flatnonzero(scores)
        if scope is not None:
            in_scope = np.array([name in scope for name in self._collection_numbers])
            matches = matches[in_scope[self._collections[matches]]]
        if len(matches) > k:
            lowest = np.partition(scores[matches], -k)[-k]
            matches = matches[scores[matches] >= lowest]
        best = matches[np.argsort(-scores[matches], kind="stable")[:k]]
        return [(self.corpus.passages[row], float(scores[row])) for row in best]

    def hits(self, query: str, k: int, scope: Sequence[str] | None = None) -> list[Hit]:
        """As `search`, in the form that a retriever gives."""
        hits = []
        for passage, score in self.search(query, k, scope):
            hits.append(Hit(passage.id, score, passage.text, passage.doc, passage.collection, page=passage.page))
        return hits

    def _span(self, word: str) -> slice:
        number = self._numbers.get(word)
        if number is None:
            return slice(0, 0)
        return slice(self._starts[number], self._starts[number + 1])
