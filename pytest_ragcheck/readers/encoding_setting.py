"""The setting `encoding`: read from flags or settings, put in force, and written for the suites that commands make.

Each entry point puts it in force with `decoding`, so that no reader has to pass it on.
"""

import codecs
import json
import os
import shlex
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from ..errors import InputError, at
from ..files import display_path, relative_path
from .values import as_text

UTF8 = "utf-8"
# The key of the encoding that is given with no path.
EVERY_FILE = "*"
# Encodings by the real path of a file or folder, or under EVERY_FILE.
Encodings = Mapping[str, str]

_WITHOUT_MARK = {"utf-8-sig": UTF8, "utf-16": "utf-16-le", "utf-32": "utf-32-le"}
USUAL_NAMES = "cp1252 (Western), cp1250 (Central European), cp1251 (Cyrillic), cp932, gbk, utf-16-le or utf-8"


@dataclass(frozen=True, eq=False)
class _Setting:
    encodings: Encodings
    # None for the keyword of evaluate().
    flag: str | None
    thread: int = field(default_factory=threading.get_ident)


_in_force = [_Setting({}, "--encoding", thread=0)]


@contextmanager
def decoding(encodings: Encodings, flag: str | None = "--encoding") -> Iterator[None]:
    """While the block runs, files are read in these encodings. A refusal shows `flag`, or if None the keyword."""
    setting = _Setting(encodings, flag)
    _in_force.append(setting)
    try:
        yield
    finally:
        _in_force.remove(setting)


def _setting() -> _Setting:
    """This thread's own setting, since runs may be in several. A thread that only serves a run takes the latest."""
    settings = list(_in_force)
    own = [setting for setting in settings if setting.thread == threading.get_ident()]
    return (own or settings)[-1]


def encoding_of(path: Path, declared: str | None = None) -> tuple[str, bool]:
    """The codec of a file with no byte-order mark, and whether the setting names that very file.

    The file's entry goes first, then its nearest folder's, what the file `declared`, and the entry for every file.
    """
    encodings = _setting().encodings
    if encodings:
        for place in (path, *Path(os.path.abspath(path)).parents):
            if codec := encodings.get(os.path.realpath(place)):
                return codec, place is path
    return declared or encodings.get(EVERY_FILE, UTF8), False


def flag_for(path: Path, codec: str) -> str:
    """What to give, at the entry point in use, so that the file is read in this encoding."""
    flag = _setting().flag
    if flag is None:
        return f"encoding={json.dumps({display_path(path): codec}, ensure_ascii=False)}"
    return f"{flag}={shlex.quote(f'{display_path(path)}={codec}')}"


def _codec_named(name: str) -> str:
    """Python's name for a text encoding, such as cp1250 for Windows-1250. An unknown one is an InputError."""
    try:
        # Unlike lookup, this refuses codecs such as base64, which are not for text.
        "a".encode(name)
    except (LookupError, ValueError):
        raise InputError(f"unknown encoding {name!r}; name one such as {USUAL_NAMES}") from None
    codec = codecs.lookup(name).name
    return _WITHOUT_MARK.get(codec, codec)


def parse_encodings(value: object, path_of: Callable[[str], Path]) -> dict[str, str]:
    """The encodings that a name or a table gives, by real path. `path_of` finds the file that a key names."""
    table = value if isinstance(value, Mapping) else {EVERY_FILE: value}
    encodings = {}
    for key, name in table.items():
        if isinstance(name, Mapping):
            raise InputError('a path in the encoding table needs quotes, such as "cases.csv" = "cp1250"')
        codec = _codec_named(as_text(name, "an encoding"))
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


def encodings_to_keep(folder: Path, inputs: Iterable[Path]) -> dict[str, str]:
    """The encodings in force that bear on these files and folders, as the settings in `folder` would give them."""
    real_inputs = [path.resolve() for path in inputs if path.exists()]
    kept = {}
    for key, codec in _setting().encodings.items():
        if key == EVERY_FILE:
            if real_inputs:
                kept[key] = codec
        elif any(path.is_relative_to(key) or Path(key).is_relative_to(path) for path in real_inputs):
            kept[relative_path(Path(key), folder.resolve())] = codec
    return kept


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
