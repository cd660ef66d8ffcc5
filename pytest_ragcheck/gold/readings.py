"""The ways in which a text can be read: as its source has it, and as a reader of the page sees it.

Emphasis, headings and tables are only punctuation, which matching ignores. What a page does not show is taken out by
a pattern and not by a Markdown parser, since a chunk may start or end inside a link and has no link definitions.
"""

import re
from functools import lru_cache
from html import unescape

from .tokens import Tokens, letters_of, normalize

_ESCAPED_BREAK = re.compile(r"\\(?<!\\\\)\\*+[nrt]")
# A chunker may put so many lines, of at most this length, above each chunk.
_TITLE_LINES = 3
_LONGEST_TITLE = 300

_INLINE_TAGS = "a|abbr|b|cite|code|del|dfn|em|font|i|ins|kbd|mark|q|s|samp|small|span|strong|sub|sup|tt|u|var|wbr"
_OTHER_TAGS = (
    "blockquote|br|center|dd|details|div|dl|dt|figcaption|figure|h[1-6]|hr|img|li|ol|p|pre|summary|table|tbody|td|th"
    "|thead|tr|ul"
)
_ATTRIBUTES = r"(?:\s[^<>]{0,2000})?/?"
_TARGET = r"(?:[^()\n]|\n(?!\n)|\([^()\n]{0,200}\)){0,2000}+"
_MARKUP = re.compile(
    "|".join(
        (
            # Code is shown as it is, and a[i][j] is no link.
            r"(?P<code>`(?<![`a-z0-9)]`)(?P<ticks>`?)(?!`)(?:[^\n]|\n(?!\n)){1,500}?`(?<!``)(?P=ticks)(?!`))",
            r"(?P<index>\[(?<=[a-z0-9_)]\[)(?:[^\[\]\n]{0,50}\]\[)++)",
            r"(?P<fence>(?:```|~~~)(?<![^\s>]...)[ \t]?[a-z][^\n`~]{0,80}(?=\n))",
            rf"!\[[^\[\]]{{0,500}}\](?:\({_TARGET}\)|\[[^\[\]]{{0,200}}\])",
            rf"(?P<link>\](?:\({_TARGET}\)|\[[^\[\]]{{0,200}}\]))",
            r"\[\^[\w-]{1,50}\](?!:)",
            r"<!--(?:[^<]|<(?!!--)){0,5000}?-->",
            r"(?P<power><(?<=[0-9]<)sup>)",
            rf"</?(?:{_INLINE_TAGS}){_ATTRIBUTES}>",
            # A tag of another name is known by its end or its attributes, since List<String> is none.
            rf"(?P<block></?(?:{_OTHER_TAGS}){_ATTRIBUTES}>|</[\w.-]+>|<[\w.-]+(?:\s+[\w:-]+=[^<>]{{1,2000}}|\s*/)>)",
            r"(?P<entity>&#?\w{1,32};)",
            # The number of an item, which a browser does not copy.
            r"(?P<item>\n[ \t>]{0,20}[0-9]{1,2}[.)](?= +\S))",
        )
    ),
    re.IGNORECASE,
)
_MAY_BE_MARKUP = re.compile(r"\][(\[]|\[\^|[<&]|```|~~~|\n[ \t>]{0,20}[0-9]")
# A link, a tag or an entity that a chunker cut: its start ends one chunk, and its rest starts another.
_START_OF_MARKUP = re.compile(
    rf"(?:\](?:\({_TARGET}|\[[^\[\]]{{0,200}})|</?(?:[a-z]{{1,10}}{_ATTRIBUTES})?|&#?\w{{0,8}})\Z", re.IGNORECASE
)
_REST_OF_MARKUP = re.compile(
    r"""\(?[^\s()]{0,500}+(?: "[^"]{0,200}")?\)|[^\s<>]{0,500}+(?: [\w-]+="[^"]{0,500}"){0,9} ?/?>"""
    r"|#?\w{0,8};|\[?[\w -]{0,50}+\](?![(\[])"
)


class Reading(Tokens):
    """One way to read a quote, or a passage under its title."""

    def __init__(self, text: str, title: str | None = None, is_rendered: bool = False) -> None:
        headings = []
        if title and not text.startswith(title):
            # A folder's headings are taken out of its text, and a quote that was copied from the file may contain them.
            headings = title.split(" > ")
        super().__init__(normalize("\n".join([*headings, text])))
        # Whether markup was taken out.
        self.is_rendered = is_rendered
        # What was left out at its start and at its end, as a part of some markup that another chunk has the rest of.
        self.cut_start = ""
        self.cut_end = ""
        # The lines that may be a title, as they were written, each with the offset at which it ends.
        self.top_lines: list[tuple[str, int]] = []
        offset = 0
        for line in (*headings, *_top_lines(text)):
            offset += len(letters_of(normalize(line)))
            self.top_lines.append((line, offset))
        # Where the passage's own text starts, below the title that the corpus gives it.
        self.body = self.top_lines[len(headings) - 1][1] if headings else 0

    @property
    def openings(self) -> list[int]:
        """The offsets at which the text may take up where another left off: its start, and below each top line."""
        return sorted({0, *(end for _, end in self.top_lines)})


@lru_cache(maxsize=8192)
def readings_of(text: str, title: str | None = None) -> tuple[Reading, ...]:
    """A text's readings: its source, then with a backslash and an n as a line break, then as a page shows it."""
    sources = [text]
    if "\\" in text and _ESCAPED_BREAK.search(text):
        sources.append(_ESCAPED_BREAK.sub("\n", text))
    readings = [Reading(source, title) for source in sources]
    shown_title = title and _rendered(title)
    for source in sources:
        shown = _rendered(source)
        if shown != source or shown_title != title:
            readings.append(Reading(shown, shown_title, is_rendered=True))
    return tuple(readings)


def quote_readings(quote: str) -> list[Reading]:
    """The readings of a quote. One that is mostly markup is not rendered, since the few words left occur anywhere."""
    readings = readings_of(quote)
    words = len(quote.split())
    return [each for each in readings if not each.is_rendered or (each.letters and 2 * len(each.text.split()) > words)]


def as_written(text: str) -> Reading:
    """The one reading by which a text is described: with its markup, and with a backslash and an n as a line break."""
    return [reading for reading in readings_of(text) if not reading.is_rendered][-1]


@lru_cache(maxsize=8192)
def cut_readings(text: str, title: str | None) -> tuple[Reading, ...]:
    """The rendered text without its start, its end or both, where these could be parts of markup that was cut."""
    rest = _REST_OF_MARKUP.match(text)
    start = _may_have_markup(text) and _START_OF_MARKUP.search(text)
    if not rest and not start:
        return ()
    readings = []
    for cut_start in ("", rest[0]) if rest else ("",):
        for cut_end in ("", start[0]) if start else ("",):
            if cut_start or cut_end:
                shown = _rendered(text[len(cut_start) : len(text) - len(cut_end)])
                reading = Reading(shown, title and _rendered(title), is_rendered=True)
                reading.cut_start, reading.cut_end = cut_start, cut_end
                readings.append(reading)
    return tuple(readings)


def is_cut_markup(left: str, start: str, rest: str, right: str) -> bool:
    """Whether the `start` that ends one text and the `rest` that starts another are parts of one piece of markup."""
    if not start and left.endswith("]"):
        start = "]"
    # A chunker strips the space at which it cuts, and chunks that overlap may both have the bracket.
    if any(_MARKUP.fullmatch(start + each) for each in (rest, f" {rest}", rest.removeprefix("("))):
        return True
    # Or they overlap by more, and one has it whole.
    if rest:
        return any(markup[0].endswith(rest) for markup in _MARKUP.finditer(left))
    return any(markup[0].startswith(start) for markup in _MARKUP.finditer(right))


@lru_cache(maxsize=8192)
def has_markup(text: str) -> bool:
    """Whether the text has a link, a tag or a numbered item, even in a code span."""
    return any(markup.lastgroup != "entity" for markup in _MARKUP.finditer(text.replace("`", "")))


def _rendered(text: str) -> str:
    """The text without link targets, images, footnote marks, comments and tags, and with its entities decoded."""
    if not _may_have_markup(text):
        return text
    return _MARKUP.sub(_shown, text)


def _may_have_markup(text: str) -> bool:
    # To look for one character is many times as fast as any pattern, and most prose has none of these.
    has_a_sign = "\n" in text or "]" in text or "<" in text or "&" in text
    return has_a_sign and bool(_MAY_BE_MARKUP.search(text))


def _shown(markup: re.Match[str]) -> str:
    if markup["code"] or markup["index"]:
        return markup[0]
    if markup["entity"]:
        return unescape(markup[0])
    return {"link": "]", "power": "^", "block": "\n", "item": "\n"}.get(markup.lastgroup or "", "")


def _top_lines(text: str) -> list[str]:
    lines: list[str] = []
    for line in text.split("\n", 2 * _TITLE_LINES)[:-1]:
        if len(line) > _LONGEST_TITLE or len(lines) == _TITLE_LINES:
            break
        if line.strip():
            lines.append(line.strip())
    return lines
