"""Bad input ends a run with a plain message and exit code 4, whenever it comes to light."""

from collections.abc import Generator, Iterator
from contextlib import contextmanager

import pytest

from ..errors import InputError
from ..text.wording import printable
from .sharing import Role, Sharing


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
