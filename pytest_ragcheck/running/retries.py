"""Asking a busy service again."""

import random
from collections.abc import Callable
from dataclasses import dataclass
from time import sleep
from typing import TypeVar

from .transient import is_transient, retry_after

_FIRST_WAIT = 0.5
_LONGEST_WAIT = 60.0
# After this many calls in a row have outlasted their retries, the service is taken to be down until one succeeds.
_CALLS_TO_GIVE_UP = 5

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
        return self._retries > 0 and isinstance(error, Exception) and is_transient(error)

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


def _wait(error: BaseException, attempt: int) -> float:
    """As long as the service asks, and else twice as long each time. Calls that failed together spread out."""
    backoff = _FIRST_WAIT * 2 ** min(attempt, 10) * random.SystemRandom().uniform(1, 1.5)
    return float(min(_LONGEST_WAIT, max(backoff, retry_after(error))))
