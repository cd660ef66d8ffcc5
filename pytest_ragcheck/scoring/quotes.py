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
    parts: list[str] = []
    edges, length = {0}, 0
    for word in words(text):
        # Digits stay apart, or "1.5 days" would read as "15 days".
        if parts and word[0].isdigit() and parts[-1][-1].isdigit():
            parts.append(" ")
            edges.add(length := length + 1)
        parts.append(word)
        edges.add(length := length + len(word))
    return Folded("".join(parts), frozenset(edges))


def holds_quote(text: str, quote: str) -> bool:
    """True if the text holds all of the quote, or at least half of it where the text's start or end cuts it."""
    wanted, passage = fold(quote).letters, fold(text)
    letters = passage.letters
    start = letters.find(wanted)
    while start >= 0:
        if start in passage.edges and start + len(wanted) in passage.edges:
            return True
        start = letters.find(wanted, start + 1)
    if len(fold(quote).edges) <= 3:
        # Half of a one- or two-word quote is no evidence.
        return False
    half = (len(wanted) + 1) // 2
    head, tail = wanted[:half], wanted[-half:]
    if head in letters and any(
        letters.endswith(wanted[:size]) and len(letters) - size in passage.edges for size in range(half, len(wanted))
    ):
        return True
    if tail not in letters and len(letters) > 2 * len(wanted) + 200:
        return False
    # Chunkers put a title on the first line, so the cut may also be just below it.
    for body in (passage, fold(text.partition("\n")[2])):
        if len(body.letters) >= half and body.letters in wanted:
            return True
        if any(body.letters.startswith(wanted[-size:]) and size in body.edges for size in range(half, len(wanted))):
            return True
    return False
