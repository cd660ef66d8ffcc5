"""The corpus that a setting names: a file, a folder, or a function that reads the user's store."""

import inspect
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from ..errors import InputError, at
from ..extensions import guarded, import_named
from ..model.corpus import Corpus
from ..readers.corpus import corpus_of_records, read_corpus
from ..readers.field_paths import NO_PATHS, FieldPaths
from ..retrievers.hit_reading import passage_fields
from ..retrievers.replies import records_in
from ..text.wording import clip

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
        from ..retrievers.loop import resolve

        returned = resolve(returned)
    return corpus_of_records(enumerate(records_in(returned), 1), paths, fields_of=passage_fields)
