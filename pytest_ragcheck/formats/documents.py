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
_FENCE = re.compile(r" {0,3}(`{3,}|~{3,})")
_FRONT_MATTER = re.compile(r"\A---\n(?:[\w-]+:.*\n)(?:.*\n)*?---\n")
_BREAKS = (r"\n\s*\n", r"[.!?]\s|[。！？]|\n", r"\s")


def chunk_folder(folder: Path, size: int = CHUNK_SIZE) -> Iterator[dict[str, str]]:
    """Passages with ids `PATH#N`, `doc` set to the path under the folder, and their headings as the title."""
    paths = sorted(
        (path.relative_to(folder).as_posix(), path)
        for path in folder.rglob("*")
        if path.suffix.lower() in (*_MARKDOWN, ".txt") and path.is_file()
    )
    paths = [(doc, path) for doc, path in paths if not any(part.startswith(".") for part in doc.split("/"))]
    if not paths:
        raise InputError(
            f"{display_path(folder)}: the folder has no .md or .txt files; add some, or name a corpus file"
        )
    for doc, path in paths:
        text = read_text(path)
        sections = _sections(text) if path.suffix.lower() in _MARKDOWN else [("", text)]
        chunks = ((title, chunk) for title, body in sections for chunk in split_text(body, size))
        for number, (title, chunk) in enumerate(chunks):
            yield {"id": f"{doc}#{number}", "doc": doc, "title": title, "text": chunk}


def split_text(text: str, size: int) -> Iterator[str]:
    """Pieces of at most `size` characters, cut at a paragraph if one ends late enough, else a sentence, else a word."""
    start = 0
    while start < len(text):
        window = text[start : start + size]
        end = len(window)
        if start + size < len(text):
            ends = (match.end() for mark in _BREAKS for match in list(re.finditer(mark, window))[-1:])
            end = next((each for each in ends if each > size // 4), size)
        if piece := window[:end].strip():
            yield piece
        start += end


def _sections(text: str) -> list[tuple[str, str]]:
    sections: list[tuple[str, list[str]]] = [("", [])]
    headings: dict[int, str] = {}
    fence = ""
    for line in _FRONT_MATTER.sub("", text).split("\n"):
        body = sections[-1][1]
        level, heading = 0, ""
        if mark := _FENCE.match(line):
            fence = "" if fence and mark[1].startswith(fence) else fence or mark[1]
        elif not fence and (match := _HEADING.fullmatch(line)):
            level, heading = len(match[1]), re.sub(r" #+$", "", match[2].strip())
        elif not fence and re.fullmatch(r"={3,}|-{3,}", line.strip()) and body and body[-1].strip():
            level, heading = (1 if "=" in line else 2), body.pop().strip()
        if level:
            headings = {depth: name for depth, name in headings.items() if depth < level} | {level: heading}
            sections.append((" > ".join(headings.values()), []))
        else:
            body.append(line)
    filled = [(title, "\n".join(body)) for title, body in sections if "".join(body).strip()]
    return filled or [("", text)]
