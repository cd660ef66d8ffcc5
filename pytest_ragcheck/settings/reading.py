"""Reading ragcheck.toml."""

import re
import tomllib
from functools import partial
from pathlib import Path
from typing import Any

from ..errors import InputError
from ..files import display_path
from ..readers.decoding import line_at, read_utf8
from .parsing import SettingsParser
from .values import Settings


def read_settings(path: Path) -> Settings:
    """The settings in a file. Its paths are relative to it."""
    return Settings(file=path, **read_fields(path))


def read_fields(path: Path) -> dict[str, Any]:
    """The fields of Settings that a file gives. A key that is empty is among them, and one that is absent is not."""
    source = read_utf8(path)
    try:
        document = tomllib.loads(source)
    except (ValueError, RecursionError) as error:
        place = f"{display_path(path)}:{_line_of_error(error, source)}"
        raise InputError(f"{place}: not valid TOML: {error}; text needs quotes, and paths need /") from None
    parser = SettingsParser(path.parent, partial(_place_of, path, source), Settings())
    return parser.parse(document)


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
