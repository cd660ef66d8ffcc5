"""The kinds of document, and the reader of each. A library is imported only when a file needs it."""

from importlib.util import find_spec
from pathlib import Path

from ..decoding import read_bytes, read_text
from .cache import cached_document
from .sections import Document, Section

MARKDOWN = (".md", ".markdown", ".mdx")
HTML = (".html", ".htm", ".xhtml")
REST = (".rst", ".rest")
# The library of the `documents` extra that each kind needs.
LIBRARIES = {**dict.fromkeys(HTML, "selectolax"), **dict.fromkeys(REST, "docutils"), ".pdf": "pypdfium2"}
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
        return cached_document(source.encode(), LIBRARIES[suffix], lambda: read_html(source))
    if suffix in REST:
        from .rest import read_rest

        source = read_text(path)
        return cached_document(source.encode(), LIBRARIES[suffix], lambda: read_rest(source))
    if suffix == ".pdf":
        from .pdf import read_pdf

        data = read_bytes(path)
        return cached_document(data, LIBRARIES[suffix], lambda: read_pdf(data))
    return Document((Section(read_text(path)),))
