"""A passage's text in sentences that can be selected, with the query's words picked out."""

import re
from collections.abc import Collection
from dataclasses import dataclass

from ..errors import InputError
from ..text.folding import fold_text, word_spans, words

# After a stop, unless a small letter follows; after a CJK stop; at a blank line; before an item of a list or table.
_BREAK = re.compile(r"""[.!?؟।]["'”’)\]]*\s++(?![a-z])|[。！？]\s*|\n\s*\n\s*|\n(?=[ \t]*(?:[-*•|]|\d+[.)])\s)""")
_ABBREVIATION = re.compile(r"(?:\b(?:e\.?g|i\.?e|vs|cf|Mr|Mrs|Ms|Dr|St|No|Fig|[A-Z])|^\s*\d+)\Z")
_COMMON = frozenset(
    words(
        "a an and are as at be but by can did do does for from has have how I if in is it its me my of on or our s "
        "should so t that the their there this to was we what when where which who why will with you your"
    )
)
_ENDING = re.compile(r"(?<=\w{3})(?:ing|ed|es|e|s)\Z")


@dataclass(frozen=True)
class Selection:
    """The words that a person selected in a passage, and their offsets in its text."""

    text: str
    start: int
    end: int


def sentences(text: str) -> list[str]:
    """The text in parts that join up to it again."""
    parts = []
    start = 0
    for match in _BREAK.finditer(text):
        part = text[start : match.start()]
        is_abbreviation = match[0].startswith(".") and "\n" not in match[0] and _ABBREVIATION.search(part)
        if words(part) and not is_abbreviation and match.end() < len(text):
            parts.append(text[start : match.end()])
            start = match.end()
    return [*parts, text[start:]]


def stems(query: str) -> set[str]:
    """The query's words that are worth picking out, without their English endings."""
    return {_ENDING.sub("", word) for word in words(query) if word not in _COMMON}


def highlighted(text: str, wanted: Collection[str]) -> list[str]:
    """The text in runs: plain ones at the even places, and words with these stems at the odd."""
    runs = []
    position = 0
    for start, end in _spans(text):
        if _ENDING.sub("", fold_text(text[start:end])) in wanted:
            runs += [text[position:start], text[start:end]]
            position = end
    return [*runs, text[position:]]


def selected(text: str, start: int, end: int) -> Selection:
    """The text between two offsets, widened to whole words."""
    touched = [(left, right) for left, right in _spans(text) if left < end and right > start]
    if not touched or start < 0:
        raise InputError("the selection holds no word; select some of the passage")
    start = min(start, touched[0][0])
    end = max(end, touched[-1][1])
    return Selection(text[start:end].strip(), start, end)


def quote_span(text: str, quote: str) -> tuple[int, int] | None:
    """The offsets of a quote's words in the text, with the spaces and marks around them; None if they are absent."""
    spans = _spans(text)
    own = [fold_text(text[start:end]) for start, end in spans]
    quoted = [fold_text(quote[start:end]) for start, end in _spans(quote)]
    ends_before = [0, *(end for _, end in spans)]
    starts_after = [*(start for start, _ in spans), len(text)]
    for first in range(len(own)):
        if quoted and own[first : first + len(quoted)] == quoted:
            return ends_before[first], starts_after[first + len(quoted)]
    return None


def _spans(text: str) -> list[tuple[int, int]]:
    # The dotted capital I is the one letter whose small form is longer.
    return word_spans(text.replace("İ", "I").lower())
