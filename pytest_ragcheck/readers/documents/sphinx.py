"""The files of a Sphinx build that repeat other files."""

from collections.abc import Collection
from pathlib import PurePosixPath

_GENERATED = ("genindex", "genindex-*", "py-modindex", "search")
_SOURCES = (".rst", ".rest", ".md", ".txt")


def sphinx_repeats(documents: Collection[str], files: Collection[str]) -> set[str]:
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
