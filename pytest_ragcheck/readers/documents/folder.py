"""The passages of a folder of documents.

Text that is in the folder and not in the corpus makes a retriever look worse than it is. So every file that is passed
over, and every word that is left out, is counted and told in one message.
"""

import os
import re
import warnings
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from pathlib import Path, PurePosixPath
from typing import Any

from ...core.errors import EncodingError, InputError, InputWarning, MissingError, UnavailableError
from ...core.files import display_path
from ...core.wording import as_lines, count, first_few, first_lines
from ..decoding import read_text
from .kinds import LIBRARIES, SUFFIXES, is_installed, read_document
from .sections import Document, Section, split_text, word_count

_GENERATED = ("genindex", "genindex-*", "py-modindex", "search")
_SOURCES = (".rst", ".rest", ".md", ".txt")
_IGNORE_FILE = ".ragcheckignore"
_INSTALL = 'pip install "pytest-ragcheck[documents]"'
# Nobody expects passages from these, so they are never the only reason for a warning.
_ASSET = re.compile(
    r"\.(png|jpe?g|gif|svg|webp|avif|ico|bmp|s?css|less|m?js|map|woff2?|[ot]tf|eot|mp[34]|webm|mov"
    r"|pyc|inv|doctree|pickle)"
)

# About what the default embedder reads before it truncates.
_CHUNK_SIZE = 1000


def chunk_folder(folder: Path) -> list[dict[str, Any]]:
    """Passages with ids `PATH#N`, `doc` set to the path under the folder, and their headings as the title.

    One warning tells of all that the folder contains and the passages do not.
    """
    omissions = _Omissions()
    documents = _read_all(folder, omissions)
    pages_with = Counter(line for document in documents.values() for line in set(document.around.split("\n")))
    passages = []
    for doc, document in documents.items():
        for what, words in document.left_out.items():
            omissions.leave_out(doc, what, words)
        lines = [line for line in document.around.split("\n") if word_count(line)]
        repeated = " ".join(line for line in lines if pages_with[line] > 1)
        omissions.leave_out(doc, "headers, footers and sidebars that several pages have", word_count(repeated))
        own = Section("\n".join(line for line in lines if pages_with[line] == 1))
        chunks = _chunks(doc, (*document.sections, own))
        if not chunks:
            omissions.without_text.append(doc)
        passages += chunks
    _report(folder, list(dict.fromkeys(passage["doc"] for passage in passages)), omissions)
    return passages


def read_folder(folder: Path) -> tuple[dict[str, Document], list[str]]:
    """The folder's documents by their paths under it, and a line for each file or kind that was not read in full."""
    omissions = _Omissions()
    documents = _read_all(folder, omissions)
    omissions.without_text = [doc for doc, document in documents.items() if not document.sections]
    omissions.repeats = []
    omissions.other_kinds = [name for name in omissions.other_kinds if not _ASSET.fullmatch(_extension(name))]
    return documents, omissions.lines()


def would_be_read(path: Path, folder: Path) -> bool:
    """Whether a file at this path, which need not exist yet, would be one of the folder's documents."""
    path, folder = path.resolve(), folder.resolve()
    if not path.is_relative_to(folder) or path.suffix.lower() not in SUFFIXES or not is_installed(path.suffix.lower()):
        return False
    patterns = _ignore_patterns(folder)
    name = path.relative_to(folder)
    parts = [name, *name.parents[:-1]]
    return not any(part.name.startswith(".") or _is_ignored(part.as_posix(), patterns) for part in parts)


@dataclass
class _Omissions:
    """The files that gave no passages, or not all of theirs, each by its path under the folder."""

    other_kinds: list[str] = field(default_factory=list)
    need_extra: list[str] = field(default_factory=list)
    repeats: list[str] = field(default_factory=list)
    linked_folders: list[str] = field(default_factory=list)
    without_text: list[str] = field(default_factory=list)
    # Each of these is a line that names a file and says why.
    unreadable: list[str] = field(default_factory=list)
    gaps: list[str] = field(default_factory=list)
    # For each kind of text that is left out on purpose, its number of words in each file.
    left_out: dict[str, dict[str, int]] = field(default_factory=dict)

    def leave_out(self, doc: str, what: str, words: int) -> None:
        """Note that so many words of a file, if any, are in none of its passages."""
        if words:
            self.left_out.setdefault(what, {})[doc] = words

    def lines(self) -> list[str]:
        """A line for each reason. There are none if only images, styles and the like were passed over."""
        lines = []
        if self.need_extra:
            lines.append(f"cannot read without an extra: {_by_extension(self.need_extra)}; run {_INSTALL}")
        lines += first_lines([f"passed over {line}" for line in self.unreadable])
        lines += first_lines([f"read {line}" for line in self.gaps])
        for what, words in self.left_out.items():
            most_first = sorted(words, key=words.__getitem__, reverse=True)
            lines.append(f"left out as {what}: {count(sum(words.values()), 'word')} of {first_few(most_first)}")
        if self.without_text:
            lines.append(f"no text in {count(len(self.without_text), 'file')}: {first_few(self.without_text)}")
        if self.repeats:
            lines.append(f"passed over as Sphinx's indexes and copies of pages: {_by_extension(self.repeats)}")
        if self.linked_folders:
            lines.append(f"passed over as links to folders: {first_few(self.linked_folders)}")
        others = [name for name in self.other_kinds if not _ASSET.fullmatch(_extension(name))]
        if others:
            lines.append(f"passed over as kinds that are not read: {_by_extension(others)}")
        assets = len(self.other_kinds) - len(others)
        if lines and assets:
            lines.append(f"passed over as images, styles, scripts and the like: {count(assets, 'file')}")
        return lines


def _extension(name: str) -> str:
    path = PurePosixPath(name.lower())
    if path.suffix == ".gz" and PurePosixPath(path.stem).suffix[1:].isalpha():
        return "".join(path.suffixes[-2:])
    return path.suffix or "without extension"


def _by_extension(names: Iterable[str]) -> str:
    counts = Counter(_extension(name) for name in sorted(names))
    return first_few([f"{number:,} {extension}" for extension, number in counts.most_common()], 12)


def _find_documents(folder: Path, omissions: _Omissions) -> list[str]:
    """The path under the folder of each document to read, in order. The other files are noted in `omissions`."""
    patterns = _ignore_patterns(folder)
    files = _visible_files(folder, patterns, omissions)
    readable = [suffix for suffix in SUFFIXES if is_installed(suffix)]
    documents = set()
    for name in files:
        if _is_ignored(name, patterns):
            continue
        suffix = Path(name).suffix.lower()
        if suffix in readable and (folder / name).is_file():
            documents.add(name)
        elif suffix in readable:
            omissions.unreadable.append(f"{name}: it is a broken link, or no ordinary file")
        elif suffix in SUFFIXES:
            omissions.need_extra.append(name)
        else:
            omissions.other_kinds.append(name)
    omissions.repeats = sorted(_sphinx_repeats(documents, files))
    return sorted(documents.difference(omissions.repeats))


def _same_stems(documents: Iterable[str]) -> list[str]:
    """The documents whose names differ only in their extension, as a page and its source do: "a.html and a.md"."""
    by_stem: dict[str, list[str]] = {}
    for name in documents:
        by_stem.setdefault(name.rpartition(".")[0], []).append(name)
    return [" and ".join(names) for names in by_stem.values() if len(names) > 1]


def _visible_files(folder: Path, patterns: list[str], omissions: _Omissions) -> list[str]:
    """The files that are not hidden and are in no folder that is hidden or ignored."""

    def note(error: OSError) -> None:
        omissions.unreadable.append(f"{Path(error.filename).relative_to(folder).as_posix()}: {error.strerror}")

    files = []
    for parent, folders, names in os.walk(folder, onerror=note):
        under = Path(parent).relative_to(folder)
        for name in sorted(folders):
            relative = (under / name).as_posix()
            if name.startswith(".") or _is_ignored(relative, patterns):
                folders.remove(name)
            elif (folder / relative).is_symlink():
                omissions.linked_folders.append(relative)
        files += [(under / name).as_posix() for name in names if not name.startswith(".")]
    omissions.linked_folders.sort()
    return sorted(files)


def _ignore_patterns(folder: Path) -> list[str]:
    path = folder / _IGNORE_FILE
    if not path.is_file():
        return []
    lines = [line.strip() for line in read_text(path).split("\n")]
    return [line.replace("\\", "/").removesuffix("/") for line in lines if line and not line.startswith("#")]


def _is_ignored(name: str, patterns: list[str]) -> bool:
    """Whether a pattern matches: one with a slash the whole path under the folder, any other a name at any depth."""
    for pattern in patterns:
        if "/" in pattern:
            if fnmatchcase(name, pattern.removeprefix("./").removeprefix("/")):
                return True
        elif fnmatchcase(name.rpartition("/")[2], pattern):
            return True
    return False


def _sphinx_repeats(documents: Collection[str], files: Collection[str]) -> set[str]:
    """The `documents` that are a build's indexes, or its copies of other `documents`. All are in `files`."""
    builds = _folders_with("searchindex.js", files)
    projects = _folders_with("conf.py", files)
    repeats = set()
    for doc in documents:
        path = PurePosixPath(doc)
        for build in builds:
            if path.is_relative_to(build) and _is_repeat(path.relative_to(build), build, projects, documents):
                repeats.add(doc)
    return repeats


def _folders_with(name: str, files: Collection[str]) -> list[PurePosixPath]:
    return [PurePosixPath(file).parent for file in files if file.rpartition("/")[2] == name]


def _is_repeat(
    path: PurePosixPath, build: PurePosixPath, projects: list[PurePosixPath], documents: Collection[str]
) -> bool:
    """Whether a build's file repeats a page, which is read from its source, else its HTML, else from _sources."""
    if path.parts[0] == "_sources":
        page = path.relative_to("_sources").with_suffix("")
        if page.suffix in _SOURCES:
            page = page.with_suffix("")
        built = (f"{build / page}.html", f"{build / page}/index.html")
        return _has_source(page, projects, documents) or any(name in documents for name in built)
    if path.suffix != ".html":
        return False
    page = path.with_suffix("")
    spellings = [page]
    if page.name == "index" and page.parent.name:
        # As the dirhtml builder writes a page.
        spellings.append(page.parent)
    for spelling in spellings:
        is_index = len(spelling.parts) == 1 and any(spelling.match(pattern) for pattern in _GENERATED)
        if is_index or _has_source(spelling, projects, documents):
            return True
    return path.parts[0] == "_static"


def _has_source(page: PurePosixPath, projects: list[PurePosixPath], documents: Collection[str]) -> bool:
    return any(f"{project / page}{suffix}" in documents for project in projects for suffix in _SOURCES)


def _read_all(folder: Path, omissions: _Omissions) -> dict[str, Document]:
    documents = {doc: read for doc in _find_documents(folder, omissions) if (read := _read(folder, doc, omissions))}
    for doc, document in documents.items():
        omissions.gaps += [f"{doc} in part: {gap}" for gap in document.gaps]
    return documents


def _read(folder: Path, doc: str, omissions: _Omissions) -> Document | None:
    """The document; None for an HTML, reST or PDF file that cannot be read, which is noted in `omissions`."""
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


def _chunks(doc: str, sections: Sequence[Section]) -> list[dict[str, Any]]:
    chunks: list[dict[str, Any]] = []
    for section in sections:
        for text in split_text(section.text, _CHUNK_SIZE):
            id = f"{doc}#{len(chunks)}"
            chunks.append({"id": id, "doc": doc, "title": section.title, "page": section.page, "text": text})
    return chunks


def _report(folder: Path, documents: list[str], omissions: _Omissions) -> None:
    lines = omissions.lines()
    twins = _same_stems(documents)
    if twins:
        lines.append(f"both read, though they may be one page twice: {first_few(twins)}")
    name = display_path(folder)
    if not documents:
        problem = f"{name}: the folder has no Markdown, text, HTML, reST or PDF file that can be read"
        if not lines:
            problem += "; add some, or name a corpus file"
        kind = UnavailableError if omissions.need_extra else MissingError
        raise kind(as_lines([problem, *[f"  {line}" for line in lines]]))
    remedy = f"List files that are no part of the corpus in {display_path(folder / _IGNORE_FILE)}"
    if omissions.need_extra:
        # Or the corpus, and every figure, would depend on what is installed.
        raise UnavailableError(f"{name}: {lines[0]}. {remedy}")
    if lines:
        # A note in a report is one line.
        findings = ". ".join(line[0].upper() + line[1:] for line in lines)
        warnings.warn(f"{name}: {findings}. {remedy}", InputWarning, stacklevel=1)
