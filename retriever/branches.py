"""Each branch's candidates from each collection, kept so that variants of one run share them."""

import threading
from collections.abc import Callable, Sequence
from functools import cached_property

from pytest_ragcheck.model.corpus import Corpus
from pytest_ragcheck.running.control import Bm25
from pytest_ragcheck.running.executors import LocalExecutor

from .embedding import Vectors
from .index import Index
from .options import DEFAULT_DEPTH
from .ranking import ScoredIds

# About 200 MB.
_MAX_CANDIDATES = 2_000_000
# LanceDB searches without the interpreter's lock, so a few queries can run side by side.
_THREADS = 4


class Branches:
    def __init__(self, corpus: Corpus, open_index: Callable[[], Index]) -> None:
        self._corpus = corpus
        self._open_index = open_index
        self._lock = threading.RLock()
        self._kept: dict[tuple[str, str, str], tuple[int, ScoredIds]] = {}
        self._vectors: dict[str, Vectors] = {}
        self._size = 0
        self._embed_afresh = False

    @cached_property
    def index(self) -> Index:
        return self._open_index()

    @cached_property
    def _control(self) -> Bm25:
        return Bm25(self._corpus.passages)

    def forget(self, timed: bool = False) -> None:
        with self._lock:
            self._embed_afresh = timed
            self._kept.clear()
            self._vectors.clear()
            self._size = 0

    def vectors(self, queries: Sequence[str]) -> list[Vectors]:
        with self._lock:
            embedder = self.index.embedder
            assert embedder is not None
            if missing := [query for query in dict.fromkeys(queries) if query not in self._vectors]:
                if self._embed_afresh:
                    # A timed search pays for its embedding, as it would in production.
                    embedder.encode("query", missing)
                    self._embed_afresh = False
                self._vectors.update(zip(missing, embedder.embed(missing, "query"), strict=True))
            return [self._vectors[query] for query in queries]

    def candidates(self, branch: str, collection: str, queries: Sequence[str], depth: int) -> dict[str, ScoredIds]:
        """Branches are exact and have one order for ties, so the start of a deep list is just the shallow list."""
        with self._lock:
            if self._size > _MAX_CANDIDATES:
                self.forget()
            kept = self._kept
            missing = [q for q in dict.fromkeys(queries) if kept.get((branch, collection, q), (0,))[0] < depth]
            deep = max(depth, DEFAULT_DEPTH)
            for query, ranking in self._search(branch, collection, missing, deep).items() if missing else ():
                kept[branch, collection, query] = deep, ranking
                self._size += len(ranking) + 1
            return {query: kept[branch, collection, query][1][:depth] for query in queries}

    def _search(self, branch: str, name: str, queries: list[str], depth: int) -> dict[str, ScoredIds]:
        if branch == "bm25":
            return {q: [(each.id, score) for each, score in self._control.search(q, depth, [name])] for q in queries}
        collection = self.index.collections[name]
        if branch == "vector":
            return dict(zip(queries, collection.search_vectors(self.vectors(queries), depth), strict=True))
        # The first query runs alone, since it loads what the others share.
        found = {queries[0]: collection.search_text(queries[0], depth)}
        shares = [share for start in range(_THREADS) if (share := queries[1 + start :: _THREADS])]
        for share, rankings in LocalExecutor(_THREADS).map(
            lambda s: [collection.search_text(q, depth) for q in s], shares
        ):
            found.update(zip(share, rankings, strict=True))
        return found
