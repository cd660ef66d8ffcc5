"""Searching on a Dask cluster.

A retriever cannot be sent to another machine, so each task carries the `RetrieverSpec`, and a worker makes its own
retriever from that, once a run. Workers outlive runs, so they import the user's modules anew for each.
"""

import importlib
import inspect
import os
import sys
import sysconfig
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from ..core.errors import UnavailableError
from ..core.hits import Request, Response
from ..readers.decoding import decoding
from ..settings.services import Service
from ..settings.values import Options
from .cache import from_plain, to_plain
from .executors import DaskExecutor
from .loading import RetrieverSpec, function_name
from .searcher import Searcher

# What to do with a batch of requests, such as `Searcher.ask` with its k and options.
Ask = Callable[[Searcher, Sequence[Request]], list[Response]]


class Cluster:
    """The cluster at the settings' scheduler, as one system of a run uses it. `rival` is None for the full system."""

    def __init__(self, spec: RetrieverSpec, run: str, rival: str | None) -> None:
        self._spec = spec.with_absolute_paths()
        self._run = run
        self._rival = rival
        self._executor: DaskExecutor | None = None

    def connect(self) -> DaskExecutor:
        """The cluster's executor. The first call connects."""
        if self._executor is None:
            self._executor = DaskExecutor(str(self._spec.settings.scheduler))
        return self._executor

    def prepare(self, to_prepare: Mapping[str, Options]) -> None:
        """Prepare a user's retriever with each of these options, on one worker after another."""
        if self._spec.settings.retriever:
            job = self._job(partial(Searcher.ask, k=1, options={}), to_prepare)
            self.connect().on_each_worker(job.run_on_worker, ())

    def send(
        self, ask: Ask, batches: Sequence[Sequence[Request]], to_prepare: Mapping[str, Options]
    ) -> Iterator[tuple[Sequence[Request], list[Response]]]:
        """Each batch with its responses, as they come. A worker that joined late prepares its retriever first."""
        for batch, responses in self.connect().map(self._job(ask, to_prepare).run_on_worker, batches):
            yield batch, list(map(from_plain, responses))

    def release(self) -> str | None:
        """Have the workers close their searchers of a service. Returns the fault that one then finds, if any does."""
        if self._executor and isinstance(self._spec.settings.retriever, Service):
            faults = []
            # A cluster that has failed has said so already.
            with suppress(UnavailableError, OSError):
                faults = self._executor.on_each_worker(_release, (self._run, self._rival))
            return next(filter(None, faults), None)
        return None

    def close(self) -> None:
        """Disconnect, if it has connected."""
        if self._executor:
            self._executor.close()

    def _job(self, ask: Ask, to_prepare: Mapping[str, Options]) -> "_Job":
        return _Job(self._spec, self._run, self._rival, dict(to_prepare), ask)


@dataclass(frozen=True)
class _Job:
    """What a worker is sent with each batch."""

    spec: RetrieverSpec
    run: str
    rival: str | None
    to_prepare: Mapping[str, Options]
    ask: Ask

    def run_on_worker(self, requests: Sequence[Request]) -> list[dict[str, Any]]:
        """A response to each request, as plain data."""
        return list(map(to_plain, _WORKER.ask(self, requests)))


class _Worker:
    """A worker's retrievers: the full system and the rivals of the run that it last served.

    As in a local run, one thread imports, creates and calls a user's retriever, unless concurrency was asked for.
    """

    def __init__(self) -> None:
        self._thread = ThreadPoolExecutor(1, thread_name_prefix="ragcheck-retriever")
        self._turn = threading.Condition()
        self._calls_in_flight = 0
        self._run: str | None = None
        self._searchers: dict[str | None, Searcher] = {}
        self._has_users_modules = False
        # The folders from which any run has imported the user's code.
        self._folders: set[str] = set()

    def ask(self, job: _Job, requests: Sequence[Request]) -> list[Response]:
        """A response to each request, from the job's retriever."""
        settings = job.spec.settings
        with self._serving(job.run), settings.hiding(), decoding(settings.encoding, "--rag-encoding"):
            searcher = self._thread.submit(self._searcher, job).result()
            if settings.retriever and settings.concurrency == 1:
                return self._thread.submit(job.ask, searcher, requests).result()
            return job.ask(searcher, requests)

    def release(self, run: str, rival: str | None) -> str | None:
        """Close a system of a run that has ended."""
        with self._turn:
            if run == self._run and rival in self._searchers:
                return self._searchers.pop(rival).close()
        return None

    @contextmanager
    def _serving(self, run: str) -> Iterator[None]:
        """Runs take turns. They share sys.path and sys.modules, so a call might else import the other run's code."""
        with self._turn:
            self._turn.wait_for(lambda: run == self._run or not self._calls_in_flight)
            if run != self._run:
                self._run = run
                for searcher in self._searchers.values():
                    searcher.close()
                self._searchers = {}
                self._has_users_modules = False
            self._calls_in_flight += 1
        try:
            yield
        finally:
            with self._turn:
                self._calls_in_flight -= 1
                self._turn.notify_all()

    def _searcher(self, job: _Job) -> Searcher:
        if job.rival not in self._searchers:
            self._searchers[job.rival] = self._make(job.spec)
        searcher = self._searchers[job.rival]
        searcher.prepare(job.to_prepare)
        return searcher

    def _make(self, spec: RetrieverSpec) -> Searcher:
        settings = spec.settings
        reads_function = settings.corpus and not settings.index and function_name(settings.corpus, spec.folders)
        if isinstance(settings.retriever, str) or reads_function:
            self._forget_users_modules(spec.folders)
        return spec.make()

    def _forget_users_modules(self, folders: Sequence[Path]) -> None:
        """Have the user's modules imported again, or the worker would test an earlier run's code."""
        # Once a run, so that systems which share a module share its state, as they do in a local run.
        if self._has_users_modules:
            return
        self._has_users_modules = True
        self._folders.update(map(str, folders))
        for name, module in list(sys.modules.items()):
            if self._is_the_users(name, module):
                del sys.modules[name]
        sys.path[:] = [entry for entry in sys.path if entry not in self._folders]
        importlib.invalidate_caches()

    def _is_the_users(self, name: str, module: object) -> bool:
        if not inspect.ismodule(module) or name.startswith(("pytest_ragcheck", "ragcheck_retriever", "__")):
            return False
        file = str(vars(module).get("__file__"))
        if not file.endswith(".py") or "-packages" in file or file.startswith(sysconfig.get_path("stdlib")):
            return False
        return any(file.startswith(f"{folder}{os.sep}") for folder in self._folders)


_WORKER = _Worker()


def _release(system: tuple[str, str | None]) -> str | None:
    return _WORKER.release(*system)
