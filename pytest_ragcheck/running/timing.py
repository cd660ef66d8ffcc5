"""Timing the retriever, one uncached search at a time."""

import time
from collections.abc import Sequence

from ..model.cases import Case
from .answers import Question
from .runner import Runner


class NotMeasured(Exception):
    """Why there is no latency to report."""

    def __init__(self, reason: str, by_error: bool = False) -> None:
        super().__init__(reason)
        self.by_error = by_error


class Timer:
    def __init__(self, runner: Runner, under_xdist: bool = False) -> None:
        self.taken: dict[str, float] = {}
        self._runner = runner
        self._under_xdist = under_xdist
        self._warm = False
        self._error: NotMeasured | None = None

    def start(self) -> None:
        """Raise NotMeasured if times would mean nothing. Else search once, so that no time includes a start-up."""
        settings = self._runner.settings
        obstacles = {
            "for a stored run; give a retriever": self._runner.stored,
            "under xdist, where workers compete; run without -n": self._under_xdist,
            "under concurrency, where calls compete; run with --rag-concurrency=1": settings.concurrency > 1,
            "on a cluster; run without --rag-scheduler": settings.scheduler,
        }
        if obstacle := next((reason for reason, present in obstacles.items() if present), None):
            raise NotMeasured(f"latency is not measured {obstacle}")
        if self._error:
            raise self._error
        if not self._warm:
            self._search(self._runner.cohorts.cases[0])
            self._warm = True

    def time(self, case: Case) -> None:
        self.taken.setdefault(case.id, self._search(case))

    def seconds(self, cases: Sequence[Case]) -> list[float]:
        self.start()
        for case in cases:
            if case.id not in self.taken:
                self.time(case)
        return [self.taken[case.id] for case in cases]

    def _search(self, case: Case) -> float:
        started = time.perf_counter()
        answer = self._runner.fetcher.ask_again(Question(case.query, case.scope), self._runner.base, timed=True)
        if answer.error:
            self._error = NotMeasured(f"latency is not measured: the case {case.id} met an error: {answer.error}", True)
            raise self._error
        return time.perf_counter() - started
