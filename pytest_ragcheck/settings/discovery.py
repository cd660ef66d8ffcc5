"""Which cases files and which settings file a run is made of."""

import warnings
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from ..errors import InputError, InputWarning
from ..files import display_path
from .reading import read_settings
from .values import FILE_NAME, Settings


def find_suite(given: Sequence[Path], config: Path | None = None) -> Settings:
    """The settings that apply to these files and folders, with `cases` set to the files to read."""
    files = case_files(given)
    beside = _distinct([file for path in given if (file := _folder(path) / FILE_NAME).is_file()])
    if config is None:
        if len(beside) > 1:
            names = " and ".join(map(display_path, beside))
            raise InputError(f"two settings files apply, {names}; run them apart, or choose one with --rag-config")
        config = next(iter(beside), None)
    elif config.is_dir():
        config /= FILE_NAME
    settings = read_settings(config) if config else Settings()
    for file in beside:
        if config and file.resolve() != config.resolve():
            message = f"{display_path(file)} and its gates are not used: --rag-config names {display_path(config)}"
            warnings.warn(message, InputWarning, stacklevel=1)
    files = files or _distinct(_expand(settings.cases))
    if not files:
        raise InputError(
            f'{display_path(config or Path())} names no cases; add cases = ["cases.jsonl"], or give --rag-cases'
        )
    return replace(settings, cases=files)


def case_files(given: Sequence[Path]) -> tuple[Path, ...]:
    for path in given:
        if not path.exists():
            raise InputError(f"{display_path(path)}: no such file or folder; check the path to the cases")
    return _distinct([file for path in given for file in _files(path)])


def _folder(path: Path) -> Path:
    return path if path.is_dir() else path.parent


def _files(path: Path) -> list[Path]:
    own = path / FILE_NAME
    return _expand((read_settings(own).cases if own.is_file() else ()) or [path])


def _expand(paths: Sequence[Path]) -> list[Path]:
    files = []
    for path in paths:
        found = sorted(path.glob("cases*.jsonl")) if path.is_dir() else [path]
        if not found:
            raise InputError(
                f"{display_path(path)} has no cases*.jsonl; add one, or name files under cases in {FILE_NAME}"
            )
        files += found
    return files


def _distinct(paths: Sequence[Path]) -> tuple[Path, ...]:
    return tuple({path.resolve(): path for path in paths}.values())
