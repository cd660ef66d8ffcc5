"""Progress of long work, with a rate and the time left."""

import os
import sys
import time
from contextlib import suppress
from datetime import timedelta
from typing import Self, TextIO

_QUIET_SECONDS = 2.0
_TERMINAL_SECONDS = 0.2
_LOG_SECONDS = 10
_WIDTH = 20


class Progress:
    """A bar that stays out of sight for work that ends soon. In a log it is a line every ten seconds."""

    def __init__(self, label: str, total: int, unit: str, stream: TextIO | None = None) -> None:
        self._label = label
        self._total = total
        self._unit = unit
        self._stream = stream
        self._done = 0
        self._start = time.monotonic()
        self._due_at = self._start + _QUIET_SECONDS
        self._shown = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._shown:
            self._show(last=True)

    def advance(self, steps: int = 1) -> None:
        """Count steps as done, and show the bar if it is due."""
        self._done += steps
        if time.monotonic() >= self._due_at and self._done < self._total:
            self._show(last=False)

    def _show(self, last: bool) -> None:
        if self._stream is None:
            return
        now = time.monotonic()
        is_terminal = self._stream.isatty()
        text = self._line(now - self._start)
        if not self._shown:
            text = "\n" + text
        elif is_terminal:
            text = "\r" + text
        if is_terminal and not last:
            # The spaces cover the end of a longer line that was drawn before.
            text += "  "
        else:
            text += "\n"
        self._stream.write(text)
        self._stream.flush()
        self._shown = True
        pause = _TERMINAL_SECONDS if is_terminal else _LOG_SECONDS
        self._due_at = now + pause

    def _line(self, elapsed: float) -> str:
        rate = self._done / elapsed
        time_left = "?"
        if rate:
            seconds = round((self._total - self._done) / rate)
            time_left = str(timedelta(seconds=seconds))
        filled = _WIDTH * self._done // self._total
        bar = ("#" * filled).ljust(_WIDTH, "-")
        return f"{self._label} [{bar}] {self._done:,}/{self._total:,}, {rate:,.1f} {self._unit}/s, {time_left} left"


def uncaptured_stderr() -> TextIO | None:
    """A handle on standard error as it is now, which later redirection does not reach. The caller closes it."""
    with suppress(OSError, ValueError, AttributeError):
        return open(os.dup(sys.stderr.fileno()), "w", errors="backslashreplace")
    return None
