"""Cases that test one thing several times, and so weigh more in a mean than the others."""

from collections.abc import Hashable, Iterable, Iterator, Sequence

from ...model.cases import Case
from ...scoring.grouping import group_of
from ...text.repeating import KeyWords, first_occurrences, key_words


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


def _with_one_answer(cases: Iterable[Case]) -> list[list[Case]]:
    """Wherever several cases have the same gold, scope and passed fields: those cases."""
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
