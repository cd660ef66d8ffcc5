"""Making the retriever that the settings name."""

import importlib
import inspect
import os
import sys
import sysconfig
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from ..extensions import guarded, import_named, installed
from ..model.corpus import Corpus
from ..model.terms import TermList
from ..settings.values import Settings
from .corpus_source import function_name, load_corpus
from .executors import Executor
from .searcher import Searcher

# On a Dask worker, the folders from which any run has imported a retriever.
_user_folders: set[str] = set()


@dataclass(frozen=True)
class Recipe:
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

    def with_absolute_paths(self) -> "Recipe":
        """For a worker, in whose working directory a relative path would name another file."""
        settings = self.settings
        settings = replace(
            settings,
            corpus=_absolute(settings.corpus),
            index=_absolute(settings.index),
            like_index=_absolute(settings.like_index),
        )
        return Recipe(settings, self.lists, tuple(folder.absolute() for folder in self.folders))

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
