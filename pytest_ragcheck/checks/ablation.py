"""Ablations: the system with one thing switched off, and what that is expected to do."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum

from ..errors import InputError, at, suggest
from ..model.cases import Case
from ..model.cohorts import ALL
from ..model.dataset import Dataset
from ..model.verdicts import Status, Verdict
from ..running.results import Result, answerable, errors_in, mean_of
from ..running.runs import Run
from ..scoring.measures import Measure, parse_measure
from ..scoring.statistics import stated, too_small
from ..settings.options import format_options
from ..settings.values import AblationSetting, Options
from ..text.wording import first_few
from .comparison import change, won_and_lost
from .gates import EPSILON, NUMBER

BUILT_IN: dict[str, Options] = {"no_boost": {"boost": 0}, "zero_margin": {"margin": 0}}
# The most changed cases that are asked again, each on both sides.
_MOST_ASKED_AGAIN = 5

_EXPECT = re.compile(rf"(?:([^:]*):)?(.+?)\s(?:(drops|rises)\s*>=|(within)\s*(?:<=)?)\s*({NUMBER})\s*", re.IGNORECASE)


class Direction(StrEnum):
    """How an ablation is expected to move a mean."""

    DROPS = "drops"
    RISES = "rises"
    WITHIN = "within"


@dataclass(frozen=True)
class Expectation:
    """What an ablation should do to a cohort's mean."""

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


@dataclass(frozen=True)
class Ablation:
    """The options that switch something off, and what is expected of that."""

    name: str
    options: Options
    expectations: tuple[Expectation, ...]


def parse_ablation(name: str, setting: AblationSetting, k: int, dataset: Dataset) -> Ablation:
    """The ablation that the settings declare, or the built-in one of that name."""
    options = setting.options or BUILT_IN.get(name)
    if not options or "=" in name:
        remedy = f"give it options (--rag-ablate NAME:KEY=VALUE, or set = {{...}}), or {suggest(name, BUILT_IN)}"
        raise InputError(f"the ablation {name!r} is not defined; {remedy}")
    if type(options.get("k")) is int:
        k = min(k, options["k"])
    expectations = []
    for expectation in setting.expect:
        with at(expectation.place):
            expectations.append(_parse_expectation(expectation.text, k, dataset))
    return Ablation(name, options, tuple(expectations))


def _parse_expectation(text: str, k: int, dataset: Dataset) -> Expectation:
    match = _EXPECT.fullmatch(text)
    if not match:
        raise InputError(f'{text!r} must read as "expert: R@5 drops >= 0.02", "R@5 rises >= 0.02" or "R@5 within 0.02"')
    measure = parse_measure(match[2].strip(), k)
    direction = Direction((match[3] or match[4]).casefold())
    return Expectation(dataset.cohort_named(match[1] or ALL), measure, direction, float(match[5]))


def check_ablation(ablation: Ablation, full: Run, ablated: Run) -> Verdict:
    """An ablation fails if it changes no ranking, changes none when asked again, or does not do what is expected."""
    before = full.cohort()
    after = ablated.cohort()
    options = format_options(ablation.options)
    errors = errors_in(before) or errors_in(after)
    if errors:
        return Verdict(Status.FAILED, f"{options} cannot be compared with the full system: {errors}")
    changed = [old.case.id for old, new in zip(before, after, strict=True) if old.ids != new.ids]
    if not changed:
        causes = "either the retriever ignores the option, or no case exercises it; wire it up, or add such a case"
        return Verdict(Status.FAILED, f"{options} changed no ranking of {len(before)}\n{causes}", {"changed": []})
    doubt = _doubt([full.dataset.by_id[id] for id in changed], full, ablated)
    if doubt:
        headline = f"{options} seemed to change {len(changed)} of {len(before)} rankings"
        return Verdict(Status.FAILED, f"{headline}, but {doubt}", {"changed": changed})
    won, lost = won_and_lost(before, after)
    data = {"changed": changed, "won": won, "lost": lost}
    broken = []
    lines = [f"{options} changed {len(changed)} of {len(before)} rankings: {len(won)} won, {len(lost)} lost"]
    for expectation in ablation.expectations:
        verdict = _check_expectation(expectation, full, ablated)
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


def _doubt(changed: Sequence[Case], full: Run, ablated: Run) -> str | None:
    """Why these changes cannot be put down to the ablation. None as soon as one shows a second time."""
    asked = changed[:_MOST_ASKED_AGAIN]
    for case in asked:
        before = _asked_again(case, full)
        after = _asked_again(case, ablated)
        errors = errors_in([before]) or errors_in([after])
        if errors:
            return f"that could not be confirmed: when asked again, {errors}"
        if before.ids != after.ids:
            return None
    return (
        f"when asked again, {first_few([case.id for case in asked])} had the same ranking with and without it\n"
        "the retriever's answers vary by themselves; make them repeatable, and see that the option is wired up"
    )


def _asked_again(case: Case, run: Run) -> Result:
    response = run.variant.system.search_again(case.request, run.variant)
    return Result.of(case, response, run.k, run.dataset.corpus)


def _check_expectation(expectation: Expectation, full: Run, ablated: Run) -> Verdict:
    before = answerable(full.cohort(expectation.cohort))
    after = answerable(ablated.cohort(expectation.cohort))
    if not before:
        return Verdict(Status.FAILED, f"expected {expectation}, but the cohort is empty")
    measure = expectation.measure
    found = change(measure, before, after)
    movement = f"it went {mean_of(measure, before):.3f} -> {mean_of(measure, after):.3f}, {stated(found)}"
    warning = too_small(found, expectation.size)
    if warning:
        movement += f"\n{warning}"
    if expectation.holds(found.mean):
        return Verdict(Status.PASSED, f"expected {expectation}, and {movement}")
    return Verdict(Status.FAILED, f"expected {expectation}, but {movement}")
