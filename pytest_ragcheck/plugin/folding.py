"""Keeps pytest from printing again the failures that our summary shows, where one cause may be behind hundreds.

Only what pytest's terminal prints is changed. Its counts, JUnit XML and other plugins get every failure whole.
"""

import copy
from collections.abc import Callable, Generator
from typing import Any

import pytest

from .internals import failed_reports

# How many of our items pytest's short summary names, unless -r asks for it.
_NAMED = 5
_DEFAULT_REPORT_CHARS = "fE"


class Folder:
    """Wraps pytest's own `pytest_terminal_summary`, which prints the FAILURES before all others, and a list after."""

    def __init__(
        self, config: pytest.Config, is_summarized: Callable[[Any], bool], summarize: Callable[[Any], None]
    ) -> None:
        """`is_summarized` tells the failed reports that are ours to show, and `summarize` writes our summary."""
        self._config = config
        self._is_summarized = is_summarized
        self._summarize = summarize
        self._ours: list[Any] = []
        self._others: list[Any] = []
        self._all: list[Any] = []

    @pytest.hookimpl(wrapper=True, tryfirst=True, specname="pytest_terminal_summary")
    def pytest_terminal_summary_around_pytest(self, terminalreporter: Any) -> Generator[None, None, None]:
        """Take our failures out of the FAILURES, and write our summary last, where the eye lands."""
        failed = failed_reports(terminalreporter)
        self._all = list(failed)
        for report in self._all:
            (self._ours if self._is_summarized(report) else self._others).append(report)
        failed[:] = self._others
        try:
            yield
        finally:
            unnamed = len(self._all) - len(failed)
            failed[:] = self._all
        if unnamed and "f" in terminalreporter.reportchars and not self._config.getoption("no_summary"):
            terminalreporter.write_line(f"and {unnamed:,} more, which -rf lists")
        self._summarize(terminalreporter)

    @pytest.hookimpl(wrapper=True, trylast=True, specname="pytest_terminal_summary")
    def pytest_terminal_summary_around_plugins(self, terminalreporter: Any) -> Generator[None, None, None]:
        """Show other plugins every failure, and then leave the short summary the first few, without their messages."""
        failed = failed_reports(terminalreporter)
        failed[:] = self._all
        yield
        if self._config.getoption("reportchars") == _DEFAULT_REPORT_CHARS:
            failed[:] = [*map(_without_message, self._ours[:_NAMED]), *self._others]


def _without_message(report: Any) -> Any:
    bare = copy.copy(report)
    bare.longrepr = None
    return bare
