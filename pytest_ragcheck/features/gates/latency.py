"""How long a search takes, and gates on that such as "p95 <= 200ms".

Searches are timed one at a time, past every cache, after one that warms the retriever up. Where calls would compete, as
under xdist, nothing is timed, and a gate on latency is broken rather than skipped.
"""

import math
import re
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from ...core.cases import ALL, Case
from ...core.dataset import Dataset
from ...core.errors import FormatError
from ...core.naming import case_name
from ...core.verdicts import NotChecked, Status, Verdict
from ...evaluation.evaluation import Evaluation
from .means import NUMBER

_ABOUT_LATENCY = re.compile(r"(?:[^:]*:)?\s*p[0-9]+\s*[<>=≤≥]", re.IGNORECASE)
_GATE = re.compile(rf"(?:([^:]*):)?\s*p([1-9][0-9]?|100)\s*(?:<=|≤)\s*({NUMBER})\s*(ms|s)\s*", re.IGNORECASE)


class _TimingFailed(Exception):
    """A search that was to be timed met an error."""


class _Timer:
    """How long each case's search takes. A case is timed once, whichever checks need it."""

    def __init__(self, evaluation: Evaluation) -> None:
        self._variant = evaluation.run.variant
        self._warm_up = evaluation.dataset.cases[0]
        self._obstacle = _obstacle_to_timing(evaluation)
        self._seconds: dict[str, float] = {}
        self._is_warm = False
        self._failure: _TimingFailed | None = None

    def start(self) -> None:
        """Raise NotChecked if times would mean nothing. Else search once, so that no time includes a start-up."""
        if self._obstacle:
            raise NotChecked(f"latency is not measured {self._obstacle}")
        if self._failure:
            raise self._failure
        if not self._is_warm:
            self._search(self._warm_up)
            self._is_warm = True

    def time(self, case: Case) -> None:
        """Search for the case, and keep the time unless it has one already."""
        self._seconds.setdefault(case.id, self._search(case))

    def seconds(self, cases: Sequence[Case]) -> list[float]:
        """Each case's time in seconds, searching for any that has none yet."""
        self.start()
        for case in cases:
            if case.id not in self._seconds:
                self.time(case)
        return [self._seconds[case.id] for case in cases]

    def _search(self, case: Case, may_repeat: bool = True) -> float:
        started = time.perf_counter()
        response = self._variant.system.search_again(case.request, self._variant, timed=True)
        if response.error:
            self._failure = _TimingFailed(
                f"latency is not measured: the case {case_name(case)} met an error: {response.error}"
            )
            raise self._failure
        # A wait for a rate limit is ours, and no part of the search.
        if response.retries and may_repeat:
            return self._search(case, may_repeat=False)
        return time.perf_counter() - started


@dataclass(frozen=True)
class LatencyGate:
    """The longest that a percentile of a cohort's searches may take."""

    cohort: str
    percentile: int
    seconds: float
    # The verdict's status if the bound is broken: failed, or advisory.
    when_broken: Status = field(default=Status.FAILED, compare=False)

    @property
    def name(self) -> str:
        """The name of the gate's test item, such as all-p95."""
        return f"{self.cohort}-p{self.percentile}"


def check_latency(gate: LatencyGate, evaluation: Evaluation) -> Verdict:
    """The verdict on the times of the gate's cohort."""
    try:
        seconds = evaluation.shared(_Timer).seconds(evaluation.dataset.cohort(gate.cohort))
    except (NotChecked, _TimingFailed) as reason:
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


def is_about_latency(text: str) -> bool:
    """Whether a gate's text bounds a percentile, and not a measure."""
    return _ABOUT_LATENCY.match(text) is not None


def parse_latency_gate(text: str, dataset: Dataset, when_broken: Status = Status.FAILED) -> LatencyGate:
    """The gate that a text such as "p95 <= 200ms" describes."""
    match = _GATE.fullmatch(text)
    if not match:
        raise FormatError(f'the gate {text!r} must read as "p95 <= 200ms" for latency, or "P@5 >= 0.4" for precision')
    seconds = float(match[3])
    if match[4].lower() == "ms":
        seconds /= 1000
    return LatencyGate(dataset.cohort_named(match[1] or ALL), int(match[2]), seconds, when_broken)


def percentile(seconds: Sequence[float], share: int) -> float:
    """The percentile by nearest rank, so that it is a time which some search took."""
    return sorted(seconds)[math.ceil(share * len(seconds) / 100) - 1]


def measure_latency(evaluation: Evaluation) -> Verdict:
    """A verdict that states the median and the 95th percentile, with no bound on either."""
    try:
        seconds = evaluation.shared(_Timer).seconds(evaluation.dataset.cases)
    except _TimingFailed as reason:
        return Verdict(Status.FAILED, str(reason))
    p50 = percentile(seconds, 50)
    p95 = percentile(seconds, 95)
    message = f"p50 {p50 * 1000:.1f}ms, p95 {p95 * 1000:.1f}ms (n={len(seconds)})"
    return Verdict(Status.PASSED, message, {"p50": p50, "p95": p95})


def time_as_rounds(evaluation: Evaluation, benchmark: Any) -> None:
    """Time each case as one round of pytest-benchmark's fixture. The checks then use the same times."""
    timer = evaluation.shared(_Timer)
    cases = evaluation.dataset.cases
    waiting = iter(cases)
    # The check meets the same obstacle, and words it.
    with suppress(NotChecked, _TimingFailed):
        timer.start()
        benchmark.pedantic(timer.time, setup=lambda: ((next(waiting),), {}), rounds=len(cases))


def _obstacle_to_timing(evaluation: Evaluation) -> str | None:
    """Why times would mean nothing in this run, if they would not."""
    settings = evaluation.settings
    if settings.run:
        return "for a stored run; give a retriever"
    if evaluation.under_xdist:
        return "under xdist, where workers compete; run without -n"
    if settings.concurrency > 1:
        return "under concurrency, where calls compete; run with --rag-concurrency=1"
    if settings.scheduler:
        return "on a cluster; run without --rag-scheduler"
    return None
