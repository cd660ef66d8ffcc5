"""How often the permutation test would show a true change, found by trying it on seeded cohorts like this one."""

import math
from statistics import NormalDist

import numpy as np

from .grouping import Array, Grouped
from .intervals import Z_95
from .permutation import ALPHA, FEWEST_GROUPS, p_values

_TRIALS = 1_000
# With more changed groups than this, the normal approximation is as close as the trials are.
_MANY = 150
# By Hoeffding's inequality, p is under ALPHA when the sum is this many times the root of the summed squares.
_SURELY_SIGNIFICANT = math.sqrt(2 * math.log(2 / ALPHA))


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


def _steps(changes: Grouped) -> tuple[Array, Array]:
    """How far a group's sum moves when it moves, and the chance of each such step."""
    seen = np.abs(changes.sums[changes.sums != 0])
    # A few changes say little of the next. Those lacking to FEWEST_GROUPS are taken to be of a whole group.
    lacking = max(0, FEWEST_GROUPS - len(seen))
    steps = np.concatenate([seen, changes.sizes])
    weights = np.concatenate([np.ones(len(seen)), np.full(len(changes), lacking / len(changes))])
    return steps, weights / weights.sum()


def _count_significant(samples: Array) -> int:
    sure = np.abs(samples.sum(axis=1)) > _SURELY_SIGNIFICANT * np.linalg.norm(samples, axis=1)
    significant = int(sure.sum())
    if not sure.all():
        significant += int((p_values(samples[~sure]) < ALPHA).sum())
    return significant


def _normal_power(groups: int, shift: float, squares: float) -> float:
    """The power when the sum of all changes is near normal. `squares` is the expected sum of their squares."""
    threshold = Z_95 * math.sqrt(squares)
    variance = squares - shift**2 / groups
    if variance <= 0:
        return 1.0
    total = NormalDist(shift, math.sqrt(variance))
    return 1 - total.cdf(threshold) + total.cdf(-threshold)
