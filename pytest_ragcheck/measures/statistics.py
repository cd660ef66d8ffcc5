"""Means and paired differences with their uncertainty, and the words for it. See docs/concepts/statistics.md.

Cases of one group are not independent, so values are summed by group and each group is one unit. The 95% intervals
keep their coverage on few cases and near 0 and 1. The paired permutation test flips the sign of a whole group at a
time, and its power is found by trying it on cohorts like the one at hand. All that is drawn at random is seeded.
"""

import math
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from statistics import NormalDist

import numpy as np
from numpy.typing import NDArray

from ..core.wording import count

Array = NDArray[np.float64]
Bounds = tuple[float, float]

ALPHA = 0.05
_Z_95 = 1.959963984540054
# Fewer groups than this cannot give p < ALPHA, even if all move the same way.
FEWEST_GROUPS = 6
_RESAMPLES = 10_000
# With more changed groups than this the central limit holds, and resampling would only cost time.
_LARGE = 2_000
# Up to this many changed groups, every pattern of signs is tried.
_EXACT = 13

_TRIALS = 1_000
# With more changed groups than this, the normal approximation is as close as the trials are.
_MANY = 150
# By Hoeffding's inequality, p is under ALPHA when the sum is this many times the root of the summed squares.
_SURELY_SIGNIFICANT = math.sqrt(2 * math.log(2 / ALPHA))

_ENOUGH_POWER = 0.8
# The least distance from 0 that three decimals show.
_VISIBLE = 0.001

FOLDS = 5
_REPEATS = 50
# A lead that is smaller is rounding.
_LEAST_LEAD = 1e-9


@dataclass(frozen=True, eq=False)
class Grouped:
    """Each group's sum and size, in an order that does not depend on the order of the cases."""

    sums: Array
    sizes: Array

    @classmethod
    def of(cls, values: Sequence[float], groups: Sequence[Hashable] | None = None) -> "Grouped":
        """Sum the values by group. With no groups, each value is one."""
        if groups is None or len(set(groups)) == len(values):
            sums = np.asarray(values, dtype=float)
            sizes = np.ones(len(values))
        else:
            numbers: dict[Hashable, int] = {}
            group_numbers = [numbers.setdefault(group, len(numbers)) for group in groups]
            sums = np.bincount(group_numbers, weights=values).astype(float)
            sizes = np.bincount(group_numbers).astype(float)
        sums = np.round(sums, 12)
        order = np.lexsort((sizes, sums))
        return cls(sums[order], sizes[order])

    def __len__(self) -> int:
        return len(self.sums)

    @property
    def mean(self) -> float:
        """The mean over cases."""
        return float(self.sums.sum() / self.sizes.sum())

    @property
    def effective_groups(self) -> float:
        """How many groups of equal size these are worth (Kish's formula)."""
        return float(self.sizes.sum() ** 2 / (self.sizes**2).sum())

    @property
    def standard_error(self) -> float:
        """The mean's cluster-robust error (Bell and McCaffrey's CR2). It needs two groups."""
        total = self.sizes.sum()
        residuals = self.sums - self.sizes * self.mean
        # A large group pulls the mean towards itself, which makes its own residual look small.
        return math.sqrt((residuals**2 / (1 - self.sizes / total)).sum()) / float(total)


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


def group_of(id: str, group: str | None) -> tuple[str, str]:
    """The unit that a case counts in: its group, or else the case alone."""
    if group:
        return "group", group
    return "case", id


def interval(values: Sequence[float], groups: Sequence[Hashable] | None = None) -> Bounds | None:
    """The 95% interval of the mean of values between 0 and 1; None for fewer than two groups."""
    grouped = Grouped.of(values, groups)
    if len(grouped) < 2:
        return None
    if not 0 <= grouped.mean <= 1:
        raise ValueError(f"this interval is for values between 0 and 1, and their mean is {grouped.mean:g}")
    # The upper bound is the lower bound of what was missed.
    return _lower_bound(grouped, grouped.mean), 1 - _lower_bound(grouped, 1 - grouped.mean)


def difference(differences: Sequence[float], groups: Sequence[Hashable] | None = None) -> Difference:
    """The mean of per-case differences, with its interval and p-value."""
    changes = Grouped.of(differences, groups)
    mean = math.fsum(differences) / len(differences)
    p = p_value(changes.sums)
    if len(changes) < 2:
        return Difference(mean, None, p, changes)
    return Difference(mean, _agreeing_with(p, mean, _difference_interval(changes)), p, changes)


def p_value(sums: Array) -> float:
    """The two-sided p-value of these groups' summed changes."""
    changed = sums[sums != 0]
    if len(changed) > _LARGE:
        return math.erfc(abs(changed.sum()) / math.sqrt(2 * (changed**2).sum()))
    return float(_p_values(changed[None, :])[0])


def power(changes: Grouped, effect: float) -> float:
    """The share of runs with p < ALPHA, if the mean truly moved by `effect`.

    Movement that cancels out in the observed changes is noise, and the effect comes on top of it.
    """
    groups = len(changes)
    noise = min(changes.sums.clip(min=0).sum(), -changes.sums.clip(max=0).sum())
    shift = effect * float(changes.sizes.sum())
    movement = shift + 2 * float(noise)
    steps, weights = _steps(changes)
    share_changed = movement / (groups * float(steps @ weights))
    if share_changed > 1:
        steps = steps * share_changed
        share_changed = 1.0
    if groups * share_changed > _MANY:
        return _normal_power(groups, shift, groups * share_changed * float(steps**2 @ weights))

    rng = np.random.default_rng(0)
    share_with_effect = (shift + noise) / movement
    significant = 0
    for changed, trials in enumerate(np.bincount(rng.binomial(groups, share_changed, _TRIALS))):
        if trials and changed >= FEWEST_GROUPS:
            signs = np.where(rng.random((trials, changed)) < share_with_effect, 1, -1)
            significant += _count_significant(signs * rng.choice(steps, (trials, changed), p=weights))
    return significant / _TRIALS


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


def cross_validated_gain(changes: Sequence[Sequence[float]], groups: Sequence[Hashable]) -> float | None:
    """The mean gain on held-out groups of the setting that is best on the others; None with fewer groups than folds.

    `changes` has, for each setting, each case's change against the present one. Where none is better, the gain is 0.
    """
    names = sorted(set(groups), key=repr)
    if len(names) < FOLDS:
        return None
    number_of = {name: number for number, name in enumerate(names)}
    numbers = [number_of[group] for group in groups]
    sums = np.array([np.bincount(numbers, weights=setting) for setting in changes], dtype=float)
    rng = np.random.default_rng(0)
    gain = 0.0
    for _ in range(_REPEATS):
        folds = rng.permutation(len(names)) % FOLDS
        for fold in range(FOLDS):
            gain += _held_out_gain(sums[:, folds != fold].sum(axis=1), sums[:, folds == fold].sum(axis=1))
    return round(gain / _REPEATS / len(groups), 12)


def t_95(freedom: float) -> float:
    """The 97.5% point of Student's t, by Fisher's expansion. It is within 1% from 2 degrees of freedom up."""
    z = _Z_95
    terms = (
        z,
        (z**3 + z) / 4,
        (5 * z**5 + 16 * z**3 + 3 * z) / 96,
        (3 * z**7 + 19 * z**5 + 17 * z**3 - 15 * z) / 384,
        (79 * z**9 + 776 * z**7 + 1482 * z**5 - 1920 * z**3 - 945 * z) / 92160,
    )
    return sum(term / freedom**order for order, term in enumerate(terms))


def excludes_zero(bounds: Bounds) -> bool:
    """Whether both bounds are on one side of 0."""
    low, high = bounds
    return low > 0 or high < 0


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
    """A message if a true change of this size would give p < ALPHA in under four runs of five; otherwise None.

    There is none if the change that was seen is significant, since the cohort has then shown it.
    """
    if found.p < ALPHA:
        return None
    groups = count(found.groups, "independent group")
    # The p-value if every group moved the same way.
    least_p = min(1.0, 2.0 ** (1 - found.groups))
    if least_p >= ALPHA:
        return f"the cohort is too small to show any change: with {groups}, p cannot go under {least_p:.2g}"
    if effect <= 0:
        return None
    share = power(found.changes, effect)
    if share >= _ENOUGH_POWER:
        return None
    # Rounded down, so that what is under 80% never reads as 80%.
    chance = f"p would be under {ALPHA} in about {math.floor(100 * share)}% of runs"
    return f"the cohort is too small to show a change of {effect:g}: with {groups}, {chance}"


def _lower_bound(values: Grouped, mean: float) -> float:
    """The lower end of Agresti and Coull's interval, on the effective number of cases."""
    size = values.effective_groups / (_dispersion(values, mean) * _allowance_for_groups(values) ** 2)
    padded = size + _Z_95**2
    centre = (mean * size + _Z_95**2 / 2) / padded
    return max(0.0, centre - _Z_95 * math.sqrt(centre * (1 - centre) / padded))


def _dispersion(values: Grouped, mean: float) -> float:
    """The variance between groups, as a share of the most it can be, which is when each group scores 0 or 1."""
    most = mean * (1 - mean)
    if most <= 0:
        return 1.0
    groups = values.effective_groups
    observed = min(most, values.standard_error**2 * groups)
    # A sample may miss the rare group that scores 0, so its squared distance from the mean is counted in.
    return (groups * observed + mean**2) / (groups * most + mean**2)


def _difference_interval(changes: Grouped) -> Bounds:
    """Bonett and Price's interval of a paired difference, which counts in one group that rose and one that fell."""
    group_means = changes.sums / changes.sizes
    whole = max(1.0, float(np.abs(group_means).max()))
    groups = changes.effective_groups
    # Each moves as far as the groups that changed did, or whole if none did, and at least by one whole case.
    typical = (float((group_means**2).sum()) + whole**2) / (int(np.count_nonzero(group_means)) + 1)
    one_case = whole * groups / float(changes.sizes.sum())
    squared_step = max(typical, one_case**2)

    centre = changes.mean * groups / (groups + 2)
    observed_squares = changes.standard_error**2 * groups * (groups - 1)
    added_squares = 2 * squared_step + 2 * changes.mean * centre
    margin = _Z_95 * _allowance_for_groups(changes) * math.sqrt(observed_squares + added_squares) / (groups + 2)
    return max(-whole, centre - margin), min(whole, centre + margin)


def _allowance_for_groups(values: Grouped) -> float:
    """Korn and Graubard's allowance for having fewer groups than cases. It is 1 without groups."""
    cases = float(values.sizes.sum())
    # One large group leaves few degrees of freedom, however many small ones there are.
    return t_95(cases / float(values.sizes.max())) / t_95(cases)


def _p_values(samples: Array) -> Array:
    """The p-value of each row, which has the sums of the groups that changed."""
    changed = samples.shape[1]
    if changed <= _EXACT:
        # The bits of the numbers below 2**n are all the ways to flip n signs.
        flips = (np.arange(2**changed)[:, None] >> np.arange(changed)) & 1
        # Drawn patterns may miss the observed one, which is then counted in.
        unseen = 0
    else:
        flips = np.random.default_rng(0).integers(2, size=(_RESAMPLES, changed), dtype=np.int8)
        unseen = 1
    observed = np.abs(samples.sum(axis=1)) - 1e-9
    as_extreme = (np.abs(samples @ (1 - 2 * flips).T) >= observed[:, None]).sum(axis=1)
    return np.asarray((as_extreme + unseen) / (len(flips) + unseen))


def _steps(changes: Grouped) -> tuple[Array, Array]:
    """How far a group's sum moves when it moves, and the chance of each such step."""
    seen = np.abs(changes.sums[changes.sums != 0])
    # A few changes say little of the next. The rest up to FEWEST_GROUPS are taken to be of a whole group.
    unseen = max(0, FEWEST_GROUPS - len(seen))
    steps = np.concatenate([seen, changes.sizes])
    weights = np.concatenate([np.ones(len(seen)), np.full(len(changes), unseen / len(changes))])
    return steps, weights / weights.sum()


def _count_significant(samples: Array) -> int:
    sure = np.abs(samples.sum(axis=1)) > _SURELY_SIGNIFICANT * np.linalg.norm(samples, axis=1)
    significant = int(sure.sum())
    if not sure.all():
        significant += int((_p_values(samples[~sure]) < ALPHA).sum())
    return significant


def _normal_power(groups: int, shift: float, squares: float) -> float:
    """The power when the sum of all changes is near normal. `squares` is the expected sum of their squares."""
    threshold = _Z_95 * math.sqrt(squares)
    variance = squares - shift**2 / groups
    if variance <= 0:
        return 1.0
    total = NormalDist(shift, math.sqrt(variance))
    return 1 - total.cdf(threshold) + total.cdf(-threshold)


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


def _held_out_gain(seen: Array, held_out: Array) -> float:
    if seen.max() <= _LEAST_LEAD:
        return 0.0
    # Any of the settings that tie might have been chosen.
    return float(held_out[seen >= seen.max() - _LEAST_LEAD].mean())
