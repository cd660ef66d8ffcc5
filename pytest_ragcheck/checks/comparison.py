"""Two runs of the same cases, side by side."""

from collections.abc import Sequence

from ..running.results import Result, groups_of
from ..scoring.measures import Measure
from ..scoring.statistics import Difference, difference


def change(measure: Measure, before: Sequence[Result], after: Sequence[Result]) -> Difference:
    """How the measure's mean moved, with its interval and p-value."""
    pairs = zip(before, after, strict=True)
    return difference([measure(new.judged) - measure(old.judged) for old, new in pairs], groups_of(before))


def won_and_lost(before: Sequence[Result], after: Sequence[Result]) -> tuple[list[str], list[str]]:
    """The cases whose recall, summed over all ranks, rose or fell: gold that moves at all counts."""
    won = []
    lost = []
    for old, new in zip(before, after, strict=True):
        k = min(old.k, new.k)
        gain = _summed_recall(new, k) - _summed_recall(old, k)
        if gain > 0:
            won.append(old.case.id)
        elif gain < 0:
            lost.append(old.case.id)
    return won, lost


def _summed_recall(result: Result, k: int) -> int:
    total = 0
    for rank, grades in result.judged.credits:
        if rank <= k:
            total += len(grades) * (k + 1 - rank)
    return total
