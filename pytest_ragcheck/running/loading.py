"""Finding the retriever that the settings name."""

import importlib
import inspect
import os
import sys
import sysconfig
import traceback
from collections.abc import Callable
from dataclasses import dataclass, field
from importlib.metadata import entry_points
from pathlib import Path
from typing import Any

from ..errors import InputError, suggest
from ..files import display_path
from ..model.corpus import Corpus
from ..model.terms import TermList
from ..settings.values import Settings
from ..text.wording import describe
from .executors import Executor
from .searcher import Searcher

# On a Dask worker, the folders from which any run has imported a retriever.
_user_folders: set[str] = set()


@dataclass(frozen=True)
class Recipe:
    """All that is needed to make the retriever, here or on a Dask worker."""

    settings: Settings
    lists: tuple[TermList, ...] = ()
    folder: Path = field(default_factory=Path.cwd)

    def make(self, corpus: Corpus | None = None, executor: Callable[[], Executor] | None = None) -> Searcher:
        settings = self.settings
        if settings.retriever:
            return Searcher(import_retriever(settings.retriever, self._folders), settings.options, settings.retriever)
        (reference,) = entry_points(group="pytest_ragcheck.retrievers", name="reference")
        return Searcher(reference.load()(settings, corpus, self.lists, executor), settings.options)

    def make_afresh(self) -> Searcher:
        """For a worker that outlives a run: the user's modules are read again, or it would test yesterday's code."""
        _user_folders.update(str(folder.absolute()) for folder in self._folders if self.settings.retriever)
        roots = tuple(f"{folder}{os.sep}" for folder in _user_folders)
        for name, module in list(sys.modules.items()):
            file = str(vars(module).get("__file__")) if inspect.ismodule(module) else ""
            ours = name.startswith(("pytest_ragcheck", "ragcheck_retriever", "__"))
            installed = "-packages" in file or file.startswith(sysconfig.get_path("stdlib"))
            if file.startswith(roots) and file.endswith(".py") and not (installed or ours):
                del sys.modules[name]
        sys.path[:] = [entry for entry in sys.path if entry not in _user_folders]
        importlib.invalidate_caches()
        return self.make()

    @property
    def _folders(self) -> list[Path]:
        return [self.folder, *([self.settings.file.parent] if self.settings.file else [])]


def import_retriever(spec: str, folders: list[Path]) -> Any:
    module_name, _, name = spec.strip().rpartition(":")
    if not module_name or not name:
        raise InputError(f"the retriever {spec!r} must read module:name, such as myapp.search:search")
    module_name = module_name.removeprefix("./").removesuffix(".py").replace("/", ".")
    for folder in reversed(folders):
        if str(folder.absolute()) not in sys.path:
            sys.path.insert(0, str(folder.absolute()))
    found = _guarded(f"cannot import the retriever {spec}", lambda: importlib.import_module(module_name))
    for part in name.split("."):
        if not hasattr(found, part):
            public = [each for each in dir(found) if not each.startswith("_")]
            raise InputError(f"cannot import the retriever {spec}: there is no {part!r}; {suggest(part, public)}")
        found = getattr(found, part)
    return _guarded(f"cannot create the retriever {spec}", found) if inspect.isclass(found) else found


def _guarded(failure: str, action: Callable[[], Any]) -> Any:
    try:
        return action()
    except KeyboardInterrupt:
        raise
    except BaseException as error:
        frames = [each for each in traceback.extract_tb(error.__traceback__)[1:] if "importlib" not in each.filename]
        frames = [each for each in frames if each.filename != __file__]
        if frames:
            remedy = f"see {display_path(Path(frames[-1].filename))}:{frames[-1].lineno}"
        elif isinstance(error, ImportError):
            remedy = "the module must be installed, or lie under the working directory"
        else:
            remedy = "a class is created with no arguments; name an instance instead" * isinstance(error, TypeError)
        raise InputError(f"{failure}: {describe(error)}" + (f"; {remedy}" if remedy else "")) from None
