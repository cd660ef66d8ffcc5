"""Plain BM25 over a corpus: a ranking that depends on no index, no model and no other package."""

import math
from collections import Counter
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from ..core.corpus import Corpus, Passage
from ..core.hits import Hit
from ..core.postings import WordPostings
from ..core.words import unordered_words, words

_K1 = 1.2
_B = 0.75


class Bm25Baseline:
    """Scores a corpus's passages for a query. Ties go by the corpus's order."""

    def __init__(self, corpus: Corpus) -> None:
        self.corpus = corpus
        self._postings = WordPostings(unordered_words(passage.content) for passage in corpus)
        lengths = np.maximum(1, self._postings.lengths)
        self._damping = _K1 * (1 - _B + _B * lengths / np.mean(lengths))
        self._collection_numbers = {name: number for number, name in enumerate((None, *corpus.collections))}
        self._collections = np.array([self._collection_numbers[passage.collection] for passage in corpus])

    def passages_with(self, word: str) -> int:
        """How many passages contain a folded word."""
        rows, _ = self._postings.of(word)
        return len(rows)

    def scores(self, query: str) -> NDArray[np.float64]:
        """The score of every passage, in the corpus's order."""
        scores = np.zeros(len(self.corpus))
        for word, repeats in Counter(words(query)).items():
            rows, times = self._postings.of(word)
            if len(rows):
                times = times.astype(np.float32)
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
        """The best k passages that match, as a retriever's hits."""
        hits = []
        for passage, score in self.search(query, k, scope):
            hits.append(Hit(passage.id, score, passage.text, passage.doc, passage.collection, page=passage.page))
        return hits
