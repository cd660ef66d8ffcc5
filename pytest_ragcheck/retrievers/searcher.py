"""Any retriever behind one interface: sync or async, a query or a batch at a time.

A `Searcher` is the only code that calls a user's retriever. Whatever goes wrong in a search becomes the error of a
response, so that one bad query fails one case. It also reads and checks what the retriever's `rag_describe` returns.
"""

from __future__ import annotations

import inspect
import traceback
from collections.abc import Callable, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..core.corpus import Corpus
from ..core.description import Branch, Description, Limit
from ..core.errors import BadValueError, InputError, ReplyError, UserCodeError, at
from ..core.extensions import guarded, with_last_frames
from ..core.hits import Request, Response
from ..core.wording import clip, count
from ..readers.field_paths import NO_PATHS, FieldPaths
from ..readers.in_memory import corpus_from
from ..readers.values import as_list
from ..settings.values import Options, Settings
from .adapters import adapt
from .executors import CallTimeout, within
from .replies import rankings_of
from .responses import read_response
from .retries import Retrier
from .services.base import ServiceError, ServiceRetriever
from .signature import FORM, SearchSignature
from .systems import DefaultCorpus, Profile

if TYPE_CHECKING:
    from .loop import BorrowedLoop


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
        timeout: float | None = None,
    ) -> None:
        """`passed` names the fields that requests may have, and `paths` is the map `[hits]` that reads the replies."""
        self._paths = paths
        self._service = retriever if isinstance(retriever, ServiceRetriever) else None
        # A service keeps to the limit itself, since it can end a call that hangs.
        self._timeout = None if self._service else timeout
        self._retrier = Retrier(retries)
        # Where an async retriever runs, if that is not our own loop.
        self.loop: BorrowedLoop | None = None
        self._prepared: set[str] = set()
        target: Any = self._service or adapt(retriever)
        self.batches = callable(getattr(target, "search_batch", None))
        self._function: Callable[..., Any] = target.search_batch if self.batches else getattr(target, "search", target)
        if not callable(self._function):
            found = clip(repr(retriever), 60)
            raise UserCodeError(f"{name or 'the retriever'} is {found}, which cannot search; give a function: {FORM}")
        self.signature = (
            self._service.signature if self._service else SearchSignature(self._function, self.batches, passed)
        )
        self._parameters = self.signature.further_parameters()
        if self.batches and callable(getattr(target, "search", None)):
            # Production may well call this one, with a field that the batch does not take.
            self._parameters += SearchSignature(target.search, batches=False).further_parameters()
        self.description = _description_of(retriever, options) or _description_of(target, options) or Description()
        self.name = str(name or self.description.name or _name_of(retriever))

    @classmethod
    def under(cls, settings: Settings, retriever: Any, name: str | None = None) -> Searcher:
        """The searcher that these settings make of a retriever."""
        return cls(
            retriever, settings.options, name, settings.passed, settings.retries, settings.hits, settings.timeout
        )

    @cached_property
    def profile(self) -> Profile:
        """What the retriever's signature and description tell, with the description's fields checked."""
        description = self.description
        corpus = self._checked_corpus(lambda: description.corpus)
        with at(f"the description of {self.name}"):
            limits = _checked_limits(description.limits)
        return Profile(
            self.name,
            takes_scope=self.signature.takes_scope,
            names_scope=self.signature.names_scope,
            takes_offset=self.signature.takes_offset,
            corpus=corpus,
            branches=self.branches,
            notes=tuple(map(str, as_list(description.notes))),
            parameters=self._parameters,
            limits=limits,
            default_corpus=DefaultCorpus(lambda: self._checked_corpus(description.default_corpus)),
        )

    @property
    def branches(self) -> dict[str, Branch]:
        """The branches that the description tells of."""
        with at(f"the description of {self.name}"):
            return _checked_branches(self.description.branches)

    def limits(self, request: Request, options: Options) -> Sequence[Limit]:
        """The limits of the description, under the request's passed fields if it can tell."""
        under = self.description.limits_under
        if under is None or not request.fields:
            return self.profile.limits
        arguments = {**options, **request.arguments()}
        return _checked_limits(guarded(f"{self.name} cannot tell its limits", lambda: under(arguments)))

    def databases(self) -> dict[str, Any]:
        """The description's LanceDB tables and folders. They are asked for late, since that may build an index."""
        given = self.description.databases
        with at(f"the description of {self.name}"):
            return _checked_databases(guarded("its databases cannot be listed", given) if callable(given) else given)

    def check(self, options: Options) -> None:
        """Raise InputError unless a search with these options can be made."""
        self.signature.check(options, self.name)
        guarded(f"{self.name} refuses its options", lambda: self.description.check(options))

    def prepare(self, variants: Mapping[str, Options]) -> None:
        """Call the retriever's `prepare` with the options of each variant, by its key, unless that has been done."""
        for key, options in variants.items():
            if key not in self._prepared:
                guarded(f"cannot prepare {self.name}", partial(self.description.prepare, options))
                self._prepared.add(key)

    def ask(self, requests: Sequence[Request], k: int, options: Options) -> list[Response]:
        """A response to each request. The first also counts the retries that they all took."""
        retried: list[Exception] = []
        with self.loop.borrowed() if self.loop else nullcontext():
            if self.batches and requests:
                responses = self._ask_together(requests, k, options, retried)
            else:
                responses = [self._ask_together([request], k, options, retried)[0] for request in requests]
        if retried:
            responses[0] = replace(responses[0], retries=len(retried))
        return responses

    def ask_again(self, requests: Sequence[Request], k: int, options: Options, timed: bool) -> list[Response]:
        """A response to each request, after the retriever has been told to forget its results."""
        guarded(f"{self.name} cannot forget its results", lambda: self.description.forget(timed))
        return self.ask(requests, k, options)

    def close(self) -> str | None:
        """End a service's connections and processes. Returns why its answers cannot be trusted, if that is so."""
        if self._service is None:
            return None
        self._service.close()
        return self._service.fault

    def _ask_together(
        self, requests: Sequence[Request], k: int, options: Options, retried: list[Exception]
    ) -> list[Response]:
        """The responses from one call, with its timeout and its retries."""
        call = partial(self._call, requests, k, options)
        try:
            return self._retrier.call(partial(within, self._timeout, call) if self._timeout else call, retried)
        except BaseException as error:
            # Not just Exception: a retriever that skips or exits must not end the case as anything but a failure.
            if isinstance(error, KeyboardInterrupt) or is_alarm(error):
                raise
            failure = error
        # A service that is still busy after the retries is not helped by more calls.
        if len(requests) > 1 and not self._retrier.would_retry(failure):
            # A failed batch is asked again singly, or a case's score would depend on which others shared its batch.
            singles = [self._ask_together([request], k, options, retried)[0] for request in requests]
            # A batch that fails where no single request does is a fault, unless it was only too large to be in time.
            if isinstance(failure, CallTimeout) or any(response.error for response in singles):
                return singles
        return [Response(error=_error_message(failure))] * len(requests)

    def _call(self, requests: Sequence[Request], k: int, options: Options) -> list[Response]:
        args, kwargs = self.signature.arguments(requests, k, options)
        returned = self._function(*args, **kwargs)
        if self._service:
            return [returned]
        if inspect.isawaitable(returned) or inspect.isasyncgen(returned):
            from .loop import resolve

            # `within` reports the timeout. This later one only cancels a coroutine that it left behind.
            timeout = self._timeout + 0.1 if self._timeout else None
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

    def _checked_corpus(self, read: Callable[[], Any] | None) -> Corpus | None:
        with at(f"the description of {self.name}"):
            passages = read and guarded("its corpus cannot be read", read)
            return None if passages is None else guarded("its corpus cannot be read", lambda: corpus_from(passages))


def is_alarm(error: BaseException) -> bool:
    """Whether pytest-timeout raised the error, as it does in whatever code is running, to end a test.

    It does so only once, so whoever catches the error and goes on may hang for good.
    """
    for frame, _ in traceback.walk_tb(error.__traceback__):
        if frame.f_globals.get("__name__") == "pytest_timeout":
            return True
    return False


class _UnreadableBatch(Exception):
    """A batch came back as something other than one ranking for each query."""


def _error_message(error: BaseException) -> str:
    if isinstance(error, _UnreadableBatch | ServiceError):
        return str(error)
    if isinstance(error, CallTimeout):
        return f"the retriever raised TimeoutError: {error}"
    return f"the retriever raised {with_last_frames(error)}"


def _name_of(retriever: object) -> str:
    """The module:name of a function, or of an object's class."""
    named = retriever if inspect.isroutine(retriever) else type(retriever)
    return f"{named.__module__}:{named.__qualname__}"


def _description_of(retriever: Any, options: Options) -> Description | None:
    """What the retriever's `rag_describe` returns, if it has one."""
    # Not hasattr, which a proxy or a mock answers for any name.
    if inspect.getattr_static(retriever, "rag_describe", None) is None:
        return None
    description = guarded("rag_describe failed", lambda: retriever.rag_describe(options))
    if not isinstance(description, Description):
        raise ReplyError(f"rag_describe returned {clip(repr(description), 60)}; return a pytest_ragcheck.Description")
    return description


def _checked_branches(given: Any) -> dict[str, Branch]:
    if not isinstance(given, Mapping):
        raise BadValueError('branches must be a mapping, such as {"keyword": Branch({"mode": "fts"}, kind="fts")}')
    return {str(name): branch if isinstance(branch, Branch) else Branch(branch) for name, branch in given.items()}


def _checked_limits(given: Any) -> tuple[Limit, ...]:
    if isinstance(given, Sequence) and all(isinstance(limit, Limit) for limit in given):
        return tuple(given)
    from .adapters.limits import is_count

    if not isinstance(given, Mapping) or not all(map(is_count, given.values())):
        raise BadValueError('limits must map each place to a number of hits, such as {"TOP_K in app/config.py": 4}')
    return tuple(Limit(str(place), int(value)) for place, value in given.items())


def _checked_databases(given: Any) -> dict[str, Any]:
    if not isinstance(given, Mapping):
        raise BadValueError('databases must be a mapping, such as {"main": "data/lance"}')
    databases = {}
    for label, database in given.items():
        if isinstance(database, str | Path):
            database = Path(database)
        elif not hasattr(database, "list_indices"):
            raise BadValueError(f"the database {label} is {clip(repr(database), 40)}; give a LanceDB folder or table")
        databases[str(label)] = database
    return databases
