"""The passages of a folder of documents."""

import warnings
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ...errors import InputError, InputWarning
from ...files import display_path
from ...text.wording import as_lines, first_few
from ..decoding import EncodingError
from .finding import IGNORE_FILE, Omissions, find_documents, namesakes
from .kinds import LIBRARIES, read_document
from .sections import Document, Section, split_text, word_count

# About what the default embedder reads before it truncates.
CHUNK_SIZE = 1000


def chunk_folder(folder: Path, size: int = CHUNK_SIZE) -> list[dict[str, Any]]:
    """Passages with ids `PATH#N`, `doc` set to the path under the folder, and their headings as the title.

    One warning tells of all that the folder holds and the passages do not.
    """
    omissions = Omissions()
    documents = {doc: read for doc in find_documents(folder, omissions) if (read := _read(folder, doc, omissions))}
    pages_with = Counter(line for document in documents.values() for line in set(document.around.split("\n")))
    passages = []
    for doc, document in documents.items():
        omissions.gaps += [f"{doc} in part: {gap}" for gap in document.gaps]
        for what, words in document.left_out.items():
            omissions.leave_out(doc, what, words)
        lines = [line for line in document.around.split("\n") if word_count(line)]
        repeated = " ".join(line for line in lines if pages_with[line] > 1)
        omissions.leave_out(doc, "headers, footers and sidebars that several pages have", word_count(repeated))
        own = Section("\n".join(line for line in lines if pages_with[line] == 1))
        chunks = _chunks(doc, (*document.sections, own), size)
        if not chunks:
            omissions.without_text.append(doc)
        passages += chunks
    _report(folder, list(dict.fromkeys(passage["doc"] for passage in passages)), omissions)
    return passages


def _read(folder: Path, doc: str, omissions: Omissions) -> Document | None:
    """None for an HTML, reST or PDF file that cannot be read, which is noted in `omissions`."""
    path = folder / doc
    try:
        return read_document(path)
    except InputError as error:
        if path.suffix.lower() not in LIBRARIES or isinstance(error, EncodingError):
            raise
        problem = str(error)
        if problem.startswith(display_path(path)):
            omissions.unreadable.append(doc + problem.removeprefix(display_path(path)))
        else:
            omissions.unreadable.append(f"{doc}: {problem}")
        return None


def _chunks(doc: str, sections: Sequence[Section], size: int) -> list[dict[str, Any]]:
    chunks: list[dict[str, Any]] = []
    for section in sections:
        for text in split_text(section.text, size):
            id = f"{doc}#{len(chunks)}"
            chunks.append({"id": id, "doc": doc, "title": section.title, "page": section.page, "text": text})
    return chunks


def _report(folder: Path, documents: list[str], omissions: Omissions) -> None:
    lines = omissions.lines()
    twins = namesakes(documents)
    if twins:
        lines.append(f"both read, though they may be one page twice: {first_few(twins)}")
    name = display_path(folder)
    if not documents:
        problem = f"{name}: the folder has no Markdown, text, HTML, reST or PDF file that can be read"
        if not lines:
            problem += "; add some, or name a corpus file"
        raise InputError(as_lines([problem, *[f"  {line}" for line in lines]]))
    remedy = f"List files that are no part of the corpus in {display_path(folder / IGNORE_FILE)}"
    if omissions.need_extra:
        # Or the corpus, and every figure, would depend on what is installed.
        raise InputError(f"{name}: {lines[0]}. {remedy}")
    if lines:
        # A note in a report is one line.
        findings = ". ".join(line[0].upper() + line[1:] for line in lines)
        warnings.warn(f"{name}: {findings}. {remedy}", InputWarning, stacklevel=1)
