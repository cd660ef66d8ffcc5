"""What a URL, a command and an MCP tool share: their placeholders, their limits, and how they fail."""

import json
import threading
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, Generic, Protocol, TypeVar

from ...core.description import Description
from ...core.errors import UnknownNameError, at, closest
from ...core.hits import Response
from ...core.redaction import redact, without_values
from ...core.wording import as_lines, excerpt
from ...settings.services import Service
from ...settings.values import Options, Settings
from ..signature import SearchSignature

# The seconds that a call may take if the settings do not say. A function has no limit, since it cannot be stopped.
DEFAULT_TIMEOUT = 30.0
MOST_BYTES = 64 * 2**20
TOO_LARGE = f"the reply has more than {MOST_BYTES >> 20} MiB; return only the hits that were asked for, with no vectors"

_BUILT_IN = ("query", "k", "scope", "offset")


class ServiceError(Exception):
    """A search failed, and the message says all of why. The retries read `status_code`, `headers` and the cause."""

    def __init__(self, *lines: str, status_code: int | None = None, headers: Mapping[str, str] | None = None) -> None:
        super().__init__(as_lines(lines))
        self.status_code = status_code
        self.headers = headers


class ServiceRetriever:
    """A retriever that sends each search to a service. A subclass has `_search`, and `close` if it holds anything."""

    def __init__(self, service: Service, settings: Settings, takes_anything: bool = False) -> None:
        """Raises InputError for a variable that is not set, or a placeholder that nothing fills."""
        self.name = str(service)
        self.signature = _Signature(None if takes_anything else service.placeholders, settings.passed)
        self._paths = settings.hits
        self._timeout = settings.timeout or DEFAULT_TIMEOUT
        with at(f"the retriever {self.name}"):
            self._values = {variable: variable.value() for variable in service.variables}
            _check_placeholders(service.placeholders, settings)
        self._environment = service.environment()
        # Why none of its answers can be trusted, once that has turned out. It may take until it is closed.
        self.fault: str | None = None

    def search(self, query: str, k: int, /, **further: Any) -> Response:
        """The response to one search, or ServiceError. No error has a value from the environment."""
        try:
            response = self._search({"query": query, "k": k, **further})
        except ServiceError as error:
            error.args = (self._hidden(str(error)),)
            raise
        return replace(response, error=self._hidden(response.error)) if response.error else response

    def rag_describe(self, options: Options) -> Description:
        """A description that has only the service's name, for reports."""
        return Description(self.name)

    def close(self) -> None:
        """End its connections and processes. A later search starts them again."""

    def _search(self, values: Mapping[str, Any]) -> Response:
        raise NotImplementedError

    def _hidden(self, text: str) -> str:
        return redact(without_values(self._environment, text))

    def _shown(self, said: str | bytes, width: int = 300) -> str:
        """The start of what the service said. It is cut only once it has no secret, as half of one would be missed."""
        start = said[: width + 4096]
        return excerpt(self._hidden(start if isinstance(start, str) else start.decode(errors="replace")), width)

    def _no_answer(self) -> str:
        return f"no answer in {self._timeout:g} s (--rag-timeout)"


def json_or(text: str | bytes, otherwise: Any) -> Any:
    """The value of JSON text, or `otherwise` if it is none."""
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return otherwise


class _Closable(Protocol):
    def close(self) -> None: ...


_Member = TypeVar("_Member", bound=_Closable)


class Pool(Generic[_Member]):
    """Connections or processes, each of which serves one call at a time. There are as many as were needed at once."""

    def __init__(self, make: Callable[[], _Member]) -> None:
        self._make = make
        self._lock = threading.Lock()
        self._idle: list[_Member] = []
        self._all: set[_Member] = set()

    @contextmanager
    def borrowed(self) -> Iterator[_Member]:
        """A member for one call. If the block raises, its state is unknown, and it is closed."""
        with self._lock:
            member = self._idle.pop() if self._idle else None
        if member is None:
            member = self._make()
            with self._lock:
                self._all.add(member)
        try:
            yield member
        except BaseException:
            with self._lock:
                self._all.discard(member)
            member.close()
            raise
        with self._lock:
            if member in self._all:
                self._idle.append(member)

    def drain(self) -> list[_Member]:
        """Every member, idle or not, for the caller to close."""
        with self._lock:
            members = list(self._all)
            self._all.clear()
            self._idle.clear()
        return members


class _Signature(SearchSignature):
    """A service takes what it has a placeholder for. With None for those it takes anything, as **kwargs does."""

    def __init__(self, placeholders: Sequence[str] | None, passed: Sequence[str]) -> None:
        self._placeholders = placeholders
        super().__init__(lambda query, k, /, **further: None, False, passed)
        if placeholders is not None:
            self.takes_scope = self.names_scope = "scope" in placeholders

    def further_parameters(self) -> tuple[str, ...]:
        return tuple(name for name in self._placeholders or () if name not in ("query", "k", "scope"))

    def check(self, options: Options, name: str) -> None:
        super().check(options, name)
        for key in (*options, *self._passed):
            if self._placeholders is not None and key not in self._placeholders:
                what = "option" if key in options else "passed field"
                raise UnknownNameError(
                    f"the retriever {name} does not take the {what} {key!r}; write {{{key}}} where its value goes"
                )


def _check_placeholders(placeholders: Collection[str], settings: Settings) -> None:
    """A placeholder with no value is left out of a request, so a misspelt one would go unnoticed."""
    known = {*_BUILT_IN, *settings.passed, *(key for table in settings.option_tables for key in table)}
    for name in placeholders:
        if name not in known:
            meant = closest(name, known)
            hint = f"did you mean {{{meant}}}? Or " if meant else "the number of hits is {k}; for any other value "
            remedy = f"give --rag-pass {name} if the cases have it, or --rag-set {name}=VALUE"
            raise UnknownNameError(f"nothing fills {{{name}}}; {hint}{remedy}; for the text, write {{{{{name}}}}}")
