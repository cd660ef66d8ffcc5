"""Suggested bounds for gates: a little under today's means, by as much as a harmless change may move them.

`rag-cases gates` prints them, and the report of a surviving mutant names the one that would have caught it.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import NormalDist

from ...measures.measures import ABSTAIN, Measure

# A harmless change is taken to turn this share of the cases, either way.
HARMLESS_SHARE = 0.02
# Whatever the size of a suite, some gate on its order has no more slack than this.
_MOST_SLACK = 0.04
_SPARE_CASES = 1.5
_DIGITS = 3

# By cohort, and then by measure.
Means = Mapping[str, Mapping[str, float]]


@dataclass(frozen=True)
class Cohort:
    """A cohort's size and today's means."""

    name: str
    answerable: int
    unanswerable: int
    means: Mapping[str, float]


@dataclass(frozen=True)
class Bound:
    """A least value for the mean of `n` cases, which is `value` today. It `is_cut_short` if its slack was capped."""

    cohort: str
    measure: str
    value: float
    least: float
    n: int
    is_cut_short: bool = False

    def __str__(self) -> str:
        return f"{self.cohort}: {self.measure} >= {self.least:g}"

    def catches(self, means: Means) -> bool:
        """Whether results with these means would fail it."""
        return means.get(self.cohort, {}).get(self.measure, self.value) < self.least - 1e-9


def gated_measures(k: int) -> list[Measure]:
    """The measures that suggested gates bound: recall for what is found, and nDCG for its order."""
    return [Measure("R", k), order_measure(k)]


def order_measure(k: int) -> Measure:
    """The measure of a ranking's order: nDCG at k, or at 10 if k is larger."""
    return Measure("nDCG", min(k, 10))


def suggested_bounds(origins: Sequence[Cohort], whole: Cohort, k: int) -> list[Bound]:
    """The bounds for each origin, and one on all cases if theirs are too loose. A bound of 0 is left out."""
    order = str(order_measure(k))
    wanted = []
    for cohort in origins:
        if cohort.answerable:
            wanted += [(cohort, str(measure), cohort.answerable) for measure in gated_measures(k)]
        if cohort.unanswerable:
            wanted.append((cohort, str(ABSTAIN), cohort.unanswerable))
    wanted = [(cohort, measure, n) for cohort, measure, n in wanted if cohort.means[measure] > 0]
    gates = len(wanted)
    sizes = [n for _, measure, n in wanted if measure == order]
    if sizes and min(sizes) < whole.answerable and _slack_for(min(sizes), gates) > _MOST_SLACK:
        wanted.append((whole, order, whole.answerable))
    bounds = []
    for cohort, measure, n in wanted:
        value = cohort.means[measure]
        # With very few cases, a gate that let one go would let all go.
        slack = min(_slack_for(n, gates), value / 2)
        is_cut_short = measure == order and n == whole.answerable and slack > _MOST_SLACK
        if is_cut_short:
            slack = _MOST_SLACK
        bounds.append(Bound(cohort.name, measure, value, _rounded_down(value - slack), n, is_cut_short))
    return [bound for bound in bounds if bound.least > 0]


def bound_that_catches(means: Means, origins: Sequence[Cohort], whole: Cohort, k: int) -> Bound | None:
    """A suggested bound that these means fail or, if none does, one halfway to the mean that fell furthest."""
    halfway = []
    for cohort in origins:
        for measure, value in means.get(cohort.name, {}).items():
            least = _rounded_down((cohort.means[measure] + value) / 2)
            n = cohort.unanswerable if measure == str(ABSTAIN) else cohort.answerable
            halfway.append(Bound(cohort.name, measure, cohort.means[measure], least, n))
    for bounds in (suggested_bounds(origins, whole, k), halfway):
        catching = [bound for bound in bounds if bound.catches(means)]
        if catching:
            return max(catching, key=lambda bound: bound.least - means[bound.cohort][bound.measure])
    return None


def _slack_for(n: int, gates: int) -> float:
    """How far a harmless change may move the mean of `n` cases. One case may always be lost.

    Any of the `gates` fails the run, so they share the chance of a false alarm that one has at twice the spread.
    """
    normal = NormalDist()
    spreads = -normal.inv_cdf(normal.cdf(-2) / gates)
    return max(spreads * math.sqrt(HARMLESS_SHARE / n), _SPARE_CASES / n)


def _rounded_down(number: float) -> float:
    return float(math.floor(number * 10**_DIGITS + 1e-6) / 10**_DIGITS)
