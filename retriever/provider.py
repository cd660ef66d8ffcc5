"""The entry point through which the plugin finds the reference retriever."""

import sys
from collections.abc import Callable, Sequence
from functools import partial
from importlib.util import find_spec
from pathlib import Path

from pytest_ragcheck.toolkit import Corpus, DaskExecutor, Partition, RetrieverSpec, UnavailableError

from .embedding import NO_MODEL, Embedder, model_name
from .index import Index
from .reranking import Pair, Reranker, reranker_name
from .search import Retriever, cached_index_folder
from .settings import EMBEDDER, PROMPTS


def provide(spec: RetrieverSpec, corpus: Corpus | None, connect: Callable[[], DaskExecutor] | None = None) -> Retriever:
    """The retriever for a run: over the built index that its settings name, or else over the corpus."""
    retriever = _make(spec, corpus, connect)
    retriever.working_folder = spec.folders[0]
    return retriever


def provide_reranker(name: str, folder: Path) -> Callable[[Sequence[Pair]], list[float]]:
    """The function that scores pairs of a query and a text by this cross-encoder, for --rag-improve."""
    if find_spec("sentence_transformers") is None:
        raise UnavailableError("a reranker needs sentence-transformers; install pytest-ragcheck[retriever]")
    reranker = Reranker(reranker_name(name, folder))
    reranker.check()
    return partial(reranker.scores, progress=sys.stderr)


def _make(spec: RetrieverSpec, corpus: Corpus | None, connect: Callable[[], DaskExecutor] | None) -> Retriever:
    settings = spec.settings
    name = settings[EMBEDDER]
    if name is not None:
        name = model_name(name, spec.folders[0])
    bm25_only = settings.options.get("mode") == "bm25" and not settings.index
    require_extra(bm25_only)
    if settings.index:
        index = Index.open_checked(settings.index, name, corpus, settings.partition, settings[PROMPTS])
        return Retriever.from_index(index, lists=spec.lists, progress=sys.stderr)
    assert corpus is not None
    embedder = Embedder.named(name, settings[PROMPTS])
    partition = settings.partition
    if spec.built_like:
        index = Index(spec.built_like)
        embedder = index.embedder
        partition = Partition(index.manifest.partition, tuple(index.manifest.collections))
    if isinstance(settings.corpus, Path) and settings.corpus.exists():
        # By path and not by content, so that editing a corpus replaces its index and the cache does not grow.
        source = str(settings.corpus.resolve())
        if settings.passages:
            # Two systems may read one file by two maps.
            source += ascii(sorted(settings.passages.items()))
    else:
        # A name such as app:passages may mean another corpus in each project.
        source = corpus.fingerprint
    key = ascii((source, partition))
    return Retriever.from_passages(
        corpus.split(partition),
        cached_index_folder(key, embedder),
        embedder=embedder or NO_MODEL,
        lists=spec.lists,
        progress=sys.stderr,
        executor=connect,
    )


def require_extra(bm25_only: bool = False) -> None:
    """Raise InputError if a library of the [retriever] extra is needed and not installed."""
    modules = ["lancedb", "rank_bm25"]
    if bm25_only:
        modules = ["rank_bm25"]
    for module in modules:
        if find_spec(module) is None:
            remedy = "install pytest-ragcheck[retriever], or give your own retriever with --rag-retriever"
            raise UnavailableError(f"the reference retriever needs {module}; {remedy}")
