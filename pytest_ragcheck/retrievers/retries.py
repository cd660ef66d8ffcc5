"""Asking a busy service again.

A call is repeated if its error may pass: a rate limit, a busy server or a broken connection. Only types, status codes
and headers are read, since a message may quote the query, which can be about anything. Types are known by name, since
none of the clients is a dependency.
"""

import random
import re
from collections.abc import Callable, Iterator, Mapping
from datetime import UTC, datetime
from time import sleep
from typing import Any, TypeVar

Value = TypeVar("Value")

_FIRST_WAIT = 0.5
_LONGEST_WAIT = 60.0
# After this many calls in a row have outlasted their retries, the service is taken to be down until one succeeds.
_CALLS_TO_GIVE_UP = 5

_BUSY_HTTP_STATUSES = (429, 502, 503, 504, 529)
_BUSY_GRPC_STATUSES = ("UNAVAILABLE", "RESOURCE_EXHAUSTED")
# AWS throttles with the status 400 and a code. Most of its codes are named like the classes below.
_BUSY_AWS_CODES = ("ProvisionedThroughputExceededException", "RequestLimitExceeded", "BandwidthLimitExceeded")

# What nearly every client calls these two kinds of error.
_BUSY_CLASS = re.compile(r"RateLimit|TooManyRequests|Throttl|ResourceExhausted|ServiceUnavailable")
_CONNECTION_CLASS = re.compile(r"Connect(ion)?Error")
# A lost connection or a cut body, where a client has another name for it.
_OTHER_CONNECTION_TYPES = {
    "aiohttp.ClientPayloadError",
    "botocore.ConnectionClosedError",
    "botocore.IncompleteReadError",
    "http.IncompleteRead",
    "httpx.NetworkError",
    "httpx.RemoteProtocolError",
    "httpx2.NetworkError",
    "httpx2.RemoteProtocolError",
    "urllib3.ProtocolError",
}
# Some clients report these as errors of the connection.
_LASTING_TYPES = {"builtins.TimeoutError", "ssl.SSLCertVerificationError"}


class Retrier:
    """Repeats a call that met a rate limit, a busy server or a broken connection. Any other error is final."""

    def __init__(self, retries: int) -> None:
        self._retries = retries
        self._outlasted_in_a_row = 0

    def would_retry(self, error: BaseException) -> bool:
        """Whether a call that raises this is repeated."""
        return self._retries > 0 and isinstance(error, Exception) and _is_transient(error, [])

    def call(self, work: Callable[[], Value], retried: list[Exception]) -> Value:
        """The value of `work`, or else its last error is raised. Each error that led to a retry goes to `retried`."""
        attempt = 0
        while True:
            try:
                value = work()
            except Exception as error:
                if not self.would_retry(error):
                    raise
                if attempt == self._retries or self._outlasted_in_a_row >= _CALLS_TO_GIVE_UP:
                    self._outlasted_in_a_row += 1
                    raise
                sleep(_seconds_to_wait(error, attempt))
                attempt += 1
                retried.append(error)
            else:
                self._outlasted_in_a_row = 0
                return value


def _seconds_to_wait(error: BaseException, attempt: int) -> float:
    """As long as the service asks, and else twice as long each time. Calls that failed together spread out."""
    backoff = _FIRST_WAIT * 2 ** min(attempt, 10) * random.SystemRandom().uniform(1, 1.5)
    return float(min(_LONGEST_WAIT, max(backoff, _retry_after(error))))


def _is_transient(error: BaseException, seen: list[BaseException]) -> bool:
    """Whether the error is, or wraps, a rate limit, a busy server or a broken connection. The outermost one decides."""
    for cause in with_causes(error, seen):
        if isinstance(cause, BaseExceptionGroup):
            return all(_is_transient(member, list(seen)) for member in cause.exceptions)
        types = _type_names(cause)
        if any(map(_BUSY_CLASS.search, types)) or _is_throttled_by_aws(cause):
            return True
        if "grpc.RpcError" in types and callable(code := _attribute(cause, "code")):
            return _attribute(code(), "name") in _BUSY_GRPC_STATUSES
        status = _http_error_status(cause)
        if status is not None:
            return status in _BUSY_HTTP_STATUSES
        if types & _OTHER_CONNECTION_TYPES or any(map(_CONNECTION_CLASS.search, types)):
            return not any(_type_names(inner) & _LASTING_TYPES for inner in with_causes(cause, []))
    return False


def _retry_after(error: BaseException) -> float:
    """The seconds that the service asked to wait, in this error or one that it wraps. 0 if it did not say."""
    seconds = [0.0]
    for cause in _all_inside(error, []):
        headers = _headers(cause)
        for value in (_attribute(cause, "retry_after"), headers.get("retry-after")):
            if re.fullmatch(r"\d+(\.\d+)?", str(value)):
                seconds.append(float(str(value)))
            elif until := _http_date(value):
                # By the server's own clock, which may differ from ours.
                now = _http_date(headers.get("date")) or datetime.now(UTC)
                seconds.append((until - now).total_seconds())
    return max(seconds)


def _all_inside(error: BaseException, seen: list[BaseException]) -> Iterator[BaseException]:
    """The error and its causes, with the members of any group among them."""
    for cause in with_causes(error, seen):
        yield cause
        if isinstance(cause, BaseExceptionGroup):
            for member in cause.exceptions:
                yield from _all_inside(member, seen)


def with_causes(error: BaseException, seen: list[BaseException]) -> Iterator[BaseException]:
    """The error, and then each one that it wraps, up to any that was `seen`. Frameworks wrap their clients' errors."""
    cause: BaseException | None = error
    while cause is not None and cause not in seen:
        seen.append(cause)
        yield cause
        cause = cause.__cause__ or cause.__context__


def _type_names(error: BaseException) -> set[str]:
    """The error's class and its bases, each as package.Class."""
    return {f"{kind.__module__.partition('.')[0]}.{kind.__name__}" for kind in type(error).__mro__}


def _http_error_status(error: BaseException) -> int | None:
    parsed_by_botocore = _aws_reply(error, "ResponseMetadata").get("HTTPStatusCode")
    if parsed_by_botocore:
        return int(parsed_by_botocore)
    for holder in (error, _attribute(error, "response")):
        for name in ("status_code", "status", "http_status", "code"):
            status = _attribute(holder, name)
            if isinstance(status, int) and 400 <= status < 600:
                return status
    return None


def _is_throttled_by_aws(error: BaseException) -> bool:
    code = str(_aws_reply(error, "Error").get("Code"))
    return code in _BUSY_AWS_CODES or _BUSY_CLASS.search(code) is not None


def _aws_reply(error: BaseException, part: str) -> Mapping[str, Any]:
    """A part of the reply that botocore parsed. It is empty for any other client's error."""
    if "botocore.ClientError" not in _type_names(error):
        return {}
    reply: Mapping[str, Any] = _attribute(error, "response").get(part, {})
    return reply


def _headers(error: BaseException) -> dict[str, Any]:
    """The headers of the reply, by their names in lower case."""
    found = dict(_aws_reply(error, "ResponseMetadata").get("HTTPHeaders", {}))
    for holder in (error, _attribute(error, "response")):
        headers = _attribute(holder, "headers")
        if hasattr(headers, "items"):
            found.update((str(name).lower(), value) for name, value in headers.items())
    return found


def _http_date(value: object) -> datetime | None:
    from email.utils import parsedate_to_datetime

    try:
        date = parsedate_to_datetime(str(value))
    except (ValueError, OverflowError):
        return None
    return date.replace(tzinfo=date.tzinfo or UTC)


def _attribute(holder: object, name: str) -> Any:
    """The attribute, or None. A client's property may raise anything where there was no reply."""
    try:
        return getattr(holder, name)
    except Exception:
        return None
