"""Bounds for gates: a little under today's means, by as much as a harmless change may move them."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from ..model.mutants import Means
from .measures import ABSTAIN, Measure

# A harmless change is taken to turn this share of the cases, either way. The slack is twice the spread of that.
HARMLESS_SHARE = 0.02
# Whatever the size of a suite, some gate on its order has no more slack than this.
MOST_SLACK = 0.04
_SPARE_CASES = 1.5
_DIGITS = 3


@dataclass(frozen=True)
class Cohort:
    """A cohort's size and today's means."""

    name: str
    answerable: int
    unanswerable: int
    means: Mapping[str, float]


@dataclass(frozen=True)
class Bound:
    """A least value for the mean of `n` cases, which is `value` today."""

    cohort: str
    measure: str
    value: float
    least: float
    n: int

    def __str__(self) -> str:
        return f"{self.cohort}: {self.measure} >= {self.least:g}"

    def catches(self, means: Means) -> bool:
        """Whether results with these means would fail it."""
        return means.get(self.cohort, {}).get(self.measure, self.value) < self.least - 1e-9


def gated_measures(k: int) -> list[Measure]:
    """One for what is found, and one for its order."""
    return [Measure("R", k), order_measure(k)]


def order_measure(k: int) -> Measure:
    """The measure by which a mutant's cost is told."""
    return Measure("nDCG", min(k, 10))


def slack_for(n: int) -> float:
    """How far a harmless change may move the mean of so many cases. One case may always be lost."""
    return max(2 * math.sqrt(HARMLESS_SHARE / n), _SPARE_CASES / n)


def suggested_bounds(origins: Sequence[Cohort], whole: Cohort, k: int) -> list[Bound]:
    """Those of each origin, and one over all cases where theirs are too loose. None is 0, which could never fail."""
    order = str(order_measure(k))
    bounds = []
    for cohort in origins:
        is_whole = cohort.answerable == whole.answerable
        if cohort.answerable:
            for measure in map(str, gated_measures(k)):
                bounds.append(_bound(cohort, measure, cohort.answerable, is_capped=is_whole and measure == order))
        if cohort.unanswerable:
            bounds.append(_bound(cohort, str(ABSTAIN), cohort.unanswerable, is_capped=False))
    sizes = [cohort.answerable for cohort in origins if cohort.answerable]
    if len(sizes) > 1 and slack_for(min(sizes)) > MOST_SLACK:
        bounds.append(_bound(whole, order, whole.answerable, is_capped=True))
    return [bound for bound in bounds if bound.least > 0]


def _bound(cohort: Cohort, measure: str, n: int, is_capped: bool) -> Bound:
    value = cohort.means[measure]
    # With very few cases, a gate that let one go would let all go.
    slack = min(slack_for(n), value / 2)
    if is_capped:
        slack = min(slack, MOST_SLACK)
    return Bound(cohort.name, measure, value, _rounded_down(value - slack), n)


def _rounded_down(number: float) -> float:
    return float(math.floor(number * 10**_DIGITS + 1e-6) / 10**_DIGITS)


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
