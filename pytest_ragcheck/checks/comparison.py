"""Two runs of the same cases, side by side."""

from collections.abc import Sequence

from ..running.results import Result, groups_of
from ..scoring.measures import Measure
from ..scoring.moves import Move, move_of_abstention, move_of_gold
from ..scoring.statistics import Difference, difference


def change(measure: Measure, before: Sequence[Result], after: Sequence[Result]) -> Difference:
    """How the measure's mean moved, with its interval and p-value."""
    return difference(changes_in(measure, before, after), groups_of(before))


def changes_in(measure: Measure, before: Sequence[Result], after: Sequence[Result]) -> list[float]:
    """How far the measure moved for each case."""
    return [new.value_of(measure) - old.value_of(measure) for old, new in zip(before, after, strict=True)]


def changes_at_own_k(before: Sequence[Result], after: Sequence[Result]) -> list[float]:
    """How far each case's recall moved, where each run counts all the hits that it asked for."""
    changes = []
    for old, new in zip(before, after, strict=True):
        changes.append(new.value_of(Measure("R", new.k)) - old.value_of(Measure("R", old.k)))
    return changes


def won_and_lost(before: Sequence[Result], after: Sequence[Result]) -> tuple[list[str], list[str]]:
    """The ids of the cases that the second run won, and of those that it lost."""
    won = []
    lost = []
    for old, new in zip(before, after, strict=True):
        move = _move(old, new)
        if move is Move.WON:
            won.append(old.case.id)
        elif move is Move.LOST:
            lost.append(old.case.id)
    return won, lost


def _move(old: Result, new: Result) -> Move:
    if old.case.unanswerable:
        return move_of_abstention(old.abstained, new.abstained)
    return move_of_gold(list(old.gold_ranks.values()), list(new.gold_ranks.values()), min(old.k, new.k))
