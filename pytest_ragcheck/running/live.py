"""A system that calls a retriever."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, TextIO

from ..console.progress import Progress
from ..extensions import guarded
from ..model.description import Description, Limit
from ..model.requests import Request, Response
from ..settings.values import Options, Settings
from .alarms import is_alarm
from .dispatch import Dispatcher
from .profile import checked_limits, databases_of
from .searcher import Searcher
from .store import Key, Store
from .systems import System, Variant

if TYPE_CHECKING:
    from ..retrievers.loop import BorrowedLoop


class LiveSystem(System):
    """Retrieves each request once, however many cases, checks and processes need it."""

    def __init__(self, searcher: Searcher, dispatcher: Dispatcher, store: Store, progress: TextIO | None) -> None:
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
