"""What an ablation or a rival is expected to do to a mean, against the full system."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import Any

from ..errors import InputError, at
from ..model.cohorts import ALL
from ..model.dataset import Dataset
from ..model.verdicts import Status, Verdict
from ..running.results import counted_by, kind_of_case, mean_of, why_unmeasurable
from ..running.runs import Run
from ..scoring.measures import TOKENS, Measure, parse_measure
from ..scoring.statistics import stated, too_small
from ..settings.values import Options, Placed
from ..text.wording import first_few
from .comparison import change, side_by_side, won_and_lost
from .gates import EPSILON, NUMBER

_EXPECT = re.compile(rf"(?:([^:]*):)?(.+?)\s(?:(drops|rises)\s*>=|(within)\s*(?:<=)?)\s*({NUMBER})\s*", re.IGNORECASE)


class Direction(StrEnum):
    """How a variant is expected to move a mean."""

    DROPS = "drops"
    RISES = "rises"
    WITHIN = "within"


@dataclass(frozen=True)
class Expectation:
    """What a variant should do to a cohort's mean."""

    cohort: str
    measure: Measure
    direction: Direction
    size: float

    def __str__(self) -> str:
        if self.direction is Direction.WITHIN:
            return f"{self.cohort}: {self.measure} within {self.size:g}"
        return f"{self.cohort}: {self.measure} {self.direction} >= {self.size:g}"

    def holds(self, delta: float) -> bool:
        """Whether this change in the mean is as expected."""
        if self.direction is Direction.WITHIN:
            return abs(delta) <= self.size + EPSILON
        if self.direction is Direction.RISES:
            return delta >= self.size - EPSILON
        return -delta >= self.size - EPSILON


def parse_expectations(texts: Iterable[Placed], options: Options, k: int, dataset: Dataset) -> tuple[Expectation, ...]:
    """The expectations of the variant with these options. Both it and the full system must reach each cutoff."""
    if type(options.get("k")) is int:
        k = min(k, options["k"])
    expectations = []
    for placed in texts:
        with at(placed.place):
            expectations.append(_parse_expectation(placed.text, k, dataset))
    return tuple(expectations)


def _parse_expectation(text: str, k: int, dataset: Dataset) -> Expectation:
    match = _EXPECT.fullmatch(text)
    if not match:
        raise InputError(f'{text!r} must read as "expert: R@5 drops >= 0.02", "R@5 rises >= 0.02" or "R@5 within 0.02"')
    measure = parse_measure(match[2].strip(), k)
    direction = Direction((match[3] or match[4]).casefold())
    return Expectation(dataset.cohort_named(match[1] or ALL), measure, direction, float(match[5]))


def check_expectations(
    expectations: Sequence[Expectation], full: Run, variant: Run, headline: str, data: Mapping[str, Any]
) -> Verdict:
    """The verdict on a variant that ran whole. The cases that it won and lost are added to its headline and data."""
    won, lost = won_and_lost(*side_by_side(full, variant))
    data = {**data, "won": won, "lost": lost}
    broken = []
    lines = [f"{headline}: {len(won)} won, {len(lost)} lost"]
    for expectation in expectations:
        verdict = _check_expectation(expectation, full, variant)
        if verdict.status is Status.PASSED:
            lines.append(verdict.message)
        else:
            broken.append(verdict.message)
    if not broken:
        return Verdict(Status.PASSED, "\n".join(lines), data)
    if won:
        lines.append(f"won: {first_few(won, 10)}")
    if lost:
        lines.append(f"lost: {first_few(lost, 10)}")
    return Verdict(Status.FAILED, "\n".join(broken + lines), data)


def _check_expectation(expectation: Expectation, full: Run, variant: Run) -> Verdict:
    measure = expectation.measure
    every_before, every_after = side_by_side(full, variant, expectation.cohort)
    before = counted_by(measure, every_before)
    after = counted_by(measure, every_after)
    if not before:
        empty = f"the cohort is empty: no {kind_of_case(measure)} case is in it"
        return Verdict(Status.FAILED, f"expected {expectation}, but {empty}")
    obstacle = why_unmeasurable(measure, before) or why_unmeasurable(measure, after)
    if obstacle:
        return Verdict(Status.FAILED, f"expected {expectation}, which cannot be checked: {obstacle}")
    found = change(measure, before, after)
    digits = measure.digits
    movement = f"it went {mean_of(measure, before):.{digits}f} -> {mean_of(measure, after):.{digits}f}"
    movement += f", {stated(found, digits)}"
    warning = too_small(found, expectation.size)
    if warning and measure.name != TOKENS:
        movement += f"\n{warning}"
    if expectation.holds(found.mean):
        return Verdict(Status.PASSED, f"expected {expectation}, and {movement}")
    return Verdict(Status.FAILED, f"expected {expectation}, but {movement}")
