"""95% intervals that keep their coverage on few cases, near 0 and 1, and with groups. See docs/statistics.md."""

import math

import numpy as np

from .grouping import Grouped

Z_95 = 1.959963984540054

Bounds = tuple[float, float]


def mean_interval(values: Grouped) -> Bounds:
    """Agresti and Coull's interval on the effective number of cases. The values lie between 0 and 1."""
    size = values.effective_groups / (_dispersion(values) * _widening(values) ** 2)
    padded = size + Z_95**2
    centre = (values.mean * size + Z_95**2 / 2) / padded
    margin = Z_95 * math.sqrt(centre * (1 - centre) / padded)
    return max(0.0, centre - margin), min(1.0, centre + margin)


def _dispersion(values: Grouped) -> float:
    """The variance between groups, as a share of the most it can be, which is when each group scores 0 or 1."""
    most = values.mean * (1 - values.mean)
    if most <= 0:
        return 1.0
    groups = values.effective_groups
    observed = min(1.0, values.standard_error**2 * groups / most)
    # A sample may lack the rare group that fails whole, so one is counted in. Near 0 or 1 few groups tell anything.
    telling = groups * 4 * most
    return (telling * observed + 1) / (telling + 1)


def difference_interval(changes: Grouped) -> Bounds:
    """Bonett and Price's interval of a paired difference, which counts in one group that rose and one that fell."""
    group_means = changes.sums / changes.sizes
    whole = max(1.0, float(np.abs(group_means).max()))
    # The two move by as much as those that changed did, and by a whole case if none did.
    squared_step = (float((group_means**2).sum()) + whole**2) / (int(np.count_nonzero(group_means)) + 1)

    groups = changes.effective_groups
    centre = changes.mean * groups / (groups + 2)
    observed_squares = changes.standard_error**2 * groups * (groups - 1)
    added_squares = 2 * squared_step + 2 * changes.mean * centre
    margin = Z_95 * _widening(changes) * math.sqrt(observed_squares + added_squares) / (groups + 2)
    return max(-whole, centre - margin), min(whole, centre + margin)


def _widening(values: Grouped) -> float:
    """Korn and Graubard's allowance for having fewer groups than cases. It is 1 without groups."""
    cases = float(values.sizes.sum())
    # One large group leaves few degrees of freedom, however many small ones stand beside it.
    return t_95(cases / float(values.sizes.max())) / t_95(cases)


def t_95(freedom: float) -> float:
    """The 97.5% point of Student's t, by Fisher's expansion. It is within 1% from 2 degrees of freedom up."""
    z = Z_95
    terms = (
        z,
        (z**3 + z) / 4,
        (5 * z**5 + 16 * z**3 + 3 * z) / 96,
        (3 * z**7 + 19 * z**5 + 17 * z**3 - 15 * z) / 384,
        (79 * z**9 + 776 * z**7 + 1482 * z**5 - 1920 * z**3 - 945 * z) / 92160,
    )
    return sum(term / freedom**order for order, term in enumerate(terms))
