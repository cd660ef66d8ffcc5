"""The part of a search that runs on a Dask worker."""

import threading
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TypeVar

from ..model.requests import Request, Response
from ..readers.encoding_setting import decoding
from ..settings.values import Options
from .loading import Recipe
from .portable import portable
from .searcher import Searcher

Value = TypeVar("Value")


@dataclass(frozen=True)
class RemoteSearch:
    """What a worker is sent. It makes each system's retriever once a run."""

    run: str
    # None for the full system.
    rival: str | None
    recipe: Recipe
    k: int
    options: Options
    # The options with which the retriever is prepared before it searches.
    to_prepare: Mapping[str, Options]

    def ask(self, requests: list[Request]) -> list[Response]:
        """A response to each request."""
        timeout = self.recipe.settings.timeout
        responses = _retrievers.call(self, lambda searcher: searcher.ask(requests, self.k, self.options, timeout))
        return list(map(portable, responses))

    def ask_again(self, request: Request) -> Response:
        """The response from a new call, after the retriever has been told to forget."""
        timeout = self.recipe.settings.timeout
        response = _retrievers.call(self, lambda searcher: searcher.ask_again(request, self.k, self.options, timeout))
        return portable(response)


class _Retrievers:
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

    def call(self, search: RemoteSearch, work: Callable[[Searcher], Value]) -> Value:
        """The value of `work`, which is given the retriever of this search."""
        settings = search.recipe.settings
        with self._serving(search.run), settings.hiding(), decoding(settings.encoding, "--rag-encoding"):
            searcher = self._thread.submit(self._searcher, search).result()
            if settings.retriever and settings.concurrency == 1:
                return self._thread.submit(work, searcher).result()
            return work(searcher)

    @contextmanager
    def _serving(self, run: str) -> Iterator[None]:
        """Runs take turns. They share sys.path and sys.modules, so a call might else import the other run's code."""
        with self._turn:
            self._turn.wait_for(lambda: run == self._run or not self._calls_in_flight)
            if run != self._run:
                self._run = run
                self._searchers = {}
                self._has_users_modules = False
            self._calls_in_flight += 1
        try:
            yield
        finally:
            with self._turn:
                self._calls_in_flight -= 1
                self._turn.notify_all()

    def _searcher(self, search: RemoteSearch) -> Searcher:
        if search.rival not in self._searchers:
            # Once a run, so that systems which share a module share its state, as they do in a local run.
            if search.recipe.imports_users_modules and not self._has_users_modules:
                search.recipe.forget_users_modules()
                self._has_users_modules = True
            self._searchers[search.rival] = search.recipe.make_on_worker()
        searcher = self._searchers[search.rival]
        searcher.prepare(search.to_prepare)
        return searcher


_retrievers = _Retrievers()
