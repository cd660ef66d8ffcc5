"""The entry point through which the plugin finds the reference retriever."""

import sys
from collections.abc import Callable, Sequence
from importlib.util import find_spec
from pathlib import Path

from pytest_ragcheck import InputError, TermList
from pytest_ragcheck.core.corpus import Corpus, Partition
from pytest_ragcheck.readers.corpus import read_corpus
from pytest_ragcheck.retrievers.executors import Executor
from pytest_ragcheck.settings.values import Settings

from .embedding import NO_MODEL, Embedder, model_name
from .index import Index
from .search import Retriever, cached_index_folder


def provide(
    settings: Settings,
    corpus: Corpus | None,
    lists: Sequence[TermList],
    executor: Callable[[], Executor] | None,
    working_folder: Path = Path(),
) -> Retriever:
    """The retriever for these settings: over their built index, or else over their corpus."""
    if settings.embedder is not None:
        settings = settings.replace(embedder=model_name(settings.embedder, working_folder))
    retriever = _make(settings, corpus, lists, executor)
    retriever.working_folder = working_folder
    return retriever


def _make(
    settings: Settings, corpus: Corpus | None, lists: Sequence[TermList], executor: Callable[[], Executor] | None
) -> Retriever:
    bm25_only = settings.options.get("mode") == "bm25" and not settings.index
    require_extra(bm25_only)
    if settings.index:
        index = Index.open_checked(settings.index, settings.embedder, corpus, settings.partition, settings.prompts)
        return Retriever.from_index(index, lists=lists, progress=sys.stderr)
    embedder = Embedder.named(settings.embedder, settings.prompts)
    partition = settings.partition
    if settings.like_index:
        index = Index(settings.like_index)
        embedder = index.embedder
        partition = Partition(index.manifest.partition, tuple(index.manifest.collections))
    if corpus is None:
        assert settings.corpus is not None
        corpus = read_corpus(settings.corpus, settings.passages)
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
        lists=lists,
        progress=sys.stderr,
        executor=executor,
    )


def require_extra(bm25_only: bool = False) -> None:
    """Raise InputError if a library of the [retriever] extra is needed and not installed."""
    modules = ["lancedb", "rank_bm25"]
    if bm25_only:
        modules = ["rank_bm25"]
    for module in modules:
        if find_spec(module) is None:
            remedy = "install pytest-ragcheck[retriever], or give your own retriever with --rag-retriever"
            raise InputError(f"the reference retriever needs {module}; {remedy}")
