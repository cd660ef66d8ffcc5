"""Gates on how long a search takes."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass

from ..errors import InputError
from ..model.cases import Case
from ..model.cohorts import ALL
from ..running.runs import Cohorts
from ..running.timing import NotMeasured, Timer
from .gates import NUMBER
from .verdict import Verdict

_ANY = re.compile(r"(?:[^:]*:)?\s*p[0-9]+\s*[<>=≤≥]", re.IGNORECASE)
_GATE = re.compile(rf"(?:([^:]*):)?\s*p([1-9][0-9]?|100)\s*(?:<=|≤)\s*({NUMBER})\s*(ms|s)\s*", re.IGNORECASE)


@dataclass(frozen=True)
class LatencyGate:
    cohort: str
    percentile: int
    seconds: float

    @property
    def name(self) -> str:
        return f"{self.cohort}-p{self.percentile}"


def parse_latency_gate(text: str, cohorts: Cohorts) -> LatencyGate | None:
    """None if the text is not about latency at all."""
    if not _ANY.match(text):
        return None
    if not (match := _GATE.fullmatch(text)):
        raise InputError(f'the gate {text!r} must read as "p95 <= 200ms" for latency, or "P@5 >= 0.4" for precision')
    seconds = float(match[3]) / (1000 if match[4].lower() == "ms" else 1)
    return LatencyGate(cohorts.named(match[1] or ALL), int(match[2]), seconds)


def percentile(seconds: Sequence[float], share: int) -> float:
    """By nearest rank, so that it is a time which some search took."""
    return sorted(seconds)[math.ceil(share * len(seconds) / 100) - 1]


def measure_latency(timer: Timer, cases: Sequence[Case]) -> Verdict:
    try:
        seconds = timer.seconds(cases)
    except NotMeasured as reason:
        return Verdict("failed" if reason.by_error else "not_checked", str(reason))
    p50, p95 = percentile(seconds, 50), percentile(seconds, 95)
    return Verdict(
        "passed", f"p50 {p50 * 1000:.1f}ms, p95 {p95 * 1000:.1f}ms (n={len(seconds)})", {"p50": p50, "p95": p95}
    )


def check_latency(gate: LatencyGate, timer: Timer, cases: Sequence[Case], advisory: bool) -> Verdict:
    try:
        seconds = timer.seconds(cases)
    except NotMeasured as reason:
        # Not a skip, which would leave the run green with its bound unchecked.
        return Verdict("advisory" if advisory else "failed", str(reason))
    if not seconds:
        return Verdict("failed", f"the cohort {gate.cohort} is empty")
    value = percentile(seconds, gate.percentile)
    held = value <= gate.seconds
    bound = f"{'<=' if held else 'over'} {gate.seconds * 1000:g}ms"
    message = f"{gate.cohort}: p{gate.percentile} = {value * 1000:.1f}ms, {bound} (n={len(seconds)})"
    data = {"cohort": gate.cohort, "measure": f"p{gate.percentile}", "value": value, "bound": gate.seconds}
    return Verdict("passed" if held else "advisory" if advisory else "failed", message, data)
