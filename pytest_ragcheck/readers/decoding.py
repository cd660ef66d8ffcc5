"""The one place where a file's bytes become text: archives, encodings and line ends.

A file is in the encoding of its byte-order mark, or else in the one that the setting `encoding` names, or else in
UTF-8. Nothing is detected, and no second encoding is tried: other bytes are refused, with the flag to give.
Each entry point puts the setting in force with `decoding`, so no reader has to pass it on.
"""

import codecs
import io
import json
import lzma
import os
import re
import shlex
import threading
import zipfile
import zlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path
from typing import IO, Any

from ..errors import InputError
from ..files import display_path, relative_path
from ..text.wording import first_few

# The bytes that are decoded at a time.
BLOCK = 2**22
MAX_LINE = 64 * 2**20
MAX_EXPANSION = 200
# Any archive may expand this far, however small it is.
FREE_EXPANSION = 64 * 2**20

UTF8 = "utf-8"
# The key of the encoding that is given with no path.
EVERY_FILE = "*"
# Encodings by the real path of a file or folder, or under EVERY_FILE.
Encodings = Mapping[str, str]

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
_WITHOUT_MARK = {"utf-8-sig": UTF8, "utf-16": "utf-16-le", "utf-32": "utf-32-le"}
_USUAL_NAMES = "cp1252 (Western), cp1250 (Central European), cp1251 (Cyrillic), cp932, gbk, utf-16-le or utf-8"


class EncodingError(InputError):
    """A file's encoding is not known, and the user must say what it is."""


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


def codec_named(name: str) -> str:
    """Python's name for a text encoding, such as cp1250 for Windows-1250. An unknown one is an InputError."""
    try:
        # Unlike lookup, this refuses codecs such as base64, which are not for text.
        "a".encode(name)
    except (LookupError, ValueError):
        raise InputError(f"unknown encoding {name!r}; name one such as {_USUAL_NAMES}") from None
    codec = codecs.lookup(name).name
    return _WITHOUT_MARK.get(codec, codec)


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


def read_bytes(path: Path) -> bytes:
    """The file's content as it is on disk. A file that cannot be read is an InputError."""
    with _opened(path) as file:
        return file.read()


def read_text(path: Path, declared: str | None = None) -> str:
    """A user's file as text with "\\n" line ends, unpacked if it is a gzip or a zip of one file.

    `declared` is an encoding that the file itself names. It yields only to a mark, or to a path in the setting.
    """
    return "".join(text_blocks(path, declared))


def read_utf8(path: Path) -> str:
    """The text of a file that the setting does not apply to, such as settings or a baseline. A mark still does."""
    first, blocks = _with_first(_byte_blocks(path))
    return "".join(_text_blocks(path, blocks, _marked_codec(first) or UTF8, "save the file as UTF-8"))


def text_blocks(path: Path, declared: str | None = None) -> Iterator[str]:
    """The text that `read_text` gives, in blocks of whole lines, for a file too large to hold."""
    first, blocks = _with_first(_byte_blocks(path))
    codec, is_certain = _codec_of(path, first, declared)
    if codec != UTF8 and not is_certain:
        held = list(blocks)
        _refuse_if_utf8(path, held, codec)
        blocks = iter(held)
    remedy = f"give {_flag_for(path, 'NAME')}, where NAME is its encoding, such as {_USUAL_NAMES}"
    if _marked_codec(first):
        remedy = "correct the line, as the file's byte-order mark gives its encoding"
    return _text_blocks(path, blocks, codec, remedy)


def read_verbatim(path: Path) -> tuple[str, str] | None:
    """The text with its mark and line ends, and the codec that turns it into the same bytes; None if none does.

    It is for editing a file that `read_text` has accepted. One that does not exist yet is empty.
    """
    data = read_bytes(path) if path.exists() else b""
    if data.startswith((_GZIP, _ZIP)):
        return None
    codec, _ = _codec_of(path, data, None)
    text = data.decode(codec)
    if text.encode(codec) != data:
        return None
    return text, codec


def _with_first(blocks: Iterator[bytes]) -> tuple[bytes, Iterator[bytes]]:
    """The first block, and all the blocks."""
    first = next(blocks, b"")
    return first, chain([first], blocks)


def _marked_codec(start: bytes) -> str | None:
    for mark, codec in _BYTE_ORDER_MARKS.items():
        if start.startswith(mark):
            return codec
    return None


def _codec_of(path: Path, start: bytes, declared: str | None) -> tuple[str, bool]:
    """The file's codec, and whether that is certain, as it is from a mark or from the file's own entry."""
    encodings = _setting().encodings
    certain = _marked_codec(start) or encodings.get(os.path.realpath(path))
    if certain:
        return certain, True
    if encodings:
        for folder in Path(os.path.abspath(path)).parents:
            if os.path.realpath(folder) in encodings:
                return encodings[os.path.realpath(folder)], False
    return declared or encodings.get(EVERY_FILE, UTF8), False


def _refuse_if_utf8(path: Path, blocks: Sequence[bytes], codec: str) -> None:
    """Most codecs take any bytes, so one that was meant for other files would garble UTF-8 with no error."""
    # UTF-16 and ISO-2022 are made of valid UTF-8 too, but of characters that no text has.
    if any(b"\0" in data or b"\x1b$" in data for data in blocks):
        return
    try:
        as_utf8 = "".join(codecs.iterdecode(blocks, UTF8))
    except UnicodeDecodeError:
        return
    as_named = "".join(codecs.iterdecode(blocks, codec, "replace"))
    if as_named != as_utf8:
        pairs = zip(lines_of(as_utf8), lines_of(as_named), strict=False)
        line = next((number for number, (one, other) in enumerate(pairs, 1) if one != other), 1)
        raise EncodingError(
            f"{display_path(path)}:{line}: the file would be read as {codec}, but it is valid UTF-8, which that "
            f"would garble; give {_flag_for(path, UTF8)}, or {_flag_for(path, codec)} if it really is so"
        )


def _flag_for(path: Path, codec: str) -> str:
    flag = _setting().flag
    if flag is None:
        return f"encoding={json.dumps({display_path(path): codec}, ensure_ascii=False)}"
    return f"{flag}={shlex.quote(f'{display_path(path)}={codec}')}"


def _text_blocks(path: Path, blocks: Iterable[bytes], codec: str, remedy: str) -> Iterator[str]:
    name = display_path(path)
    decoder = codecs.getincrementaldecoder(codec)()
    line_ends = io.IncrementalNewlineDecoder(None, translate=True)
    line = 1
    unfinished = ""
    for data in chain(filter(None, blocks), [b""]):
        is_last = not data
        problem = None
        try:
            text = unfinished + line_ends.decode(decoder.decode(data, is_last), is_last)
        except UnicodeDecodeError as error:
            text = line_ends.decode(error.object[: error.start].decode(codec, "replace"), final=True)
            problem = f"this line is not {codec}; {remedy}"
        if "\0" in text:
            text = text[: text.index("\0")]
            problem = f"this line has a zero byte, so it is not {codec} text; remove that byte, or {remedy}"
        if problem:
            line += text.count("\n")
            raise EncodingError(f"{name}:{line}: {problem}")
        if len(text) > MAX_LINE and text.find("\n", 0, MAX_LINE + 1) < 0:
            raise InputError(f"{name}:{line}: the line is over {MAX_LINE:,} characters; split it")
        if is_last:
            # DOS tools end a file with Ctrl-Z.
            text = text.removesuffix("\x1a")
        else:
            end = text.rfind("\n") + 1
            text, unfinished = text[:end], text[end:]
        line += text.count("\n")
        if "\ufeff" in text:
            # Files joined with cat keep their byte-order marks.
            text = text.replace("\n\ufeff", "\n").lstrip("\ufeff")
        if text:
            yield text


@contextmanager
def _opened(path: Path) -> Iterator[IO[bytes]]:
    try:
        with path.open("rb") as file:
            yield file if file.seekable() else io.BytesIO(file.read())
    except InputError:
        raise
    except FileNotFoundError:
        raise InputError(f"{display_path(path)}: no such file; check the path") from None
    except IsADirectoryError:
        raise InputError(f"{display_path(path)}: this is a folder; name a file") from None
    except (OSError, ValueError) as error:
        raise InputError(f"{display_path(path)}: cannot be read ({error})") from None


def _byte_blocks(path: Path) -> Iterator[bytes]:
    """The file's bytes, unpacked. The first block is long enough to hold any byte-order mark."""
    name = display_path(path)
    with _opened(path) as file:
        try:
            room = expansion_limit(file.seek(0, os.SEEK_END))
            stream = _unpacked(file, name)
            data = stream.read(max(BLOCK, len(codecs.BOM_UTF32)))
            while data:
                room -= len(data)
                if room < 0:
                    remedy = "if it is sound, unpack it"
                    raise InputError(f"{name}: the archive expands more than {MAX_EXPANSION} times; {remedy}")
                yield data
                # A block that ends with its line is not copied again once it is text.
                data = stream.read(BLOCK) + stream.readline(BLOCK)
        except InputError:
            raise
        except (OSError, EOFError, ValueError, RuntimeError, zlib.error, lzma.LZMAError, zipfile.BadZipFile) as error:
            raise InputError(f"{name}: the file is damaged or cut off ({error}); get it again") from None


def _unpacked(file: IO[bytes], name: str) -> Any:
    file.seek(0)
    start = file.read(len(_ZIP))
    file.seek(0)
    if start.startswith(_GZIP):
        import gzip

        return gzip.open(file)
    if start == _ZIP:
        archive = zipfile.ZipFile(file)
        return archive.open(_only_member(archive, name))
    return file


def expansion_limit(size: int) -> int:
    """The most bytes that a compressed file of this size may expand to."""
    return max(FREE_EXPANSION, MAX_EXPANSION * size)


def _only_member(archive: zipfile.ZipFile, name: str) -> str:
    members = []
    data_files = []
    for member in archive.namelist():
        if member.endswith("/") or Path(member).name.startswith("."):
            continue
        members.append(member)
        if kind_of(Path(member)) in ("jsonl", "json", "csv", "tsv"):
            data_files.append(member)
    if "[Content_Types].xml" in members or "mimetype" in members:
        raise InputError(f"{name}: this is an office document; save it as CSV UTF-8")
    candidates = data_files or members
    if len(candidates) != 1:
        listing = first_few(candidates) or "none"
        raise InputError(f"{name}: a zip must hold one data file, and this holds {listing}; unpack it")
    return candidates[0]


def lines_of(text: str, block: int = 2**18) -> Iterator[str]:
    """The lines of a large text, without holding a second copy of it all."""

    def blocks() -> Iterator[list[str]]:
        start = 0
        while True:
            end = text.find("\n", start + block)
            if end < 0:
                break
            yield text[start:end].split("\n")
            start = end + 1
        yield text[start:].split("\n")

    return chain.from_iterable(blocks())


def line_at(text: str, offset: int) -> int:
    """The number, from 1, of the line that holds this offset."""
    return text.count("\n", 0, offset) + 1


def kind_of(path: Path) -> str:
    """The file's extension, under any archive's: "csv" for a.CSV.gz."""
    return re.sub(r"\.(gz|zip)$", "", path.name.lower()).rpartition(".")[2]
