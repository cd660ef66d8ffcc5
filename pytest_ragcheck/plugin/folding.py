"""Keeps pytest from printing again the failures that our summary shows, where one cause may be behind hundreds.

Only what pytest's terminal prints is changed. Its counts, JUnit XML and other plugins get every failure whole.
"""

import copy
from collections.abc import Generator
from typing import Any

import pytest

from .internals import failed_reports
from .outcomes import ItemOutcome
from .reporting import Reporter

# How many of our items pytest's short summary names, unless -r asks for it.
_NAMED = 5
_DEFAULT_REPORT_CHARS = "fE"


class Folder:
    """Wraps pytest's own `pytest_terminal_summary`, which prints the FAILURES before all others, and a list after."""

    def __init__(self, config: pytest.Config, reporter: Reporter) -> None:
        self._config = config
        self._reporter = reporter
        self._ours: list[Any] = []
        self._others: list[Any] = []
        self._all: list[Any] = []

    @pytest.hookimpl(wrapper=True, tryfirst=True, specname="pytest_terminal_summary")
    def pytest_terminal_summary_around_pytest(self, terminalreporter: Any) -> Generator[None, None, None]:
        """Take our failures out of the FAILURES, and write our summary last, where the eye lands."""
        failed = failed_reports(terminalreporter)
        self._all = list(failed)
        for report in self._all:
            (self._ours if self._reporter.is_summarized(report) else self._others).append(report)
        failed[:] = self._others
        try:
            yield
        finally:
            unnamed = len(self._all) - len(failed)
            failed[:] = self._all
        if unnamed and "f" in terminalreporter.reportchars and not self._config.getoption("no_summary"):
            terminalreporter.write_line(f"and {unnamed:,} more, which -rf lists")
        self._reporter.summarize(terminalreporter)

    @pytest.hookimpl(wrapper=True, trylast=True, specname="pytest_terminal_summary")
    def pytest_terminal_summary_around_plugins(self, terminalreporter: Any) -> Generator[None, None, None]:
        """Show other plugins every failure, and then leave the short summary the first few, without their messages."""
        failed = failed_reports(terminalreporter)
        failed[:] = self._all
        yield
        if self._config.getoption("reportchars") == _DEFAULT_REPORT_CHARS:
            checks_first = sorted(self._ours, key=lambda report: bool(_case_ids(report)))
            failed[:] = [*map(self._with_query_as_message, checks_first[:_NAMED]), *self._others]

    def _with_query_as_message(self, report: Any) -> Any:
        """A copy of the report for the short summary. A case's id may be a hash, which its query explains."""
        ids = _case_ids(report)
        bare = copy.copy(report)
        bare.longrepr = self._reporter.query_of(ids[0]) if len(ids) == 1 else None
        return bare


def _case_ids(report: Any) -> list[str]:
    outcome = ItemOutcome.on(report)
    return [] if outcome is None else list(outcome.cases)
