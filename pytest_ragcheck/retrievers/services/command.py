"""A retriever that is a program: it reads a request as a line of JSON, and answers with one.

Nothing but their order ties an answer to its request. So a process that has once said anything unexpected is replaced,
or each later case might be scored on the hits of the one before.
"""

import json
import queue
import threading
from collections.abc import Mapping
from functools import partial
from typing import Any

from ...core.hits import Response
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
        """End the processes."""
        close_gently(self._processes.drain())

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
        # A reply that cannot be read may be a line of a log, with the answer still to come.
        if response.error and not (isinstance(reply, dict) and reply.keys() <= {"error", "hits"}):
            raise ServiceError(*response.error.split("\n"))
        return response


class _Answerer(Process):
    """A process whose output is read as it comes, so that a line too many is seen before the next request."""

    def __init__(self, program: Program) -> None:
        super().__init__(program)
        # An empty line is the end.
        self._lines: queue.SimpleQueue[bytes | ServiceError] = queue.SimpleQueue()
        threading.Thread(target=self._read, name="ragcheck-stdout", daemon=True).start()

    def unasked_line(self) -> bytes | None:
        """A line that came while no request was waiting, if one did."""
        return None if self._lines.empty() else self._next_line()

    def answer(self, request: bytes) -> bytes:
        """The next line after this request. It is empty if the output has ended."""
        self.write(request)
        return self._next_line()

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
