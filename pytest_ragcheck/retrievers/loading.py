"""Making the retriever that the settings name.

The corpus that a setting names: a file, a folder, or a function that reads the user's store.

The part of a search that runs on a Dask worker.
"""

import importlib
import inspect
import os
import sys
import sysconfig
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from ..core.corpus import Corpus
from ..core.dataset import TermList
from ..core.errors import InputError, at
from ..core.extensions import guarded, import_named, installed
from ..core.hits import Request, Response
from ..core.wording import clip
from ..readers.corpus import corpus_of_records, read_corpus
from ..readers.decoding import decoding
from ..readers.field_paths import NO_PATHS, FieldPaths
from ..settings.values import Options, Settings
from .cache import portable
from .executors import Executor
from .hit_reading import passage_fields
from .replies import records_in
from .searcher import Searcher

_FORM = "def passages(): ..."


def load_corpus(source: Path, folders: Sequence[Path], paths: FieldPaths = NO_PATHS) -> Corpus:
    """The passages of a file or folder, or of the function that `source` names as module:name, read by a map."""
    name = function_name(source, folders)
    if name is None:
        return read_corpus(source, paths)
    try:
        function = import_named(name, "the corpus", folders)
    except InputError as error:
        raise InputError(f"{error} (there is no file of that name either)") from None
    return corpus_of(function, paths, name)


def function_name(source: Path, folders: Sequence[Path]) -> str | None:
    """The module:name that was written where a path may stand. None if it is a path, as it is when it exists."""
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
            raise InputError(f"it is {clip(repr(function), 60)}; name a function that yields passages: {_FORM}")
        remedy = f"it is called with no arguments: {_FORM}"
        returned = guarded("it cannot be called", function, remedy)
        corpus: Corpus = guarded("it cannot be read", lambda: _read(returned, paths))
        return corpus


def _read(returned: Any, paths: FieldPaths) -> Corpus:
    if inspect.isawaitable(returned):
        from .loop import resolve

        returned = resolve(returned)
    return corpus_of_records(enumerate(records_in(returned), 1), paths, fields_of=passage_fields)


# On a Dask worker, the folders from which any run has imported a retriever.
_user_folders: set[str] = set()


@dataclass(frozen=True)
class RetrieverSpec:
    """All that is needed to make the retriever, here or on a Dask worker."""

    settings: Settings
    lists: tuple[TermList, ...]
    # Where its module is looked for, starting with the run's working directory. A worker has another.
    folders: tuple[Path, ...]

    def make(self, corpus: Corpus | None = None, executor: Callable[[], Executor] | None = None) -> Searcher:
        """The retriever that the settings name, or else the reference retriever."""
        settings = self.settings
        if settings.retriever:
            named = import_named(settings.retriever, "the retriever", self.folders)
            return Searcher.under(settings, instance_of(named, settings.retriever), settings.retriever)
        providers = {entry.name: entry for entry in installed("pytest_ragcheck.retrievers")}
        provide = providers["reference"].load()
        return Searcher.under(settings, provide(settings, corpus, self.lists, executor, self.folders[0]))

    def with_absolute_paths(self) -> "RetrieverSpec":
        """For a worker, in whose working directory a relative path would name another file."""
        settings = self.settings
        settings = settings.replace(
            corpus=_absolute(settings.corpus),
            index=_absolute(settings.index),
            like_index=_absolute(settings.like_index),
        )
        return RetrieverSpec(settings, self.lists, tuple(folder.absolute() for folder in self.folders))

    @property
    def imports_users_modules(self) -> bool:
        """Whether the retriever, or the function that yields its corpus, is the user's code."""
        return bool(self.settings.retriever or self._corpus_function())

    def forget_users_modules(self) -> None:
        """For a worker that outlives a run: the user's modules are read again, or it would test yesterday's code."""
        _user_folders.update(map(str, self.folders))
        for name, module in list(sys.modules.items()):
            if _is_the_users(name, module):
                del sys.modules[name]
        sys.path[:] = [entry for entry in sys.path if entry not in _user_folders]
        importlib.invalidate_caches()

    def make_on_worker(self) -> Searcher:
        """The retriever, in a process that has not loaded the corpus."""
        source = self._corpus_function()
        if source:
            return self.make(load_corpus(source, self.folders, self.settings.passages))
        return self.make()

    def _corpus_function(self) -> Path | None:
        """The setting that names a function, if the reference retriever is to be built on its passages."""
        settings = self.settings
        if settings.retriever or settings.index or settings.corpus is None:
            return None
        if function_name(settings.corpus, self.folders) is None:
            return None
        return settings.corpus


def instance_of(retriever: Any, name: str) -> Any:
    """The retriever itself or, if it is a class, a new instance."""
    if not inspect.isclass(retriever):
        return retriever
    remedy = "a class is created with no arguments; name an instance instead"
    return guarded(f"cannot create the retriever {name}", retriever, remedy)


def _absolute(path: Path | None) -> Path | None:
    if path is None:
        return None
    return path.absolute()


def _is_the_users(name: str, module: object) -> bool:
    if not inspect.ismodule(module) or name.startswith(("pytest_ragcheck", "ragcheck_retriever", "__")):
        return False
    file = str(vars(module).get("__file__"))
    if not file.endswith(".py") or "-packages" in file or file.startswith(sysconfig.get_path("stdlib")):
        return False
    return any(file.startswith(f"{folder}{os.sep}") for folder in _user_folders)


Value = TypeVar("Value")


@dataclass(frozen=True)
class RemoteSearch:
    """What a worker is sent. It makes each system's retriever once a run."""

    run: str
    # None for the full system.
    rival: str | None
    recipe: RetrieverSpec
    k: int
    options: Options
    # The options with which the retriever is prepared before it searches.
    to_prepare: Mapping[str, Options]

    def ask(self, requests: list[Request]) -> list[Response]:
        """A response to each request."""
        timeout = self.recipe.settings.timeout
        responses = _retrievers.call(self, lambda searcher: searcher.ask(requests, self.k, self.options, timeout))
        return list(map(portable, responses))

    def ask_again(self, request: Request) -> Response:
        """The response from a new call, after the retriever has been told to forget."""
        timeout = self.recipe.settings.timeout
        response = _retrievers.call(self, lambda searcher: searcher.ask_again(request, self.k, self.options, timeout))
        return portable(response)


class _Retrievers:
    """A worker's retrievers: the full system and the rivals of the run that it last served.

    As in a local run, one thread imports, creates and calls a user's retriever, unless concurrency was asked for.
    """

    def __init__(self) -> None:
        self._thread = ThreadPoolExecutor(1, thread_name_prefix="ragcheck-retriever")
        self._turn = threading.Condition()
        self._calls_in_flight = 0
        self._run: str | None = None
        self._searchers: dict[str | None, Searcher] = {}
        self._has_users_modules = False

    def call(self, search: RemoteSearch, work: Callable[[Searcher], Value]) -> Value:
        """The value of `work`, which is given the retriever of this search."""
        settings = search.recipe.settings
        with self._serving(search.run), settings.hiding(), decoding(settings.encoding, "--rag-encoding"):
            searcher = self._thread.submit(self._searcher, search).result()
            if settings.retriever and settings.concurrency == 1:
                return self._thread.submit(work, searcher).result()
            return work(searcher)

    @contextmanager
    def _serving(self, run: str) -> Iterator[None]:
        """Runs take turns. They share sys.path and sys.modules, so a call might else import the other run's code."""
        with self._turn:
            self._turn.wait_for(lambda: run == self._run or not self._calls_in_flight)
            if run != self._run:
                self._run = run
                self._searchers = {}
                self._has_users_modules = False
            self._calls_in_flight += 1
        try:
            yield
        finally:
            with self._turn:
                self._calls_in_flight -= 1
                self._turn.notify_all()

    def _searcher(self, search: RemoteSearch) -> Searcher:
        if search.rival not in self._searchers:
            # Once a run, so that systems which share a module share its state, as they do in a local run.
            if search.recipe.imports_users_modules and not self._has_users_modules:
                search.recipe.forget_users_modules()
                self._has_users_modules = True
            self._searchers[search.rival] = search.recipe.make_on_worker()
        searcher = self._searchers[search.rival]
        searcher.prepare(search.to_prepare)
        return searcher


_retrievers = _Retrievers()
