"""Code that is not ours: named as module:name, or offered by an installed package through an entry point."""

import importlib
import sys
import traceback
from collections.abc import Callable, Sequence
from functools import cache, partial
from importlib.metadata import EntryPoint, EntryPoints, entry_points
from pathlib import Path
from typing import Any

from .errors import InputError, suggest
from .files import display_path
from .text.wording import describe

_PACKAGE = str(Path(__file__).parent)


def import_named(spec: str, what: str, folders: Sequence[Path]) -> Any:
    """The object that "module:name" names. The module may be installed, or lie under one of the folders."""
    module_name, _, name = spec.strip().rpartition(":")
    if not module_name or not name:
        raise InputError(f"{what} {spec!r} must read module:name, such as myapp.search:search")
    module_name = module_name.removeprefix("./").removesuffix(".py").replace("/", ".")
    for folder in reversed(folders):
        if str(folder.absolute()) not in sys.path:
            sys.path.insert(0, str(folder.absolute()))
    found = guarded(f"cannot import {what} {spec}", partial(importlib.import_module, module_name))
    for part in name.split("."):
        if not hasattr(found, part):
            public = [each for each in dir(found) if not each.startswith("_")]
            raise InputError(f"cannot import {what} {spec}: there is no {part!r}; {suggest(part, public)}")
        found = getattr(found, part)
    return found


def installed(group: str) -> list[EntryPoint]:
    """The entry points of a group, in order of name."""
    return sorted(_entry_points(tuple(sys.path)).select(group=group), key=lambda entry: entry.name)


@cache
def _entry_points(search_path: tuple[str, ...]) -> EntryPoints:
    """Reading every package's metadata is slow, so it is done once for each value of sys.path."""
    found = entry_points()
    entries: list[EntryPoint] = []
    for group in found.groups:
        if group.startswith("pytest_ragcheck."):
            entries += found.select(group=group)
    return EntryPoints(entries)


def guarded(failure: str, action: Callable[[], Any], remedy: str | None = None) -> Any:
    """The value of the action. What it raises becomes an InputError that points at the user's line."""
    try:
        return action()
    except (InputError, KeyboardInterrupt):
        raise
    except BaseException as error:
        frames = users_frames(error)
        if frames:
            remedy = f"see {display_path(Path(frames[-1].filename))}:{frames[-1].lineno}"
        elif isinstance(error, ImportError):
            remedy = "the module must be installed, or lie under the working directory"
        message = f"{failure}: {describe(error)}"
        if remedy:
            message += f"; {remedy}"
        raise InputError(message) from None


def users_frames(error: BaseException) -> list[traceback.FrameSummary]:
    """The frames of an error's traceback, less our own and those of the import system."""
    frames = []
    for frame in traceback.extract_tb(error.__traceback__):
        if not Path(frame.filename).is_relative_to(_PACKAGE) and "importlib" not in frame.filename:
            frames.append(frame)
    return frames


def with_last_frames(error: BaseException) -> str:
    """An error in words, above the last few of the user's lines that led to it."""
    frames = "".join(traceback.format_list(users_frames(error)[-3:]))
    return f"{describe(error)}\n{frames}".rstrip()
