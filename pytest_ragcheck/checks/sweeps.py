"""Sweeps: the suite at several values of k or of an option."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from ..running.runner import Runner
from ..running.runs import Run
from ..settings.options import format_options
from ..settings.values import Options
from .verdict import Verdict, errors_in


@dataclass(frozen=True)
class Point:
    key: str
    value: Any

    @property
    def options(self) -> Options:
        return {self.key: self.value}

    @property
    def name(self) -> str:
        return format_options(self.options)


def points_of(sweeps: Mapping[str, Sequence[Any]]) -> list[Point]:
    points = (Point(key, value) for key, values in sweeps.items() for value in values)
    return list({point.name: point for point in points}.values())


def branch_runs(runner: Runner, point: Point) -> list[Run]:
    """The two branches at this point, if the retriever tells of them itself; a user's would triple the calls."""
    branches = runner.description.branches.values()
    if len(branches) != 2 or any(point.key in options for options in branches):
        return []
    return [runner.run({**point.options, **options}) for options in branches]


def run_sweep(runner: Runner, points: Sequence[Point], origin: str) -> Verdict:
    """A sweep has no bound; it fails only if a point could not be retrieved."""
    runner.run().cohort(origin)
    for point in points:
        for run in (runner.run(point.options), *branch_runs(runner, point)):
            if errors := errors_in(run.cohort(origin)):
                return Verdict("failed", f"at {point.name}, {errors}")
    return Verdict("passed", f"ran {', '.join(point.name for point in points)}")
