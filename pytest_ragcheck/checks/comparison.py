"""Two runs of the same cases, side by side."""

from collections.abc import Sequence

from ..running.runs import Result, groups_of
from ..scoring.measures import Measure
from ..scoring.statistics import Difference, difference


def change(measure: Measure, before: Sequence[Result], after: Sequence[Result]) -> Difference:
    pairs = zip(before, after, strict=True)
    return difference([measure(new.judged) - measure(old.judged) for old, new in pairs], groups_of(before))


def won_and_lost(before: Sequence[Result], after: Sequence[Result]) -> tuple[list[str], list[str]]:
    """The cases whose recall, summed over all ranks, rose or fell: gold that moves at all counts."""
    won, lost = list[str](), list[str]()
    for old, new in zip(before, after, strict=True):
        k = min(old.k, new.k)
        if gain := _area(new, k) - _area(old, k):
            (won if gain > 0 else lost).append(old.case.id)
    return won, lost


def _area(result: Result, k: int) -> int:
    return sum(len(grades) * (k + 1 - rank) for rank, grades in result.judged.credits if rank <= k)
