"""Each branch's candidates from each collection, kept so that variants of one run share them."""

import threading
from collections.abc import Callable, Sequence
from functools import cached_property

from pytest_ragcheck.core.corpus import Corpus
from pytest_ragcheck.retrievers.executors import LocalExecutor

from .bm25 import Bm25
from .embedding import Vectors
from .index import Index
from .options import DEFAULT_DEPTH
from .ranking import ScoredIds

# About 200 MB.
_MAX_CANDIDATES = 2_000_000
# LanceDB searches without the interpreter's lock, so a few queries can run side by side.
_THREADS = 4


class Branches:
    """Runs the vector, full-text and BM25 searches, and remembers their results and the vectors of the queries."""

    def __init__(self, corpus: Corpus, open_index: Callable[[], Index]) -> None:
        self._corpus = corpus
        self._open_index = open_index
        self._lock = threading.RLock()
        # By branch, collection and query: the depth that was searched, and what was found.
        self._rankings: dict[tuple[str, str, str], tuple[int, ScoredIds]] = {}
        self._vectors: dict[str, Vectors] = {}
        self._candidate_count = 0
        self._embed_afresh = False

    @cached_property
    def index(self) -> Index:
        """The index, which is opened or built when it is first needed."""
        return self._open_index()

    @cached_property
    def _bm25(self) -> Bm25:
        return Bm25(self._corpus.passages)

    def forget(self, timed: bool = False) -> None:
        """Drop all that is remembered. With `timed`, the next search also runs the model past its cache."""
        with self._lock:
            self._embed_afresh = timed
            self._rankings.clear()
            self._vectors.clear()
            self._candidate_count = 0

    def vectors(self, queries: Sequence[str]) -> list[Vectors]:
        """The vector of each query. Those not yet known are embedded in one batch."""
        with self._lock:
            embedder = self.index.checked_embedder
            missing = []
            for query in dict.fromkeys(queries):
                if query not in self._vectors:
                    missing.append(query)
            if missing:
                if self._embed_afresh:
                    # A timed search pays for its embedding, as it would in production.
                    embedder.encode("query", missing)
                    self._embed_afresh = False
                self._vectors.update(zip(missing, embedder.embed(missing, "query"), strict=True))
            return [self._vectors[query] for query in queries]

    def candidates(self, branch: str, collection: str, queries: Sequence[str], depth: int) -> dict[str, ScoredIds]:
        """The best `depth` passages of one collection in one branch, by query."""
        with self._lock:
            if self._candidate_count > _MAX_CANDIDATES:
                self.forget()
            missing = []
            for query in dict.fromkeys(queries):
                if self._searched_depth(branch, collection, query) < depth:
                    missing.append(query)
            if missing:
                self._search_and_remember(branch, collection, missing, max(depth, DEFAULT_DEPTH))
            found = {}
            for query in queries:
                _, ranking = self._rankings[branch, collection, query]
                # Branches are exact and have one order for ties, so the start of a deep list is just the shallow list.
                found[query] = ranking[:depth]
            return found

    def _searched_depth(self, branch: str, collection: str, query: str) -> int:
        remembered = self._rankings.get((branch, collection, query))
        if remembered is None:
            return 0
        depth, _ = remembered
        return depth

    def _search_and_remember(self, branch: str, collection: str, queries: list[str], depth: int) -> None:
        if branch == "bm25":
            found = self._search_bm25(collection, queries, depth)
        elif branch == "vector":
            found = self._search_vectors(collection, queries, depth)
        else:
            found = self._search_text(collection, queries, depth)
        for query, ranking in found.items():
            self._rankings[branch, collection, query] = (depth, ranking)
            self._candidate_count += len(ranking) + 1

    def _search_bm25(self, name: str, queries: list[str], depth: int) -> dict[str, ScoredIds]:
        found = {}
        for query in queries:
            ranking = []
            for passage, score in self._bm25.search(query, depth, [name]):
                ranking.append((passage.id, score))
            found[query] = ranking
        return found

    def _search_vectors(self, name: str, queries: list[str], depth: int) -> dict[str, ScoredIds]:
        collection = self.index.collections[name]
        rankings = collection.search_vectors(self.vectors(queries), depth)
        return dict(zip(queries, rankings, strict=True))

    def _search_text(self, name: str, queries: list[str], depth: int) -> dict[str, ScoredIds]:
        collection = self.index.collections[name]

        def search_each(batch: list[str]) -> list[ScoredIds]:
            return [collection.search_text(query, depth) for query in batch]

        # The first query runs alone, since it loads what the others share.
        first, *others = queries
        found = {first: collection.search_text(first, depth)}
        batches = []
        for start in range(min(_THREADS, len(others))):
            batches.append(others[start::_THREADS])
        for batch, rankings in LocalExecutor(_THREADS).map(search_each, batches):
            found.update(zip(batch, rankings, strict=True))
        return found
