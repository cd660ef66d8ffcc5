"""The paired permutation test, which flips the sign of a whole group at a time. It is seeded."""

import math

import numpy as np

from .grouping import Array

ALPHA = 0.05
# Fewer groups than this cannot give p < ALPHA, even if all move the same way.
FEWEST_GROUPS = 6
RESAMPLES = 10_000
# With more changed groups than this the central limit holds, and resampling would only cost time.
LARGE = 2_000
# Up to this many changed groups, every pattern of signs is tried.
_EXACT = 13


def p_value(sums: Array) -> float:
    """The two-sided p-value of these groups' summed changes."""
    changed = sums[sums != 0]
    if len(changed) > LARGE:
        return math.erfc(abs(changed.sum()) / math.sqrt(2 * (changed**2).sum()))
    return float(p_values(changed[None, :])[0])


def p_values(samples: Array) -> Array:
    """The p-value of each row, which holds the sums of the groups that changed."""
    changed = samples.shape[1]
    if changed <= _EXACT:
        # The bits of the numbers below 2**n are all the ways to flip n signs.
        flips = (np.arange(2**changed)[:, None] >> np.arange(changed)) & 1
        # Drawn patterns may lack the observed one, which is then counted in.
        unseen = 0
    else:
        flips = np.random.default_rng(0).integers(2, size=(RESAMPLES, changed), dtype=np.int8)
        unseen = 1
    observed = np.abs(samples.sum(axis=1)) - 1e-9
    as_extreme = (np.abs(samples @ (1 - 2 * flips).T) >= observed[:, None]).sum(axis=1)
    return np.asarray((as_extreme + unseen) / (len(flips) + unseen))
