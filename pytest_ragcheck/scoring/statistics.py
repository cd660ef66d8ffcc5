"""Means and paired differences with their uncertainty, and the words for it. Cases of one group count as one unit."""

import math
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field

from ..text.wording import count
from .grouping import Grouped
from .intervals import Bounds, difference_interval, mean_interval
from .permutation import ALPHA, p_value
from .power import power

ENOUGH_POWER = 0.8
# The least distance from 0 that three decimals show.
_VISIBLE = 0.001


@dataclass(frozen=True)
class Difference:
    """A paired difference in a mean. Its interval excludes 0 exactly when p is under ALPHA."""

    mean: float
    interval: Bounds | None
    p: float
    changes: Grouped = field(repr=False, compare=False)

    @property
    def groups(self) -> int:
        """The number of independent units."""
        return len(self.changes)

    @property
    def least_p(self) -> float:
        """The p-value if every group moved the same way."""
        return min(1.0, 2.0 ** (1 - self.groups))


def interval(values: Sequence[float], groups: Sequence[Hashable] | None = None) -> Bounds | None:
    """The 95% interval of the mean of values between 0 and 1; None for fewer than two groups."""
    grouped = Grouped.of(values, groups)
    if len(grouped) < 2:
        return None
    if not 0 <= grouped.mean <= 1:
        raise ValueError(f"this interval is for values between 0 and 1, and their mean is {grouped.mean:g}")
    return mean_interval(grouped)


def permutation_p(differences: Sequence[float], groups: Sequence[Hashable] | None = None) -> float:
    """The two-sided p-value of a paired permutation test, which flips the sign of a whole group at a time."""
    return p_value(Grouped.of(differences, groups).sums)


def difference(differences: Sequence[float], groups: Sequence[Hashable] | None = None) -> Difference:
    """The mean of per-case differences, with its interval and p-value."""
    changes = Grouped.of(differences, groups)
    mean = math.fsum(differences) / len(differences)
    p = p_value(changes.sums)
    if len(changes) < 2:
        return Difference(mean, None, p, changes)
    return Difference(mean, _agreeing_with(p, mean, difference_interval(changes)), p, changes)


def _agreeing_with(p: float, mean: float, bounds: Bounds) -> Bounds:
    """The bounds, stretched to 0 or cut short of it if they and the test disagree on whether the change could be 0."""
    low, high = bounds
    if excludes_zero(bounds) == (p < ALPHA):
        return bounds
    if p >= ALPHA:
        return min(low, 0.0), max(high, 0.0)
    # The test has told the sign and no more, so no more than the other sign is cut off.
    limit = min(_VISIBLE, abs(mean) / 2)
    if mean > 0:
        return limit, high
    return low, -limit


def excludes_zero(bounds: Bounds) -> bool:
    """Whether both bounds are on one side of 0."""
    low, high = bounds
    return low > 0 or high < 0


def holm(p_values: Sequence[float]) -> list[float]:
    """Holm's correction for having made several comparisons."""
    corrected = [1.0] * len(p_values)
    smallest_first = sorted(range(len(p_values)), key=lambda index: p_values[index])
    highest = 0.0
    for position, index in enumerate(smallest_first):
        remaining = len(p_values) - position
        highest = max(highest, min(1.0, remaining * p_values[index]))
        corrected[index] = highest
    return corrected


def format_p(p: float) -> str:
    """A p-value in two digits, or in more where two would round it up to ALPHA."""
    digits = 2
    while p < ALPHA <= float(f"{p:.{digits}g}"):
        digits += 1
    return f"{p:.{digits}g}"


def stated(found: Difference, digits: int = 3) -> str:
    """A difference as messages give it: the mean, then its interval and p-value in brackets."""
    mean = f"{found.mean:+.{digits}f}"
    if found.interval is None:
        return f"{mean} (p = {format_p(found.p)})"
    low, high = found.interval
    return f"{mean} (95% interval {low:+.{digits}f} to {high:+.{digits}f}, p = {format_p(found.p)})"


def too_small(found: Difference, effect: float) -> str | None:
    """A message if a true change of this size would give p < ALPHA in under four runs of five; otherwise None."""
    groups = count(found.groups, "independent group")
    if found.least_p >= ALPHA:
        return f"the cohort is too small to show any change: with {groups}, p cannot go under {found.least_p:.2g}"
    if effect <= 0:
        return None
    share = power(found.changes, effect)
    if share >= ENOUGH_POWER:
        return None
    # Rounded down, so that what is under 80% never reads as 80%.
    chance = f"p would be under {ALPHA} in about {math.floor(100 * share)}% of runs"
    return f"the cohort is too small to show a change of {effect:g}: with {groups}, {chance}"
