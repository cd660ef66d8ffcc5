"""Markdown, without its front matter and cut at its headings. Passages have the source as it is written."""

import json
import re
import tomllib
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from itertools import zip_longest
from typing import Any

from markdown_it import MarkdownIt
from markdown_it.rules_block import StateBlock, html_block

from .sections import Document, Outline, Section

_HASHES = re.compile(r" {0,3}#{1,6}[ \t]+(.*)")
_UNDERLINE = re.compile(r"=+|-+")
_VERBATIM_HTML = re.compile(r"<!--|<(?:pre|script|style|textarea)(?:[\s>]|$)", re.IGNORECASE)
_ONLY_TAGS = re.compile(r"(?:<[^<>]*>\s*)+")
_YAML = re.compile(r"\s*^---[ \t]*\n((?:.*\n)*?)(?:---|\.\.\.)[ \t]*(?:\n|\Z)", re.MULTILINE)
_TOML = re.compile(r"\s*^\+\+\+[ \t]*\n((?:.*\n)*?)\+\+\+[ \t]*(?:\n|\Z)", re.MULTILINE)
_JSON = re.compile(r"(\{[ \t]*\n(?:.*\n)*?\})[ \t]*(?:\n|\Z)")
_FIRST_YAML_KEY = re.compile(r"(?:#.*\n\n*)*[\w-]+:|\n+[\w-]+:\s")
_FIRST_TOML_KEY = re.compile(r"(?:#.*\n|\n)*[\w-]+ *=")
_KEY_OR_COMMENT = re.compile(r'^\s*(?:#.*|(?:- )?(?:"?[\w-]+"? ?[:=])?)')
# Two words, or a script that may have no spaces.
_PHRASE = re.compile(r"\w\W* \W*\w|[^\x00-\x7f]")
_TITLE_LINE = re.compile(r"^title *[:=](.*)", re.MULTILINE | re.IGNORECASE)


@dataclass(frozen=True)
class _Heading:
    """A heading, and the lines that it takes up."""

    level: int
    name: str
    start: int
    end: int


def read_markdown(text: str) -> Document:
    """The sections that have text, each titled by the front matter and the headings above it."""
    title, other_words, text = _split_front_matter(text)
    left_out = {"front matter": other_words}
    lines = text.split("\n")
    if all(line.lstrip()[:1] in ("", "#") for line in lines):
        # An outline with no text is one passage, and so is a title alone.
        return Document((Section(text.strip() or title, title),), left_out=left_out)
    headings = list(_headings(lines))
    # An underlined line that heads nothing is mostly a sentence above a rule, and so is text for the heading before it.
    pairs = zip_longest(headings, headings[1:])
    headings = [each for each, after in pairs if each.end - each.start == 1 or _heads_something(each, after, lines)]
    outline = Outline(title)
    sections = []
    start = 0
    for heading, following in zip_longest(headings, headings[1:]):
        if _heads_something(heading, following, lines):
            sections.append(Section("\n".join(lines[start : heading.start]), outline.title))
            outline.enter(heading.level, heading.name)
            start = heading.end
    sections.append(Section("\n".join(lines[start:]), outline.title))
    return Document(tuple(sections), left_out=left_out)


def _heads_something(heading: _Heading, following: _Heading | None, lines: list[str]) -> bool:
    """Whether text or a subheading is under it. If not, no title would have its words, so it stays in the text."""
    if following is not None and following.level > heading.level:
        return True
    end = following.start if following else len(lines)
    return bool("".join(lines[heading.end : end]).strip())


def _headings(lines: list[str]) -> Iterator[_Heading]:
    """The headings that are on lines of their own. One behind a bullet or a `>` is a part of that block's text."""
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
    """A block rule by which only comments, <pre> and the like hide headings, as in MDX and site generators."""
    if not _VERBATIM_HTML.match(state.src, state.bMarks[line] + state.tShift[line]):
        return False
    return html_block(state, line, end, silent)


def _split_front_matter(text: str) -> tuple[str, int, str]:
    """The front matter's title or "", the number of words in its other phrases, and the text after it."""
    for pattern, parse in ((_YAML, _yaml_fields), (_TOML, _toml_fields), (_JSON, _json_fields)):
        match = pattern.match(text)
        if match is None:
            continue
        fields = parse(match[1])
        if fields is not None:
            title = _title_in(fields)
            return title, _words_of_phrases(match[1], title), text[match.end() :]
    return "", 0, text


def _yaml_fields(block: str) -> dict[Any, Any] | None:
    """The fields of YAML front matter; None if the block is prose between two rules."""
    import yaml

    try:
        # This loader leaves a title such as 1.10 or No as it is written.
        fields = yaml.load(block, yaml.BaseLoader)
    except (yaml.YAMLError, RecursionError):
        fields = block
    begins_with_heading = block.startswith("\n") and block.lstrip().startswith("#")
    if begins_with_heading:
        return None
    if fields is None:
        return {}
    if isinstance(fields, dict):
        return fields
    if _FIRST_YAML_KEY.match(block):
        return _title_line(block)
    return None


def _toml_fields(block: str) -> dict[Any, Any] | None:
    try:
        return tomllib.loads(block)
    except (ValueError, RecursionError):
        if _FIRST_TOML_KEY.match(block):
            return _title_line(block)
        return None


def _json_fields(block: str) -> dict[Any, Any] | None:
    """The fields of JSON front matter; None without a title, since a page may begin with an example of JSON."""
    try:
        fields: dict[Any, Any] = json.loads(block)
    except (ValueError, RecursionError):
        return None
    if "title" not in fields:
        return None
    return fields


def _title_line(block: str) -> dict[Any, Any]:
    """The title of a block that does not parse, as one with a template or an unquoted colon does not."""
    match = _TITLE_LINE.search(block)
    if match is None:
        return {}
    return {"title": match[1].strip().strip("\"'")}


def _title_in(fields: dict[Any, Any]) -> str:
    for name, value in fields.items():
        if str(name).lower() == "title" and isinstance(value, str | int):
            return " ".join(str(value).split())
    return ""


def _words_of_phrases(block: str, title: str) -> int:
    """How many words a site may show, as in a description. Keys, comments and values of one word are settings."""
    values = [_KEY_OR_COMMENT.sub("", line) for line in block.split("\n")]
    phrases = " ".join(value for value in values if _PHRASE.search(value))
    return sum(word not in title for word in re.findall(r"\w+", phrases))
