"""Whether one text holds a quote."""

import re
from bisect import bisect_left, bisect_right

from .folded import Folded

# A quote of more words than this is a passage from some other chunking, and not an answer.
LONGEST_ANSWER = 50
# A span of this many words is no accident, though it was cut out by characters and starts or ends inside a word.
_FEWEST_TO_CUT_A_WORD = 6

# What a cut may not take off a word, or leave of it: "legal" is not in "illegal", nor "six" in "sixty".
_NEGATING_PREFIX = re.compile("un|in|im|il|ir|non|dis|anti|mis|ab|a")
_NEGATING_SUFFIX = re.compile("not|less")
_NUMBER_WORD = re.compile("one|two|three|four|five|six|seven|eight|nine|ten")
_HAN_NUMERALS = re.compile("[\u3007零一二两三四五六七八九十百千万萬亿億]{2}")


def is_long(quote: Folded) -> bool:
    """Whether the quote is a passage, which a hit need only overlap."""
    return quote.words() > LONGEST_ANSWER


def holds_whole(passage: Folded, quote: Folded) -> bool:
    """Whether the passage holds every word of the quote, in a row, and its numbers say the same."""
    size = len(quote.letters)
    if not size:
        return False
    # The title alone is not the passage's text.
    start = passage.letters.find(quote.letters, max(0, passage.body - size + 1))
    while start >= 0:
        if holds_start(passage, start, quote, size):
            return True
        start = passage.letters.find(quote.letters, start + 1)
    return False


def holds_start(passage: Folded, start: int, quote: Folded, size: int) -> bool:
    """Given that the quote's first `size` letters are at `start`: whether the passage says there what they say."""
    if not _can_start(passage, start, quote):
        return False
    if size == len(quote.letters) and not _can_end(passage, start + size, quote):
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


def _can_start(passage: Folded, offset: int, quote: Folded) -> bool:
    if _cuts_numeral(passage, offset) or not passage.gap(offset).can_open(quote.gap(0)):
        return False
    if passage.is_edge(offset):
        return True
    left_out, kept = passage.word_around(offset)
    if len(kept) > 3 and _NEGATING_PREFIX.fullmatch(left_out):
        return False
    return _can_cut(left_out, kept, quote) and not _NUMBER_WORD.fullmatch(kept)


def _can_end(passage: Folded, offset: int, quote: Folded) -> bool:
    if _cuts_numeral(passage, offset) or not passage.gap(offset).can_close(quote.gap(len(quote.letters))):
        return False
    if passage.is_edge(offset):
        start, _ = passage.gap_span(offset)
        return not passage.text.startswith("n't", start - 1)
    kept, left_out = passage.word_around(offset)
    if _NEGATING_SUFFIX.fullmatch(left_out) or _NUMBER_WORD.fullmatch(kept):
        return False
    return _can_cut(kept, left_out, quote)


def _can_cut(before: str, after: str, quote: Folded) -> bool:
    if before[-1].isdigit() or after[0].isdigit():
        return False
    return quote.words() >= _FEWEST_TO_CUT_A_WORD


def _cuts_numeral(passage: Folded, offset: int) -> bool:
    """Whether the offset is inside a Chinese or Japanese number, each character of which is a word."""
    start, _ = passage.gap_span(offset)
    return start > 0 and bool(_HAN_NUMERALS.match(passage.text, start - 1))
