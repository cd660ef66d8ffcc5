"""Runs of words: where they stand in some queries, and which of them some texts have."""

from collections.abc import Iterable, Sequence
from functools import cached_property

from .folding import Words, words

# The number of a query, and the position of a word in it.
Start = tuple[int, int]


class PhraseTree:
    """The places at which some queries have one phrase. Its branches are grown when they are first followed."""

    def __init__(self, queries: Sequence[Words], size: int, starts: list[Start]) -> None:
        self._queries = queries
        self._size = size
        self.starts = starts

    @classmethod
    def of(cls, queries: Sequence[Words]) -> "PhraseTree":
        """The root, whose phrase is empty and starts at every word."""
        starts: list[Start] = []
        for number, query in enumerate(queries):
            starts += [(number, position) for position in range(len(query))]
        return cls(queries, 0, starts)

    def followed_by(self, word: str) -> "PhraseTree | None":
        """The tree of the phrase with one more word; None if no query has that."""
        return self._branches.get(word)

    def starts_not_followed_by(self, word: str | None) -> list[Start]:
        """The places at which the phrase goes on with another word, or ends its query."""
        starts = []
        for following, branch in self._branches.items():
            if following is None or following != word:
                starts += branch.starts
        return starts

    @cached_property
    def _branches(self) -> "dict[str | None, PhraseTree]":
        """By the word that follows, which is None at the end of a query."""
        branches: dict[str | None, PhraseTree] = {}
        for start in self.starts:
            number, position = start
            query = self._queries[number]
            following = None
            if position + self._size < len(query):
                following = query[position + self._size]
            if following not in branches:
                branches[following] = PhraseTree(self._queries, self._size + 1, [])
            branches[following].starts.append(start)
        return branches


def phrases_in(texts: Iterable[str], phrases: Iterable[Words]) -> set[Words]:
    """Those of the phrases, none of them empty, that a text has. Each text is read once, and none is kept."""
    lacking = set(phrases)
    if not lacking:
        return set()
    shortest = min(map(len, lacking))
    beginnings: set[Words] = set()
    for phrase in lacking:
        beginnings.update(phrase[:size] for size in range(shortest, len(phrase) + 1))
    found: set[Words] = set()
    for text in texts:
        tokens = words(text)
        runs = zip(*(tokens[start:] for start in range(shortest)), strict=False)
        if beginnings.isdisjoint(runs):
            continue
        for start in range(len(tokens)):
            end = start + shortest
            while end <= len(tokens) and tokens[start:end] in beginnings:
                if tokens[start:end] in lacking:
                    lacking.remove(tokens[start:end])
                    found.add(tokens[start:end])
                end += 1
        if not lacking:
            break
    return found
