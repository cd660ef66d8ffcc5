"""What the processes of an xdist or --forked run share. A run in one process keeps the same things in memory.

One such thing is a usage error. Bad input ends a run with a plain message and exit code 4, in whichever process and
however late it comes to light.
"""

import json
import shutil
import tempfile
from collections.abc import Callable, Generator, Iterator
from contextlib import contextmanager
from enum import Enum, auto
from pathlib import Path
from typing import Any

import pytest

from ..core.errors import ConflictError, InputError, with_its_entry
from ..core.files import write_files
from ..core.wording import printable
from ..readers.in_memory import number_or_text
from ..retrievers.cache import ResponseCache, SharedCache
from .internals import stop_after_this_test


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
        self.cache = ResponseCache()
        self._folder = None
        forks = config.getoption("forked", False)
        if forks or self.role is not Role.ALONE:
            self._folder = _shared_folder(config, self.role)
            self.cache = SharedCache(self._folder)
            config.add_cleanup(self.cache.close)
            if forks:
                config.pluginmanager.register(_BeforeForks(self.cache.close), "ragcheck-before-forks")
        self.selected_items = SharedValue(self._folder, "selected_items")
        self.profile = SharedValue(self._folder, "profile")
        self.usage_error = SharedValue(self._folder, "usage_error")
        self.outage = SharedValue(self._folder, "outage")

    @pytest.hookimpl(optionalhook=True)
    def pytest_configure_node(self, node: Any) -> None:
        """Tell each worker where the folder is."""
        node.workerinput["ragcheck_folder"] = str(self._folder)


@contextmanager
def usage_errors() -> Iterator[None]:
    """Turn an InputError into pytest's usage error. Inside a test, use `LateUsageErrors`."""
    try:
        yield
    except InputError as error:
        raise pytest.UsageError(printable(with_its_entry(error))) from None


class LateUsageErrors:
    """A context manager for use inside a test or a fixture, where pytest would take a usage error for a failure.

    An InputError stops the tests, and is then raised as a usage error.
    """

    def __init__(self, sharing: Sharing) -> None:
        self._message = sharing.usage_error
        self._is_worker = sharing.role is Role.WORKER

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        if not isinstance(error, InputError):
            return
        self._message.set_once(printable(with_its_entry(error)))
        if not self._is_worker:
            pytest.exit(self._message.get())
        stop_after_this_test(self._session, "usage error")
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


class _BeforeForks:
    """Closes the cache before --forked forks for an item. A SQLite connection must not be carried into a child."""

    def __init__(self, close: Callable[[], None]) -> None:
        self._close = close

    def pytest_runtest_logstart(self) -> None:
        self._close()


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
        raise ConflictError("xdist workers must be on the controller's machine; use --rag-scheduler for several")
    return folder
