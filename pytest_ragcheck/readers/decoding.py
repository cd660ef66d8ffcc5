"""The one place where a file's bytes become text: archives, encodings and line ends.

A file is in the encoding of its byte-order mark, or else in the one that the setting `encoding` names, or else in
UTF-8. No second encoding is tried: other bytes are refused, with the flag to give. Each entry point puts the setting
in force with `decoding`, so that no reader has to pass it on.
"""

import codecs
import gzip
import io
import json
import lzma
import os
import re
import shlex
import threading
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, Any

from ..core.errors import (
    AmbiguousError,
    EncodingError,
    FileAccessError,
    FormatError,
    InputError,
    TooLargeError,
    UnknownNameError,
    at,
)
from ..core.files import display_path, relative_path
from ..core.wording import first_few
from .values import as_text

UTF8 = "utf-8"
# The key of the encoding that is given with no path.
EVERY_FILE = "*"
# Encodings by the real path of a file or folder, or under EVERY_FILE.
Encodings = Mapping[str, str]

_WITHOUT_MARK = {"utf-8-sig": UTF8, "utf-16": "utf-16-le", "utf-32": "utf-32-le"}
_USUAL_NAMES = "cp1252 (Western), cp1250 (Central European), cp1251 (Cyrillic), cp932, gbk, utf-16-le or utf-8"

# The characters that are decoded at a time.
BLOCK = 2**18
MAX_LINE = 64 * 2**20
MAX_EXPANSION = 200
# Any archive may expand this far, however small it is.
FREE_EXPANSION = 64 * 2**20

_GZIP = b"\x1f\x8b"
_ZIP = b"PK\x03\x04"
# Each of these codecs keeps the mark as a character, so that an edit can write it back.
_BYTE_ORDER_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32-le",
    codecs.BOM_UTF32_BE: "utf-32-be",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
    codecs.BOM_UTF8: UTF8,
}
# What bytes that cannot be decoded become. No text has a zero, so one search finds both faults.
_UNDECODABLE = "\0\udc00"
codecs.register_error("ragcheck", lambda error: (_UNDECODABLE, error.end))


def read_text(path: Path, declared: str | None = None) -> str:
    """A user's file as text with "\\n" line ends, unpacked if it is a gzip or a zip of one file.

    `declared` is an encoding that the file itself names. It yields only to a mark, or to a path in the setting.
    """
    return "".join(text for _, text in text_blocks(path, declared))


def text_blocks(path: Path, declared: str | None = None) -> Iterator[tuple[int, str]]:
    """The text that `read_text` gives in blocks of whole lines, each with the number of its first line."""
    codec, is_named = _encoding_of(path, declared)
    remedy = f"give {_flag_for(path, 'NAME')}, where NAME is its encoding, such as {_USUAL_NAMES}"
    with _opened(path) as file:
        if codec != UTF8 and not is_named and (line := _first_garbled_line(file, path, codec)):
            raise EncodingError(
                f"{display_path(path)}:{line}: the file would be read as {codec}, but it is valid UTF-8, which that "
                f"would garble; give {_flag_for(path, UTF8)}, or {_flag_for(path, codec)} if it really is so"
            )
        yield from _decoded(file, path, codec, remedy)


def read_utf8(path: Path) -> str:
    """The text of a file that the setting does not apply to, such as settings or a baseline. A mark still does."""
    with _opened(path) as file:
        return "".join(text for _, text in _decoded(file, path, UTF8, "save the file as UTF-8"))


def read_bytes(path: Path) -> bytes:
    """The file's content as it is on disk. A file that cannot be read is an InputError."""
    with _opened(path) as file:
        return file.read()


def read_verbatim(path: Path) -> tuple[str, str] | None:
    """The text with its mark and line ends, and the codec that turns it into the same bytes; None if none does.

    It is for editing a file that `read_text` has accepted. One that does not exist yet is empty.
    """
    data = read_bytes(path) if path.exists() else b""
    if data.startswith((_GZIP, _ZIP)):
        return None
    codec = _marked_codec(data) or _encoding_of(path)[0]
    text = data.decode(codec)
    if text.encode(codec) != data:
        return None
    return text, codec


def kind_of(path: Path) -> str:
    """The file's extension, under any archive's: "csv" for a.CSV.gz."""
    return re.sub(r"\.(gz|zip)$", "", path.name.lower()).rpartition(".")[2]


def line_at(text: str, offset: int) -> int:
    """The number, from 1, of the line that contains this offset."""
    return text.count("\n", 0, offset) + 1


def expansion_limit(size: int) -> int:
    """The most bytes that a compressed file of this size may expand to."""
    return max(FREE_EXPANSION, MAX_EXPANSION * size)


@contextmanager
def decoding(encodings: Encodings, flag: str | None = "--encoding") -> Iterator[None]:
    """While the block runs, files are read in these encodings. A refusal shows `flag`, or if None the keyword."""
    setting = _Setting(encodings, flag)
    _in_force.append(setting)
    try:
        yield
    finally:
        _in_force.remove(setting)


def parse_encodings(value: object, path_of: Callable[[str], Path]) -> dict[str, str]:
    """The encodings that a name or a table gives, by real path. `path_of` finds the file that a key names."""
    table = value if isinstance(value, Mapping) else {EVERY_FILE: value}
    encodings = {}
    for key, name in table.items():
        if isinstance(name, Mapping):
            raise FormatError('a path in the encoding table needs quotes, such as "cases.csv" = "cp1250"')
        codec = _codec_named(as_text(name, "an encoding"))
        if key == EVERY_FILE:
            encodings[key] = codec
            continue
        path = path_of(str(key))
        # A suite's settings may name a file that is still to be written, and that is always UTF-8.
        if codec != UTF8 and not os.path.exists(path):
            raise FileAccessError(
                f"{display_path(path)} is given an encoding, but there is no such file; check the path"
            )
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


@dataclass(frozen=True, eq=False)
class _Setting:
    encodings: Encodings
    # None for the keyword of evaluate().
    flag: str | None
    thread: int = field(default_factory=threading.get_ident)


_in_force = [_Setting({}, "--encoding", thread=0)]


def _setting() -> _Setting:
    """This thread's own setting, since runs may be in several. A thread that only serves a run takes the latest."""
    settings = list(_in_force)
    own = [setting for setting in settings if setting.thread == threading.get_ident()]
    return (own or settings)[-1]


def _encoding_of(path: Path, declared: str | None = None) -> tuple[str, bool]:
    """The codec of a file with no byte-order mark, and whether the setting names that very file.

    The file's entry goes first, then its nearest folder's, what the file `declared`, and the entry for every file.
    """
    encodings = _setting().encodings
    if encodings:
        for place in (path, *Path(os.path.abspath(path)).parents):
            if codec := encodings.get(os.path.realpath(place)):
                return codec, place is path
    return declared or encodings.get(EVERY_FILE, UTF8), False


def _flag_for(path: Path, codec: str) -> str:
    """The flag or keyword, at the entry point in use, that has the file read in this encoding."""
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
        raise UnknownNameError(f"unknown encoding {name!r}; name one such as {_USUAL_NAMES}") from None
    codec = codecs.lookup(name).name
    return _WITHOUT_MARK.get(codec, codec)


def _marked_codec(start: bytes) -> str | None:
    for mark, codec in _BYTE_ORDER_MARKS.items():
        if start.startswith(mark):
            return codec
    return None


def _first_garbled_line(file: IO[bytes], path: Path, codec: str) -> int | None:
    """The first line that the codec would garble in a file that is valid UTF-8; None for any other file.

    Most codecs take any bytes, so one that was meant for other files would raise no error.
    """
    if _marked_codec(_unpacked(file, path).read(4)):
        return None
    garbled = re.compile(r"[^\0-\x7f]" if "\n".encode(codec) == b"\n" else r"[\s\S]")
    found = None
    try:
        for line, text in _decoded(file, path, UTF8, remedy=""):
            if found is None and (match := garbled.search(text)):
                found = line + text.count("\n", 0, match.start())
    except EncodingError:
        return None
    return found


def _decoded(file: IO[bytes], path: Path, codec: str, remedy: str) -> Iterator[tuple[int, str]]:
    """The blocks of the file, in the encoding of its mark or else in `codec`. `remedy` is for bytes that are not."""
    name = display_path(path)
    room = expansion_limit(file.seek(0, os.SEEK_END))
    if marked := _marked_codec(_unpacked(file, path).read(4)):
        codec, remedy = marked, "correct the line, as the file's byte-order mark gives its encoding"
    reader = io.TextIOWrapper(_unpacked(file, path), codec, errors="ragcheck")
    line = 1
    try:
        while text := reader.read(BLOCK) + reader.readline(MAX_LINE + 1):
            room -= len(text)
            if room < 0:
                problem = f"the archive expands more than {MAX_EXPANSION} times"
                raise TooLargeError(f"{name}: {problem}; if it is sound, unpack it")
            if (fault := text.find("\0")) >= 0:
                problem = f"has a zero byte, so it is not {codec} text; remove that byte, or {remedy}"
                if text.startswith(_UNDECODABLE, fault):
                    problem = f"is not {codec}; {remedy}"
                raise EncodingError(f"{name}:{line - 1 + line_at(text, fault)}: this line {problem}")
            next_line = line + text.count("\n")
            if not text.endswith("\n"):
                if len(text) - text.rfind("\n") - 1 > MAX_LINE:
                    raise TooLargeError(f"{name}:{next_line}: the line is over {MAX_LINE:,} characters; split it")
                # DOS tools end a file with Ctrl-Z.
                text = text.removesuffix("\x1a")
            # Files joined with cat keep their byte-order marks.
            yield line, text.replace("\n\ufeff", "\n").lstrip("\ufeff")
            line = next_line
    finally:
        # Or the reader would close the file, which may be read again.
        reader.detach()


@contextmanager
def _opened(path: Path) -> Iterator[IO[bytes]]:
    """The file, which can be read twice even if it is a pipe. A failure to read or unpack it is an InputError."""
    name = display_path(path)
    try:
        with path.open("rb") as file:
            yield file if file.seekable() else io.BytesIO(file.read())
    except InputError:
        raise
    except FileNotFoundError:
        raise FileAccessError(f"{name}: no such file; check the path") from None
    except IsADirectoryError:
        raise FileAccessError(f"{name}: this is a folder; name a file") from None
    except (EOFError, gzip.BadGzipFile, zlib.error, lzma.LZMAError, zipfile.BadZipFile) as error:
        raise FormatError(f"{name}: the file is damaged or cut off ({error}); get it again") from None
    # zipfile raises RuntimeError for a password, or for a compression that it does not know.
    except (OSError, ValueError, RuntimeError) as error:
        raise FileAccessError(f"{name}: cannot be read ({error})") from None


def _unpacked(file: IO[bytes], path: Path) -> Any:
    """A stream of the file's content from its start."""
    file.seek(0)
    start = file.read(len(_ZIP))
    file.seek(0)
    if start.startswith(_GZIP):
        return gzip.open(file)
    if start == _ZIP:
        archive = zipfile.ZipFile(file)
        return archive.open(_only_member(archive, display_path(path)))
    return file


def _only_member(archive: zipfile.ZipFile, name: str) -> str:
    members = [each for each in archive.namelist() if not each.endswith("/") and not Path(each).name.startswith(".")]
    data_files = [each for each in members if kind_of(Path(each)) in ("jsonl", "json", "csv", "tsv")]
    if "[Content_Types].xml" in members or "mimetype" in members:
        raise FormatError(f"{name}: this is an office document; save it as CSV UTF-8")
    candidates = data_files or members
    if len(candidates) != 1:
        listing = first_few(candidates) or "none"
        raise AmbiguousError(f"{name}: a zip must hold one data file, and this holds {listing}; unpack it")
    return candidates[0]
