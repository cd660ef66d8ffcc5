"""What the processes of an xdist or --forked run share. A run in one process keeps the same things in memory.

Bad input ends a run with a plain message and exit code 4, whenever it comes to light.
"""

import json
import shutil
import tempfile
from collections.abc import Generator, Iterator
from contextlib import contextmanager
from enum import Enum, auto
from pathlib import Path
from typing import Any

import pytest

from ..core.errors import InputError
from ..core.files import write_files
from ..core.wording import printable
from ..readers.in_memory import number_or_text
from ..retrievers.cache import ResponseCache, SharedCache


class Role(Enum):
    """A process's part in the run."""

    ALONE = auto()
    CONTROLLER = auto()
    WORKER = auto()


class SharedValue:
    """Plain data that any process may set, and that keeps the first value that it is given."""

    def __init__(self, folder: Path | None, name: str) -> None:
        self._file = None if folder is None else folder / f"{name}.json"
        self._value: Any = None

    def get(self) -> Any:
        """The value, or None if it is not set yet."""
        if self._value is None and self._file is not None and self._file.exists():
            self._value = json.loads(self._file.read_bytes())
        return self._value

    def set_once(self, value: Any) -> None:
        """Set the value, unless it has one."""
        if self._file is None:
            if self._value is None:
                self._value = value
            return
        from filelock import FileLock

        with FileLock(self._file.with_suffix(".lock")):
            if not self._file.exists():
                write_files({self._file: json.dumps(value, default=number_or_text, skipkeys=True)})


class Sharing:
    """The responses, and the few facts that workers learn and the controller needs."""

    def __init__(self, config: pytest.Config) -> None:
        self.role = _role_of(config)
        self._forks = config.getoption("forked", False)
        self._folder = None
        if self._forks or self.role is not Role.ALONE:
            self._folder = _shared_folder(config, self.role)
        self.store = ResponseCache()
        if self._folder is not None:
            self.store = SharedCache(self._folder)
            config.add_cleanup(self.store.close)
        self.selected_items = SharedValue(self._folder, "selected_items")
        self.profile = SharedValue(self._folder, "profile")
        self.usage_error = SharedValue(self._folder, "usage_error")

    def pytest_runtest_logstart(self) -> None:
        """--forked is about to fork, and a SQLite connection must not be carried into a child."""
        if self._forks and isinstance(self.store, SharedCache):
            self.store.close()

    @pytest.hookimpl(optionalhook=True)
    def pytest_configure_node(self, node: Any) -> None:
        """Tell each worker where the folder is."""
        node.workerinput["ragcheck_folder"] = str(self._folder)


def _role_of(config: pytest.Config) -> Role:
    if hasattr(config, "workerinput"):
        return Role.WORKER
    if config.getoption("dist", "no") != "no" and config.getoption("tx", None):
        return Role.CONTROLLER
    return Role.ALONE


def _shared_folder(config: pytest.Config, role: Role) -> Path:
    if role is not Role.WORKER:
        folder = Path(tempfile.mkdtemp(prefix="ragcheck-"))
        config.add_cleanup(lambda: shutil.rmtree(folder, ignore_errors=True))
        return folder
    folder = Path(vars(config)["workerinput"]["ragcheck_folder"])
    if not folder.is_dir():
        raise InputError("xdist workers must be on the controller's machine; use --rag-scheduler for several")
    return folder


@contextmanager
def usage_errors() -> Iterator[None]:
    """For what happens before any test runs."""
    try:
        yield
    except InputError as error:
        raise pytest.UsageError(printable(str(error))) from None


class LateUsageErrors:
    """pytest would take a UsageError inside a test for its failure. So the tests are stopped, and it is raised then."""

    def __init__(self, sharing: Sharing) -> None:
        self._message = sharing.usage_error
        self._is_worker = sharing.role is Role.WORKER

    @contextmanager
    def catching(self) -> Iterator[None]:
        """For what happens inside a test or a fixture."""
        try:
            yield
        except InputError as error:
            self._message.set_once(printable(str(error)))
            if not self._is_worker:
                pytest.exit(self._message.get())
            self._session.shouldfail = "usage error"
            raise pytest.fail.Exception(self._message.get(), pytrace=False) from None

    @pytest.hookimpl(wrapper=True)
    def pytest_runtestloop(self, session: pytest.Session) -> Generator[None, object, object]:
        """Raise the error once the tests have stopped."""
        self._session = session
        try:
            return (yield)
        finally:
            if not self._is_worker and self._message.get():
                raise pytest.UsageError(self._message.get()) from None
