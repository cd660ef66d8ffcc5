"""Intervals and tests that resample whole groups, since cases of one group are not independent. All are seeded."""

import math
from collections.abc import Hashable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ..text.wording import count

ALPHA = 0.05
RESAMPLES = 10_000
BOOTSTRAPS = 2_000
# With more groups than this the central limit holds, and resampling would only cost time.
LARGE = 2_000
# Up to this many groups that changed, every pattern of signs is tried.
_EXACT = 13
_Z_95 = 1.959964
_Z_POWER_80 = 0.841621

Array = NDArray[np.float64]


@dataclass(frozen=True)
class Difference:
    """A paired difference in a mean."""

    mean: float
    interval: tuple[float, float] | None
    p: float
    groups: int
    # The smallest true difference that these cases would show at p < 0.05 four times in five.
    detectable: float | None

    @property
    def least_p(self) -> float:
        """The p-value if every group moved the same way."""
        return min(1.0, 2.0 ** (1 - self.groups))


def _by_group(values: Sequence[float] | Array, groups: Sequence[Hashable] | None) -> tuple[Array, Array]:
    """Each group's sum and size, in an order that does not depend on the order of the cases."""
    if groups is None:
        groups = range(len(values))
    numbers: dict[Hashable, int] = {}
    group_numbers = []
    for group in groups:
        group_numbers.append(numbers.setdefault(group, len(numbers)))
    sums = np.round(np.bincount(group_numbers, weights=values), 12)
    sizes = np.bincount(group_numbers).astype(float)
    order = np.lexsort((sizes, sums))
    return sums[order].astype(float), sizes[order]


def _standard_error(sums: Array, sizes: Array) -> float:
    residuals = sums - sizes * sums.sum() / sizes.sum()
    return float(math.sqrt(len(sums) / (len(sums) - 1) * (residuals**2).sum()) / sizes.sum())


def interval(values: Sequence[float], groups: Sequence[Hashable] | None = None) -> tuple[float, float] | None:
    """The 95% percentile bootstrap interval of the mean; None for fewer than two groups."""
    if len(values) < 2:
        return None
    sums, sizes = _by_group(values, groups)
    if len(sums) < 2:
        return None
    if len(sums) > LARGE:
        mean = float(sums.sum() / sizes.sum())
        margin = _Z_95 * _standard_error(sums, sizes)
        return max(min(values), mean - margin), min(max(values), mean + margin)
    drawn = np.random.default_rng(0).integers(len(sums), size=(BOOTSTRAPS, len(sums)))
    resampled_means = sums[drawn].sum(axis=1) / sizes[drawn].sum(axis=1)
    low, high = np.quantile(resampled_means, [ALPHA / 2, 1 - ALPHA / 2])
    return float(low), float(high)


def permutation_p(differences: Sequence[float], groups: Sequence[Hashable] | None = None) -> float:
    """The two-sided p-value of a paired permutation test, which flips the sign of a whole group at a time."""
    if not any(differences):
        return 1.0
    sums, _ = _by_group(differences, groups)
    sums = sums[sums != 0]
    observed = abs(sums.sum()) - 1e-9
    if len(sums) > LARGE:
        return min(1.0, math.erfc(observed / math.sqrt(2 * (sums**2).sum())))
    if len(sums) <= _EXACT:
        # The bits of the numbers below 2**n are all the ways to flip n signs.
        patterns = np.arange(2 ** len(sums))
        flips = (patterns[:, None] >> np.arange(len(sums))) & 1
        return float((np.abs((1 - 2 * flips) @ sums) >= observed).mean())
    signs = 1 - 2 * np.random.default_rng(0).integers(2, size=(RESAMPLES, len(sums)), dtype=np.int8)
    as_extreme = int((np.abs(signs @ sums) >= observed).sum())
    return (as_extreme + 1) / (RESAMPLES + 1)


def difference(differences: Sequence[float], groups: Sequence[Hashable] | None = None) -> Difference:
    """The mean of per-case differences, with its interval and p-value."""
    sums, sizes = _by_group(differences, groups)
    detectable = None
    if len(sums) > 1:
        detectable = (_Z_95 + _Z_POWER_80) * _standard_error(sums, sizes)
    return Difference(
        mean=math.fsum(differences) / len(differences),
        interval=interval(differences, groups),
        p=permutation_p(differences, groups),
        groups=len(sums),
        detectable=detectable,
    )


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


def stated(found: Difference) -> str:
    """A difference as messages give it: the mean, then its interval and p-value in brackets."""
    if found.interval is None:
        return f"{found.mean:+.3f} (p = {found.p:.2g})"
    low, high = found.interval
    return f"{found.mean:+.3f} (95% interval {low:+.3f} to {high:+.3f}, p = {found.p:.2g})"


def too_small(found: Difference, effect: float) -> str | None:
    """A message if these cases could not tell a change of this size from chance; otherwise None."""
    groups = count(found.groups, "independent group")
    if found.least_p >= ALPHA:
        return f"the cohort is too small to show any change: with {groups}, p cannot go under {found.least_p:.2g}"
    if found.detectable and found.detectable > effect > 0:
        return f"the cohort is too small to show a change of {effect:g}: its {groups} can show {found.detectable:.3f}"
    return None
