"""`Retriever`, which joins the index, the branches and the stages, and describes itself to the plugin."""

import hashlib
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, TextIO

from pytest_ragcheck import Branch, Description, Hit, Passage, TermList
from pytest_ragcheck.toolkit import (
    Corpus,
    DaskExecutor,
    DuplicateError,
    Given,
    MissingError,
    UnknownNameError,
    cache_dir,
    count,
    first_few,
    parse_passage,
    suggest,
)

from .branches import Branches, ScopedQuery, find_candidates
from .building import Builder, with_default_collection
from .collection import lancedb_distance
from .embedding import (
    DEFAULT_MODEL,
    Embedder,
    measure_truncation,
    missing_prompts_note,
    unknown_truncation_note,
)
from .index import Index
from .onnx_backend import require_onnx_extra
from .options import SearchOptions
from .ranking import Booster
from .reranking import Reranker
from .settings import Prompts
from .stages import Stages, Trace, explained_hits

Scope = Sequence[str] | None


class Retriever:
    """Hybrid search over a corpus: vector and full-text branches, fusion, a term-list boost and a reranker.

    Make one with `from_passages` or `from_index`. `search` and `search_batch` take these options as keywords:

        mode: "hybrid", "vector", "fts" or "bm25". The default is "hybrid", or "fts" with no embedder.
        fusion: how the hybrid joins its branches: "minmax" (the default), "rrf" or "native".
        weight: the vector branch's share under "minmax" (0.6).
        depth: how many candidates each branch gives (100).
        merge: how collections are joined: "global" (the default), "cosine", "interleave" or "quota".
        boost, margin: the score added to the best term list's passages (0.25), and the lead that it must exceed (1).
        rerank, rerank_depth: True or a cross-encoder's name or folder (False), and the candidates that it scores (20).

    Attributes:
        working_folder: where a reranker's relative folder starts. A Dask worker's own directory is not the run's.

    Example:
        >>> passages = [{"id": "a", "text": "We send a credit note."}, {"id": "b", "text": "Descale the kettle."}]
        >>> retriever = Retriever.from_passages(passages, embedder="none")
        >>> [hit.id for hit in retriever.search("credit note", k=5)]
        ['a']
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
        self.working_folder = Path()

    @classmethod
    def from_index(
        cls, index: Index | Path | str, *, lists: Sequence[TermList] = (), progress: TextIO | None = None
    ) -> "Retriever":
        """A retriever over a folder that rag-index built. `lists` are the term lists of the boost."""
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
        executor: Callable[[], DaskExecutor] | None = None,
    ) -> "Retriever":
        """A retriever over these passages, each a `Passage` or a mapping with at least "id" and "text".

        The index is built at the first search, in `folder` or else in the cache, unless it is there already.
        `embedder` is a sentence-transformers model's name or folder, perhaps with ":onnx", or "none". `prompts` go
        before each "query" and "document", and `lists` are the term lists of the boost.
        """
        given = _as_corpus(passages)
        if len(given) == 0 or len(given.by_id) < len(given):
            kind = DuplicateError if given else MissingError
            raise kind("the retriever needs at least one passage, and each with an id of its own")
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
        """The best k hits for each query. `scopes`, if given, has one scope for each."""
        parsed = self._parse_options(options)
        k = Given(k, "k").whole_number(1)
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
            traces = stages.rerank(list(traces), self._reranker(parsed.rerank), self._progress, recompute=is_timed)
        return [explained_hits(trace, self._corpus, k) for trace in traces]

    def rag_describe(self, options: Mapping[str, Any]) -> Description:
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
            notes=(*_term_notes(self._booster), *_embedder_notes(self._embedder, self._corpus, parsed)),
            check=self._parse_options,
            prepare=self.prepare,
            forget=self._forget,
        )

    def prepare(self, options: Mapping[str, Any]) -> None:
        """Check the models, and build or open the index, ahead of the first search with these options."""
        parsed = self._parse_options(options)
        # First, so that a mistyped name does not wait for a build.
        if parsed.rerank:
            self._reranker(parsed.rerank).check()
        if parsed.needs_vectors and self._embedder:
            require_onnx_extra(self._embedder.name)
        if parsed.needs_index:
            index = self._branches.index
            if parsed.needs_vectors:
                embedder = index.checked_embedder
                if parsed.native:
                    lancedb_distance(embedder.spec.similarity)

    def _parse_options(self, options: Mapping[str, Any]) -> SearchOptions:
        return SearchOptions.parse(options, self._embedder is not None, self.working_folder)

    def _forget(self, timed: bool = False) -> None:
        self._branches.forget(timed)
        self._next_search_is_timed = timed

    def _reranker(self, name: str) -> Reranker:
        """The reranker of this name. It is kept, since a folder's identity is a hash of all its files."""
        return self._rerankers.setdefault(name, Reranker(name))

    def _collections(self, scope: Scope) -> Sequence[str]:
        known = self._corpus.collections
        if scope is None:
            return known
        names = [scope] if isinstance(scope, str) else sorted(set(scope))
        for name in names:
            if name not in known:
                raise UnknownNameError(f"the index has no collection {name!r}; {suggest(name, known)}")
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
    return Corpus(each if isinstance(each, Passage) else parse_passage(each) for each in passages)


def _term_notes(booster: Booster) -> list[str]:
    """A note on the term lists that can boost nothing, if there are any."""
    names = [term_list.name for term_list in booster.lists_without_passages]
    if not names:
        return []
    return [f"no passage is among the docs of {count(len(names), 'term list')}: {first_few(names)}"]


def _embedder_notes(embedder: Embedder | None, corpus: Corpus, options: SearchOptions) -> list[str]:
    """Notes on passages that the embedder cuts, and on prompts that are missing or unused."""
    if embedder is None:
        return []
    if not options.needs_vectors:
        if embedder.prompts:
            return [f"the prompts take no part in mode={options.mode}, which uses no vectors"]
        return []
    notes = []
    truncation = measure_truncation(embedder, corpus, may_download=True)
    if truncation is None:
        notes.append(unknown_truncation_note(embedder))
    elif truncation.cut:
        notes.append(str(truncation))
    if embedder.is_from_index and embedder.missing_prompts():
        notes.append(missing_prompts_note(embedder.model, embedder.missing_prompts()))
    return notes
