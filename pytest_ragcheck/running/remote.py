"""The part of a search that runs on a Dask worker."""

import threading
from dataclasses import dataclass

from ..model.requests import Request, Response
from ..settings.values import Options
from .loading import Recipe
from .portable import portable
from .searcher import Searcher


class _Retrievers:
    """A worker's retrievers: the full system and the rivals of the run that it last served."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._run: str | None = None
        self._searchers: dict[str | None, Searcher] = {}
        self._has_users_modules = False

    def get(self, run: str, rival: str | None, recipe: Recipe) -> Searcher:
        with self._lock:
            if run != self._run:
                self._run = run
                self._searchers = {}
                self._has_users_modules = False
            if rival not in self._searchers:
                # Once a run, so that systems which share a module share its state, as they do in a local run.
                if recipe.imports_users_modules and not self._has_users_modules:
                    recipe.forget_users_modules()
                    self._has_users_modules = True
                self._searchers[rival] = recipe.make_on_worker()
            return self._searchers[rival]


_retrievers = _Retrievers()


@dataclass(frozen=True)
class RemoteSearch:
    """What a worker is sent. It makes each system's retriever once a run."""

    run: str
    # None for the full system.
    rival: str | None
    recipe: Recipe
    k: int
    options: Options

    def ask(self, requests: list[Request]) -> list[Response]:
        """A response to each request."""
        responses = self._searcher().ask(requests, self.k, self.options, self.recipe.settings.timeout)
        return list(map(portable, responses))

    def ask_again(self, request: Request) -> Response:
        """The response from a new call, after the retriever has been told to forget."""
        return portable(self._searcher().ask_again(request, self.k, self.options, self.recipe.settings.timeout))

    def _searcher(self) -> Searcher:
        return _retrievers.get(self.run, self.rival, self.recipe)
