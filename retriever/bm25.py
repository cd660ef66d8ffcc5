"""rank-bm25 over a corpus: a ranking that depends on no index and no model."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from pytest_ragcheck.core.corpus import Passage
from pytest_ragcheck.core.words import words


class Bm25:
    """Plain BM25 over some passages. Ties go by id."""

    def __init__(self, passages: Sequence[Passage]) -> None:
        from rank_bm25 import BM25Plus

        self.passages = sorted(passages, key=lambda passage: passage.id)
        # With delta 0 this is plain BM25 with an IDF that is always positive; BM25Okapi's is not, in a small corpus.
        self._model = BM25Plus([words(each.content) or ("",) for each in self.passages], k1=1.2, b=0.75, delta=0)
        self._collections = np.array([each.collection or "" for each in self.passages], dtype=object)
        self._rows: dict[str, list[int]] = {}
        for row, counts in enumerate(self._model.doc_freqs):
            for word in counts:
                self._rows.setdefault(word, []).append(row)
        self._word_scores = lru_cache(maxsize=50_000)(self._score_word)

    def search(self, query: str, k: int, scope: Sequence[str] | None = None) -> list[tuple[Passage, float]]:
        """The best k passages that match, with their scores."""
        scores = np.zeros(len(self.passages))
        for word in words(query):
            if word in self._rows:
                rows, added = self._word_scores(word)
                scores[rows] += added
        matches = np.flatnonzero(scores)
        if scope is not None:
            matches = matches[np.isin(self._collections[matches], list(scope))]
        best = matches[np.argsort(-scores[matches], kind="stable")[:k]]
        return [(self.passages[row], float(scores[row])) for row in best]

    def _score_word(self, word: str) -> tuple[NDArray[np.intp], NDArray[np.float64]]:
        """BM25 is a sum over words, and the library is far quicker on just the rows that hold one."""
        rows = self._rows[word]
        return np.array(rows), np.array(self._model.get_batch_scores([word], rows))
