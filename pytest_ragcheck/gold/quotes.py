"""Whether one text holds a quote: the same letters and symbols, from the start of a word to the end of one."""

from enum import Enum, auto

from .folded import Folded

# A quote of more words than this is a passage from some other chunking, and not an answer.
LONGEST_ANSWER = 50


class Leeway(Enum):
    """How far hits are believed that hold a quote only in pieces of unknown order."""

    # The corpus holds the quote whole, so that is where it is from.
    NONE = auto()
    # There is no corpus, or it holds the quote in no other way.
    SOME = auto()


def is_long(quote: Folded) -> bool:
    """Whether the quote is a passage, which a hit need only overlap."""
    # To count the edges is faster, and there are no fewer of them.
    return len(quote.edges) > LONGEST_ANSWER and quote.words() > LONGEST_ANSWER


def holds_whole(passage: Folded, quote: Folded) -> bool:
    """Whether the passage holds every word and symbol of the quote, in a row."""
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
    if not passage.gap(start).can_open(quote.gap(0)):
        return False
    if size == len(quote.letters) and not passage.gap(start + size).can_close(quote.gap(size)):
        return False
    return not disagreements(passage, start, quote, 0, size)


def disagreements(passage: Folded, shift: int, quote: Folded, start: int, end: int) -> list[int]:
    """The offsets between two of the quote's at which the passage, `shift` letters on, has another symbol or number."""
    unlike = quote.gaps_between(start, end) ^ passage.gaps_between(start + shift, end + shift)
    offsets = sorted({start + distance for distance, _ in unlike})
    return [offset for offset in offsets if not quote.gap(offset).agrees_with(passage.gap(offset + shift))]
