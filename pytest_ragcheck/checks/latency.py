"""Gates on how long a search takes."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from ..errors import InputError
from ..model.cases import Case
from ..model.cohorts import ALL
from ..model.dataset import Dataset
from ..model.verdicts import NotChecked, Status, Verdict
from ..running.timing import Timer, TimingFailed
from .gates import NUMBER

_ABOUT_LATENCY = re.compile(r"(?:[^:]*:)?\s*p[0-9]+\s*[<>=≤≥]", re.IGNORECASE)
_GATE = re.compile(rf"(?:([^:]*):)?\s*p([1-9][0-9]?|100)\s*(?:<=|≤)\s*({NUMBER})\s*(ms|s)\s*", re.IGNORECASE)


@dataclass(frozen=True)
class LatencyGate:
    """The longest that a percentile of a cohort's searches may take."""

    cohort: str
    percentile: int
    seconds: float
    # What it is when it does not hold: failed, or advisory.
    when_broken: Status = field(default=Status.FAILED, compare=False)

    @property
    def name(self) -> str:
        """What its test item is called."""
        return f"{self.cohort}-p{self.percentile}"


def is_about_latency(text: str) -> bool:
    """Whether a gate's text bounds a percentile, and not a measure."""
    return _ABOUT_LATENCY.match(text) is not None


def parse_latency_gate(text: str, dataset: Dataset, when_broken: Status = Status.FAILED) -> LatencyGate:
    """A gate such as "p95 <= 200ms"."""
    match = _GATE.fullmatch(text)
    if not match:
        raise InputError(f'the gate {text!r} must read as "p95 <= 200ms" for latency, or "P@5 >= 0.4" for precision')
    seconds = float(match[3])
    if match[4].lower() == "ms":
        seconds /= 1000
    return LatencyGate(dataset.cohort_named(match[1] or ALL), int(match[2]), seconds, when_broken)


def percentile(seconds: Sequence[float], share: int) -> float:
    """By nearest rank, so that it is a time which some search took."""
    return sorted(seconds)[math.ceil(share * len(seconds) / 100) - 1]


def measure_latency(timer: Timer, cases: Sequence[Case]) -> Verdict:
    """The median and the 95th percentile, with no bound on either."""
    try:
        seconds = timer.seconds(cases)
    except TimingFailed as reason:
        return Verdict(Status.FAILED, str(reason))
    p50 = percentile(seconds, 50)
    p95 = percentile(seconds, 95)
    message = f"p50 {p50 * 1000:.1f}ms, p95 {p95 * 1000:.1f}ms (n={len(seconds)})"
    return Verdict(Status.PASSED, message, {"p50": p50, "p95": p95})


def check_latency(gate: LatencyGate, timer: Timer, cases: Sequence[Case]) -> Verdict:
    """The verdict on the times of the gate's cohort."""
    try:
        seconds = timer.seconds(cases)
    except (NotChecked, TimingFailed) as reason:
        # Not a skip, which would leave the run green with its bound unchecked.
        return Verdict(gate.when_broken, str(reason))
    if not seconds:
        return Verdict(Status.FAILED, f"the cohort {gate.cohort} is empty")
    value = percentile(seconds, gate.percentile)
    measured = f"{gate.cohort}: p{gate.percentile} = {value * 1000:.1f}ms"
    bound = f"{gate.seconds * 1000:g}ms (n={len(seconds)})"
    data = {"cohort": gate.cohort, "measure": f"p{gate.percentile}", "value": value, "bound": gate.seconds}
    if value <= gate.seconds:
        return Verdict(Status.PASSED, f"{measured}, <= {bound}", data)
    return Verdict(gate.when_broken, f"{measured}, over {bound}", data)
