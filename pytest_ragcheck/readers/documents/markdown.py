"""Markdown, cut at its headings. The parser only finds them: passages hold the source as it is written."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from itertools import zip_longest

from markdown_it import MarkdownIt
from markdown_it.rules_block import StateBlock, html_block

from .front_matter import split_front_matter
from .sections import Document, Outline, Section

_HASHES = re.compile(r" {0,3}#{1,6}[ \t]+(.*)")
_UNDERLINE = re.compile(r"=+|-+")
_VERBATIM_HTML = re.compile(r"<!--|<(?:pre|script|style|textarea)(?:[\s>]|$)", re.IGNORECASE)
_ONLY_TAGS = re.compile(r"(?:<[^<>]*>\s*)+")


@dataclass(frozen=True)
class _Heading:
    """A heading, and the lines that it takes up."""

    level: int
    name: str
    start: int
    end: int


def read_markdown(text: str) -> Document:
    """The sections that have text, each titled by the front matter and the headings above it."""
    title, other_words, text = split_front_matter(text)
    lines = text.split("\n")
    outline = Outline(title)
    sections = []
    # The line at which the section's headings start, and that at which its text does.
    top = start = 0
    headings = list(_headings(lines))
    for heading, following in zip_longest(headings, headings[1:]):
        if _is_text_above_a_rule(heading, following, lines):
            continue
        body = "\n".join(lines[start : heading.start])
        if body.strip():
            sections.append(Section(body, outline.title, heading="\n".join(lines[top:start])))
            top = heading.start
        outline.enter(heading.level, heading.name)
        start = heading.end
    if not "".join(lines[start:]).strip():
        # The last headings have no text to stand above.
        start = top
    body = "\n".join(lines[start:])
    if body.strip() or not sections:
        sections.append(Section(body if body.strip() else title, outline.title, heading="\n".join(lines[top:start])))
    return Document(tuple(sections), left_out={"front matter": other_words})


def _is_text_above_a_rule(heading: _Heading, following: _Heading | None, lines: list[str]) -> bool:
    """Whether an underlined line heads nothing. It is then mostly a last sentence, and stays with its section."""
    if heading.end - heading.start == 1:
        return False
    end = len(lines)
    if following is not None:
        if following.level > heading.level:
            return False
        end = following.start
    return not "".join(lines[heading.end : end]).strip()


def _headings(lines: list[str]) -> Iterator[_Heading]:
    """The headings that stand on lines of their own. One behind a bullet or a `>` is a part of that block's text."""
    # A line of no-break spaces looks blank to its author.
    source = "\n".join(line.rstrip() for line in lines)
    for token in _parser().parse(source):
        if token.type != "heading_open" or token.map is None:
            continue
        level = int(token.tag[1])
        end = token.map[1]
        if token.markup.startswith("#"):
            match = _HASHES.fullmatch(lines[end - 1])
            if match:
                yield _Heading(level, re.sub(r" #+$", "", match[1].strip()), end - 1, end)
            continue
        # Of an underlined paragraph only the last line is taken, so that the rest stays text that can be quoted.
        name = lines[end - 2].strip()
        if _UNDERLINE.fullmatch(lines[end - 1].strip()) and not _ONLY_TAGS.fullmatch(name):
            yield _Heading(level, name, end - 2, end)


@cache
def _parser() -> MarkdownIt:
    parser = MarkdownIt("commonmark", {"maxNesting": 100}).enable("table").disable(["inline", "text_join"])
    parser.block.ruler.at("html_block", _verbatim_html, {"alt": ["paragraph", "reference", "blockquote"]})
    return parser


def _verbatim_html(state: StateBlock, line: int, end: int, silent: bool) -> bool:
    """Only comments, <pre> and the like hide headings. MDX and site generators read those right under other tags."""
    if not _VERBATIM_HTML.match(state.src, state.bMarks[line] + state.tShift[line]):
        return False
    return html_block(state, line, end, silent)
