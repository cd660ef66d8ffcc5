"""How requests reach a retriever: one by one, in batches, side by side, or on a cluster."""

import math
import secrets
import threading
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial

from ..model.requests import Request, Response
from ..settings.values import Options
from .executors import DaskExecutor, Executor, LocalExecutor
from .loading import Recipe
from .portable import portable
from .searcher import Searcher

BATCH_SIZE = 256
# Small enough to spread over workers, and to lose little when one dies.
REMOTE_BATCH_SIZE = 16


class Dispatcher:
    """Sends requests as the settings' concurrency, timeout and scheduler say."""

    def __init__(self, recipe: Recipe) -> None:
        self._recipe = recipe
        self._settings = recipe.settings
        self._cluster: DaskExecutor | None = None
        self._run_token = secrets.token_hex(8)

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

    def send(
        self, searcher: Searcher, requests: list[Request], k: int, options: Options
    ) -> Iterator[tuple[list[Request], list[Response]]]:
        """Each batch of the requests with its responses, as they come."""
        size = self._batch_size(searcher, len(requests))
        batches = [requests[start : start + size] for start in range(0, len(requests), size)]
        if self._settings.scheduler:
            return self.connect().map(_RemoteSearch(self._run_token, self._recipe, k, options).ask, batches)
        return self.connect().map(partial(searcher.ask, k=k, options=options, timeout=self._settings.timeout), batches)

    def send_here(self, searcher: Searcher, request: Request, k: int, options: Options) -> Response:
        """The response to one request, made in this process."""
        return searcher.ask([request], k, options, self._settings.timeout)[0]

    def send_all_here(
        self, searcher: Searcher, requests: Sequence[Request], k: int, options: Options
    ) -> list[Response]:
        """The response to each of some different requests, from a call of its own in this process."""
        send = partial(self.send_here, searcher, k=k, options=options)
        responses = dict(LocalExecutor(self._settings.concurrency).map(send, requests))
        return [responses[request] for request in requests]

    def close(self) -> None:
        """Disconnect from the cluster, if there is one."""
        if self._cluster:
            self._cluster.close()

    def _batch_size(self, searcher: Searcher, requests: int) -> int:
        if self._settings.scheduler:
            return REMOTE_BATCH_SIZE
        if not searcher.batches or not requests:
            return 1
        return min(BATCH_SIZE, math.ceil(requests / self._settings.concurrency))


_remote_lock = threading.Lock()
_remote_searchers: dict[str, Searcher] = {}


@dataclass(frozen=True)
class _RemoteSearch:
    """Runs on a Dask worker, which makes the retriever once a run."""

    run_token: str
    recipe: Recipe
    k: int
    options: Options

    def ask(self, requests: list[Request]) -> list[Response]:
        """A response to each request."""
        with _remote_lock:
            if self.run_token not in _remote_searchers:
                _remote_searchers.clear()
                _remote_searchers[self.run_token] = self.recipe.make_afresh()
            searcher = _remote_searchers[self.run_token]
        return list(map(portable, searcher.ask(requests, self.k, self.options, self.recipe.settings.timeout)))
