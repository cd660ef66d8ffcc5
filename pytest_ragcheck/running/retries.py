"""Asking a busy service again."""

import random
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from time import sleep
from typing import TypeVar

_FIRST_WAIT = 0.5
_LONGEST_WAIT = 60.0
# After this many calls in a row have outlasted their retries, the service is taken to be down until one succeeds.
_CALLS_TO_GIVE_UP = 5

_BUSY_STATUSES = (429, 502, 503, 504, 529)
_BUSY_CLASS = re.compile(r"RateLimit|TooManyRequests|Throttl|ResourceExhausted|ServiceUnavailable|Connect(ion)?Error")
_BUSY_MESSAGE = re.compile(
    r"rate.?limit|too many requests|throttl|resource.exhausted|^429\b|(http|status|code)\D{0,12}429\b"
)

Value = TypeVar("Value")


@dataclass
class RetryCount:
    """How often the calls for some requests were repeated."""

    retries: int = 0


class Retrier:
    """Repeats a call that met a rate limit, a busy server or a broken connection. Any other error stands at once."""

    def __init__(self, retries: int) -> None:
        self._retries = retries
        self._outlasted_in_a_row = 0

    def takes_on(self, error: BaseException) -> bool:
        """Whether a call that raises this is repeated."""
        return self._retries > 0 and isinstance(error, Exception) and any(map(_is_busy, _with_causes(error)))

    def call(self, work: Callable[[], Value], count: RetryCount) -> Value:
        """The value of `work`, or its last error."""
        attempt = 0
        while True:
            try:
                value = work()
            except Exception as error:
                if not self.takes_on(error):
                    raise
                if attempt == self._retries or self._outlasted_in_a_row >= _CALLS_TO_GIVE_UP:
                    self._outlasted_in_a_row += 1
                    raise
                sleep(_wait(error, attempt))
                attempt += 1
                count.retries += 1
            else:
                self._outlasted_in_a_row = 0
                return value


def _with_causes(error: BaseException) -> Iterator[BaseException]:
    """Frameworks wrap their clients' errors."""
    seen: list[BaseException] = []
    cause: BaseException | None = error
    while cause is not None and cause not in seen:
        yield cause
        seen.append(cause)
        cause = cause.__cause__ or cause.__context__


def _is_busy(error: BaseException) -> bool:
    for holder in (error, getattr(error, "response", None)):
        for name in ("status_code", "status", "code", "http_status"):
            status = getattr(holder, name, None)
            if isinstance(status, int) and status in _BUSY_STATUSES:
                return True
    if any(_BUSY_CLASS.search(kind.__name__) for kind in type(error).__mro__):
        return True
    # A KeyError's message is the user's query or id, which may be about anything.
    return not isinstance(error, LookupError) and _BUSY_MESSAGE.search(str(error).lower()) is not None


def _wait(error: BaseException, attempt: int) -> float:
    """As long as the service asks, and else twice as long each time. Calls that failed together spread out."""
    backoff = _FIRST_WAIT * 2 ** min(attempt, 10) * random.SystemRandom().uniform(1, 1.5)
    asked = max(map(_retry_after, _with_causes(error)))
    return float(min(_LONGEST_WAIT, max(backoff, asked)))


def _retry_after(error: BaseException) -> float:
    values = [getattr(error, "retry_after", None)]
    for holder in (error, getattr(error, "response", None)):
        headers = getattr(holder, "headers", None)
        if headers is not None and hasattr(headers, "get"):
            values += [headers.get("Retry-After"), headers.get("retry-after")]
    for value in values:
        if re.fullmatch(r"\d+(\.\d+)?", str(value)):
            return float(str(value))
    return 0.0
