"""A large JSONL file, read a block at a time. Read whole, a file with one emoji takes five times its size."""

import gzip
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any

from ..errors import InputError, Problems
from .decoding import MAX_EXPANSION, MAX_LINE, kind_of
from .records import json_records

BLOCK = 4 * 2**20


class NotPlain(Exception):
    """The file is more than sound JSON lines in UTF-8. Read whole, it may still be sound, or gets its error."""


def is_large_jsonl(path: Path) -> bool:
    """Whether the file is worth reading in blocks."""
    try:
        return kind_of(path) in ("jsonl", "json", "ndjson") and path.is_file() and path.stat().st_size > BLOCK
    except OSError:
        return False


def plain_records(path: Path) -> Iterator[tuple[int, Any]]:
    """Each record with the line that it starts on. NotPlain may be raised after any number of them."""
    lines_before = 0
    try:
        for text in _blocks(path):
            problems = Problems()
            for line, record in json_records(text, path.name, problems):
                yield lines_before + line, record
            problems.raise_any()
            lines_before += text.count("\n")
    except (InputError, OSError, EOFError, UnicodeDecodeError, zlib.error) as error:
        raise NotPlain from error


def _blocks(path: Path) -> Iterator[str]:
    room = MAX_EXPANSION * path.stat().st_size
    with _opened(path) as stream:
        while True:
            data = stream.read(BLOCK) + stream.readline(MAX_LINE // 2)
            if not data:
                return
            room -= len(data)
            data = data.replace(b"\r\n", b"\n")
            is_cut = not data.endswith(b"\n") and stream.read(1) != b""
            if is_cut or room < 0 or b"\r" in data or b"\0" in data:
                raise NotPlain
            yield data.decode("utf-8-sig")


def _opened(path: Path) -> IO[bytes] | gzip.GzipFile:
    if path.suffix.lower() == ".gz":
        return gzip.open(path)
    return path.open("rb")
