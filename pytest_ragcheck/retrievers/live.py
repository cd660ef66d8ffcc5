"""A system that calls a retriever.

It decides which requests need a call, and how they travel: one by one, in batches, side by side, or to a cluster.
The call itself is the `Searcher`'s job.
"""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, TextIO

from ..core.cases import Case
from ..core.description import Description, Limit
from ..core.hits import Request, Response
from ..core.progress import Progress
from ..settings.values import Options, Settings
from .cache import Key, ResponseCache
from .executors import LocalExecutor
from .outage import OutageWatch
from .searcher import Searcher, is_alarm
from .systems import System, Variant

if TYPE_CHECKING:
    from .cluster import Ask, Cluster
    from .loop import BorrowedLoop

_BATCH_SIZE = 256
# Small enough to spread over workers, and to lose little when one dies.
_REMOTE_BATCH_SIZE = 16
_LOST = Response(error="the response was lost")


class LiveSystem(System):
    """Retrieves each request once, however many cases, checks and processes need it."""

    def __init__(
        self,
        searcher: Searcher,
        cache: ResponseCache,
        progress: TextIO | None,
        concurrency: int,
        cluster: Cluster | None,
    ) -> None:
        """Calls run on the cluster if there is one, and else in this process, `concurrency` at a time."""
        super().__init__(searcher.profile, cache)
        self._searcher = searcher
        self.progress = progress
        self._concurrency = concurrency
        self._cluster = cluster
        # The options with which each instance of the retriever is prepared before it searches.
        self._to_prepare: dict[str, Options] = {}
        self._watch: OutageWatch | None = None

    @property
    def in_bulk(self) -> bool:
        """Whether the retriever takes batches, or calls run side by side."""
        return self._searcher.batches or self._concurrency > 1 or self._cluster is not None

    @property
    def outage(self) -> str | None:
        """The message of the Outage that it has raised, if it has."""
        return str(self._watch.outage) if self._watch and self._watch.outage else None

    def watch(self, others: Sequence[Request], variant: Variant) -> None:
        """From now on, raise Outage if its first searches fail, and these other requests do too."""
        self._watch = OutageWatch(others, partial(self._ask_alone, variant=variant))

    def replace_retriever(self, retriever: object, settings: Settings) -> None:
        """Go on with another instance of the retriever, as from a fixture that makes one for each test."""
        searcher = Searcher.under(settings, retriever, self.profile.name)
        searcher.check(settings.options)
        self._searcher = searcher

    def run_on(self, loop: BorrowedLoop | None) -> None:
        """Run this instance of the retriever, if it is async, on the loop of the fixture that made it."""
        self._searcher.loop = loop

    def search(self, requests: Sequence[Request], variant: Variant) -> Sequence[Response]:
        """A response to each request, from the cache where it has one."""
        keys = [self._key(request, variant) for request in requests]
        missing = self._missing(dict.fromkeys(keys))
        if missing:
            try:
                self._retrieve_all(self._until_an_answer(missing, variant), variant)
            except BaseException as error:
                if is_alarm(error):
                    # Or each later test would wait as long for the same responses.
                    timed_out = Response(error="there was no answer by the time that pytest-timeout ended the test")
                    for key in self._missing(missing):
                        self._cache.put(key, timed_out)
                raise
        return [self._cache.get(key) or _LOST for key in keys]

    def respond_once(self, cases: Sequence[Case], variant: Variant) -> Sequence[Response]:
        """A response for each case, which is not kept, and shows no progress."""
        asked = [self._key(case.request, variant)[0] for case in cases]
        requests = list(dict.fromkeys(asked))
        ask = partial(Searcher.ask, k=variant.k, options=variant.options)
        responses = dict(self._send(ask, requests, self._batch_size(len(requests))))
        return [responses[request] for request in asked]

    def search_all_again(self, requests: Sequence[Request], variant: Variant, timed: bool = False) -> list[Response]:
        """The response to each of some different requests, from a new call of its own."""
        if len(requests) > 1 and self._searcher.description.forget is not Description.forget:
            # The retriever must forget before each call, so they cannot run side by side.
            return [self.search_again(request, variant, timed) for request in requests]
        ask = partial(Searcher.ask_again, k=variant.k, options=variant.options, timed=timed)
        responses = dict(self._send(ask, requests, 1))
        return [responses[request] for request in requests]

    def check(self, options: Options) -> None:
        """Raise InputError unless the retriever takes these options."""
        self._searcher.check(options)

    def is_default(self, name: str, value: object) -> bool:
        """Whether the retriever's signature has this value as the option's default."""
        return self._searcher.signature.is_default(name, value)

    def prepare(self, options: Options) -> None:
        """Let the retriever build what it needs: here, and then on any cluster's workers, before they search."""
        if self._cluster:
            self._cluster.connect()
        self._to_prepare[repr(options)] = options
        self._searcher.prepare(self._to_prepare)
        if self._cluster and self._searcher.description.prepare is not Description.prepare:
            self._cluster.prepare(self._to_prepare)

    def limits(self, request: Request, variant: Variant) -> Sequence[Limit]:
        """The limits that the retriever describes for this request."""
        return self._searcher.limits(request, variant.options)

    def databases(self) -> Mapping[str, Any]:
        """The LanceDB folders or tables that the retriever describes."""
        return self._searcher.databases()

    def _missing(self, keys: Iterable[Key]) -> list[Key]:
        return [key for key in keys if self._cache.get(key) is None]

    def _until_an_answer(self, keys: list[Key], variant: Variant) -> list[Key]:
        """Retrieve one round of calls at a time while none has been answered. Returns the keys that are left."""
        watch = self._watch
        while keys and watch is not None and not watch.has_seen_an_answer:
            if watch.outage is not None:
                raise watch.outage
            first = keys[: self._batch_size(len(keys)) * self._concurrency]
            self._retrieve_all(first, variant)
            request, _ = first[0]
            watch.see(request, list(map(self._cache.get, first)))
            keys = self._missing(keys[len(first) :])
        return keys

    def _ask_alone(self, request: Request, variant: Variant) -> Response:
        key = self._key(request, variant)
        self._retrieve_all(self._missing([key]), variant)
        return self._cache.get(key) or _LOST

    def _retrieve_all(self, keys: list[Key], variant: Variant) -> None:
        if not keys:
            return
        with Progress("retrieving", len(keys), "queries", self.progress) as progress:
            if self.in_bulk or not self._cache.is_shared:
                with self._cache.lock(None):
                    self._retrieve(keys, variant, progress)
                return
            # Processes that share the cache take a lock for each request, so that they can share the work too.
            for key in keys:
                with self._cache.lock(key):
                    self._retrieve([key], variant, progress)

    def _retrieve(self, keys: list[Key], variant: Variant, progress: Progress) -> None:
        # Another process may have retrieved some while this one waited for the lock.
        requests = [request for request, _ in self._missing(keys)]
        progress.advance(len(keys) - len(requests))
        ask = partial(Searcher.ask, k=variant.k, options=variant.options)
        for request, response in self._send(ask, requests, self._batch_size(len(requests))):
            self._cache.put((request, variant.key), response)
            progress.advance(1)

    def _send(self, ask: Ask, requests: Sequence[Request], size: int) -> Iterator[tuple[Request, Response]]:
        """Each request with its response, as they come. They are sent in batches of this size."""
        batches = [requests[start : start + size] for start in range(0, len(requests), size)]
        if self._cluster:
            answered = self._cluster.send(ask, batches, self._to_prepare)
        else:
            self._searcher.prepare(self._to_prepare)
            answered = LocalExecutor(self._concurrency).map(partial(ask, self._searcher), batches)
        for batch, responses in answered:
            # The first response of a batch has the retries of all.
            self._cache.count_retries(responses[0])
            yield from zip(batch, responses, strict=True)

    def _batch_size(self, requests: int) -> int:
        if self._cluster:
            return _REMOTE_BATCH_SIZE
        if not self._searcher.batches or not requests:
            return 1
        return min(_BATCH_SIZE, math.ceil(requests / self._concurrency))
