"""The one place where bytes become text: archives, encodings and line ends."""

import codecs
import io
import lzma
import re
import warnings
import zipfile
import zlib
from collections.abc import Iterator
from itertools import chain
from pathlib import Path

from ..errors import InputError, InputWarning
from ..files import display_path
from ..text.wording import first_few

MAX_LINE = 64 * 2**20
MAX_EXPANSION = 200
# Any archive may expand this far, however small it is.
FREE_EXPANSION = 64 * 2**20

_BYTE_ORDER_MARKS = [
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
    (codecs.BOM_UTF8, "utf-8-sig"),
]
_UTF8_SEQUENCE = re.compile(rb"[\xc2-\xdf][\x80-\xbf]|[\xe0-\xf4][\x80-\xbf]{2}")
# What Windows-1252 makes of other code pages: rare signs, long runs of accents, or signs and capitals inside a word.
_NOT_WESTERN = re.compile(r"[ƒ†‡ˆ‰ŠŽšž˜Ÿ¤¦¨¬¯¸ÐÞðþ]|[À-ÿ]{3}|[a-z][À-ÖØ-Þ]|[A-Za-z][¡-¬®-³µ¶¹¼-¿‚„•™‹›][a-z]")


def read_bytes(path: Path) -> bytes:
    """The file's content as it is on disk. A file that cannot be read is an InputError."""
    try:
        return path.read_bytes()
    except FileNotFoundError:
        raise InputError(f"{display_path(path)}: no such file; check the path") from None
    except IsADirectoryError:
        raise InputError(f"{display_path(path)}: this is a folder; name a file") from None
    except (OSError, ValueError) as error:
        raise InputError(f"{display_path(path)}: cannot be read ({error})") from None


def read_text(path: Path) -> str:
    """The file's text with "\\n" line ends, unpacked if it is a gzip or a zip of one file."""
    name = display_path(path)
    text = _decode(_unpack(read_bytes(path), name), name)
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    if "\0" in text:
        line = line_at(text, text.index("\0"))
        raise InputError(f"{name}:{line}: this is not text; save the file as UTF-8")
    _check_line_lengths(text, name)
    # Files joined with cat keep their byte order marks, and DOS tools end a file with Ctrl-Z.
    return text.replace("\n\ufeff", "\n").lstrip("\ufeff").removesuffix("\x1a")


def _check_line_lengths(text: str, name: str) -> None:
    start = 0
    while len(text) - start > MAX_LINE:
        end = text.rfind("\n", start, start + MAX_LINE + 1)
        if end < 0:
            raise InputError(f"{name}:{line_at(text, start)}: the line is over {MAX_LINE:,} characters; split it")
        start = end + 1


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


def _unpack(data: bytes, name: str) -> bytes:
    limit = max(FREE_EXPANSION, MAX_EXPANSION * len(data))
    try:
        if data.startswith(b"\x1f\x8b"):
            import gzip

            with gzip.open(io.BytesIO(data)) as stream:
                data = stream.read(limit + 1)
        elif data.startswith(b"PK\x03\x04"):
            with zipfile.ZipFile(io.BytesIO(data)) as archive, archive.open(_only_member(archive, name)) as member:
                data = member.read(limit + 1)
    except InputError:
        raise
    except (OSError, EOFError, ValueError, RuntimeError, zlib.error, lzma.LZMAError, zipfile.BadZipFile) as error:
        raise InputError(f"{name}: the archive is damaged or cut off ({error}); get it again") from None
    if len(data) > limit:
        raise InputError(f"{name}: the archive expands more than {MAX_EXPANSION} times; if it is sound, unpack it")
    return data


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


def _decode(data: bytes, name: str) -> str:
    encoding = _detect_encoding(data)
    try:
        return data.decode(encoding)
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
    if encoding == "utf-8" and not _UTF8_SEQUENCE.search(data):
        text = data.decode("cp1252", "replace")
        if "\ufffd" not in text and not _NOT_WESTERN.search(text):
            warnings.warn(f"{name}:{line}: not UTF-8, so read as Windows-1252", InputWarning, stacklevel=1)
            return text
    raise InputError(f"{name}:{line}: the encoding is not UTF-8 and cannot be told for sure; save the file as UTF-8")


def _detect_encoding(data: bytes) -> str:
    for mark, encoding in _BYTE_ORDER_MARKS:
        if data.startswith(mark):
            return encoding
    # UTF-16 without a byte order mark shows by the zero byte beside each ASCII character.
    sample = data[:2000]
    even_zeros = sample[::2].count(0)
    odd_zeros = sample[1::2].count(0)
    if max(even_zeros, odd_zeros) <= len(sample) / 8:
        return "utf-8"
    if odd_zeros > even_zeros:
        return "utf-16-le"
    return "utf-16-be"
