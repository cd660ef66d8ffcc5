"""A retriever that is a program: it reads a request as a line of JSON, and answers with one.

Nothing but their order ties an answer to its request. So a process that has once said anything unexpected is replaced,
or each later case might be scored on the hits of the one before. One that has answered more often than it was asked
may already have shifted answers, and fails the whole run.
"""

import json
import queue
import threading
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

from ...core.hits import Response
from ...core.wording import as_lines
from ...settings.services import Command
from ...settings.templates import ABSENT
from ...settings.values import Settings
from ..executors import CallTimeout, within
from ..responses import read_response
from .base import Pool, ServiceError, ServiceRetriever, json_or
from .processes import Process, Program, close_gently

_ONE_LINE = "write one line of JSON to stdout for each request, and all else to stderr"


class CommandRetriever(ServiceRetriever):
    """Sends each search to a long-lived process. There is one for each call in flight."""

    def __init__(self, service: Command, settings: Settings) -> None:
        super().__init__(service, settings, takes_anything=True)
        self._processes = Pool(partial(_Answerer, Program(service, self._values.__getitem__)))

    def close(self) -> None:
        """End the processes, and look at what they wrote after their last answers."""
        processes = self._processes.drain()
        close_gently(processes)
        for process in processes:
            self._note_surplus(process.last_lines())

    def _note_surplus(self, lines: Sequence[bytes]) -> None:
        for line in lines:
            if not read_response(json_or(line, None), 1, self._paths).error:
                problem = f"{self.name} answered more often than it was asked, so a case may have another's hits"
                self.fault = self._hidden(as_lines([problem, f"a line too many: {self._shown(line)}", _ONE_LINE]))

    def _search(self, values: Mapping[str, Any]) -> Response:
        with self._processes.borrowed() as process:
            try:
                return self._ask(process, values)
            except ServiceError as error:
                process.close()
                error.args = ("\n".join([str(error), *process.last_errors(self._shown)]),)
                raise

    def _ask(self, process: "_Answerer", values: Mapping[str, Any]) -> Response:
        unasked = process.unasked_line()
        if unasked:
            self._note_surplus([unasked])
            raise ServiceError(f"the command wrote a line that answers no request: {self._shown(unasked)}", _ONE_LINE)
        try:
            line = within(self._timeout, partial(process.answer, json.dumps(values, default=str).encode()))
        except CallTimeout:
            remedy = "it must answer each line as it comes, and flush its output; the first answer includes its start"
            raise ServiceError(f"the command gave {self._no_answer()}", remedy) from None
        if not line:
            remedy = "it must keep running, and answer each line of its input"
            raise ServiceError(f"the command {process.ending()} before it answered; {remedy}")
        reply = json_or(line, ABSENT)
        if reply is ABSENT:
            raise ServiceError(f"the command wrote a line that is no JSON: {self._shown(line)}", _ONE_LINE)
        response = read_response(reply, values["k"], self._paths)
        # Such a reply may be a line of a log, with the answer still to come.
        if response.error:
            raise ServiceError(*response.error.split("\n"), "if that line is a log and no reply, write it to stderr")
        return response


class _Answerer(Process):
    """A process whose output is read as it comes, so that a line too many is seen before the next request."""

    def __init__(self, program: Program) -> None:
        super().__init__(program)
        # An empty line is the end.
        self._lines: queue.SimpleQueue[bytes | ServiceError] = queue.SimpleQueue()
        self._reader = threading.Thread(target=self._read, name="ragcheck-stdout", daemon=True)
        self._reader.start()

    def unasked_line(self) -> bytes | None:
        """A line that came while no request was waiting, if one did."""
        return None if self._lines.empty() else self._next_line()

    def answer(self, request: bytes) -> bytes:
        """The next line after this request. It is empty if the output has ended."""
        self.write(request)
        return self._next_line()

    def last_lines(self) -> list[bytes]:
        """The lines that no request took, once it has been closed."""
        self._reader.join(1)
        left = [self._lines.get() for _ in range(self._lines.qsize())]
        # For a call that is still waiting.
        self._lines.put(b"")
        return [line for line in left if isinstance(line, bytes)]

    def _next_line(self) -> bytes:
        line = self._lines.get()
        if isinstance(line, ServiceError):
            raise line
        if not line:
            self._lines.put(line)
        return line

    def _read(self) -> None:
        try:
            for line in self.lines():
                self._lines.put(line)
                # It will be replaced, and must not fill the memory until then.
                if self._lines.qsize() > 2:
                    break
        except ServiceError as error:
            self._lines.put(error)
        self._lines.put(b"")
