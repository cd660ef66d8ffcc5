"""Which files of a folder are its documents: not those that are hidden, ignored, or a Sphinx build's copies."""

import os
from collections.abc import Collection, Iterable
from fnmatch import fnmatchcase
from pathlib import Path, PurePosixPath

from ..decoding import read_text
from .kinds import SUFFIXES, is_installed
from .omissions import IGNORE_FILE, Omissions

_GENERATED = ("genindex", "genindex-*", "py-modindex", "search")
_SOURCES = (".rst", ".rest", ".md", ".txt")


def find_documents(folder: Path, omissions: Omissions) -> list[str]:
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


def would_be_read(path: Path, folder: Path) -> bool:
    """Whether a file at this path, which need not exist yet, would be one of the folder's documents."""
    path, folder = path.resolve(), folder.resolve()
    if not path.is_relative_to(folder) or path.suffix.lower() not in SUFFIXES or not is_installed(path.suffix.lower()):
        return False
    patterns = _ignore_patterns(folder)
    name = path.relative_to(folder)
    parts = [name, *name.parents[:-1]]
    return not any(part.name.startswith(".") or _is_ignored(part.as_posix(), patterns) for part in parts)


def namesakes(documents: Iterable[str]) -> list[str]:
    """The documents whose names differ only in their extension, as a page and its source do: "a.html and a.md"."""
    by_stem: dict[str, list[str]] = {}
    for name in documents:
        by_stem.setdefault(name.rpartition(".")[0], []).append(name)
    return [" and ".join(names) for names in by_stem.values() if len(names) > 1]


def _visible_files(folder: Path, patterns: list[str], omissions: Omissions) -> list[str]:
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
    path = folder / IGNORE_FILE
    if not path.is_file():
        return []
    lines = [line.strip() for line in read_text(path).split("\n")]
    return [line.replace("\\", "/").removesuffix("/") for line in lines if line and not line.startswith("#")]


def _is_ignored(name: str, patterns: list[str]) -> bool:
    """A pattern with a slash is for the whole path under the folder, and any other for a name at any depth."""
    for pattern in patterns:
        if "/" in pattern:
            if fnmatchcase(name, pattern.removeprefix("./").removeprefix("/")):
                return True
        elif fnmatchcase(name.rpartition("/")[2], pattern):
            return True
    return False


def _sphinx_repeats(documents: Collection[str], files: Collection[str]) -> set[str]:
    """Those of the `documents` that are a build's indexes, or its copies of other `documents`. All are in `files`."""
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
    """A page is read from the project's source, else from its HTML, else from the copy in _sources."""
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
    for project in projects:
        if any(f"{project / page}{suffix}" in documents for suffix in _SOURCES):
            return True
    return False
