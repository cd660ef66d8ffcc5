"""The first step of a search: each branch's candidates from each collection.

The branches are vector search, LanceDB's full-text search and plain BM25. Their results are kept in memory, so that the
variants of one run share them.
"""

import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property, lru_cache, partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pytest_ragcheck import Passage
from pytest_ragcheck.toolkit import Corpus, words

from .index import Index
from .models import Vectors
from .options import DEFAULT_DEPTH, SearchOptions
from .ranking import Candidates, ScoredIds

# About 200 MB.
_MAX_CANDIDATES = 2_000_000
# LanceDB searches without the interpreter's lock, so a few queries can run side by side.
_THREADS = 4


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

    def search(self, query: str, k: int, collection: str) -> ScoredIds:
        """The best k passages of one collection that match the query. Word frequencies are those of all collections."""
        scores = np.zeros(len(self.passages))
        for word in words(query):
            if word in self._rows:
                rows, added = self._word_scores(word)
                scores[rows] += added
        matches = np.flatnonzero(scores)
        matches = matches[self._collections[matches] == collection]
        best = matches[np.argsort(-scores[matches], kind="stable")[:k]]
        return [(self.passages[row].id, float(scores[row])) for row in best]

    def _score_word(self, word: str) -> tuple[NDArray[np.intp], NDArray[np.float64]]:
        """The rows that contain a word, and its BM25 score in each. The library is far quicker on just those rows."""
        rows = self._rows[word]
        return np.array(rows), np.array(self._model.get_batch_scores([word], rows))


class _Searched(NamedTuple):
    """A query's ranking, and the depth to which it was searched."""

    depth: int
    ranking: ScoredIds


class Branches:
    """Runs the vector, full-text and BM25 searches, and remembers their results and the vectors of the queries."""

    def __init__(self, corpus: Corpus, open_index: Callable[[], Index]) -> None:
        self._corpus = corpus
        self._open_index = open_index
        self._lock = threading.RLock()
        # By branch and collection, and then by query.
        self._rankings: dict[tuple[str, str], dict[str, _Searched]] = {}
        self._vectors: dict[str, Vectors] = {}
        self._candidate_count = 0
        self._recompute_vectors = False

    @cached_property
    def index(self) -> Index:
        """The index, which is opened or built when it is first needed."""
        return self._open_index()

    @cached_property
    def _bm25(self) -> Bm25:
        return Bm25(self._corpus.passages)

    def forget(self, timed: bool = False) -> None:
        """Drop all that is remembered. With `timed`, the next search also runs the model, whatever is cached."""
        with self._lock:
            self._recompute_vectors = timed
            self._rankings.clear()
            self._vectors.clear()
            self._candidate_count = 0

    def vectors(self, queries: Sequence[str]) -> list[Vectors]:
        """The vector of each query. Those not yet known are embedded in one batch."""
        with self._lock:
            embedder = self.index.checked_embedder
            missing = [query for query in dict.fromkeys(queries) if query not in self._vectors]
            if missing:
                if self._recompute_vectors:
                    # A timed search pays for its embedding, as it would in production.
                    embedder.encode("query", missing)
                    self._recompute_vectors = False
                self._vectors.update(zip(missing, embedder.embed(missing, "query"), strict=True))
            return [self._vectors[query] for query in queries]

    def candidates(self, branch: str, collection: str, queries: Sequence[str], depth: int) -> dict[str, ScoredIds]:
        """The best `depth` passages of one collection in one branch, by query."""
        with self._lock:
            if self._candidate_count > _MAX_CANDIDATES:
                self.forget()
            # Branches are exact and have one order for ties, so the start of a deep list is just the shallow list.
            known = self._rankings.setdefault((branch, collection), {})
            missing = [query for query in dict.fromkeys(queries) if query not in known or known[query].depth < depth]
            if missing:
                searched_depth = max(depth, DEFAULT_DEPTH)
                rankings = self._search(branch, collection, missing, searched_depth)
                for query, ranking in zip(missing, rankings, strict=True):
                    known[query] = _Searched(searched_depth, ranking)
                    self._candidate_count += len(ranking) + 1
            return {query: known[query].ranking[:depth] for query in queries}

    def _search(self, branch: str, name: str, queries: list[str], depth: int) -> list[ScoredIds]:
        if branch == "bm25":
            return [self._bm25.search(query, depth, name) for query in queries]
        collection = self.index.collections[name]
        if branch == "vector":
            return collection.search_vectors(self.vectors(queries), depth)
        search = partial(collection.search_text, depth=depth)
        # The first query runs alone, since it loads what the others share.
        first = search(queries[0])
        with ThreadPoolExecutor(_THREADS) as pool:
            return [first, *pool.map(search, queries[1:])]


class ScopedQuery(NamedTuple):
    """A query, and the names of the collections that it searches."""

    text: str
    collections: Sequence[str]


def find_candidates(
    branches: Branches, queries: Sequence[ScopedQuery], options: SearchOptions, k: int
) -> Iterator[list[Candidates]]:
    """For each query in turn, the candidates of each of its collections."""
    if options.needs_vectors and queries:
        # One batch now is quicker than a batch for each collection later.
        branches.vectors([query.text for query in queries])
    if options.native:
        return _search_native(branches, queries, options.shortlist(k))
    return _search_branches(branches, queries, options.branches, options.branch_depth(k))


def _search_native(branches: Branches, queries: Sequence[ScopedQuery], limit: int) -> Iterator[list[Candidates]]:
    for query in queries:
        by_collection = []
        for name in query.collections:
            (vector,) = branches.vectors([query.text])
            collection = branches.index.collections[name]
            by_collection.append({"native": collection.search_hybrid(query.text, vector, limit)})
        yield by_collection


def _search_branches(
    branches: Branches, queries: Sequence[ScopedQuery], branch_names: Sequence[str], depth: int
) -> Iterator[list[Candidates]]:
    texts_by_collection: dict[str, list[str]] = {}
    for query in queries:
        for name in query.collections:
            texts_by_collection.setdefault(name, []).append(query.text)
    rankings = {}
    for branch in branch_names:
        for name, texts in texts_by_collection.items():
            rankings[branch, name] = branches.candidates(branch, name, texts, depth)
    for query in queries:
        by_collection = []
        for name in query.collections:
            by_collection.append({branch: rankings[branch, name][query.text] for branch in branch_names})
        yield by_collection
