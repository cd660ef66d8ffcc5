"""Loading and calling the user's code: what is named as module:name, or offered through an entry point.

What that code raises is bad input and no bug of the plugin, so it becomes an error that points at the user's line.
"""

import importlib
import inspect
import sys
import sysconfig
import traceback
from collections.abc import Callable, Sequence
from functools import cache, partial
from importlib.metadata import EntryPoint, EntryPoints, entry_points
from pathlib import Path
from typing import Any

from .errors import FormatError, InputError, UserCodeError, suggest
from .files import display_path
from .wording import describe

_PACKAGE = str(Path(__file__).parents[1])
# The folders that we put on sys.path, each with the modules that had been imported by then.
_added_folders: dict[str, frozenset[str]] = {}


def import_named(spec: str, what: str, folders: Sequence[Path]) -> Any:
    """The object that "module:name" names. The module may be installed, or lie under one of the folders."""
    module_name, _, name = spec.strip().rpartition(":")
    if not module_name or not name:
        raise FormatError(f"{what} {spec!r} must read module:name, such as myapp.search:search")
    module_name = module_name.replace("\\", "/").removeprefix("./").removesuffix(".py").replace("/", ".")
    _look_in([str(folder.absolute()) for folder in folders])
    found = guarded(f"cannot import {what} {spec}", partial(importlib.import_module, module_name))
    for part in name.split("."):
        if not hasattr(found, part):
            public = [each for each in dir(found) if not each.startswith("_")]
            raise UserCodeError(f"cannot import {what} {spec}: there is no {part!r}; {suggest(part, public)}")
        found = getattr(found, part)
    return found


def installed(group: str) -> list[EntryPoint]:
    """The entry points of a group, in order of name."""
    return sorted(_entry_points(tuple(sys.path)).select(group=group), key=lambda entry: entry.name)


def guarded(failure: str, action: Callable[[], Any], remedy: str | None = None) -> Any:
    """The value of the action. What it raises becomes a UserCodeError that points at the user's line."""
    try:
        return action()
    except (InputError, KeyboardInterrupt):
        raise
    except BaseException as error:
        frames = _users_frames(error)
        if frames:
            remedy = f"see {display_path(Path(frames[-1].filename))}:{frames[-1].lineno}"
        elif isinstance(error, ImportError):
            remedy = "the module must be installed, or lie under the working directory"
        message = f"{failure}: {describe(error)}"
        if remedy:
            message += f"; {remedy}"
        raise UserCodeError(message) from None


def with_last_frames(error: BaseException) -> str:
    """An error in words, above the last few of the user's lines that led to it."""
    every = _users_frames(error)
    installed = tuple(sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib"))
    # A client's own frames are the last ones, and do not tell which call of the user's failed.
    own = [frame for frame in every if not frame.filename.startswith(installed)]
    frames = []
    for frame in (own or every)[-3:]:
        frames.append((display_path(Path(frame.filename)), frame.lineno or 0, frame.name, frame.line))
    return f"{describe(error)}\n{''.join(traceback.format_list(frames))}".rstrip()


def _look_in(folders: Sequence[str]) -> None:
    """Put these folders on sys.path, in place of those that an earlier suite needed.

    One process may evaluate several suites, each with an app.py of its own, and must not test the first one's twice.
    """
    for folder in list(_added_folders):
        if folder not in folders:
            _forget(folder, _added_folders.pop(folder))
    for folder in reversed(folders):
        if folder not in sys.path:
            _added_folders[folder] = frozenset(sys.modules)
            sys.path.insert(0, folder)


def _forget(folder: str, imported_before: frozenset[str]) -> None:
    """Take a folder off sys.path, and drop the modules that were imported from it."""
    if folder in sys.path:
        sys.path.remove(folder)
    for name in sys.modules.keys() - imported_before:
        module = sys.modules[name]
        if not inspect.ismodule(module):
            continue
        # A package with no __init__.py has no file, and follows sys.path by itself.
        file = Path(vars(module).get("__file__") or "")
        home = Path(folder, name.partition(".")[0])
        if file == home.with_suffix(".py") or file.is_relative_to(home):
            del sys.modules[name]


@cache
def _entry_points(search_path: tuple[str, ...]) -> EntryPoints:
    """The entry points of this plugin's groups. Reading them is slow, so it is done once for each sys.path."""
    found = entry_points()
    entries: list[EntryPoint] = []
    for group in found.groups:
        if group.startswith("pytest_ragcheck."):
            entries += found.select(group=group)
    return EntryPoints(entries)


def _users_frames(error: BaseException) -> list[traceback.FrameSummary]:
    """The frames of an error's traceback, less our own and those of the import system."""
    frames = []
    for frame in traceback.extract_tb(error.__traceback__):
        if not Path(frame.filename).is_relative_to(_PACKAGE) and "importlib" not in frame.filename:
            frames.append(frame)
    return frames
