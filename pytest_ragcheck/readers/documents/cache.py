"""Documents that were read before. A corpus is read at every run, and a large one takes a minute to parse."""

import hashlib
import json
from collections.abc import Callable
from contextlib import suppress
from dataclasses import astuple
from functools import cache
from pathlib import Path

from ...files import cache_dir, write_files
from .sections import Document, Section


def cached_document(content: bytes, library: str, read: Callable[[], Document]) -> Document:
    """What `read` makes of this content with this library. A cache that is damaged or read-only costs only time."""
    key = hashlib.sha256(_reader_fingerprint(library) + content).hexdigest()
    path = cache_dir() / "documents" / f"{key[:32]}.json"
    with suppress(OSError, ValueError, TypeError):
        sections, gaps, frame, left_out = json.loads(path.read_bytes())
        return Document(tuple(Section(*fields) for fields in sections), tuple(gaps), frame, left_out)
    document = read()
    with suppress(OSError):
        write_files({path: json.dumps(astuple(document))})
    return document


@cache
def _reader_fingerprint(library: str) -> bytes:
    """A hash of the library's version and of this package's code, since a change in either may change the text."""
    from importlib.metadata import version

    digest = hashlib.sha256(f"{library} {version(library)}".encode())
    for module in sorted(Path(__file__).parent.glob("*.py")):
        digest.update(module.read_bytes())
    return digest.digest()
