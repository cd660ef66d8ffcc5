"""Sweeps: the cases at several values of k or of an option."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from ..model.verdicts import Status, Verdict
from ..running.results import errors_in
from ..running.runs import Run
from ..settings.options import format_options
from ..settings.values import Options


@dataclass(frozen=True)
class Sweep:
    """An option, or k, and the values to try."""

    key: str
    values: tuple[Any, ...]

    @property
    def points(self) -> dict[str, Options]:
        """The options of each point, by its name: KEY=VALUE."""
        points: dict[str, Options] = {}
        for value in self.values:
            options = {self.key: value}
            points[format_options(options)] = options
        return points


def check_sweep(origin: str, full: Run, runs_by_point: Mapping[str, Sequence[Run]]) -> Verdict:
    """A sweep has no bound; it fails only if a point could not be retrieved."""
    # The report sets each point beside the full system, which must therefore have run.
    full.cohort(origin)
    for point, runs in runs_by_point.items():
        for run in runs:
            errors = errors_in(run.cohort(origin))
            if errors:
                return Verdict(Status.FAILED, f"at {point}, {errors}")
    return Verdict(Status.PASSED, f"ran {', '.join(runs_by_point)}")
