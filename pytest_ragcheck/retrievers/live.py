"""A system that calls a retriever.

How requests reach a retriever: one by one, in batches, side by side, or on a cluster.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, TextIO

from ..core.description import Description, Limit
from ..core.extensions import guarded
from ..core.hits import Request, Response
from ..core.progress import Progress
from ..settings.values import Options, Settings
from .cache import Key, ResponseCache
from .executors import DaskExecutor, Executor, LocalExecutor
from .loading import RemoteSearch, RetrieverSpec
from .searcher import Searcher, is_alarm
from .systems import System, Variant, checked_limits, databases_of

if TYPE_CHECKING:
    from .loop import BorrowedLoop

BATCH_SIZE = 256
# Small enough to spread over workers, and to lose little when one dies.
REMOTE_BATCH_SIZE = 16


class Dispatcher:
    """Sends requests as the settings' concurrency, timeout and scheduler say."""

    def __init__(self, recipe: RetrieverSpec, run: str, rival: str | None) -> None:
        self._recipe = recipe.with_absolute_paths()
        self._settings = recipe.settings
        self._cluster: DaskExecutor | None = None
        self._run = run
        self._rival = rival
        # The options with which each instance of the retriever is prepared before it searches.
        self._to_prepare: dict[str, Options] = {}

    @property
    def is_parallel(self) -> bool:
        """Whether several calls can be in flight at once."""
        return self._settings.concurrency > 1 or self._settings.scheduler is not None

    def connect(self) -> Executor:
        """Where calls run. A cluster is connected to once."""
        if self._settings.scheduler is None:
            return LocalExecutor(self._settings.concurrency)
        if self._cluster is None:
            self._cluster = DaskExecutor(self._settings.scheduler)
        return self._cluster

    def prepare(self, searcher: Searcher, options: Options) -> None:
        """Let the retriever build what it needs: here, and then on each worker in turn, before any of them searches."""
        self.connect()
        self._to_prepare[repr(options)] = options
        searcher.prepare(self._to_prepare)
        if self._cluster and self._settings.retriever and searcher.description.prepare is not Description.prepare:
            self._cluster.on_each_worker(self._remote(self._settings.k, options).ask, [])

    def send(
        self, searcher: Searcher, requests: list[Request], k: int, options: Options
    ) -> Iterator[tuple[list[Request], list[Response]]]:
        """Each batch of the requests with its responses, as they come."""
        size = self._batch_size(searcher, len(requests))
        batches = [requests[start : start + size] for start in range(0, len(requests), size)]
        if self._settings.scheduler:
            return self.connect().map(self._remote(k, options).ask, batches)
        searcher.prepare(self._to_prepare)
        return self.connect().map(partial(searcher.ask, k=k, options=options, timeout=self._settings.timeout), batches)

    def send_again(
        self, searcher: Searcher, requests: Sequence[Request], k: int, options: Options, timed: bool = False
    ) -> list[Response]:
        """The response to each of some different requests, from a call of its own to a retriever that has forgotten."""
        ask: Callable[[Request], Response]
        if self._settings.scheduler:
            ask = self._remote(k, options).ask_again
        else:
            searcher.prepare(self._to_prepare)
            ask = partial(searcher.ask_again, k=k, options=options, timeout=self._settings.timeout, timed=timed)
        responses = dict(self.connect().map(ask, requests))
        return [responses[request] for request in requests]

    def close(self) -> None:
        """Disconnect from the cluster, if there is one."""
        if self._cluster:
            self._cluster.close()

    def _remote(self, k: int, options: Options) -> RemoteSearch:
        return RemoteSearch(self._run, self._rival, self._recipe, k, options, dict(self._to_prepare))

    def _batch_size(self, searcher: Searcher, requests: int) -> int:
        if self._settings.scheduler:
            return REMOTE_BATCH_SIZE
        if not searcher.batches or not requests:
            return 1
        return min(BATCH_SIZE, math.ceil(requests / self._settings.concurrency))


class LiveSystem(System):
    """Retrieves each request once, however many cases, checks and processes need it."""

    def __init__(
        self, searcher: Searcher, dispatcher: Dispatcher, store: ResponseCache, progress: TextIO | None
    ) -> None:
        super().__init__(searcher.profile, store)
        self._searcher = searcher
        self._dispatcher = dispatcher
        self._progress = progress

    @property
    def in_bulk(self) -> bool:
        """True if the retriever takes batches, or calls run side by side."""
        return self._searcher.batches or self._dispatcher.is_parallel

    def replace_retriever(self, retriever: object, settings: Settings) -> None:
        """Go on with another instance of the retriever, as from a fixture that makes one for each test."""
        searcher = Searcher.under(settings, retriever, self.profile.name)
        searcher.check(settings.options)
        self._searcher = searcher

    def run_on(self, loop: BorrowedLoop | None) -> None:
        """Run this instance of the retriever, if it is async, on the loop of the fixture that made it."""
        self._searcher.loop = loop

    def search(self, requests: Sequence[Request], variant: Variant) -> Sequence[Response]:
        """A response to each request, from the store where it has one."""
        keys = [self._key(request, variant) for request in requests]
        missing = [key for key in dict.fromkeys(keys) if self._store.get(key) is None]
        if missing:
            try:
                self._retrieve_all(missing, variant)
            except BaseException as error:
                if is_alarm(error):
                    self._give_up_on(missing)
                raise
        return [self._store.get(key) or Response(error="the response was lost") for key in keys]

    def search_again(self, request: Request, variant: Variant, timed: bool = False) -> Response:
        """A new call, after the retriever has been told to forget."""
        (response,) = self._dispatcher.send_again(self._searcher, [request], variant.k, variant.options, timed)
        self._store.count_retries(response)
        return response

    def search_all_again(self, requests: Sequence[Request], variant: Variant) -> list[Response]:
        """Side by side if the concurrency allows, unless the retriever must be told to forget before each call."""
        if self._searcher.description.forget is not Description.forget:
            return super().search_all_again(requests, variant)
        responses = self._dispatcher.send_again(self._searcher, requests, variant.k, variant.options)
        for response in responses:
            self._store.count_retries(response)
        return responses

    def check(self, options: Options) -> None:
        """Raise InputError unless the retriever takes these options."""
        self._searcher.check(options)

    def is_default(self, name: str, value: object) -> bool:
        """Whether the retriever's signature has this value as the option's default."""
        return self._searcher.is_default(name, value)

    def prepare(self, options: Options) -> None:
        """Connect to any cluster, and let the retriever build what it needs."""
        self._dispatcher.prepare(self._searcher, options)

    def limits(self, request: Request, variant: Variant) -> Sequence[Limit]:
        """Those of the description, under the request's passed fields if it can tell."""
        under = self._searcher.description.limits_under
        if under is None or not request.fields:
            return self.profile.limits
        arguments = {**variant.options, **request.arguments()}
        return checked_limits(guarded(f"{self.profile.name} cannot tell its limits", lambda: under(arguments)))

    def databases(self) -> Mapping[str, Any]:
        """Those of the retriever's description."""
        return databases_of(self.profile.name, self._searcher.description)

    def _give_up_on(self, keys: list[Key]) -> None:
        """Or each later test would wait as long for the same responses."""
        for key in keys:
            if self._store.get(key) is None:
                self._store.put(
                    key, Response(error="there was no answer by the time that pytest-timeout ended the test")
                )

    def _retrieve_all(self, keys: list[Key], variant: Variant) -> None:
        with Progress("retrieving", len(keys), "queries", self._progress) as progress:
            # Processes that share the store take a lock for each request, so that they can share the work too.
            if self.in_bulk or not self._store.is_shared:
                with self._store.lock(None):
                    self._retrieve(keys, variant, progress)
                return
            for key in keys:
                with self._store.lock(key):
                    self._retrieve([key], variant, progress)

    def _retrieve(self, keys: list[Key], variant: Variant, progress: Progress) -> None:
        # Another process may have retrieved some while this one waited for the lock.
        requests = [key[0] for key in keys if self._store.get(key) is None]
        progress.advance(len(keys) - len(requests))
        for batch, responses in self._dispatcher.send(self._searcher, requests, variant.k, variant.options):
            for request, response in zip(batch, responses, strict=True):
                self._store.put((request, variant.key), response)
                self._store.count_retries(response)
            progress.advance(len(batch))
