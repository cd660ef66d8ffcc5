"""The setting `encoding`: read from flags or settings, and written for the suites that commands make."""

import json
import os
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path

from ..errors import InputError, at
from ..files import display_path
from .decoding import EVERY_FILE, UTF8, codec_named, encodings_to_keep
from .values import as_text


def parse_encodings(value: object, path_of: Callable[[str], Path]) -> dict[str, str]:
    """The encodings that a name or a table gives, by real path. `path_of` finds the file that a key names."""
    table = value if isinstance(value, Mapping) else {EVERY_FILE: value}
    encodings = {}
    for key, name in table.items():
        if isinstance(name, Mapping):
            raise InputError('a path in the encoding table needs quotes, such as "cases.csv" = "cp1250"')
        codec = codec_named(as_text(name, "an encoding"))
        if key == EVERY_FILE:
            encodings[key] = codec
            continue
        path = path_of(str(key))
        # A suite's settings may name a file that is still to be written, and that is always UTF-8.
        if codec != UTF8 and not os.path.exists(path):
            raise InputError(f"{display_path(path)} is given an encoding, but there is no such file; check the path")
        encodings[os.path.realpath(path)] = codec
    return encodings


def encodings_from_flags(
    texts: Iterable[str], flag: str, path_of: Callable[[str], Path] = lambda text: Path(text).expanduser()
) -> dict[str, str]:
    """The encodings that flags give, each as NAME or PATH=NAME."""
    table = {}
    for text in texts:
        path, _, name = text.rpartition("=")
        table[path or EVERY_FILE] = name
    with at(flag):
        return parse_encodings(table, path_of)


def utf8_if_new(path: Path) -> dict[str, str]:
    """The encodings that say that a file which a command is about to make is UTF-8; none if it exists."""
    if path.exists():
        return {}
    return {os.path.realpath(path): UTF8}


def encoding_line(folder: Path, written: Iterable[str], inputs: Iterable[Path] = ()) -> str:
    """The line for a new suite's settings, or "" if it needs none.

    It says that the files `written` in the folder are UTF-8, so that an encoding for every file passes them by,
    and keeps the encodings in which the suite's other `inputs` were read.
    """
    table = encodings_to_keep(folder, inputs) | dict.fromkeys(written, UTF8)
    if not table:
        return ""
    entries = [f'{json.dumps(key, ensure_ascii=False)} = "{codec}"' for key, codec in table.items()]
    return f"encoding = {{ {', '.join(entries)} }}\n"
