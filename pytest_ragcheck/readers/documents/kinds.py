"""The kinds of document, and the reader of each. A library is imported only when a file needs it.

What a library has read is cached: a corpus is read at every run, and a large one takes a minute to parse.
"""

import hashlib
import json
from collections.abc import Callable
from contextlib import suppress
from dataclasses import astuple
from functools import cache
from importlib.util import find_spec
from pathlib import Path

from ...core.files import cache_dir, write_files
from ..decoding import read_bytes, read_text
from .sections import Document, Section

MARKDOWN = (".md", ".markdown", ".mdx")
HTML = (".html", ".htm", ".xhtml")
_REST = (".rst", ".rest")
# The library of the `documents` extra that each kind needs.
LIBRARIES = {**dict.fromkeys(HTML, "selectolax"), **dict.fromkeys(_REST, "docutils"), ".pdf": "pypdfium2"}
SUFFIXES = (*MARKDOWN, ".txt", *LIBRARIES)


def is_installed(suffix: str) -> bool:
    """Whether all that it takes to read this kind of document is installed."""
    if suffix in HTML and find_spec("webencodings") is None:
        return False
    return suffix not in LIBRARIES or find_spec(LIBRARIES[suffix]) is not None


def read_document(path: Path) -> Document:
    """The sections of a file that has one of the SUFFIXES."""
    suffix = path.suffix.lower()
    if suffix in MARKDOWN:
        from .markdown import read_markdown

        return read_markdown(read_text(path))
    if suffix in HTML:
        from .html import html_source, read_html

        source = html_source(path)
        return _cached_document(source.encode(), LIBRARIES[suffix], lambda: read_html(source))
    if suffix in _REST:
        from .rest import read_rest

        source = read_text(path)
        return _cached_document(source.encode(), LIBRARIES[suffix], lambda: read_rest(source))
    if suffix == ".pdf":
        from .pdf import read_pdf

        data = read_bytes(path)
        return _cached_document(data, LIBRARIES[suffix], lambda: read_pdf(data))
    return Document((Section(read_text(path)),))


def _cached_document(content: bytes, library: str, read: Callable[[], Document]) -> Document:
    """The document that `read` makes of this content. A cache that is damaged or read-only costs only time."""
    key = hashlib.sha256(_reader_fingerprint(library) + content).hexdigest()
    path = cache_dir() / "documents" / f"{key[:32]}.json"
    with suppress(OSError, ValueError, TypeError):
        sections, gaps, around, left_out = json.loads(path.read_bytes())
        return Document(tuple(Section(*fields) for fields in sections), tuple(gaps), around, left_out)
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
