"""How requests reach a retriever: one by one, in batches, side by side, or on a cluster."""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import partial

from ..model.description import Description
from ..model.requests import Request, Response
from ..settings.values import Options
from .executors import DaskExecutor, Executor, LocalExecutor
from .loading import Recipe
from .remote import RemoteSearch
from .searcher import Searcher

BATCH_SIZE = 256
# Small enough to spread over workers, and to lose little when one dies.
REMOTE_BATCH_SIZE = 16


class Dispatcher:
    """Sends requests as the settings' concurrency, timeout and scheduler say."""

    def __init__(self, recipe: Recipe, run: str, rival: str | None) -> None:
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
