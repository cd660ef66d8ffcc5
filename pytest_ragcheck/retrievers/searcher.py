"""Any retriever behind one interface: sync or async, a query or a batch at a time.

pytest-timeout ends a test by raising an exception in whatever code is running, which may be a retriever.
"""

from __future__ import annotations

import inspect
import traceback
from collections.abc import Callable, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import replace
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

from ..core.description import Description
from ..core.errors import InputError
from ..core.extensions import guarded, with_last_frames
from ..core.hits import Request, Response
from ..core.wording import clip, count
from ..readers.field_paths import NO_PATHS, FieldPaths
from ..settings.values import Options, Settings
from .adapters import adapt
from .executors import CallTimeout, within
from .replies import rankings_of
from .responses import read_response
from .retries import Retrier, RetryCount
from .signature import FORM, SearchSignature
from .systems import Profile, description_of, profile_of

if TYPE_CHECKING:
    from .loop import BorrowedLoop


def is_alarm(error: BaseException) -> bool:
    """Whether the error is that alarm. It rings once, so whoever catches it and goes on may hang for good."""
    for frame, _ in traceback.walk_tb(error.__traceback__):
        if frame.f_globals.get("__name__") == "pytest_timeout":
            return True
    return False


_Call = Callable[[Sequence[Request]], list[Response]]


class _UnreadableBatch(Exception):
    """A batch came back as something other than one ranking for each query."""


class Searcher:
    """Calls the user's retriever. It remembers nothing, and what the retriever raises becomes a response's error."""

    def __init__(
        self,
        retriever: Any,
        options: Options,
        name: str | None = None,
        passed: Sequence[str] = (),
        retries: int = 0,
        paths: FieldPaths = NO_PATHS,
    ) -> None:
        """`passed` names the fields that requests may have. A call that meets a rate limit is given `retries`.

        `paths` is the map `[hits]`, by which its replies are read.
        """
        self._paths = paths
        self._retrier = Retrier(retries)
        # Where an async retriever runs, if that is not our own loop.
        self.loop: BorrowedLoop | None = None
        self._prepared: set[str] = set()
        target = adapt(retriever)
        self.batches = callable(getattr(target, "search_batch", None))
        self._function: Callable[..., Any]
        if self.batches:
            self._function = target.search_batch
        else:
            self._function = getattr(target, "search", target)
        if not callable(self._function):
            found = clip(repr(retriever), 60)
            raise InputError(f"{name or 'the retriever'} is {found}, which cannot search; give a function: {FORM}")
        self._signature = SearchSignature(self._function, self.batches, passed)
        self._parameters = self._signature.further_parameters()
        if self.batches and callable(getattr(target, "search", None)):
            # Production may well call this one, with a field that the batch lacks.
            self._parameters += SearchSignature(target.search, batches=False).further_parameters()
        self.description = description_of(retriever, options) or description_of(target, options) or Description()
        self.name = str(name or self.description.name or _name_of(retriever))

    @classmethod
    def under(cls, settings: Settings, retriever: Any, name: str | None = None) -> Searcher:
        """The searcher that these settings make of a retriever."""
        return cls(retriever, settings.options, name, settings.passed, settings.retries, settings.hits)

    @cached_property
    def profile(self) -> Profile:
        """What the retriever's signature and description tell."""
        signature = self._signature
        profile = profile_of(self.name, self.description, signature.takes_scope, signature.names_scope)
        return replace(profile, parameters=self._parameters)

    def check(self, options: Options) -> None:
        """Raise InputError unless a search with these options can be made."""
        self._signature.check(options, self.name)
        guarded(f"{self.name} refuses its options", lambda: self.description.check(options))

    def is_default(self, name: str, value: object) -> bool:
        """Whether the retriever's signature has this value as the option's default."""
        return self._signature.is_default(name, value)

    def prepare(self, variants: Mapping[str, Options]) -> None:
        """Call the retriever's `prepare` with the options of each variant, by its key, unless that has been done."""
        for key, options in variants.items():
            if key not in self._prepared:
                guarded(f"cannot prepare {self.name}", partial(self.description.prepare, options))
                self._prepared.add(key)

    def ask(self, requests: Sequence[Request], k: int, options: Options, timeout: float | None) -> list[Response]:
        """A response to each request."""
        retried = RetryCount()

        def call(some: Sequence[Request]) -> list[Response]:
            return self._retrier.call(lambda: self._call_within(some, k, options, timeout), retried)

        with self.loop.borrowed() if self.loop else nullcontext():
            if self.batches and len(requests) > 1:
                responses = self._ask_batch(call, requests)
            else:
                responses = [_ask_one(call, request) for request in requests]
        if retried.retries:
            responses[0] = replace(responses[0], retries=retried.retries)
        return responses

    def ask_again(
        self, request: Request, k: int, options: Options, timeout: float | None, timed: bool = False
    ) -> Response:
        """The response from a new call, after the retriever has been told to forget."""
        guarded(f"{self.name} cannot forget its results", lambda: self.description.forget(timed))
        return self.ask([request], k, options, timeout)[0]

    def _ask_batch(self, call: _Call, requests: Sequence[Request]) -> list[Response]:
        try:
            return call(requests)
        except BaseException as error:
            if _ends_the_test(error):
                raise
            batch_error = error
        # A service that is still busy after the retries is not helped by more calls.
        if self._retrier.takes_on(batch_error):
            return [_failure(batch_error)] * len(requests)
        # A failed batch is asked again singly, or a case's score would depend on which others shared its batch.
        responses = [_ask_one(call, request) for request in requests]
        # A batch that fails where no single request does is a fault, unless it was only its size that took too long.
        if isinstance(batch_error, CallTimeout) or any(response.error for response in responses):
            return responses
        return [_failure(batch_error)] * len(requests)

    def _call_within(
        self, requests: Sequence[Request], k: int, options: Options, timeout: float | None
    ) -> list[Response]:
        if not timeout:
            return self._call(requests, k, options, None)
        # `within` reports the timeout. The later one only cancels a coroutine that it left behind.
        return within(timeout, lambda: self._call(requests, k, options, timeout + 0.1))

    def _call(self, requests: Sequence[Request], k: int, options: Options, timeout: float | None) -> list[Response]:
        args, kwargs = self._signature.arguments(requests, k, options)
        returned = self._function(*args, **kwargs)
        if inspect.isawaitable(returned) or inspect.isasyncgen(returned):
            from .loop import resolve

            returned = self.loop.resolve(returned, timeout) if self.loop else resolve(returned, timeout)
        if not self.batches:
            return [read_response(returned, k, self._paths)]
        try:
            rankings = rankings_of(returned)
        except InputError as error:
            raise _UnreadableBatch(str(error)) from None
        if len(rankings) != len(requests):
            given = f"{count(len(rankings), 'ranking')} for {count(len(requests), 'query')}"
            raise _UnreadableBatch(f"search_batch returned {given}; return one for each, in order")
        return [read_response(ranking, k, self._paths) for ranking in rankings]


def _ask_one(call: _Call, request: Request) -> Response:
    try:
        return call([request])[0]
    except BaseException as error:
        # Not just Exception: a retriever that skips or exits must not end the case as anything but a failure.
        if _ends_the_test(error):
            raise
        return _failure(error)


def _ends_the_test(error: BaseException) -> bool:
    return isinstance(error, KeyboardInterrupt) or is_alarm(error)


def _failure(error: BaseException) -> Response:
    if isinstance(error, _UnreadableBatch):
        return Response(error=str(error))
    if isinstance(error, CallTimeout):
        return Response(error=f"the retriever raised TimeoutError: {error}")
    return Response(error=f"the retriever raised {with_last_frames(error)}")


def _name_of(retriever: object) -> str:
    """As --rag-retriever would name a function or a class."""
    named = retriever if inspect.isroutine(retriever) else type(retriever)
    return f"{named.__module__}:{named.__qualname__}"
