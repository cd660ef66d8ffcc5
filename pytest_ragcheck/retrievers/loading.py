"""Making the retriever and the corpus that the settings name.

Either may be the user's code, named as module:name. A `RetrieverSpec` has only settings and paths, so it can be sent to
a Dask worker, which then makes the same retriever. A corpus is a file, a folder, or a function that returns it.
"""

import inspect
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..core.corpus import Corpus
from ..core.dataset import Dataset, TermList
from ..core.errors import InputError, UserCodeError, at, reworded
from ..core.extensions import guarded, import_named, installed
from ..core.wording import clip
from ..readers.corpus import corpus_of_records, read_corpus
from ..readers.decoding import kind_of
from ..readers.field_paths import NO_PATHS, FieldPaths
from ..readers.records import JSON_KINDS
from ..settings.services import Service
from ..settings.values import Settings
from .cache import ResponseCache
from .executors import DaskExecutor
from .hit_reading import passage_fields
from .replies import records_in
from .searcher import Searcher
from .services import retriever_of

if TYPE_CHECKING:
    from .stored import StoredSystem

_FORM = "def passages(): ..."


@dataclass(frozen=True)
class RetrieverSpec:
    """All that is needed to make the retriever, here or on a Dask worker.

    Attributes:
        settings: The run's settings. A declared one is read as `settings[SETTING]`.
        lists: The run's term lists.
        folders: Where a module is looked for, starting with the run's working directory. A worker has another.
        built_like: For a rival over another corpus, the full system's index, whose model and partition it takes.

    Example:
        def provide(spec, corpus, connect):
            return MyRetriever(corpus, model=spec.settings[MODEL], lists=spec.lists)
    """

    settings: Settings
    lists: tuple[TermList, ...]
    folders: tuple[Path, ...]
    built_like: Path | None = None

    def make(self, corpus: Corpus | None = None, connect: Callable[[], DaskExecutor] | None = None) -> Searcher:
        """The retriever that the settings name, or else the reference retriever. `connect` gives the run's cluster."""
        settings = self.settings
        if isinstance(settings.retriever, Service):
            return Searcher.under(settings, retriever_of(settings.retriever, settings))
        if settings.retriever:
            named = import_named(settings.retriever, "the retriever", self.folders)
            return Searcher.under(settings, instance_of(named, settings.retriever), settings.retriever)
        if corpus is None and settings.corpus and not settings.index:
            corpus = load_corpus(settings.corpus, self.folders, settings.passages)
        providers = {entry.name: entry for entry in installed("pytest_ragcheck.retrievers")}
        provide = providers["reference"].load()
        return Searcher.under(settings, provide(self, corpus, connect))

    def with_absolute_paths(self) -> "RetrieverSpec":
        """The spec for a worker, in whose working directory a relative path would name another file."""
        settings = self.settings.replace(corpus=_absolute(self.settings.corpus), index=_absolute(self.settings.index))
        folders = tuple(folder.absolute() for folder in self.folders)
        return RetrieverSpec(settings, self.lists, folders, _absolute(self.built_like))


def stored_run(path: Path, cache: ResponseCache, dataset: Dataset, paths: FieldPaths) -> "StoredSystem":
    """The run in a file, whose extension tells its format. `paths` is the map `[hits]`."""
    if kind_of(path) in JSON_KINDS:
        from .stored_jsonl import JsonlRun

        return JsonlRun(path, cache, [*dataset.cases, *(logged.as_asked for logged in dataset.log.queries)], paths)
    from .stored_trec import TrecRun

    return TrecRun(path, cache, dataset.corpus)


def instance_of(retriever: Any, name: str) -> Any:
    """The retriever itself or, if it is a class, a new instance."""
    if not inspect.isclass(retriever):
        return retriever
    remedy = "a class is created with no arguments; name an instance instead"
    return guarded(f"cannot create the retriever {name}", retriever, remedy)


def load_corpus(source: Path, folders: Sequence[Path], paths: FieldPaths = NO_PATHS) -> Corpus:
    """The passages of a file or folder, or of the function that `source` names as module:name, read by a map."""
    name = function_name(source, folders)
    if name is None:
        return read_corpus(source, paths)
    try:
        function = import_named(name, "the corpus", folders)
    except InputError as error:
        raise reworded(error, f"{error} (there is no file of that name either)") from None
    return corpus_of(function, paths, name)


def function_name(source: Path, folders: Sequence[Path]) -> str | None:
    """The module:name that was written in the place of a path. None if it is a path, as it is when it exists."""
    module, _, name = source.name.rpartition(":")
    if not module or not all(part.isidentifier() for part in name.split(".")) or source.exists():
        return None
    # Like any path, it has been joined to the working directory or to the folder of the settings.
    spellings = [source]
    for folder in folders:
        if source.absolute().is_relative_to(folder.absolute()):
            spellings.append(source.absolute().relative_to(folder.absolute()))
    return min(spellings, key=lambda path: len(path.parts)).as_posix()


def corpus_of(function: Callable[[], Any], paths: FieldPaths = NO_PATHS, name: str | None = None) -> Corpus:
    """The passages that a function returns or yields. It may be async."""
    name = name or getattr(function, "__qualname__", None) or clip(repr(function), 40)
    with at(f"the corpus {name}"):
        if not callable(function):
            raise UserCodeError(f"it is {clip(repr(function), 60)}; name a function that yields passages: {_FORM}")
        remedy = f"it is called with no arguments: {_FORM}"
        returned = guarded("it cannot be called", function, remedy)
        corpus: Corpus = guarded("it cannot be read", lambda: _read(returned, paths))
        return corpus


def awaited(returned: Any) -> Any:
    """What a user's function returned, or its value if the function is async. Only then is asyncio imported."""
    if not inspect.isawaitable(returned):
        return returned
    from .loop import resolve

    return resolve(returned)


def _read(returned: Any, paths: FieldPaths) -> Corpus:
    return corpus_of_records(enumerate(records_in(awaited(returned)), 1), paths, fields_of=passage_fields)


def _absolute(path: Path | None) -> Path | None:
    if path is None:
        return None
    return path.absolute()
