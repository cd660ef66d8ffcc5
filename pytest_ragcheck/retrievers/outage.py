"""Telling a retriever that cannot answer at all from one that fails on some queries.

If the first searches of a run fail, a few others are tried, from all over the cases. One answer settles it: from then
on, an error fails only its own case. If none comes, every case and check would repeat the error, and the run stops.
"""

import random
from collections.abc import Callable, Sequence

from ..core.cases import Case
from ..core.hits import Request, Response

# How many other requests are tried.
_OTHERS = 5
# Fewer failures than this may all be bad queries.
_FEWEST_FAILURES = 3


class Outage(Exception):
    """The retriever has answered nothing, and the run must stop. The message has its error."""

    def __init__(self, seen: str, error: str) -> None:
        super().__init__(f"the retriever cannot answer, so the run was stopped: {seen}\n{error}")


class OutageWatch:
    """Watches the first searches of a run, until one is answered."""

    def __init__(self, cases: Sequence[Case], ask: Callable[[Request], Response]) -> None:
        """`cases` are those that the run is to ask for, and `ask` gives the full system's response to a request."""
        self.has_seen_an_answer = False
        self.outage: Outage | None = None
        self._cases = cases
        self._ask = ask
        self._errors: dict[Request, str] = {}

    def see(self, requests: Sequence[Request], responses: Sequence[Response | None]) -> None:
        """Take note of some responses. Raises Outage if they all failed, and so do the other requests that it tries."""
        if any(response is not None and not response.error for response in responses):
            self.has_seen_an_answer = True
            return
        distinct = list(dict.fromkeys([case.request for case in self._cases] or requests))
        others = random.Random(0).sample(distinct, min(_OTHERS, len(distinct)))
        for request in (requests[0], *others):
            error = self._ask(request).error
            if not error:
                self.has_seen_an_answer = True
                return
            self._errors[request] = error
        if len(self._errors) >= _FEWEST_FAILURES:
            first_error = next(iter(self._errors.values()))
            self.outage = Outage(f"all {len(self._errors)} queries that were tried failed", first_error)
            raise self.outage
