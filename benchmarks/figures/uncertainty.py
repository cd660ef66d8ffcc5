"""The confidence intervals of docs/measurements.md.

With no arguments, the simulated ones. With JSON reports of one suite, coverage and power on their per-case values.
"""

import sys
from itertools import pairwise, product
from pathlib import Path

import numpy as np

from pytest_ragcheck import Report
from pytest_ragcheck.measures.statistics import difference, group_of, interval, power, too_small

sys.path.insert(0, str(Path(__file__).parents[2] / "tests" / "support"))

import simulated

SIZES = (10, 15, 20, 30, 50, 100, 200, 300)
rng = np.random.default_rng(0)


def row(name, coverages, widths=()):
    width = f"{np.mean(widths):.2f}" if widths else ""
    print(f"| {name} | {min(coverages):.1%} | {np.mean(coverages):.1%} | {width} |", flush=True)


def relative_width(bounds, rows):
    """The mean width, over that of a normal interval that knew the true standard error."""
    return np.diff(bounds).mean() / (3.92 * rows.mean(axis=1).std())


def means():
    exact = [simulated.exact_coverage(n, np.linspace(0.5, 0.95, 4501)) for n in range(10, 301)]
    row("mean of 0 or 1, exact", np.concatenate(exact))
    designs = [("single", 0, 4), ("fives", 0.3, 1), ("unequal", 0.1, 4), ("unequal", 0.7, 4), ("unequal", 1, 1)]
    for kind, correlation, most_gold in [*designs, ("fives", "rare", 8), ("one large", 0.3, 1), ("one large", 1, 1)]:
        coverages = []
        widths = []
        for n, mean in product(SIZES, np.linspace(0.5, 0.95, 10)):
            groups = simulated.layout(kind, n)
            rows = simulated.recalls(rng, 1500, groups, mean, correlation, most_gold)
            bounds = simulated.mean_intervals(rows, groups)
            coverages.append(simulated.share_holding(bounds, mean))
            if n >= 100:
                widths.append(relative_width(bounds, rows))
        row(f"mean, {kind}, correlation {correlation}, up to {most_gold} gold", coverages, widths)


def differences():
    chances = [(fall / 100, rise / 100) for fall in range(70) for rise in range(30)]
    exact = [simulated.exact_difference_coverage(n, chances) for n in (10, 15, 20, 30, 50)]
    row("difference of 0 or 1, exact", np.concatenate(exact))
    for kind, most_gold, together in [("single", 4, 1), ("unequal", 1, 1), ("unequal", 4, 0.5), ("one large", 2, 0.7)]:
        coverages = []
        widths = []
        for n, (fall, rise) in product((10, 30, 100), [(0.02, 0), (0.06, 0), (0.15, 0), (0.3, 0), (0.2, 0.1)]):
            groups = simulated.layout(kind, n)
            rows, truth = simulated.changes(rng, 1000, groups, fall, rise, most_gold, together)
            bounds = simulated.difference_intervals(rows, groups)
            coverages.append(simulated.share_holding(bounds, truth))
            if n >= 100 and fall >= 0.15:
                widths.append(relative_width(bounds, rows))
        row(f"difference, {kind}, up to {most_gold} gold, together {together}", coverages, widths)


def powers():
    for n, noise, effect in [
        (20, 0, 0.15),
        (20, 0, 0.4),
        (200, 0, 0.02),
        (200, 0, 0.05),
        (200, 0.05, 0.05),
        (200, 0.05, 0.09),
    ]:
        moved = round(noise * n)
        found = difference([1, -1] * moved + [0] * (n - 2 * moved))
        groups = simulated.layout("single", n)
        rows, _ = simulated.changes(rng, 2000, groups, noise + effect, noise)
        figures = f"{simulated.measured_power(rows, groups):.0%} | {power(found.changes, effect):.0%}"
        print(f"| {n} | {noise:.0%} | {effect} | {figures} | {too_small(found, effect) is not None} |", flush=True)


def subsamples(cases, values, n, trials):
    """Values and groups of about n cases, drawn a whole group at a time with replacement."""
    by_group = {}
    for case, value in zip(cases, values, strict=True):
        by_group.setdefault(group_of(case.id, case.group), []).append(value)
    members = list(by_group.values())
    for _ in range(trials):
        drawn = [
            members[index] for index in rng.integers(len(members), size=max(2, round(n * len(members) / len(cases))))
        ]
        yield np.concatenate(drawn), np.repeat(np.arange(len(drawn)), list(map(len, drawn))).tolist()


def real(paths):
    runs = [[case for case in Report.read(path).cases if case.measures] for path in paths]
    coverages = []
    for cases, measure, n in product(runs, ("R@1", "R@5", "R@10"), (10, 30, 100, 300)):
        values = [case.measures[measure] for case in cases]
        bounds = [interval(*sample) for sample in subsamples(cases, values, n, 1000)]
        coverages.append(simulated.share_holding(bounds, np.mean(values)))
    row("mean", coverages)

    coverages = []
    for (before, after), measure, n in product(pairwise(runs), ("R@5", "nDCG@10"), (10, 30, 100, 300)):
        values = [new.measures[measure] - old.measures[measure] for old, new in zip(before, after, strict=True)]
        found = [difference(*sample) for sample in subsamples(before, values, n, 500)]
        coverages.append(simulated.share_holding([each.interval for each in found], np.mean(values)))
        if n >= 100 and measure == "R@5":
            effect = abs(np.mean(values))
            measured = np.mean([each.p < 0.05 for each in found])
            said = np.mean([too_small(each, effect) is not None for each in found[:40]])
            print(f"n={n}, true change {effect:.3f}: power {measured:.0%}, called too small in {said:.0%}", flush=True)
    if coverages:
        row("difference", coverages)


if sys.argv[1:]:
    real(sys.argv[1:])
else:
    means()
    differences()
    powers()
