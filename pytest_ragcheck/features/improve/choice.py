"""Choosing among many changes on few cases, without promising what only fits their noise.

The best of many settings looks better than it is, in two ways. It may be no gain at all, so it must stand out more than
the best of as many would by chance. And its gain is too high, so the gain that is promised is that of choosing on some
groups of cases and measuring on the others.
"""

import math
from collections.abc import Hashable, Sequence
from typing import NamedTuple

import numpy as np

from ...measures.statistics import Array, Bounds, cross_validated_gain, difference

# How often a change may be offered where none helps. It is under 5% by what 2,000 flips may be off.
_LEVEL = 0.04
_FLIPS = 2_000
_FLIPS_AT_ONCE = 100
# A setting that is this many standard errors worse cannot lead, and does not count as a try (Hansen, 2005).
_CLEARLY_WORSE = -2.0
# What the normal distribution exceeds one time in ten.
_Z_90 = 1.2816
# What a case gains in nDCG when its one gold goes from the second rank to the first.
_ONE_RANK = 1 - 1 / math.log2(3)
# A smaller gain is not worth building.
LEAST_GAIN = 0.01


class Choice(NamedTuple):
    """The best setting of one kind of change, by its position, and what can be promised of it."""

    position: int
    gain: float
    interval: Bounds


class Choices(NamedTuple):
    """The choices that hold up, best first, and the smallest gain that would have shown nine times in ten."""

    held: list[Choice]
    smallest_gain: float | None


def choose(kinds: Sequence[str], changes: Array, groups: Sequence[Hashable]) -> Choices:
    """`changes` has a row for each setting, with each case's change in the measure. `kinds` names each row's kind."""
    number_of = {group: number for number, group in enumerate(sorted(set(groups), key=repr))}
    numbers = [number_of[group] for group in groups]
    sums = np.array([np.bincount(numbers, weights=row) for row in changes])
    spreads = np.linalg.norm(sums, axis=1)
    scores = sums.sum(axis=1) / np.maximum(spreads, 1e-12)
    tried = (spreads > 0) & (scores > _CLEARLY_WORSE)
    if not spreads.any():
        return Choices([], None)
    threshold = _best_by_chance(sums[tried] / spreads[tried, None]) if tried.any() else _Z_90

    held = []
    left = np.ones(len(kinds), dtype=bool)
    means = changes.mean(axis=1)
    while (standing_out := left & (scores > threshold + 1e-9)).any():
        best = int(np.argmax(np.where(standing_out, means, -np.inf)))
        of_kind = np.array([kind == kinds[best] for kind in kinds])
        # It was chosen among the settings of its kind, and among those of every kind that it comes before.
        gain = min(cross_validated_gain(changes[rows].tolist(), groups) or 0 for rows in (of_kind, left))
        gain = min(gain, float(means[best]))
        left &= ~of_kind
        interval = difference(changes[best].tolist(), groups).interval
        if interval is not None:
            low, high = (bound - float(means[best]) + gain for bound in interval)
            if gain >= LEAST_GAIN and low > 0:
                held.append(Choice(best, gain, (low, high)))
    typical_error = float(np.median(spreads[spreads > 0])) / len(groups)
    needed = threshold + _Z_90
    # However little the settings vary, one that wins so many groups and loses none scores only their number's root.
    smallest = max(needed * typical_error, needed**2 * _ONE_RANK / len(number_of), LEAST_GAIN)
    return Choices(sorted(held, key=lambda choice: -choice.gain), smallest)


def _best_by_chance(scaled: Array) -> float:
    """What the best row exceeds in 4% of runs if none gains: each group's sign is flipped, in all rows at once."""
    rng = np.random.default_rng(0)
    best = []
    for _ in range(_FLIPS // _FLIPS_AT_ONCE):
        signs = 1.0 - 2 * rng.integers(2, size=(scaled.shape[1], _FLIPS_AT_ONCE))
        best += (scaled @ signs).max(axis=0).tolist()
    return float(sorted(best)[math.ceil((1 - _LEVEL) * _FLIPS)])
