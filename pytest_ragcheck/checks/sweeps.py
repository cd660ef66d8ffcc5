"""Sweeps: the cases at several values of k or of an option."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from ..model.verdicts import Status, Verdict
from ..running.results import errors_in
from ..running.runs import Run
from ..settings.options import format_options
from ..settings.values import Options
from ..text.redaction import MASK
from .idle import why_idle
from .rival_fit import why_gold_does_not_fit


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
