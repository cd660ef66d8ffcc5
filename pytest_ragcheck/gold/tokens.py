"""A text as the tokens by which quotes are matched: words, and the signs between them.

Two runs of tokens are the same if they have the same letters and the same signs at the same places. Punctuation and
spacing are no tokens, so `e-mail` is `email`, but `C++` is not `C#`.

A sign is required if it always means something, as `%` does, and optional if it may be punctuation or markup, as `*`
may. It can be a part of the word beside it, which a quote then cannot take without it. Some signs make one number or
compound of the words on both sides, as in `3-5` and `non-refundable`, and no run starts or ends there.
"""

import re
import string
import unicodedata
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import accumulate
from typing import NamedTuple

import regex

from ..core.words import UNSPACED, fold_text, word_count

# The tokenizer reads a text's shape, in which one character stands for each class of those outside ASCII.
_CLASSES = (
    ("M", r"\p{M}"),
    # Each character of a script without spaces is a word, but a run of Chinese numerals or of katakana is one.
    ("K", r"(?=\p{L})[\p{Katakana}ー]"),
    ("N", "[\u3007零一二两三四五六七八九十百千万萬亿億]"),
    ("H", rf"(?=[\p{{L}}\p{{N}}]){UNSPACED}"),
    ("x", r"[\p{L}\p{N}]"),
    ("$", r"\p{Sc}"),
    ("%", "‰"),
    ('"', r"[\p{Pi}\p{Pf}、。]"),
    # Bullets: shapes and arrowheads, but not the triangles that point up or down.
    ("B", "(?![▲-▵▼-▿])[\u25a0-\u25ff\u2794-\u27bf❖✦♦⦁]"),
    # The lines of tables, trade marks and spacing accents say nothing.
    (";", r"[\u2500-\u259f©®\ufffc\ufffd\p{Sk}]"),
    ("S", r"(?![−°¬♯♭])\p{S}"),
)


class _Shapes(dict[int, str]):
    """A table for `str.translate`, filled as characters are met."""

    def __missing__(self, code: int) -> str:
        self[code] = chr(code)
        if code > 127:
            self[code] = next((name for name, pattern in _CLASSES if regex.match(pattern, chr(code))), chr(code))
        return self[code]


_SHAPES = _Shapes()


@dataclass(frozen=True, slots=True)
class _Kind:
    """A kind of sign, and the shapes that it has."""

    pattern: str
    # What it is compared as. None is its own characters.
    spelling: str | None = None
    # An optional sign may be punctuation or markup, so the other text need not have it.
    optional: bool = False
    # The words that it is a part of: "before", "after" or "both". One that "joins" makes a single word of them.
    part_of: str = ""
    # An optional sign that is a choice may be left out, but not replaced by another of its group in _CHOICES.
    is_choice: bool = False


class _Sign(NamedTuple):
    """A token that is no word."""

    text: str
    kind: _Kind


_W = "[a-z0-9M]"
_L = "[a-zM]"
_DASH = "[-−]"
_EMPHASIS = "[*_`]{0,4}"
_OPENER = r"""(?:\A|[\s(\[{<>=~S,;:/|*_`"'$HKN])"""
_NUMBER = r"(?:\$ ?)?\.?[0-9]"
_RANGE_FROM = f"(?<=[0-9]{_EMPHASIS} ?[%°$]?{_EMPHASIS} {{0,3}})"
_FIRST_GROUP = "(?<=(?<![0-9a-z]|[0-9][.,])[0-9]{1,3})"
_LINE_START = r"(?<=(?:\A|\n)[-+*> \t]{0,40})"
_HYPHEN = "\u2010"

# At each place the first kind that fits is taken. What none fits is punctuation.
_KINDS = (
    # Inside a number: 30,000 and 12 500, which may also be lists; 1 1/2; the list 1,2,3; 1.5, 10:30 and 1e-5.
    _Kind(
        "(?<=(?<![0-9][.,]?)[1-9][0-9]{0,2}(?:,[0-9]{2,3}){0,9}),(?=(?:[0-9]{2,3},){0,9}[0-9]{3}(?!,?[0-9]))"
        f"|{_FIRST_GROUP}[ '](?=[0-9]{{3}}(?![0-9]))",
        " ",
        optional=True,
        part_of="joins",
    ),
    _Kind(f"{_FIRST_GROUP} +(?=[1-9]/[0-9]{{1,2}}(?![0-9/]))", " ", part_of="joins"),
    _Kind("(?<=[0-9],[0-9.]{1,20}),|(?<=[0-9]),(?=[0-9.]{1,20},[0-9])", optional=True),
    _Kind(rf"(?<=[0-9])(?:[.·,:/]|\^[-−+]?)(?=[0-9])|(?<=(?<!{_W})[0-9]{{1,20}}e)[-−—](?=[0-9])", part_of="joins"),
    # Between two numbers: a ratio, a product, a range. "10 -20" may be two numbers, and a line may start with a bullet.
    _Kind(r"(?<=[0-9])(?: :|\s?/| \^)(?=\s?[0-9])"),
    _Kind(r"(?<=[0-9])(?:\*| \* )(?=[0-9])", "\u00d7"),
    _Kind(f"{_RANGE_FROM}(?<= ){_DASH}(?={_NUMBER})", "-", part_of="after"),
    _Kind(rf"{_RANGE_FROM}(?:[-−—]{{1,3}}|~)(?=\s{{0,9}}{_EMPHASIS}{_DASH}?{_NUMBER})", "-", part_of="joins"),
    _Kind(rf"(?<=[0-9]\s{{1,9}})-(?= {_NUMBER})|−(?= [0-9])", "-", optional=True),
    # Markup: comments, lines, strikethrough, what starts a line, the dollars of a formula and the brackets of a tag.
    _Kind(
        rf"--+>|<!--|\+?(?:-{{3}}|={{4}})[-=+]*|\+[-=]{{2,}}\+|~{{2,}}|\$(?={_L})|(?<={_L})\$(?! ?[0-9])", optional=True
    ),
    _Kind(rf"{_LINE_START}(?!\A> *[0-9])(?:>+(?![=0-9])|(?:=+|[+*]|\$(?! *[0-9]))(?!\S))", optional=True),
    _Kind(rf"{_LINE_START}-(?!\S)", _HYPHEN, optional=True),
    _Kind(r"<(?=[/!a-z][^<>]{0,200}>)|>(?<=<[/!a-z][^<>]{0,200}>)", optional=True, is_choice=True),
    # Symbols that are typed as several characters.
    _Kind(rf"\+/{_DASH}|->|<-(?![0-9])|=>|(?<=\s)[-*/]=(?=\s)|&&"),
    # Inside a compound. A possessive ending and an elided article are words of their own.
    _Kind(rf'(?<={_W}[*_`)\]"%+#.]{{0,4}}){_DASH}(?=[*_`(\["]{{0,4}}{_W})', _HYPHEN, optional=True, part_of="joins"),
    _Kind(rf"(?<={_W})(?:[/&]|\*+)(?={_W})", optional=True, part_of="joins", is_choice=True),
    _Kind(
        rf"(?<={_W})(?:(?:@|::|_+|(?<!(?<!{_W})(?:[cdjlmst]|un)|qu|ll)'(?!s(?!{_W})))(?={_W})|[.·](?={_L}))",
        optional=True,
        part_of="joins",
    ),
    # The start of a number or a word: -5, .5, <5, !x, -x; the Turkish %5; the end of a range with units, 3天~5天.
    _Kind(r"(?<![0-9] ?)%(?=[0-9])|(?<=[a-zHK])~(?=[0-9])", part_of="after"),
    _Kind(f"(?<={_OPENER}){_DASH}(?={_NUMBER})", "-", part_of="after"),
    _Kind(
        rf"(?<={_OPENER}|{_DASH})\.(?=[0-9])|(?:[<>]=?|!=)(?= ?{_DASH}?{_NUMBER})|(?<=\A|[\s(`=&|])[!¬](?=\(?{_L})",
        part_of="after",
    ),
    _Kind(f"(?<={_OPENER}){_DASH}(?={_L}{{1,2}}(?!{_W}))", _HYPHEN, part_of="after"),
    # A word that is broken at a line's end, or at a space that was one. "AB-" may also be a blood group.
    _Kind(
        rf"(?<={_W}{{2}})-(?=[ \t\r]*\n[ \t]*{_W})|(?<={_L}{{3}})-(?= {_L}{{4}})",
        _HYPHEN,
        optional=True,
        part_of="both",
    ),
    _Kind(f"(?<={_L}{{2}})-(?= {_L}{{4}})", _HYPHEN, part_of="both"),
    # The end of a number or a word: the first half of "pre- and post-war"; A-; 5%, C++, C#.
    _Kind(f"(?<={_L}{{3}}|(?<!{_W})[0-9]{{1,9}})-(?=,? {_W})", _HYPHEN, optional=True, part_of="before"),
    _Kind(rf"(?<={_W}\^?){_DASH}(?![-−a-zHKN]|{_NUMBER})", _HYPHEN, part_of="before"),
    _Kind(rf"(?<=[0-9]{_EMPHASIS}\s?)%|(?<={_W}\^?)(?:\++|[♯♭])|(?<=(?<!{_W}){_L})#", part_of="before"),
    # Signs on their own. These are as often bullets, dashes or the bars of a table as they are operators.
    _Kind(r"(?<=\s)[-−—](?!\S)", _HYPHEN, optional=True, is_choice=True),
    _Kind(r"(?<=\s)(?:\*\*?|/|\|\|)(?=\s)|[B&|]|>(?![>=])", optional=True, is_choice=True),
    _Kind(r"[<>!]?=+|(?<=\s)\^(?=\s)|!(?=S)|<+|>+|\++|[S$%~°¬♯♭]"),
)
# Bullets are one more group: "SSO ●" is not "SSO ○".
_CHOICES = ({_HYPHEN, "*", "**", "/", "<", ">", "&"}, {"&", "|", "||", ">"})

# Where a sign may start. Plain prose has no such place, and so does not wait for the pattern to be compiled.
_MAYBE_SIGN = re.compile(r"""[^a-z0-9MHKN\s,;.:?"()\[\]{}`]|\.(?=[a-z0-9M])|::|[\s,:](?<=[0-9].)(?=[\s0-9:/*^])""")

# Two numbers with only punctuation between them: "1 5" is not 15.
_APART = _Sign(" ", _Kind(""))
# The other text may have broken a word at any letter.
_INSIDE_A_WORD = (_Sign(_HYPHEN, _Kind("", optional=True, part_of="joins")),)
_PLAIN_SIGNS = str.maketrans({"−": "-", "—": "-", "·": ".", "¬": "!", "\n": None, " ": None})

# Unicode's Equivalent_Unified_Ideograph for the CJK Radicals Supplement, which normalization leaves as it is.
_IDEOGRAPHS_OF_RADICALS = (
    "⺀厂乛乚乙亻冂𠘨刀刂卜㔾小小兀尣尢𡯂巳幺彑彐忄心扌攵⺚旡日月歺母民氵氺灬爫爫丬牛"
    "犭王𤴔目示礻𥫗糹纟罓罒㓁冗𦉫羊𦍌𦍋耂肀聿肉𦥑艹艹艹虎衤覀西见角𧢲讠贝𧾷车辶辶辶邑"
    "钅長镸长门𨸏阝雨青韦页风飞食𩙿飠饣𩠐马骨鬼鱼鸟卤麦黄黾斉齐歯齿竜龙龜亀龟"
)
_USUAL_FORMS = {
    **{chr(code): ideograph for code, ideograph in enumerate(_IDEOGRAPHS_OF_RADICALS, 0x2E80)},
    # Fonts draw these as Kangxi radicals, which normalize to their traditional forms.
    **dict(zip("戸户黒靑", "戶戶黑青", strict=True)),
    **dict.fromkeys("\u058a\u05be\u2010\u2011\u2012\u2013", "-"),
    **dict.fromkeys("\u2044\u2215", "/"),
    **dict.fromkeys("\u2219\u22c5", "·"),
    **dict.fromkeys("\u223c\u301c", "~"),
    **dict.fromkeys("≤≦⩽", "<="),
    **dict.fromkeys("≥≧⩾", ">="),
    **dict(zip("\u2015\u2019\u2236\u066a\u066b\u066c", "—':%.,", strict=True)),
    **{"→": "->", "←": "<-", "⇒": "=>", "±": "+/-"},
}
_UNUSUAL_FORM = re.compile(f"[{''.join(_USUAL_FORMS)}]|[^\\D0-9]")
# What folding would lose. Each pattern starts with its rarest character, which makes the search fast.
_SPELT_OUT = (
    (re.compile("[⁺⁻⁰¹²³⁴-⁹]+"), r"^\g<0>"),
    (re.compile("[₀-₉](?<=[0-9].)"), r"_\g<0>"),
    (re.compile("[¼-¾⅐-⅞①-⒛™℠]"), r" \g<0> "),
    (re.compile("\uff0c(?<=[0-9].)(?![0-9]{3}(?![0-9]))"), ", "),
    # After a word an en dash parts, as an em dash does. After a prefix such as "non", or by a number, it is a hyphen.
    (regex.compile(r'\u2013(?<=[^\W\d]{4}["*_`)\]”]{0,4}.)(?!\d)'), "—"),
)
# Folding would take the stroke of "≠" and "∉" for an accent.
_MAY_BE_STRUCK = re.compile("[\u219a-\u22ed]\u0338?|[<=>]\u0338")
# Text from a PDF or a page may have no space after a sentence. Only a to z go on a name, as in "os.path".
_GLUED_SENTENCE = re.compile(r"\.(?=[^\W\d_a-z])")
_ESCAPING = re.compile(r"\\(?=[^\w\s]|_)")
_ASCII_NON_LETTERS = bytes(code for code in range(128) if chr(code) not in string.ascii_letters + string.digits)
_NON_LETTERS = regex.compile(r"[^\p{L}\p{N}\p{M}]+")
# In a text's shape: a run of letters, of Chinese numerals or of katakana, or one other character of a script without
# spaces. Numerals go on a number, as in 1万5000.
_WORD = re.compile("([a-z0-9M]+(?:(?<=[0-9])N+[0-9]*)*|N+M*|K+M*|HM*)")
_DIGIT_AFTER_DIGIT = re.compile("[0-9](?<=[0-9].)")
_SPACE = re.compile(r"\s")


class Tokens:
    """A normalized text's words and signs. An offset counts its `letters`; a position counts characters of `text`."""

    def __init__(self, text: str) -> None:
        self.text = text
        # Searching these comes first, so most texts are never tokenized.
        self.letters = letters_of(text)

    @cached_property
    def _shape(self) -> str:
        """The text with each character outside ASCII replaced by the name of its class, if it has one."""
        return self.text if self.text.isascii() else self.text.translate(_SHAPES)

    @cached_property
    def _parts(self) -> tuple[list[int], list[int]]:
        """The offsets of the words' edges; and the positions at which each stretch between words starts and ends."""
        sizes = list(map(len, _WORD.split(self._shape)))
        return [0, *accumulate(sizes[1::2])], [0, *accumulate(sizes)]

    @cached_property
    def _signs(self) -> dict[int, list[_Sign]]:
        """The signs, by the offset at which they are."""
        edges, positions = self._parts
        signs: dict[int, list[_Sign]] = {}
        for position, sign in _find_signs(self.text, self._shape):
            signs.setdefault(edges[(bisect_right(positions, position) - 1) // 2], []).append(sign)
        return signs

    def signs_at(self, offset: int) -> Sequence[_Sign]:
        """The signs that come after so many letters."""
        start, end = self.span_at(offset)
        edges, _ = self._parts
        if start == end and edges[bisect_left(edges, offset)] != offset:
            return _INSIDE_A_WORD
        signs = self._signs.get(offset, [])
        is_between_digits = 0 < offset < len(self.letters) and self.letters[offset - 1 : offset + 1].isdigit()
        if is_between_digits and all(sign.kind.optional and sign.text != " " for sign in signs):
            return [_APART, *signs]
        return signs

    def span_at(self, offset: int) -> tuple[int, int]:
        """The positions at which the characters after so many letters start and end. Inside a word they are equal."""
        edges, positions = self._parts
        number = bisect_left(edges, offset)
        if edges[number] != offset:
            position = positions[2 * number] - (edges[number] - offset)
            return position, position
        return positions[2 * number], positions[2 * number + 1]

    def signed_offsets(self, start: int, end: int) -> list[int]:
        """The offsets strictly between two at which there is a sign, or two numbers meet."""
        offsets = self._signed_offsets
        return offsets[bisect_right(offsets, start) : bisect_left(offsets, end)]

    @cached_property
    def _signed_offsets(self) -> list[int]:
        edges, _ = self._parts
        meeting = (match.start() for match in _DIGIT_AFTER_DIGIT.finditer(self.letters))
        return sorted(self._signs.keys() | set(meeting).intersection(edges))

    @cached_property
    def _words_before(self) -> Sequence[float]:
        """For each edge, the words before it as a person counts them: "don't" and "1.5" are one each."""
        _, positions = self._parts
        totals = [0.0]
        last_end = -1
        for start, end in zip(positions[1::2], positions[2::2], strict=False):
            if self._shape[start] in "HKN":
                totals.append(totals[-1] + word_count(self.text[start]) * len(self._shape[start:end].rstrip("M")))
                last_end = -1
            else:
                totals.append(totals[-1] + (last_end < 0 or bool(_SPACE.search(self.text, last_end, start))))
                last_end = end
        return totals

    def words(self, start: int = 0, end: int | None = None) -> float:
        """How many whole words lie between two offsets."""
        edges, _ = self._parts
        last = len(edges) if end is None else bisect_right(edges, end)
        return max(0.0, self._words_before[last - 1] - self._words_before[bisect_left(edges, start)])

    def has_more_words_than(self, most: int) -> bool:
        """Whether `words()` is over a limit, without counting them in a short text."""
        return len(self._parts[0]) > most and self.words() > most


def normalize(text: str) -> str:
    """The text in one case and Unicode form, with what folding would lose spelt out: 10² is 10^2, and not 102."""
    text = _GLUED_SENTENCE.sub(". ", text)
    if "\\" in text:
        text = _ESCAPING.sub("", text)
    if text.isascii():
        return text.lower()
    for pattern, replacement in _SPELT_OUT:
        text = pattern.sub(replacement, text)
    text = fold_text(_MAY_BE_STRUCK.sub(_spell_negation, text))
    return _UNUSUAL_FORM.sub(lambda match: _USUAL_FORMS.get(match[0]) or str(unicodedata.decimal(match[0])), text)


def letters_of(normalized: str) -> str:
    """The letters and digits of a normalized text, and nothing else."""
    letters = normalized.encode("utf-8", "replace").translate(None, _ASCII_NON_LETTERS).decode()
    if letters.isascii():
        return letters
    return _NON_LETTERS.sub("", letters)


def matches_at(text: Tokens, start: int, quote: Tokens, size: int) -> bool:
    """Whether a text that has the quote's first `size` letters at `start` has the same tokens there."""
    if not _can_bound(text.signs_at(start)[::-1], quote.signs_at(0)[::-1], "after"):
        return False
    if size == len(quote.letters) and not _can_bound(text.signs_at(start + size), quote.signs_at(size), "before"):
        return False
    return not differences(text, start, quote, 0, size)


def differences(text: Tokens, shift: int, quote: Tokens, start: int, end: int) -> list[int]:
    """The offsets between two of the quote's at which the text, `shift` letters on, has other signs."""
    offsets = {offset - shift for offset in text.signed_offsets(start + shift, end + shift)}
    offsets.update(quote.signed_offsets(start, end))
    return [offset for offset in sorted(offsets) if not _agree(text.signs_at(offset + shift), quote.signs_at(offset))]


@cache
def _sign_pattern() -> "regex.Pattern[str]":
    """All kinds as one pattern, with a group for each."""
    return regex.compile("|".join(f"({kind.pattern})" for kind in _KINDS))


def _find_signs(text: str, shape: str) -> Iterator[tuple[int, _Sign]]:
    """Each sign of a normalized text, after its position."""
    reached = 0
    for place in _MAYBE_SIGN.finditer(shape):
        start = place.start()
        match = start >= reached and _sign_pattern().match(shape, start)
        if not match or not match.lastindex:
            continue
        reached = match.end()
        # A repeated symbol is one sign, so that two stars are not found in three.
        while match[0] == "S" and text.startswith(text[start], reached):
            reached += 1
        kind = _KINDS[match.lastindex - 1]
        yield start, _Sign(kind.spelling or text[start:reached].translate(_PLAIN_SIGNS), kind)


def _agree(one: Sequence[_Sign], other: Sequence[_Sign]) -> bool:
    """Whether each of two texts has the signs that the other requires, and they make no other choice."""
    if one == other:
        return True
    for ours, theirs in zip(_choices(one), _choices(other), strict=True):
        if not _is_within(ours, theirs) and not _is_within(theirs, ours):
            return False
    return _has_required(one, other) and _has_required(other, one)


def _has_required(signs: Sequence[_Sign], other: Sequence[_Sign]) -> bool:
    """Whether the signs include all that the other text requires."""
    offered = "".join(sign.text for sign in signs)
    if _APART in other and any(sign.text != " " and not sign.kind.optional for sign in signs):
        # A sign parts two numbers as well as a space does. Whether it is the right sign is asked the other way round.
        offered = f" {offered}"
    return _is_within("".join(sign.text for sign in other if not sign.kind.optional), offered)


def _can_bound(signs: Sequence[_Sign], quoted: Sequence[_Sign], side: str) -> bool:
    """Whether a quote can end at a word: read away from it, the quoted signs come first and the word is whole."""
    # A shape with no item after it is no bullet.
    required = [sign.text for sign in quoted if not sign.kind.optional or (side == "before" and _is_bullet(sign))]
    if not signs:
        return not required
    texts = [sign.text for sign in quoted]
    for sign in signs:
        if sign.kind.part_of == "joins" or (sign.kind.part_of in (side, "both") and sign.text not in texts):
            return False
    for ours, theirs in zip(_choices(signs), _choices(quoted), strict=True):
        if ours[: len(theirs)] != theirs[: len(ours)]:
            return False
    offered = []
    for sign in signs:
        if sign.text in required or not (sign.kind.optional or sign is _APART or sign.text in texts):
            offered.append(sign.text)
    if side == "before" and _HYPHEN in texts and all(sign.text != _HYPHEN for sign in signs):
        # A closing dash may be left out, but a symbol in its place is another answer: "SSO | -" is not "SSO | ✓".
        return offered == required
    return offered[: len(required)] == required


def _choices(signs: Sequence[_Sign]) -> list[list[str]]:
    """The signs that are choices, for each group of them."""
    chosen = [sign.text for sign in signs if sign.kind.is_choice]
    bullets = [sign.text for sign in signs if _is_bullet(sign)]
    return [bullets, *([text for text in chosen if text in group] for group in _CHOICES)]


def _is_bullet(sign: _Sign) -> bool:
    return _SHAPES[ord(sign.text[0])] == "B"


def _is_within(some: Sequence[str], others: Sequence[str]) -> bool:
    """Whether `some` are among `others`, in their order."""
    remaining = iter(others)
    return all(each in remaining for each in some)


def _spell_negation(symbol: re.Match[str]) -> str:
    parts = unicodedata.normalize("NFD", symbol[0])
    if parts.endswith("\u0338"):
        return f"!{parts[0]}"
    return symbol[0]
