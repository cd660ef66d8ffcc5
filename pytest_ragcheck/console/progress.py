"""Progress of long work, with a rate and the time left."""

import os
import sys
import time
from contextlib import suppress
from datetime import timedelta
from typing import Self, TextIO

_QUIET_SECONDS = 2.0
_WIDTH = 20


class Progress:
    """A bar that stays out of sight for work that ends soon. In a log it is a line every ten seconds."""

    def __init__(self, label: str, total: int, unit: str, stream: TextIO | None = None) -> None:
        self._label, self._total, self._unit = label, total, unit
        self._stream = stream
        self._done = 0
        self._start = time.monotonic()
        self._next = self._start + _QUIET_SECONDS
        self._shown = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._shown:
            self._show(last=True)

    def advance(self, steps: int = 1) -> None:
        self._done += steps
        if time.monotonic() >= self._next and self._done < self._total:
            self._show(last=False)

    def _show(self, last: bool) -> None:
        if self._stream is None:
            return
        now, live = time.monotonic(), self._stream.isatty()
        rate = self._done / (now - self._start)
        left = timedelta(seconds=round((self._total - self._done) / rate)) if rate else "?"
        bar = ("#" * (_WIDTH * self._done // self._total)).ljust(_WIDTH, "-")
        line = f"{self._label} [{bar}] {self._done:,}/{self._total:,}, {rate:,.1f} {self._unit}/s, {left} left"
        before = "\r" if live and self._shown else "" if self._shown else "\n"
        self._stream.write(before + line + ("  " if live and not last else "\n"))
        self._stream.flush()
        self._next, self._shown = now + (0.2 if live else 10), True


def uncaptured_stderr() -> TextIO | None:
    """A handle on standard error as it is now, which later redirection does not reach. The caller closes it."""
    with suppress(OSError, ValueError, AttributeError):
        return open(os.dup(sys.stderr.fileno()), "w", errors="backslashreplace")
    return None
