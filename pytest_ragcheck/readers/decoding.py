"""The one place where a file's bytes become text: archives, encodings and line ends.

A file is in the encoding of its byte-order mark, or else in the one that the setting `encoding` names, or else in
UTF-8. `io.TextIOWrapper` decodes it. No second encoding is tried: other bytes are refused, with the flag to give.
"""

import codecs
import gzip
import io
import lzma
import os
import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from ..errors import InputError
from ..files import display_path
from ..text.wording import first_few
from .encoding_setting import USUAL_NAMES, UTF8, encoding_of, flag_for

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


class EncodingError(InputError):
    """A file's encoding is not known, and the user must say what it is."""


def read_bytes(path: Path) -> bytes:
    """The file's content as it is on disk. A file that cannot be read is an InputError."""
    with _opened(path) as file:
        return file.read()


def read_text(path: Path, declared: str | None = None) -> str:
    """A user's file as text with "\\n" line ends, unpacked if it is a gzip or a zip of one file.

    `declared` is an encoding that the file itself names. It yields only to a mark, or to a path in the setting.
    """
    return "".join(text for _, text in text_blocks(path, declared))


def read_utf8(path: Path) -> str:
    """The text of a file that the setting does not apply to, such as settings or a baseline. A mark still does."""
    with _opened(path) as file:
        return "".join(text for _, text in _decoded(file, path, UTF8, "save the file as UTF-8"))


def text_blocks(path: Path, declared: str | None = None) -> Iterator[tuple[int, str]]:
    """The text that `read_text` gives in blocks of whole lines, each with the number of its first line."""
    codec, is_named = encoding_of(path, declared)
    remedy = f"give {flag_for(path, 'NAME')}, where NAME is its encoding, such as {USUAL_NAMES}"
    with _opened(path) as file:
        if codec != UTF8 and not is_named and (line := _first_garbled_line(file, path, codec)):
            raise EncodingError(
                f"{display_path(path)}:{line}: the file would be read as {codec}, but it is valid UTF-8, which that "
                f"would garble; give {flag_for(path, UTF8)}, or {flag_for(path, codec)} if it really is so"
            )
        yield from _decoded(file, path, codec, remedy)


def read_verbatim(path: Path) -> tuple[str, str] | None:
    """The text with its mark and line ends, and the codec that turns it into the same bytes; None if none does.

    It is for editing a file that `read_text` has accepted. One that does not exist yet is empty.
    """
    data = read_bytes(path) if path.exists() else b""
    if data.startswith((_GZIP, _ZIP)):
        return None
    codec = _marked_codec(data) or encoding_of(path)[0]
    text = data.decode(codec)
    if text.encode(codec) != data:
        return None
    return text, codec


def _marked_codec(start: bytes) -> str | None:
    for mark, codec in _BYTE_ORDER_MARKS.items():
        if start.startswith(mark):
            return codec
    return None


def _first_garbled_line(file: IO[bytes], path: Path, codec: str) -> int | None:
    """Where the codec would first garble a file that is valid UTF-8; None for any other file.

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
                raise InputError(
                    f"{name}: the archive expands more than {MAX_EXPANSION} times; if it is sound, unpack it"
                )
            if (fault := text.find("\0")) >= 0:
                problem = f"has a zero byte, so it is not {codec} text; remove that byte, or {remedy}"
                if text.startswith(_UNDECODABLE, fault):
                    problem = f"is not {codec}; {remedy}"
                raise EncodingError(f"{name}:{line - 1 + line_at(text, fault)}: this line {problem}")
            next_line = line + text.count("\n")
            if not text.endswith("\n"):
                if len(text) - text.rfind("\n") - 1 > MAX_LINE:
                    raise InputError(f"{name}:{next_line}: the line is over {MAX_LINE:,} characters; split it")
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
        raise InputError(f"{name}: no such file; check the path") from None
    except IsADirectoryError:
        raise InputError(f"{name}: this is a folder; name a file") from None
    except (EOFError, gzip.BadGzipFile, zlib.error, lzma.LZMAError, zipfile.BadZipFile) as error:
        raise InputError(f"{name}: the file is damaged or cut off ({error}); get it again") from None
    # zipfile raises RuntimeError for a password, or for a compression that it lacks.
    except (OSError, ValueError, RuntimeError) as error:
        raise InputError(f"{name}: cannot be read ({error})") from None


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


def line_at(text: str, offset: int) -> int:
    """The number, from 1, of the line that holds this offset."""
    return text.count("\n", 0, offset) + 1


def kind_of(path: Path) -> str:
    """The file's extension, under any archive's: "csv" for a.CSV.gz."""
    return re.sub(r"\.(gz|zip)$", "", path.name.lower()).rpartition(".")[2]
