"""Whether two queries ask the same in nearly the same words."""

import math
from collections import Counter
from collections.abc import Sequence

from .folding import words

KeyWords = frozenset[str]

_SHARE_OF_A_REPEAT = 0.8
# Only queries made from a small vocabulary share a rarest word with more others than this.
_MOST_COMPARED = 20
_FUNCTION_WORDS = frozenset(
    words(
        "a an the of to in on at for by with from about as and or is are was were be been do does did can could should "
        "would will may i we you my our your it its they their he she this that these those there s what which please"
    )
)


def key_words(query: str) -> KeyWords:
    """The words that say what is asked, with a plural as its singular."""
    found = set()
    for word in words(query):
        if word in _FUNCTION_WORDS:
            continue
        if len(word) > 3:
            word = word.removesuffix("s")
        found.add(word)
    return frozenset(found)


def is_repeat(one: KeyWords, other: KeyWords) -> bool:
    """Whether two queries have 80% of their key words in common."""
    return len(one & other) >= _SHARE_OF_A_REPEAT * len(one | other)


def first_occurrences(queries: Sequence[KeyWords]) -> list[int]:
    """For each query, the position of the earlier one that it repeats, or else its own.

    A repeat of a repeat does not count, or small steps would join queries that have nothing in common.
    """
    frequency: Counter[str] = Counter()
    for query in set(queries):
        frequency.update(query)
    originals_with: dict[str, list[int]] = {}
    first_of: dict[KeyWords, int] = {}
    for position, query in enumerate(queries):
        if query in first_of:
            continue
        first_of[query] = position
        rarest = _rarest(query, frequency)
        candidates: set[int] = set()
        for word in rarest:
            candidates.update(originals_with.get(word, [])[-_MOST_COMPARED:])
        for candidate in sorted(candidates):
            if is_repeat(query, queries[candidate]):
                first_of[query] = candidate
                break
        else:
            for word in rarest:
                originals_with.setdefault(word, []).append(position)
    return [first_of[query] for query in queries]


def _rarest(query: KeyWords, frequency: Counter[str]) -> list[str]:
    """One more word than a repeat can lack, so that any two repeats have one of these in common."""
    spare = len(query) - math.floor(_SHARE_OF_A_REPEAT * len(query))
    return sorted(query, key=lambda word: (frequency[word], word))[: spare + 1]
