"""A folder of Markdown and text files, cut into passages by heading and size."""

import re
from collections.abc import Iterator
from pathlib import Path

from ..errors import InputError
from ..files import display_path
from .decoding import read_text

# About what the default embedder reads before it truncates.
CHUNK_SIZE = 1000

_MARKDOWN = (".md", ".markdown", ".mdx")
_HEADING = re.compile(r" {0,3}(#{1,6})[ \t]+(.*)")
_UNDERLINE = re.compile(r"={3,}|-{3,}")
_FENCE = re.compile(r" {0,3}(`{3,}|~{3,})")
_FRONT_MATTER = re.compile(r"\A---\n(?:[\w-]+:.*\n)(?:.*\n)*?---\n")
_BREAKS = (r"\n\s*\n", r"[.!?]\s|[。！？]|\n", r"\s")


def chunk_folder(folder: Path, size: int = CHUNK_SIZE) -> Iterator[dict[str, str]]:
    """Passages with ids `PATH#N`, `doc` set to the path under the folder, and their headings as the title."""
    documents = _find_documents(folder)
    if not documents:
        raise InputError(
            f"{display_path(folder)}: the folder has no .md or .txt files; add some, or name a corpus file"
        )
    for doc, path in documents:
        for number, (title, chunk) in enumerate(_chunk_file(path, size)):
            yield {"id": f"{doc}#{number}", "doc": doc, "title": title, "text": chunk}


def _find_documents(folder: Path) -> list[tuple[str, Path]]:
    """The name under the folder and the path of each document that is not hidden, in order of name."""
    documents = []
    for path in folder.rglob("*"):
        if path.suffix.lower() not in (*_MARKDOWN, ".txt") or not path.is_file():
            continue
        relative = path.relative_to(folder)
        if not any(part.startswith(".") for part in relative.parts):
            documents.append((relative.as_posix(), path))
    return sorted(documents)


def _chunk_file(path: Path, size: int) -> Iterator[tuple[str, str]]:
    """The title and the text of each of a file's chunks."""
    text = read_text(path)
    sections = [("", text)]
    if path.suffix.lower() in _MARKDOWN:
        sections = _markdown_sections(text)
    for title, body in sections:
        for chunk in split_text(body, size):
            yield title, chunk


def split_text(text: str, size: int) -> Iterator[str]:
    """Pieces of at most `size` characters, cut at a paragraph if one ends late enough, else a sentence, else a word."""
    start = 0
    while start < len(text):
        window = text[start : start + size]
        end = len(window)
        if start + size < len(text):
            end = _best_cut(window, size)
        piece = window[:end].strip()
        if piece:
            yield piece
        start += end


def _best_cut(window: str, size: int) -> int:
    for pattern in _BREAKS:
        breaks = list(re.finditer(pattern, window))
        if breaks and breaks[-1].end() > size // 4:
            return breaks[-1].end()
    return size


def _markdown_sections(text: str) -> list[tuple[str, str]]:
    """The title and the body of each section that has text. A title names all the headings above the body."""
    body: list[str] = []
    sections = [("", body)]
    headings: dict[int, str] = {}
    open_fence = ""
    for line in _FRONT_MATTER.sub("", text).split("\n"):
        heading = None
        fence = _FENCE.match(line)
        if fence:
            if not open_fence:
                open_fence = fence[1]
            elif fence[1].startswith(open_fence):
                open_fence = ""
        elif not open_fence:
            heading = _take_heading(line, body)
        if heading is None:
            body.append(line)
            continue
        level, name = heading
        for depth in list(headings):
            if depth >= level:
                del headings[depth]
        headings[level] = name
        body = []
        sections.append((" > ".join(headings.values()), body))

    with_text = []
    for title, lines in sections:
        content = "\n".join(lines)
        if content.strip():
            with_text.append((title, content))
    return with_text or [("", text)]


def _take_heading(line: str, body: list[str]) -> tuple[int, str] | None:
    """The level and the name of the heading that this line makes. An underlined name is taken off the `body`."""
    match = _HEADING.fullmatch(line)
    if match:
        return len(match[1]), re.sub(r" #+$", "", match[2].strip())
    if _UNDERLINE.fullmatch(line.strip()) and body and body[-1].strip():
        level = 1 if "=" in line else 2
        return level, body.pop().strip()
    return None
