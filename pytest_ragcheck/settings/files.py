"""Finding the cases files and the ragcheck.toml of a run, and reading that file."""

import re
import tomllib
import warnings
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

from ..core.errors import ConflictError, FileAccessError, FormatError, InputWarning, MissingError
from ..core.files import display_path
from ..core.wording import first_few
from ..readers.decoding import line_at, read_utf8
from .parsing import parse_settings
from .values import FILE_NAME, Settings, distinct_files

_CASES_FILES = "cases*.jsonl"


def read_settings(path: Path) -> Settings:
    """The settings in a file. Its paths are relative to it."""
    return Settings(path).overlaid(**_read_values(path))


def find_suite(given: Sequence[Path], config: Path | None = None) -> Settings:
    """The settings that apply to these files and folders, with `cases` set to the files to read."""
    files = case_files(given)
    beside = _settings_files_beside(given)
    if config is None:
        if len(beside) > 1:
            names = " and ".join(map(display_path, beside))
            raise ConflictError(f"two settings files apply, {names}; run them apart, or choose one with --rag-config")
        if beside:
            config = beside[0]
    elif config.is_dir():
        config /= FILE_NAME

    if config is None:
        settings = Settings()
    else:
        settings = read_settings(config)
        _warn_of_unused(beside, config)
    if not files:
        files = distinct_files(_expand_folders(settings.cases))
    if not files:
        raise MissingError(
            f'{display_path(config or Path())} names no cases; add cases = ["cases.jsonl"], or give --rag-cases'
        )
    return settings.replace(cases=files)


def find_settings(folder: Path, config: Path | None = None) -> Settings:
    """The settings of a run that was given no cases: those of `config`, or else of the folder.

    If they name cases, those are a part of the run. Otherwise `cases` is empty, and only the health checks run.
    """
    if config is None and (folder / FILE_NAME).is_file():
        config = folder
    if config is None:
        _warn_of_unused_cases(folder)
        return Settings()
    if config.is_dir():
        config /= FILE_NAME
    values = _read_values(config)
    if "cases" in values:
        return find_suite([], config)
    _warn_of_unused_cases(config.parent)
    return Settings(config).overlaid(**values)


def has_cases(path: Path) -> bool:
    """Whether this is a file, or a folder with cases files by the usual name."""
    return path.is_file() or any(path.glob(_CASES_FILES))


def settings_of(suite: Path) -> Settings:
    """The settings of a cases file, or of a suite's folder, which may have settings and no cases."""
    if has_cases(suite):
        return find_suite([suite])
    return find_settings(suite, suite)


def case_files(given: Sequence[Path]) -> tuple[Path, ...]:
    """The cases files that these files and folders stand for, each once."""
    for path in given:
        if not path.exists():
            raise FileAccessError(f"{display_path(path)}: no such file or folder; check the path to the cases")
    files = []
    for path in given:
        files += _case_files_at(path)
    return distinct_files(files)


def _settings_files_beside(given: Sequence[Path]) -> tuple[Path, ...]:
    files = []
    for path in given:
        folder = path if path.is_dir() else path.parent
        if (folder / FILE_NAME).is_file():
            files.append(folder / FILE_NAME)
    return distinct_files(files)


def _warn_of_unused(settings_files: Sequence[Path], config: Path) -> None:
    for file in settings_files:
        if file.resolve() != config.resolve():
            message = f"{display_path(file)} and its gates are not used: --rag-config names {display_path(config)}"
            warnings.warn(message, InputWarning, stacklevel=1)


def _warn_of_unused_cases(folder: Path) -> None:
    names = [display_path(path) for path in sorted(folder.glob(_CASES_FILES))]
    if names:
        message = f"the cases in {first_few(names)} are not used; to run them, give --rag-cases"
        warnings.warn(message, InputWarning, stacklevel=1)


def _case_files_at(path: Path) -> list[Path]:
    settings_file = path / FILE_NAME
    if settings_file.is_file():
        named = read_settings(settings_file).cases
        if named:
            return _expand_folders(named)
    return _expand_folders([path])


def _expand_folders(paths: Sequence[Path]) -> list[Path]:
    files = []
    for path in paths:
        if not path.is_dir():
            files.append(path)
            continue
        found = sorted(path.glob(_CASES_FILES))
        if not found:
            raise MissingError(
                f"{display_path(path)} has no {_CASES_FILES}; add one, or name files under cases in {FILE_NAME}"
            )
        files += found
    return files


def _read_values(path: Path) -> dict[str, Any]:
    """The values that a file gives, by each setting's name. An empty one is among them, and no default is."""
    source = read_utf8(path)
    try:
        document = tomllib.loads(source)
    except (ValueError, RecursionError) as error:
        place = f"{display_path(path)}:{_line_of_error(error, source)}"
        raise FormatError(f"{place}: not valid TOML: {error}; text needs quotes, and paths need /") from None
    return parse_settings(document, path.parent, partial(_place_of, path, source))


def _line_of_error(error: Exception, source: str) -> int:
    named = re.search(r"at line (\d+)", str(error))
    if named:
        return int(named[1])
    return line_at(source, len(source.rstrip()))


def _place_of(path: Path, source: str, text: str) -> str:
    """Where a key or a value stands. tomllib keeps no positions, so this is its first use outside a comment."""
    found = re.search(rf"(?im)^[^#\n]*?(?<![\w/-]){re.escape(text)}(?![\w/-])", source)
    if found:
        return f"{display_path(path)}:{line_at(source, found.start())}"
    return display_path(path)
