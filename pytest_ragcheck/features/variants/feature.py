"""Sweeps: the cases at several values of k or of an option.

Ablations: the system with one thing switched off, and what that is expected to do.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from ...core.dataset import Dataset
from ...core.errors import InputError, suggest
from ...core.redaction import MASK
from ...core.verdicts import Status, Verdict
from ...evaluation.results import errors_in
from ...evaluation.runs import Run
from ...settings.options import format_options
from ...settings.values import AblationSetting, Options
from .comparison import Expectation, check_expectations, check_not_idle, parse_expectations, why_idle
from .fit import why_gold_does_not_fit

BUILT_IN: dict[str, Options] = {"no_boost": {"boost": 0}, "zero_margin": {"margin": 0}}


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
    return Ablation(name, options, parse_expectations(setting.expect, options, k, dataset))


def check_ablation(ablation: Ablation, full: Run, ablated: Run) -> Verdict:
    """An ablation fails if it changes no ranking, changes none when asked again, or does not do what is expected."""
    options = format_options(ablation.options)
    errors = errors_in(list(full)) or errors_in(list(ablated))
    obstacle = errors or why_gold_does_not_fit(full, ablated, full.dataset.cases)
    if obstacle:
        return Verdict(Status.FAILED, f"{options} cannot be compared with the full system: {obstacle}")
    idle = check_not_idle(ablation.options, full, ablated)
    if idle.status is Status.FAILED:
        return idle
    return check_expectations(ablation.expectations, full, ablated, idle.message, idle.data)


@dataclass(frozen=True)
class Sweep:
    """An option, or k, and the values to try."""

    key: str
    values: tuple[Any, ...]

    @property
    def points(self) -> dict[str, Options]:
        """The options of each point, by its name: KEY=VALUE."""
        points: dict[str, Options] = {}
        for number, value in enumerate(self.values, 1):
            options = {self.key: value}
            name = format_options(options)
            # Values that are secret all read alike.
            points[f"{name} ({number})" if MASK in name else name] = options
        return points


def check_sweep(sweep: Sweep, origin: str, full: Run, runs_by_point: Mapping[str, Sequence[Run]]) -> Verdict:
    """A sweep has no bound. It fails if a point cannot be retrieved or scored, or if no point changes a ranking.

    `runs_by_point` has the run of each point, and then those of its branches.
    """
    # The report sets each point beside the full system, which must therefore have run.
    errors = errors_in(full.cohort(origin))
    if errors:
        return Verdict(Status.FAILED, f"the points cannot be compared with the full system: {errors}")
    for point, runs in runs_by_point.items():
        for run in runs:
            errors = errors_in(run.cohort(origin))
            if errors:
                return Verdict(Status.FAILED, f"at {point}, {errors}")
        obstacle = why_gold_does_not_fit(full, runs[0], full.dataset.cohort(origin))
        if obstacle:
            return Verdict(Status.FAILED, f"{point} cannot be compared with the full system: {obstacle}")
    # An option may matter to other origins alone. Their cases are retrieved only if these show no change.
    cases = sorted(full.dataset.cases, key=lambda case: case.origin != origin)
    idle = why_idle(f"the sweep of {sweep.key}", cases, full, [runs[0] for runs in runs_by_point.values()])
    if idle:
        return Verdict(Status.FAILED, idle)
    return Verdict(Status.PASSED, f"ran {', '.join(runs_by_point)}")
