"""A text as the tokens by which quotes are matched: words, and the signs between them.

Two runs of tokens are the same if they have the same letters and the same signs at the same places. Punctuation and
spacing are no tokens, so `e-mail` is `email`, but `C++` is not `C#`. Some signs make one number or compound of the
words beside them, as in `3-5` and `non-refundable`, and no run starts or ends there.
"""

import re
import string
import unicodedata
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from functools import cached_property
from itertools import accumulate

import regex

from ..text.folding import fold_text, word_count
from .signs import APART, INSIDE_A_WORD, Sign, agree, can_bound, find_signs, shape_of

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
# Text from a PDF or a page may lack the space after a sentence. Only a to z go on a name, as in "os.path".
_GLUED_SENTENCE = re.compile(r"\.(?=[^\W\d_a-z])")
_ESCAPING = re.compile(r"\\(?=[^\w\s]|_)")
_ASCII_NON_LETTERS = bytes(code for code in range(128) if chr(code) not in string.ascii_letters + string.digits)
_NON_LETTERS = regex.compile(r"[^\p{L}\p{N}\p{M}]+")
# In a text's shape: a run of letters, of Chinese numerals or of katakana, or one other character of a script without
# spaces. Numerals go on a number, as in 1万5000.
_WORD = re.compile("([a-z0-9M]+(?:(?<=[0-9])N+[0-9]*)*|N+M*|K+M*|HM*)")
_DIGIT_AFTER_DIGIT = re.compile("[0-9](?<=[0-9].)")
_SPACE = re.compile(r"\s")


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


def _spell_negation(symbol: re.Match[str]) -> str:
    parts = unicodedata.normalize("NFD", symbol[0])
    if parts.endswith("\u0338"):
        return f"!{parts[0]}"
    return symbol[0]


def letters_of(normalized: str) -> str:
    """The letters and digits of a normalized text, and nothing else."""
    letters = normalized.encode("utf-8", "replace").translate(None, _ASCII_NON_LETTERS).decode()
    if letters.isascii():
        return letters
    return _NON_LETTERS.sub("", letters)


class Tokens:
    """A normalized text's words and signs. An offset counts its `letters`; a position counts characters of `text`."""

    def __init__(self, text: str) -> None:
        self.text = text
        # Searching these comes first, so most texts are never tokenized.
        self.letters = letters_of(text)

    @cached_property
    def _shape(self) -> str:
        return shape_of(self.text)

    @cached_property
    def _parts(self) -> tuple[list[int], list[int]]:
        """The offsets of the words' edges; and the positions at which each stretch between words starts and ends."""
        sizes = list(map(len, _WORD.split(self._shape)))
        return [0, *accumulate(sizes[1::2])], [0, *accumulate(sizes)]

    @cached_property
    def _signs(self) -> dict[int, list[Sign]]:
        """The signs, by the offset at which they stand."""
        edges, positions = self._parts
        signs: dict[int, list[Sign]] = {}
        for position, sign in find_signs(self.text, self._shape):
            signs.setdefault(edges[(bisect_right(positions, position) - 1) // 2], []).append(sign)
        return signs

    def signs_at(self, offset: int) -> Sequence[Sign]:
        """The signs that stand after so many letters."""
        start, end = self.span_at(offset)
        edges, _ = self._parts
        if start == end and edges[bisect_left(edges, offset)] != offset:
            return INSIDE_A_WORD
        signs = self._signs.get(offset, [])
        is_between_digits = 0 < offset < len(self.letters) and self.letters[offset - 1 : offset + 1].isdigit()
        if is_between_digits and all(sign.kind.optional and sign.text != " " for sign in signs):
            return [APART, *signs]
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
        """The offsets strictly between two at which a sign stands, or two numbers meet."""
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


def matches_at(text: Tokens, start: int, quote: Tokens, size: int) -> bool:
    """Given that the text has the quote's first `size` letters at `start`: whether it has the same tokens there."""
    if not can_bound(text.signs_at(start)[::-1], quote.signs_at(0)[::-1], "after"):
        return False
    if size == len(quote.letters) and not can_bound(text.signs_at(start + size), quote.signs_at(size), "before"):
        return False
    return not differences(text, start, quote, 0, size)


def differences(text: Tokens, shift: int, quote: Tokens, start: int, end: int) -> list[int]:
    """The offsets between two of the quote's at which the text, `shift` letters on, has other signs."""
    offsets = {offset - shift for offset in text.signed_offsets(start + shift, end + shift)}
    offsets.update(quote.signed_offsets(start, end))
    return [offset for offset in sorted(offsets) if not agree(text.signs_at(offset + shift), quote.signs_at(offset))]
