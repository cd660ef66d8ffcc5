"""Whether one text holds a quote."""

import re
from bisect import bisect_left, bisect_right
from enum import Enum, auto

from .folded import Folded

# A quote of more words than this is a passage from some other chunking, and not an answer.
LONGEST_ANSWER = 50
# A span of this many words is no accident, though it was cut out by characters and starts or ends inside a word.
_FEWEST_TO_CUT_A_WORD = 6
# What is left of a cut word may be another word, as "male" is of "female". With no corpus to tell, the span must be
# this long, or what is left this short.
_FEWEST_TO_CUT_ANYWHERE = 20
_LONGEST_STUB = 2

# What a cut may not take off a word, or leave of it: "legal" is not in "illegal", nor "six" in "sixty".
_NEGATING_PREFIX = re.compile("un|in|im|il|ir|non|dis|anti|mis|ab|a")
_NEGATING_SUFFIX = re.compile("not|less")
_NUMBER_WORD = re.compile("one|two|three|four|five|six|seven|eight|nine|ten")
_HAN_NUMERALS = re.compile("[\u3007零一二两三四五六七八九十百千万萬亿億]{2}")
_TENS = re.compile(r"(twenty|thirty|forty|fifty|sixty|seventy|eighty|ninety)-\Z")


class Leeway(Enum):
    """How far hits are believed that hold a quote only from inside a word, or in pieces of unknown order."""

    # The corpus holds the quote whole, so that is where it is from.
    NONE = auto()
    # There is no corpus.
    SOME = auto()
    # The corpus holds it in no other way.
    FULL = auto()


def is_long(quote: Folded) -> bool:
    """Whether the quote is a passage, which a hit need only overlap."""
    return quote.words() > LONGEST_ANSWER


def holds_whole(passage: Folded, quote: Folded, leeway: Leeway) -> bool:
    """Whether the passage holds every word of the quote, in a row, and its numbers say the same."""
    size = len(quote.letters)
    if not size:
        return False
    # The title alone is not the passage's text.
    start = passage.letters.find(quote.letters, max(0, passage.body - size + 1))
    while start >= 0:
        if holds_start(passage, start, quote, size, leeway):
            return True
        start = passage.letters.find(quote.letters, start + 1)
    return False


def holds_start(passage: Folded, start: int, quote: Folded, size: int, leeway: Leeway) -> bool:
    """Given that the quote's first `size` letters are at `start`: whether the passage says there what they say."""
    if not _can_start(passage, start, quote, leeway):
        return False
    if size == len(quote.letters) and not _can_end(passage, start + size, quote, leeway):
        return False
    return not disagreements(passage, start, quote, 0, size)


def disagreements(passage: Folded, shift: int, quote: Folded, start: int, end: int) -> list[int]:
    """The offsets between two of the quote's at which the passage, `shift` letters on, has another number."""
    offsets = quote.beside_digits
    differing = []
    for offset in offsets[bisect_right(offsets, start) : bisect_left(offsets, end)]:
        if not quote.gap(offset).agrees_with(passage.gap(offset + shift)):
            differing.append(offset)
    return differing


def _can_start(passage: Folded, offset: int, quote: Folded, leeway: Leeway) -> bool:
    if _cuts_numeral(passage, offset) or not passage.gap(offset).can_open(quote.gap(0)):
        return False
    if passage.is_edge(offset):
        _, end = passage.gap_span(offset)
        return not (_NUMBER_WORD.match(quote.letters) and _TENS.search(passage.text[:end]))
    left_out, kept = passage.word_around(offset)
    if len(kept) > 3 and _NEGATING_PREFIX.fullmatch(left_out):
        return False
    return _can_cut(left_out, kept, quote) and _is_believed(kept, quote, leeway) and not _NUMBER_WORD.fullmatch(kept)


def _can_end(passage: Folded, offset: int, quote: Folded, leeway: Leeway) -> bool:
    if _cuts_numeral(passage, offset) or not passage.gap(offset).can_close(quote.gap(len(quote.letters))):
        return False
    if passage.is_edge(offset):
        start, _ = passage.gap_span(offset)
        return not passage.text.startswith("n't", start - 1)
    kept, left_out = passage.word_around(offset)
    if _NEGATING_SUFFIX.fullmatch(left_out) or _NUMBER_WORD.fullmatch(kept):
        return False
    return _can_cut(kept, left_out, quote) and _is_believed(kept, quote, leeway)


def _can_cut(before: str, after: str, quote: Folded) -> bool:
    if before[-1].isdigit() or after[0].isdigit():
        return False
    return quote.words() >= _FEWEST_TO_CUT_A_WORD


def _is_believed(kept: str, quote: Folded, leeway: Leeway) -> bool:
    if leeway is Leeway.SOME:
        return len(kept) <= _LONGEST_STUB or quote.words() >= _FEWEST_TO_CUT_ANYWHERE
    return leeway is Leeway.FULL


def _cuts_numeral(passage: Folded, offset: int) -> bool:
    """Whether the offset is inside a Chinese or Japanese number, each character of which is a word."""
    start, _ = passage.gap_span(offset)
    return start > 0 and bool(_HAN_NUMERALS.match(passage.text, start - 1))
