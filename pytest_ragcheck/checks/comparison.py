"""Two runs of the same cases, side by side."""

from collections.abc import Sequence

from ..formats.wording import count
from ..running.runs import Result, groups_of
from ..scoring.measures import Measure
from ..scoring.statistics import ALPHA, Difference, difference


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


def stated(found: Difference) -> str:
    interval = f"95% interval {found.interval[0]:+.3f} to {found.interval[1]:+.3f}, " if found.interval else ""
    return f"{found.mean:+.3f} ({interval}p = {found.p:.2g})"


def too_small(found: Difference, effect: float) -> str | None:
    """Says so if these cases could not tell a change of this size from chance."""
    groups = count(found.groups, "independent group")
    if found.least_p >= ALPHA:
        return f"the cohort is too small to show any change: with {groups}, p cannot go under {found.least_p:.2g}"
    if found.detectable and found.detectable > effect > 0:
        return f"the cohort is too small to show a change of {effect:g}: its {groups} can show {found.detectable:.3f}"
    return None
