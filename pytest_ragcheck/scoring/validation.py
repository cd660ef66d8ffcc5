"""What it gains to choose the best of several settings, on cases that took no part in the choice."""

from collections.abc import Hashable, Sequence

import numpy as np

from .grouping import Array

FOLDS = 5
_REPEATS = 50
# A lead that is smaller is rounding.
_LEAST_LEAD = 1e-9


def cross_validated_gain(changes: Sequence[Sequence[float]], groups: Sequence[Hashable]) -> float | None:
    """The mean gain on held-out groups of the setting that is best on the others; None with fewer groups than folds.

    `changes` has, for each setting, each case's change against the present one. That stays where none is better.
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


def _held_out_gain(seen: Array, held_out: Array) -> float:
    if seen.max() <= _LEAST_LEAD:
        return 0.0
    # Any of the settings that tie might have been chosen.
    return float(held_out[seen >= seen.max() - _LEAST_LEAD].mean())
