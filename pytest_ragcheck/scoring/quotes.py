"""Whether a passage holds a quote."""

from dataclasses import dataclass
from functools import lru_cache

from ..text.folding import words


@dataclass(frozen=True, slots=True)
class Folded:
    """A text's words with nothing between them, and the offsets at which a word starts or ends."""

    letters: str
    edges: frozenset[int]


@lru_cache(maxsize=8192)
def fold(text: str) -> Folded:
    """The form in which quotes and passages are compared."""
    parts: list[str] = []
    edges = {0}
    length = 0
    for word in words(text):
        # Digits stay apart, or "1.5 days" would read as "15 days".
        if parts and word[0].isdigit() and parts[-1][-1].isdigit():
            parts.append(" ")
            length += 1
            edges.add(length)
        parts.append(word)
        length += len(word)
        edges.add(length)
    return Folded("".join(parts), frozenset(edges))


def holds_quote(text: str, quote: str) -> bool:
    """True if the text holds all of the quote, or at least half of it where the text's start or end cuts it."""
    folded_quote = fold(quote)
    wanted = folded_quote.letters
    passage = fold(text)
    if _holds_whole(passage, wanted):
        return True
    if len(folded_quote.edges) <= 3:
        # Half of a one- or two-word quote is no evidence.
        return False
    half = (len(wanted) + 1) // 2
    if wanted[:half] in passage.letters and _ends_with_head(passage, wanted, half):
        return True
    if wanted[-half:] not in passage.letters and len(passage.letters) > 2 * len(wanted) + 200:
        return False
    # Chunkers put a title on the first line, so the cut may also be just below it.
    below_title = fold(text.partition("\n")[2])
    for body in (passage, below_title):
        if len(body.letters) >= half and body.letters in wanted:
            return True
        if _starts_with_tail(body, wanted, half):
            return True
    return False


def _holds_whole(passage: Folded, wanted: str) -> bool:
    start = passage.letters.find(wanted)
    while start >= 0:
        if start in passage.edges and start + len(wanted) in passage.edges:
            return True
        start = passage.letters.find(wanted, start + 1)
    return False


def _ends_with_head(passage: Folded, wanted: str, least: int) -> bool:
    """Whether the passage's last words are the first `least` or more letters of the quote."""
    for size in range(least, len(wanted)):
        if passage.letters.endswith(wanted[:size]) and len(passage.letters) - size in passage.edges:
            return True
    return False


def _starts_with_tail(passage: Folded, wanted: str, least: int) -> bool:
    """Whether the passage's first words are the last `least` or more letters of the quote."""
    sizes = range(least, len(wanted))
    return any(passage.letters.startswith(wanted[-size:]) and size in passage.edges for size in sizes)
