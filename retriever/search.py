"""The retriever as its users and the plugin see it."""

import hashlib
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, TextIO

from pytest_ragcheck.core.corpus import Corpus, Passage
from pytest_ragcheck.core.dataset import TermList
from pytest_ragcheck.core.description import Branch, Description
from pytest_ragcheck.core.errors import InputError, suggest
from pytest_ragcheck.core.files import cache_dir
from pytest_ragcheck.core.hits import Hit
from pytest_ragcheck.readers.corpus import parse_passage
from pytest_ragcheck.readers.values import as_list, as_whole
from pytest_ragcheck.retrievers.executors import Executor
from pytest_ragcheck.settings.values import Options

from .back_ends import require_back_end
from .boost import Booster
from .branches import Branches
from .building import Builder, with_default_collection
from .candidates import ScopedQuery, find_candidates
from .embedding import DEFAULT_MODEL, Embedder
from .explaining import explained_hits
from .index import Index
from .notes import embedder_notes, term_notes
from .options import SearchOptions
from .prompts import Prompts
from .reranking import Reranker
from .similarity import lancedb_distance
from .stages import Stages, Trace

Scope = Sequence[str] | None


class Retriever:
    """Hybrid search over a corpus, made by `from_passages` or `from_index`.

    Both search methods take the fields of `SearchOptions` as keywords.
    """

    def __init__(
        self,
        corpus: Corpus,
        open_index: Callable[[], Index],
        embedder: Embedder | None,
        lists: Sequence[TermList],
        progress: TextIO | None = None,
    ) -> None:
        self._corpus = corpus
        self._embedder = embedder
        self._branches = Branches(corpus, open_index)
        self._booster = Booster(lists, corpus)
        self._progress = progress
        self._rerankers: dict[str, Reranker] = {}
        self._next_search_is_timed = False
        # Where a reranker's relative folder starts. A Dask worker's own working directory is not that of the run.
        self.working_folder = Path()

    @classmethod
    def from_index(
        cls, index: Index | Path | str, *, lists: Sequence[TermList] = (), progress: TextIO | None = None
    ) -> "Retriever":
        """Search a folder that rag-index built."""
        if not isinstance(index, Index):
            index = Index(Path(index))
        return cls(index.corpus, lambda: index, index.embedder, lists, progress)

    @classmethod
    def from_passages(
        cls,
        passages: Iterable[Passage | Mapping[str, Any]],
        folder: Path | str | None = None,
        *,
        embedder: Embedder | str = DEFAULT_MODEL,
        prompts: Prompts | None = None,
        lists: Sequence[TermList] = (),
        progress: TextIO | None = None,
        executor: Callable[[], Executor] | None = None,
    ) -> "Retriever":
        """Search these passages. Their index is built at the first search, unless `folder` or the cache holds it."""
        given = _as_corpus(passages)
        if len(given) == 0 or len(given.by_id) < len(given):
            raise InputError("the retriever needs at least one passage, and each with an id of its own")
        corpus = with_default_collection(given)
        model = _as_embedder(embedder, prompts)

        def open_index() -> Index:
            index_folder = folder or cached_index_folder(corpus.fingerprint, model)
            builder = Builder(Path(index_folder), progress)
            if executor:
                builder.executor = executor()
            return builder.ensure(corpus, model)

        return cls(corpus, open_index, model, lists, progress)

    def search(self, query: str, k: int = 10, *, scope: Scope = None, **options: Any) -> list[Hit]:
        """The best k hits for a query, from the collections in `scope` or else from all."""
        return self.search_batch([query], k, scopes=[scope], **options)[0]

    def search_batch(
        self, queries: Sequence[str], k: int = 10, *, scopes: Sequence[Scope] | None = None, **options: Any
    ) -> list[list[Hit]]:
        """The best k hits for each query. `scopes`, if given, holds one scope for each."""
        parsed = self._parse_options(options)
        k = as_whole(k, "k", 1)
        if not scopes:
            scopes = [None] * len(queries)
        is_timed = self._next_search_is_timed
        self._next_search_is_timed = False
        scoped_queries = []
        for query, scope in zip(queries, scopes, strict=True):
            scoped_queries.append(ScopedQuery(query, self._collections(scope)))

        stages = Stages(self._corpus, self._branches, self._booster, parsed, k)
        found = find_candidates(self._branches, scoped_queries, parsed, k)
        traces: Iterable[Trace] = map(stages.fuse_and_boost, scoped_queries, found)
        if parsed.rerank:
            # A timed search pays for its scores, as it would in production.
            traces = stages.rerank(list(traces), self._reranker(parsed.rerank), self._progress, afresh=is_timed)
        return [explained_hits(trace, self._corpus, k) for trace in traces]

    def rag_describe(self, options: Options) -> Description:
        """What the plugin may know of this retriever when it runs with these options."""
        parsed = self._parse_options(options)
        branches = {}
        if parsed.mode == "hybrid":
            for name in parsed.branches:
                branches[name] = Branch({"mode": name, "boost": 0, "rerank": False}, kind=name)

        def databases() -> dict[str, Path]:
            if parsed.needs_index:
                return self._branches.index.paths
            return {}

        return Description(
            name=f"the reference retriever ({parsed.mode})",
            corpus=self._corpus,
            branches=branches,
            databases=databases,
            notes=(*term_notes(self._booster), *embedder_notes(self._embedder, self._corpus, parsed)),
            check=self._parse_options,
            prepare=self.prepare,
            forget=self._forget,
        )

    def prepare(self, options: Options) -> None:
        """Check the models, and build or open the index, ahead of the first search with these options."""
        parsed = self._parse_options(options)
        # First, so that a mistyped name does not wait for a build.
        if parsed.rerank:
            self._reranker(parsed.rerank).check()
        if parsed.needs_vectors and self._embedder:
            require_back_end(self._embedder.name)
        if parsed.needs_index:
            index = self._branches.index
            if parsed.needs_vectors:
                embedder = index.checked_embedder
                if parsed.native:
                    lancedb_distance(embedder.spec.similarity)

    def _parse_options(self, options: Options) -> SearchOptions:
        return SearchOptions.parse(options, self._embedder is not None, self.working_folder)

    def _forget(self, timed: bool = False) -> None:
        self._branches.forget(timed)
        self._next_search_is_timed = timed

    def _reranker(self, name: str) -> Reranker:
        """One for each model, since to tell a folder's identity takes reading it all."""
        return self._rerankers.setdefault(name, Reranker(name))

    def _collections(self, scope: Scope) -> Sequence[str]:
        known = self._corpus.collections
        if scope is None:
            return known
        names = sorted(set(as_list(scope)))
        for name in names:
            if name not in known:
                raise InputError(f"the index has no collection {name!r}; {suggest(name, known)}")
        return names


def cached_index_folder(key: str, embedder: Embedder | None) -> Path:
    """Where the cache keeps the index for this key, model and prompts."""
    model = embedder.name if embedder else None
    parts: tuple[object, ...] = (key, model)
    if embedder and embedder.prompts:
        parts += (embedder.prompts,)
    digest = hashlib.sha256(ascii(parts).encode()).hexdigest()
    return cache_dir() / "indexes" / digest[:16]


def _as_embedder(embedder: Embedder | str, prompts: Prompts | None) -> Embedder | None:
    if not isinstance(embedder, Embedder):
        return Embedder.named(embedder, prompts)
    if prompts is None:
        return embedder
    return type(embedder)(embedder.name, prompts)


def _as_corpus(passages: Iterable[Passage | Mapping[str, Any]]) -> Corpus:
    if isinstance(passages, Corpus):
        return passages
    parsed = []
    for passage in passages:
        if isinstance(passage, Passage):
            parsed.append(passage)
        else:
            parsed.append(parse_passage(passage))
    return Corpus(parsed)
