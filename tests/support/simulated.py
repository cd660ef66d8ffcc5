"""Seeded cohorts whose truth is known, for measuring the coverage of intervals and the power of the test."""

import numpy as np

from pytest_ragcheck.measures.statistics import difference, interval


def layout(kind, n):
    """The group of each of n cases."""
    if kind == "single":
        return np.arange(n)
    if kind == "fives":
        return np.arange(n) // 5
    if kind == "one large":
        return np.maximum(0, np.arange(n) - n // 3)
    assert kind == "unequal"
    return np.repeat(np.arange(n), np.resize([1, 6, 2, 3, 12, 1, 4, 2, 8, 1], n))[:n]


def recalls(rng, trials, groups, mean, correlation, most_gold):
    """Rows of recall for cases with 1 to `most_gold` gold entries. A group's entries share a chance of being found.

    With the correlation "rare", groups are alike but for a few that find nothing, which cause half of the misses.
    """
    shape = (trials, groups[-1] + 1)
    if correlation == 0:
        chances = np.full(shape, mean)
    elif correlation == "rare":
        dead = (1 - mean) / 2
        chances = (rng.random(shape) >= dead) * mean / (1 - dead)
    elif correlation == 1:
        chances = (rng.random(shape) < mean).astype(float)
    else:
        weight = 1 / correlation - 1
        chances = rng.beta(mean * weight, (1 - mean) * weight, shape)
    gold = rng.integers(1, most_gold + 1, (trials, len(groups)))
    return rng.binomial(gold, chances[:, groups]) / gold


def changes(rng, trials, groups, fall, rise, most_gold=1, together=1.0):
    """Rows of changes, and their true mean. Groups fall or rise; in one, each case moves with the chance `together`."""
    signs = rng.choice([-1, 1, 0], (trials, groups[-1] + 1), p=[fall, rise, 1 - fall - rise])
    shape = (trials, len(groups))
    steps = (rng.random(shape) < together) / rng.integers(1, most_gold + 1, shape)
    mean_step = together * np.mean(1 / np.arange(1, most_gold + 1))
    return signs[:, groups] * steps, (rise - fall) * mean_step


def share_holding(bounds, truth):
    bounds = np.array(bounds)
    return float(np.mean((bounds[:, 0] <= truth) & (truth <= bounds[:, 1])))


def mean_intervals(rows, groups):
    groups = groups.tolist()
    return np.array([interval(row, groups) for row in rows])


def difference_intervals(rows, groups):
    groups = groups.tolist()
    return np.array([difference(row, groups).interval for row in rows])


def exact_coverage(n, means):
    """For n cases that score 0 or 1: the chance that the interval holds each of these true means."""
    from scipy import stats

    bounds = np.array([interval([1] * found + [0] * (n - found)) for found in range(n + 1)])
    holds = (bounds[:, :1] <= means) & (means <= bounds[:, 1:])
    return (stats.binom.pmf(np.arange(n + 1)[:, None], n, means) * holds).sum(axis=0)


def exact_difference_coverage(n, chances):
    """The same for cases that fall by 1, rise by 1 or stay, at each pair of chances of a fall and a rise."""
    from scipy import stats

    counts = []
    bounds = []
    for fell in range(n + 1):
        for rose in range(n + 1 - fell):
            counts.append((fell, rose, n - fell - rose))
            bounds.append(difference([-1] * fell + [1] * rose + [0] * (n - fell - rose)).interval)
    low, high = np.transpose(bounds)
    coverage = []
    for fall, rise in chances:
        likelihoods = stats.multinomial.pmf(counts, n, [fall, rise, 1 - fall - rise])
        coverage.append(likelihoods[(low <= rise - fall) & (rise - fall <= high)].sum())
    return np.array(coverage)


def measured_power(rows, groups):
    groups = groups.tolist()
    return float(np.mean([difference(row, groups).p < 0.05 for row in rows]))
