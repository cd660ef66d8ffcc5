"""Telling a retriever that cannot answer at all from one that fails on some queries.

If the first searches of a run fail, a few others are tried, from all over its cases. One answer settles it: from then
on, an error fails only its own case. If none comes, every case and check would repeat the error, and the run stops.
"""

from collections.abc import Callable, Sequence

from ..core.hits import Request, Response

# Fewer failures than this may all be bad queries.
_FEWEST_FAILURES = 3


class Outage(Exception):
    """The retriever has answered nothing, and the run must stop. The message has its error."""

    def __init__(self, seen: str, error: str) -> None:
        super().__init__(f"the retriever cannot answer, so the run was stopped: {seen}\n{error}")


class OutageWatch:
    """Watches the first searches of a run, until one is answered."""

    def __init__(self, others: Sequence[Request], ask: Callable[[Request], Response]) -> None:
        """`others` are requests that it should answer, and `ask` gives the full system's response to a request."""
        self.has_seen_an_answer = False
        self.outage: Outage | None = None
        self._others = others
        self._ask = ask
        self._errors: dict[Request, str] = {}

    def see(self, request: Request, responses: Sequence[Response | None]) -> None:
        """Take note of a round of responses, and its first request. Raises Outage if they and the others all fail."""
        if any(response is not None and not response.error for response in responses):
            self.has_seen_an_answer = True
            return
        for each in (request, *self._others):
            error = self._ask(each).error
            if not error:
                self.has_seen_an_answer = True
                return
            self._errors[each] = error
        if len(self._errors) >= _FEWEST_FAILURES:
            first_error = next(iter(self._errors.values()))
            self.outage = Outage(f"all {len(self._errors)} queries that were tried failed", first_error)
            raise self.outage
