"""Timing the retriever, one uncached search at a time."""

import time
from collections.abc import Sequence

from ..model.cases import Case
from ..model.verdicts import NotChecked
from ..settings.values import Settings
from ..text.wording import one_line
from .systems import Variant


class TimingFailed(Exception):
    """A search that was to be timed met an error."""


def obstacle_to_timing(settings: Settings, under_xdist: bool) -> str | None:
    """Why times would mean nothing in this run, if they would not."""
    if settings.run:
        return "for a stored run; give a retriever"
    if under_xdist:
        return "under xdist, where workers compete; run without -n"
    if settings.concurrency > 1:
        return "under concurrency, where calls compete; run with --rag-concurrency=1"
    if settings.scheduler:
        return "on a cluster; run without --rag-scheduler"
    return None


class Timer:
    """How long each case's search takes. A case is timed once, whichever checks need it."""

    def __init__(self, variant: Variant, warm_up: Case, obstacle: str | None) -> None:
        self._variant = variant
        self._warm_up = warm_up
        self._obstacle = obstacle
        self._seconds: dict[str, float] = {}
        self._is_warm = False
        self._failure: TimingFailed | None = None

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
        """The time of each case."""
        self.start()
        for case in cases:
            if case.id not in self._seconds:
                self.time(case)
        return [self._seconds[case.id] for case in cases]

    def _search(self, case: Case, may_repeat: bool = True) -> float:
        started = time.perf_counter()
        response = self._variant.system.search_again(case.request, self._variant, timed=True)
        if response.error:
            self._failure = TimingFailed(
                f"latency is not measured: the case {one_line(case.id)} met an error: {response.error}"
            )
            raise self._failure
        # A wait for a rate limit is ours, and no part of the search.
        if response.retries and may_repeat:
            return self._search(case, may_repeat=False)
        return time.perf_counter() - started
