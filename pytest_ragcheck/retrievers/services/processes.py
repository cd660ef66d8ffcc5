"""A program that we talk to in lines: a command, or an MCP server on stdio.

It never outlives the run. It is put in the process group of a small guard, which waits on a pipe from us, and kills the
group when that closes. The system closes the pipe however we end, so this holds for the program's children, for a
program that ignores the end of its input, and for a run that is killed.
"""

import os
import shutil
import signal
import subprocess
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from subprocess import DEVNULL, PIPE
from typing import IO, cast

from ...core.errors import FileAccessError, UnavailableError
from ...core.files import display_path
from ...settings.services import Command
from ...settings.templates import Lookup, expanded
from .base import MOST_BYTES, TOO_LARGE, ServiceError

_GUARD = ("/bin/sh", "-c", "read line; kill -s KILL 0")
_KEPT_BYTES = 16_384
_SHOWN_LINES = 12
# How long a program has to end by itself once its input is closed.
_GRACE_SECONDS = 1.0


class Program:
    """A command that is ready to start. Making one raises InputError if its folder or its program is missing."""

    def __init__(self, command: Command, lookup: Lookup) -> None:
        self.cwd = command.cwd
        self.env = os.environ | {name: expanded(text, lookup) for name, text in command.env.items()}
        name, *arguments = (expanded(word, lookup) for word in command.words)
        if not self.cwd.is_dir():
            raise FileAccessError(f"{display_path(self.cwd)}: no such folder to run {command} in; check its cwd")
        found = shutil.which(self.cwd / name if os.path.dirname(name) else name, path=self.env.get("PATH"))
        if found is None:
            remedy = f"it must be on PATH, or be an executable file whose path starts at {self.cwd}"
            raise UnavailableError(f"there is no program {command.words[0]!r}; {remedy}")
        self.words = [os.path.abspath(found), *arguments]


class Process:
    """A running program. Its stderr is read all the time, or a full pipe would block it."""

    def __init__(self, program: Program) -> None:
        self._guard = None
        if os.name == "posix":
            self._guard = subprocess.Popen(_GUARD, stdin=PIPE, stdout=DEVNULL, stderr=DEVNULL, process_group=0)
        try:
            self._child = subprocess.Popen(
                program.words,
                stdin=PIPE,
                stdout=PIPE,
                stderr=PIPE,
                cwd=program.cwd,
                env=program.env,
                process_group=self._guard.pid if self._guard else None,
            )
        except (OSError, ValueError) as error:
            if self._guard:
                self._guard.communicate()
            raise ServiceError(f"cannot start the program: {error}") from None
        self._input = cast(IO[bytes], self._child.stdin)
        self._errors = b""
        self._closing = threading.Lock()
        self._drainer = threading.Thread(target=self._drain, name="ragcheck-stderr", daemon=True)
        self._drainer.start()

    def write(self, line: bytes) -> None:
        """Send a line. If the program has gone, that shows as the end of its `lines`."""
        with suppress(OSError, ValueError):
            self._input.write(line + b"\n")
            self._input.flush()

    def lines(self) -> Iterator[bytes]:
        """Each line of its output that is not blank, until that ends. One that is too long raises ServiceError."""
        with cast(IO[bytes], self._child.stdout) as output:
            while line := output.readline(MOST_BYTES + 1):
                if len(line) > MOST_BYTES:
                    raise ServiceError(TOO_LARGE)
                if line.strip():
                    yield line

    def ending(self) -> str:
        """How it ended, once its output has."""
        try:
            code = self._child.wait(_GRACE_SECONDS)
        except subprocess.TimeoutExpired:
            return "closed its output"
        return f"exited with code {code}" if code >= 0 else f"was ended by signal {-code} ({signal.strsignal(-code)})"

    def last_errors(self, shown: Callable[[bytes], str]) -> list[str]:
        """Lines for a message, with the end of its stderr."""
        if self._child.poll() is not None:
            self._drainer.join(_GRACE_SECONDS)
        lines = self._errors.splitlines()
        if len(self._errors) == _KEPT_BYTES and len(lines) > 1:
            # It may start in the middle of a secret.
            del lines[0]
        last = dict.fromkeys([shown(line) for line in lines if line.strip()][-_SHOWN_LINES:])
        return ["its stderr ends with:", *(f"  | {line}" for line in last)] if last else []

    def close(self) -> None:
        """Kill it, and all that it started."""
        with self._closing:
            if self._guard and self._guard.returncode is None:
                with suppress(OSError):
                    os.killpg(self._guard.pid, signal.SIGKILL)
                self._guard.communicate()
            self._child.kill()
            self._child.wait()
            self._end_input()

    def _end_input(self) -> None:
        # Not the buffer around it, whose lock a blocked write may hold.
        with suppress(OSError):
            self._input.raw.close()  # type: ignore[attr-defined]

    def _drain(self) -> None:
        with cast(IO[bytes], self._child.stderr) as errors:
            while chunk := os.read(errors.fileno(), 65_536):
                self._errors = (self._errors + chunk)[-_KEPT_BYTES:]


def close_gently(processes: Iterable[Process]) -> None:
    """End their input, give them a moment to save what they must, and close them."""
    closing = list(processes)
    try:
        for process in closing:
            process._end_input()
        deadline = time.monotonic() + _GRACE_SECONDS
        for process in closing:
            with suppress(subprocess.TimeoutExpired):
                process._child.wait(max(0, deadline - time.monotonic()))
    finally:
        for process in closing:
            process.close()
