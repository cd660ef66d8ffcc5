"""Asking several systems for every query of a log. A log is large, so no response is kept."""

import zlib
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ...core.dataset import LoggedQuery
from ...core.errors import ReplyError
from ...core.hits import Hit, Response
from ...core.progress import Progress
from ...core.wording import count, excerpt
from ...evaluation.results import completed
from ...evaluation.runs import Run

# So many queries in a row that all fail show that a system is down.
_FEW = 5
_BLOCK = 1000


class Answer(NamedTuple):
    """A system's hits for one query, with what its corpus knows of them, or the error that came in their place."""

    hits: Sequence[Hit]
    error: str | None

    @classmethod
    def of(cls, response: Response, run: Run) -> "Answer":
        """The answer in a response of this run's system."""
        return cls(completed(response.hits, run.dataset.corpus), response.error)


def shuffled(log: Sequence[LoggedQuery]) -> list[LoggedQuery]:
    """The log in an order that depends only on its queries, so that any first part is a fair sample."""
    return sorted(log, key=lambda logged: zlib.crc32(logged.case.id.encode()))


def answers(runs: Sequence[Run], log: Sequence[LoggedQuery]) -> Iterator[tuple[LoggedQuery, list[Answer]]]:
    """Each query, with the answer of each run's system. Raises ReplyError if one fails for a whole block of them."""
    start = 0
    with Progress("comparing", len(log), "queries", runs[0].variant.system.progress) as progress:
        while start < len(log):
            # The blocks start small, so that a dead service is not waited for a thousand times.
            block = log[start : start + min(_BLOCK, _FEW + 8 * start)]
            cases = [logged.as_asked for logged in block]
            by_run = []
            for run in runs:
                responses = run.variant.system.respond_once(cases, run.variant)
                if all(response.error for response in responses) and len(block) >= min(_FEW, len(log)):
                    what = f"{run.variant.name} failed for {count(len(block), 'query')} in a row"
                    raise ReplyError(f"{what}, {example(block[0], str(responses[0].error))}")
                by_run.append([Answer.of(response, run) for response in responses])
            for logged, *each in zip(block, *by_run, strict=True):
                yield logged, each
            start += len(block)
            progress.advance(len(block))


def example(logged: LoggedQuery, error: str) -> str:
    """A query and its error, for a message. A log is as private as the passages, and is hidden when they are."""
    return f'such as "{excerpt(logged.case.query, 60)}": {error.replace(logged.case.query, "...")}'
