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
_Z_95, _Z_POWER_80 = 1.959964, 0.841621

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
    numbers: dict[Hashable, int] = {}
    index = [numbers.setdefault(group, len(numbers)) for group in (range(len(values)) if groups is None else groups)]
    sums, sizes = np.round(np.bincount(index, weights=values), 12), np.bincount(index).astype(float)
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
        centre, reach = sums.sum() / sizes.sum(), _Z_95 * _standard_error(sums, sizes)
        return max(min(values), float(centre - reach)), min(max(values), float(centre + reach))
    drawn = np.random.default_rng(0).integers(len(sums), size=(BOOTSTRAPS, len(sums)))
    low, high = np.quantile(sums[drawn].sum(axis=1) / sizes[drawn].sum(axis=1), [ALPHA / 2, 1 - ALPHA / 2])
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
        flips = (np.arange(2 ** len(sums))[:, None] >> np.arange(len(sums))) & 1
        return float((np.abs((1 - 2 * flips) @ sums) >= observed).mean())
    signs = 1 - 2 * np.random.default_rng(0).integers(2, size=(RESAMPLES, len(sums)), dtype=np.int8)
    return (int((np.abs(signs @ sums) >= observed).sum()) + 1) / (RESAMPLES + 1)


def difference(differences: Sequence[float], groups: Sequence[Hashable] | None = None) -> Difference:
    sums, sizes = _by_group(differences, groups)
    return Difference(
        mean=math.fsum(differences) / len(differences),
        interval=interval(differences, groups),
        p=permutation_p(differences, groups),
        groups=len(sums),
        detectable=(_Z_95 + _Z_POWER_80) * _standard_error(sums, sizes) if len(sums) > 1 else None,
    )


def holm(p_values: Sequence[float]) -> list[float]:
    """Holm's correction for having made several comparisons."""
    corrected, highest = [1.0] * len(p_values), 0.0
    for done, index in enumerate(sorted(range(len(p_values)), key=p_values.__getitem__)):
        highest = corrected[index] = max(highest, min(1.0, (len(p_values) - done) * p_values[index]))
    return corrected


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
