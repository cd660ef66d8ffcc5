"""Cases that test one thing several times, and so weigh more in a mean than the others.

Two cases are repeats if they have the same gold, scope and passed fields, and their queries share most key words.
"""

import math
from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Sequence

from ...core.cases import Case
from ...core.words import words
from ...measures.statistics import group_of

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


def sets_of_repeats(cases: Iterable[Case]) -> list[list[Case]]:
    """The sets of cases that repeat one another, largest first. A set that is within one group is meant."""
    sets = []
    for alike in _with_one_answer(cases):
        for members in _by_question(alike):
            if len({group_of(case.id, case.group) for case in members}) > 1:
                sets.append(members)
    return sorted(sets, key=len, reverse=True)


def later_repeats(cases: Iterable[Case]) -> set[str]:
    """The ids of the cases that repeat an earlier one."""
    ids: set[str] = set()
    for members in sets_of_repeats(cases):
        ids.update(case.id for case in members[1:])
    return ids


def _rarest(query: KeyWords, frequency: Counter[str]) -> list[str]:
    """The query's rarest words: one more than a repeat can omit, so that any two repeats share one of them."""
    spare = len(query) - math.floor(_SHARE_OF_A_REPEAT * len(query))
    return sorted(query, key=lambda word: (frequency[word], word))[: spare + 1]


def _with_one_answer(cases: Iterable[Case]) -> list[list[Case]]:
    """The lists of two or more cases that have the same gold, scope and passed fields."""
    alike: dict[Hashable, list[Case]] = {}
    for case in cases:
        _, scope, *passed = case.inputs
        alike.setdefault((frozenset(case.relevant), frozenset(scope or ()), *passed), []).append(case)
    return [members for members in alike.values() if len(members) > 1]


def _by_question(alike: Sequence[Case]) -> Iterator[list[Case]]:
    """Cases with the same gold, parted by what they ask.

    Two queries for one passage are one search, whatever their numbers. A whole document answers many questions, and
    many have no answer, so there a query with another number is another question.
    """
    ignores_numbers = _names_passages(alike[0])
    by_numbers: dict[KeyWords, list[tuple[Case, KeyWords]]] = {}
    for case in alike:
        # A query of function words or signs alone repeats only itself.
        asked = key_words(case.query) or frozenset([case.query])
        numbers = frozenset(word for word in asked if any(map(str.isdecimal, word)))
        if ignores_numbers:
            # A code such as E404 is a word like any other.
            asked = frozenset(word for word in asked if not word.isdecimal()) or asked
            numbers = frozenset()
        by_numbers.setdefault(numbers, []).append((case, asked))
    for pairs in by_numbers.values():
        firsts = first_occurrences([asked for _, asked in pairs])
        by_first: dict[int, list[Case]] = {}
        for first, (case, _) in zip(firsts, pairs, strict=True):
            by_first.setdefault(first, []).append(case)
        yield from by_first.values()


def _names_passages(case: Case) -> bool:
    for entry in case.relevant:
        if not all(leaf.id or leaf.quote for leaf in entry.leaves()):
            return False
    return bool(case.relevant)
