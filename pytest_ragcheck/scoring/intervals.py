"""95% intervals that keep their coverage on few cases, near 0 and 1, and with groups. See docs/statistics.md."""

import math

import numpy as np

from .grouping import Grouped

Z_95 = 1.959963984540054

Bounds = tuple[float, float]


def mean_interval(values: Grouped) -> Bounds:
    """Agresti and Coull's interval on the effective number of cases. The values lie between 0 and 1."""
    # The upper bound is the lower bound of what was missed.
    return _lower_bound(values, values.mean), 1 - _lower_bound(values, 1 - values.mean)


def _lower_bound(values: Grouped, mean: float) -> float:
    size = values.effective_groups / (_dispersion(values, mean) * _widening(values) ** 2)
    padded = size + Z_95**2
    centre = (mean * size + Z_95**2 / 2) / padded
    return max(0.0, centre - Z_95 * math.sqrt(centre * (1 - centre) / padded))


def _dispersion(values: Grouped, mean: float) -> float:
    """The variance between groups, as a share of the most it can be, which is when each group scores 0 or 1."""
    most = mean * (1 - mean)
    if most <= 0:
        return 1.0
    groups = values.effective_groups
    observed = min(most, values.standard_error**2 * groups)
    # A sample may lack the rare group that scores 0, so its squared distance from the mean is counted in.
    return (groups * observed + mean**2) / (groups * most + mean**2)


def difference_interval(changes: Grouped) -> Bounds:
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
