"""What the characters between two words say.

Punctuation, spacing and markup say nothing. A symbol is a token, so `C++` is not `C#`. Some characters join their
neighbours into one number or compound, as in `3-5` and `non-refundable`, inside which no quote starts or ends.
One table of rules cuts a gap into its tokens.
"""

import re
import unicodedata
from dataclasses import dataclass
from enum import Flag, auto
from functools import cache

import regex

from ..text.folding import UNSPACED, fold_text

_MINUS = "\u2212"
# The token of a dash that touches a word, as in "A-". It is neither a number's sign nor the dash of a range.
_HYPHEN = "\u2010"

_RAISED = re.compile("[⁺⁻]?[⁰¹²³⁴-⁹]+")
_LOWERED = re.compile("(?<=[0-9])(?=[₀-₉])")
# Fractions and circled numbers, whose digits would run into those beside them.
_SET_APART = re.compile("[¼-¾⅐-⅞①-⒛]")
_LIST_COMMA = re.compile(r"(?<=[0-9])\uff0c(?![0-9]{3}(?![0-9]))")
# Unicode folding takes the stroke of "≠" and "∉" for an accent.
_MAY_BE_STRUCK = re.compile("[\u219a-\u22ed]\u0338?|[<=>]\u0338")
# Text from a PDF or a page may lack the space after a sentence. Only the capital tells that from "os.path".
_GLUED_SENTENCE = re.compile(r"\.(?=[A-ZÀ-ÞА-Я])")
_OTHER_DIGIT = re.compile(r"[^\D0-9]")
_PLAIN_SIGNS = {
    **dict.fromkeys("\u2010\u2011\u2012\u2013", "-"),
    **dict.fromkeys("\u2044\u2215", "/"),
    **dict.fromkeys("\u2219\u22c5", "·"),
    **dict.fromkeys("\u223c\u301c", "~"),
    **dict.fromkeys("≤≦⩽", "<="),
    **dict.fromkeys("≥≧⩾", ">="),
    "\u2015": "—",
    "\u2019": "'",
    "\u2236": ":",
    "\u066a": "%",
    "\u066b": ".",
    "\u066c": ",",
}
_FANCY_SIGN = re.compile(f"[{''.join(_PLAIN_SIGNS)}]")


def in_one_form(text: str) -> str:
    """The text in one case and Unicode form, with what folding would lose spelt out: 10² is 10^2, and not 102."""
    text = _GLUED_SENTENCE.sub(". ", text)
    if text.isascii():
        return text.lower()
    text = _RAISED.sub(r"^\g<0>", text)
    text = _LOWERED.sub("_", text)
    text = _SET_APART.sub(r" \g<0> ", text)
    text = _LIST_COMMA.sub(", ", text)
    text = fold_text(_MAY_BE_STRUCK.sub(_spell_negation, text))
    text = _OTHER_DIGIT.sub(lambda digit: str(unicodedata.decimal(digit[0])), text)
    return _FANCY_SIGN.sub(lambda sign: _PLAIN_SIGNS[sign[0]], text)


def _spell_negation(symbol: re.Match[str]) -> str:
    parts = unicodedata.normalize("NFD", symbol[0])
    if parts.endswith("\u0338"):
        return f"!{parts[0]}"
    return symbol[0]


class _Ties(Flag):
    """Which of the words beside it a token is a part of."""

    NEITHER = 0
    BEFORE = auto()
    AFTER = auto()
    BOTH = BEFORE | AFTER
    # It makes one number or compound of the two.
    JOINS = auto()


@dataclass(frozen=True, slots=True)
class _Rule:
    """Characters of a gap and the token that they are. `{}` stands for the characters, and None for no token."""

    pattern: str
    # Two readings mean that the characters can be taken either way.
    readings: tuple[str | None, ...]
    ties: _Ties = _Ties.NEITHER


_WORD = rf"[[\p{{L}}\p{{N}}\p{{M}}]--{UNSPACED}]"
_LETTER = rf"[\p{{L}}--{UNSPACED}]"
_DASH = f"[-{_MINUS}]"
_EMPHASIS = r"[*_`\\]{0,4}"
_OPENER = rf"""(?:\A|[\s(\[{{<>=~≈,;:/|*_`"'“‘«、。\p{{Sc}}]|{UNSPACED})"""
_NUMBER = r"(?:\p{Sc} ?)?\.?[0-9]"
_RANGE_FROM = rf"(?<=[0-9]{_EMPHASIS} ?[%‰°\p{{Sc}}]?{_EMPHASIS} {{0,3}})"
_RANGE_TO = rf"(?=\s{{0,9}}{_EMPHASIS}{_DASH}?{_NUMBER})"
_FIRST_GROUP = r"(?<=(?<![0-9a-z]|[0-9][.,])[0-9]{1,3})"
_LINE_START = r"(?<=(?:\A|\n)[-+*> \t]{0,40})"
# Shapes and arrows, but for the triangles that point up or down.
_BULLET = r"[[\u25a0-\u25ff\u2794-\u27bf]--[▲-▵▼-▿]]"
_TAG = r"[/!a-z][^<>]{0,200}"


def _between_digits(pattern: str) -> str:
    return f"(?<=[0-9])(?:{pattern})(?=[0-9])"


# At each place in a gap, the first rule that fits is taken. What none fits is punctuation.
_RULES = (
    # Inside a number: 1.5, 30,000, the list 1,2,3, 1,5, 12 500, 1 1/2, 10:30, 1/5, 10^2, 1e-5.
    _Rule(_between_digits("[.·]"), (".",), _Ties.JOINS),
    _Rule(
        r"(?<=(?<![0-9][.,]?)[1-9][0-9]{0,2}(?:,[0-9]{2,3}){0,9}),(?=(?:[0-9]{2,3},){0,9}[0-9]{3}(?!,?[0-9]))",
        ("", ","),
        _Ties.JOINS,
    ),
    _Rule(_between_digits(r"(?<=[0-9],[0-9.]{1,20}),|,(?=[0-9.]{1,20},[0-9])"), (",", None)),
    _Rule(rf"{_FIRST_GROUP}[ '](?=[0-9]{{3}}(?![0-9]))", ("", None), _Ties.JOINS),
    _Rule(rf"{_FIRST_GROUP} +(?=[1-9]/[0-9]{{1,2}}(?![0-9/]))", (None,), _Ties.JOINS),
    _Rule(_between_digits("[,:/]"), ("{}",), _Ties.JOINS),
    _Rule(_between_digits(": "), (":", None)),
    _Rule(_between_digits(r"\s*[:/]\s*| \^ "), ("{}",)),
    _Rule(_between_digits(r"\*| \* "), ("\u00d7",)),
    _Rule(rf"(?<=[0-9])\^\+?(?={_DASH}?[0-9])", ("^",), _Ties.JOINS),
    _Rule(rf"(?<=(?<![a-z0-9])[0-9]{{1,20}}e|[0-9]\^){_DASH}(?=[0-9])", (_MINUS,), _Ties.JOINS),
    # A range. "10 -20" may also be two numbers.
    _Rule(rf"{_RANGE_FROM}(?<= ){_DASH}(?={_NUMBER})", ("-", _MINUS), _Ties.AFTER),
    _Rule(rf"{_RANGE_FROM}(?:{_DASH}{{1,3}}|—{{1,2}}|~){_RANGE_TO}", ("-",), _Ties.JOINS),
    # Symbols that are typed as several characters.
    _Rule(f"\\+/{_DASH}", ("±",)),
    _Rule("->", ("→",)),
    _Rule(r"<--?(?!\S)", ("←",)),
    _Rule("=>", ("⇒",)),
    _Rule(r"(?<=\s)[-*/]=(?=\s)", ("{}",)),
    # Markup: comments, lines and the borders of tables, strikethrough, what starts a line, and the brackets of a tag.
    _Rule("--+>", (None, "→")),
    _Rule(r"<!--|\+?(?:-{3}|={4})[-=+]*|\+[-=]{2,}\+|~{2,}|[\u2500-\u259f]+", (None,)),
    _Rule(rf"{_LINE_START}(?!\A> *[0-9])(?:>+|=+|[-+]|{_BULLET}|\$(?! *[0-9]))(?!\S)", (None, "{}")),
    _Rule(rf"{_LINE_START}[>{_BULLET}](?=[*_`\[\p{{L}}])|<(?={_TAG}>)|>(?<=<{_TAG}>)", (None, "{}")),
    # Extraction may put a quotation on one line, a menu's path has arrows, and a formula stands between dollar signs.
    _Rule(
        rf"(?<={_WORD}{{2}}\p{{P}}? )>(?= {_LETTER}{{2}})|\$(?={_LETTER})|(?<={_LETTER})\$(?!{_NUMBER})", (None, "{}")
    ),
    # A compound. A possessive ending and an elided article are words of their own.
    _Rule(rf"""(?<={_WORD}[*_`)\]"”%+#]{{0,4}}){_DASH}(?=[*_`(\["“]{{0,4}}{_WORD})""", (None, _HYPHEN), _Ties.JOINS),
    _Rule(rf"'(?=s(?!{_WORD}))|(?<=(?<!{_WORD})[cdjlmst]|qu|ll)'", (None,)),
    _Rule(rf"(?<={_WORD})(?:['/@&]|\\?_+|\*+)(?={_WORD})|(?<={_LETTER})[.·](?={_LETTER})", (None,), _Ties.JOINS),
    # A part of the word or number after it: -5, .5, <5, -x, !x.
    _Rule(rf"(?<={_OPENER}){_DASH}(?={_NUMBER})", (_MINUS,), _Ties.AFTER),
    _Rule(rf"(?<!\S){_MINUS} (?=[0-9])", (None, _MINUS), _Ties.AFTER),
    _Rule(rf"(?<={_OPENER}|{_DASH})\.(?=[0-9])", (".",), _Ties.AFTER),
    _Rule(rf"(?<!{_WORD})[<>!]=?(?<!!)(?= ?{_DASH}?{_NUMBER})", ("{}",), _Ties.AFTER),
    _Rule(rf"(?<={_OPENER}){_DASH}(?={_LETTER}{{1,2}}(?!{_WORD}))", (_HYPHEN,), _Ties.AFTER),
    _Rule(rf"(?<=\A|[\s(`=&|])[!¬](?=\(?{_LETTER})", ("!",), _Ties.AFTER),
    # A word that may be broken at a line's end, or at a space that was one. "AB-" may also be a blood group.
    _Rule(rf"(?<={_WORD}{{2}}){_DASH}(?=[ \t\r]*\n[ \t]*{_WORD})", (None, _HYPHEN), _Ties.BOTH),
    _Rule(rf"(?<={_LETTER}{{3}}){_DASH}(?= {_LETTER}{{4}})", (None, _HYPHEN), _Ties.BOTH),
    _Rule(rf"(?<={_LETTER}{{2}}){_DASH}(?= {_LETTER}{{4}})", (_HYPHEN,), _Ties.BOTH),
    # A compound whose end comes later, as in "pre- and post-war".
    _Rule(rf"(?<={_LETTER}{{3}}|(?<!{_WORD})[0-9]{{1,9}}){_DASH}(?=,? {_WORD})", (None, _HYPHEN), _Ties.BEFORE),
    # A part of the word or number before it: 5%, C++, C#, A-.
    _Rule(rf"(?<=[0-9]{_EMPHASIS}\s?\\?)[%‰]", ("{}",), _Ties.BEFORE),
    _Rule(rf"(?<={_WORD}\^?)(?:(?:\\?\+)+(?!/{_DASH})|[♯♭])", ("{}",), _Ties.BEFORE),
    _Rule(rf"(?<=(?<!{_WORD}){_LETTER}\\?)#", ("#",), _Ties.BEFORE),
    _Rule(rf"(?<={_WORD}\^?){_DASH}(?!{_DASH}|\p{{L}}|{_NUMBER})", (_HYPHEN,), _Ties.BEFORE),
    # Any other symbol. A bar is a table's, and a spacing accent or a trade mark says nothing.
    _Rule(rf"[|{_MINUS}©®\ufffc\ufffd\p{{Sk}}]", (None,)),
    _Rule(r"[<>!]?=+|&&|(?P<symbol>[\p{S}%‰])(?P=symbol)*|!(?=[\p{Sm}--\p{ASCII}])", ("{}",)),
)
# Most gaps are of spaces and punctuation that no rule takes, unless digits stand on both sides.
_PLAIN_GAP = re.compile(r'(?:[\s,;:?"()\[\]{}`]|\.(?!\Z))*')
# Each character of these scripts is a word, but a run of these is one number.
_HAN_NUMERALS = re.compile("[\u3007零一二两三四五六七八九十百千万萬亿億]{2}")
# These are punctuation or markup, and may be left out. But one that stands for another of its group is an operator.
_OPERATORS = (
    {" - ": "-", f" {_MINUS} ": "-", " * ": "*", "*": "*", " ** ": "**", " / ": "/", "/": "/"},
    {" & ": "&", "&": "&", " | ": "|", "|": "|", " ^ ": "^"},
)

_Reading = tuple[tuple[str, _Ties], ...]


@dataclass(frozen=True, slots=True)
class Gap:
    """The characters between two words, and their tokens in each way that they can be read."""

    text: str
    readings: frozenset[_Reading]
    # Whether it lies inside a word, a number or a compound.
    joins: bool

    def agrees_with(self, other: "Gap") -> bool:
        """Whether the two gaps can be read alike."""
        for group in _OPERATORS:
            if self.text in group and other.text in group and group[self.text] != group[other.text]:
                return False
        if not self.readings.isdisjoint(other.readings):
            return True
        return not set(map(_spelling, self.readings)).isdisjoint(map(_spelling, other.readings))

    def can_open(self, opening: "Gap") -> bool:
        """Whether a quote that opens so can start here: its symbols are here, and it leaves none of the word behind."""
        return self._can_bound(opening, _Ties.AFTER, step=-1)

    def can_close(self, closing: "Gap") -> bool:
        """Whether a quote that closes so can end here: its symbols are here, and it leaves none of the word behind."""
        return self._can_bound(closing, _Ties.BEFORE, step=1)

    def _can_bound(self, quoted: "Gap", tie: _Ties, step: int) -> bool:
        """Read away from the quote's word: whether the quoted tokens come first, and no other is tied to that word."""
        if self.joins:
            return False
        if self is _SILENT:
            return () in quoted.readings
        readings = [reading[::step] for reading in self.readings]
        for wanted in quoted.readings:
            size = len(wanted)
            rests = [reading[size:] for reading in readings if _spelling(reading[:size]) == _spelling(wanted[::step])]
            if rests and not any(tie in ties for rest in rests for _, ties in rest):
                return True
        return False


def _spelling(reading: _Reading) -> str:
    return "".join(token for token, _ in reading)


# A word may be broken at a hyphen in the other text.
INSIDE_A_WORD = Gap("", frozenset({(), ((_HYPHEN, _Ties.NEITHER),)}), joins=True)
_SILENT = Gap(" ", frozenset({()}), joins=False)


@cache
def _token_pattern() -> "regex.Pattern[str]":
    """All the rules as one pattern. It is slow to compile, and plain prose does not need it."""
    return regex.compile("|".join(f"(?P<rule{n}>{rule.pattern})" for n, rule in enumerate(_RULES)), regex.V1)


def read_gap(text: str, start: int, end: int) -> Gap:
    """What the characters from `start` to `end` say, in a text that `in_one_form` gave."""
    characters = text[start:end]
    parts_digits = text[start - 1 : start].isdigit() and text[end : end + 1].isdigit()
    joins = not characters and start > 0 and bool(_HAN_NUMERALS.match(text, start - 1))
    if not parts_digits and not joins and _PLAIN_GAP.fullmatch(characters):
        return _SILENT
    first: list[tuple[str, _Ties]] = []
    second: list[tuple[str, _Ties]] = []
    position = start
    while position < end:
        match = None
        if parts_digits or not text[position].isspace():
            # The rules look beyond the gap, so the search is not cut off at its end.
            match = _token_pattern().match(text, position)
        if match is None:
            position += 1
            continue
        position = match.end()
        rule = _RULES[int(str(match.lastgroup).removeprefix("rule"))]
        joins = joins or _Ties.JOINS in rule.ties
        for tokens, reading in ((first, rule.readings[0]), (second, rule.readings[-1])):
            if reading is not None:
                tokens.append((reading.format(match[0].replace("\\", "").strip()), rule.ties))
    # "1 5" is not 15.
    silence = ((" ", _Ties.NEITHER),) if parts_digits else ()
    return Gap(characters, frozenset(tuple(tokens) or silence for tokens in (first, second)), joins)
