"""Keeps secrets and hidden passages out of what pytest itself prints: tracebacks, output, logs and warnings."""

import linecache
import logging
import warnings
from collections.abc import Generator
from typing import Any

import pytest

from ..core.extensions import with_last_frames
from ..core.redaction import hides_passages, redact
from ..core.wording import HIDDEN
from .internals import live_log_handlers
from .nodes import is_part_of_run
from .outcomes import OUTCOME


class Redactor:
    """Changes each item's report before the terminal, JUnit XML or xdist sees it."""

    @pytest.hookimpl(tryfirst=True)
    def pytest_sessionstart(self, session: pytest.Session) -> None:
        """Logs that pytest shows live, or writes to a file, are in no item's report."""
        for handler in live_log_handlers(session.config):
            handler.setFormatter(_RedactingFormatter(handler.formatter or logging.Formatter()))

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_makereport(
        self, item: pytest.Item, call: pytest.CallInfo[Any]
    ) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        """An HTTP client logs each URL, and a traceback shows the arguments of each call."""
        report = yield
        if (report.sections or report.failed) and is_part_of_run(item):
            report.sections = [] if hides_passages() else [(name, redact(text)) for name, text in report.sections]
            if report.failed and call.excinfo is not None and not _is_our_failure(item, call):
                _redact_traceback(report, call.excinfo.value)
        return report

    @pytest.hookimpl(tryfirst=True)
    def pytest_warning_recorded(self, warning_message: warnings.WarningMessage) -> None:
        """A library may warn of a URL, or of a passage that is too long."""
        text = str(warning_message.message)
        safe = redact(text)
        if hides_passages() and not warning_message.category.__module__.startswith(("pytest", "_pytest")):
            safe = HIDDEN
        if safe != text:
            warning_message.message = safe
        # The line that is shown under an advisory gate's warning is a case, with its quotes.
        source = "" if hides_passages() else linecache.getline(warning_message.filename, warning_message.lineno)
        warning_message.line = redact(source)


class _RedactingFormatter(logging.Formatter):
    def __init__(self, inner: logging.Formatter) -> None:
        super().__init__()
        self._inner = inner

    def format(self, record: logging.LogRecord) -> str:
        if hides_passages():
            return f"{record.levelname} {record.name}: {HIDDEN}"
        return redact(self._inner.format(record))


def _is_our_failure(item: pytest.Item, call: pytest.CallInfo[Any]) -> bool:
    """The message of a case or a check that fails is already safe."""
    return call.when == "call" and OUTCOME in item.stash and item.stash[OUTCOME].is_a_failure


def _redact_traceback(report: pytest.TestReport, error: BaseException) -> None:
    text = report.longreprtext
    if hides_passages():
        report.longrepr = redact(with_last_frames(error))
    elif redact(text) != text:
        report.longrepr = redact(text)
