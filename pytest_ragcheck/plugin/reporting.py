"""The end of a run: the baseline, the report and the exit code. Only the controller writes files."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pytest

from ..core.errors import InputError
from ..core.files import cannot_write, display_path
from ..core.wording import clip, count, printable
from ..evaluation.evaluation import Evaluation
from ..evaluation.outcomes import Outcomes, conclude, save_files
from ..evaluation.summary import make_report
from ..report.report import Report
from ..report.screen import Line, Screen
from ..report.terminal import terminal_lines, title_of
from .internals import add_junit_failure, exit_code, has_failed_tests, raise_exit_code, runs_no_tests
from .outcomes import Gatherer
from .suite import SPLIT_REMEDY, Suite


class Reporter:
    """Turns the gathered outcomes into the report, and makes sure that pytest does not pass what the report fails."""

    def __init__(
        self, config: pytest.Config, suite: Suite, gatherer: Gatherer, paths: Sequence[Path], notes: Sequence[str]
    ) -> None:
        self._config = config
        self._suite = suite
        self._gatherer = gatherer
        self._paths = paths
        self._notes = notes
        self._report: Report | None = None
        # What became of the files.
        self._closing: list[Line] = []

    def pytest_report_header(self) -> list[str]:
        """How much is tested, with which settings and, if the line has room, on what. The summary names that too."""
        plan = self._suite.plan
        how_much = count(len(plan.dataset.cases), "case")
        rest = ""
        if not plan.dataset.cases:
            kinds = Counter(check.kind.name for check in plan.checks)
            how_much = " and ".join(count(number, f"{kind} check") for kind, number in kinds.items())
            rest = ", with no cases"
            if plan.dataset.corpus is not None:
                rest += f" and {count(len(plan.dataset.corpus), 'passage')}"
        if plan.settings.file:
            rest += f", settings in {display_path(plan.settings.file)}"
        screen = Screen()
        header = f"ragcheck: {how_much} on {self._suite.evaluation.system.profile.name}{rest}"
        screen.say(header if screen.fits([[header]]) else f"ragcheck: {how_much}{rest}")
        return [line.text for line in screen.lines]

    @pytest.hookimpl(tryfirst=True)
    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        """Write the baseline and then the reports, which say so if it was refused, and set the exit code."""
        if runs_no_tests(self._config.option):
            return
        if exit_code(session) == pytest.ExitCode.USAGE_ERROR:
            self._fail_in_junit("the run met a usage error; see what pytest printed")
            return
        evaluation = self._suite.evaluation
        outcomes = self._gatherer.outcomes()
        outcomes.notes[:0] = self._notes
        outcomes.retriever_is_gone = self._suite.fixture.exists
        conclude(evaluation, outcomes)
        if exit_code(session) in (pytest.ExitCode.OK, pytest.ExitCode.TESTS_FAILED):
            self._save_files(session, evaluation, outcomes)
        elif exit_code(session) == pytest.ExitCode.NO_TESTS_COLLECTED:
            outcomes.failures.append("no test was selected, so nothing was checked")
        else:
            outcomes.failures.append(f"pytest stopped early, with exit code {int(exit_code(session))}")
        self._report = make_report(evaluation, outcomes, brief=not (self._paths or self._is_verbose))
        if not self._report.passed:
            raise_exit_code(session, pytest.ExitCode.TESTS_FAILED)
        for path in self._paths:
            self._write(session, self._report, path)
        if exit_code(session) != pytest.ExitCode.OK and not has_failed_tests(session):
            unwritten = [line.text for line in self._closing if line.colour]
            self._fail_in_junit("\n".join([*outcomes.failures, *unwritten]))

    def is_summarized(self, report: pytest.TestReport) -> bool:
        """Whether the summary takes the place of what pytest would print of a failed item."""
        return self._report is not None and not self._is_verbose and self._gatherer.is_summarized(report)

    def query_of(self, case_id: str) -> str:
        """The start of a case's query, fit to print."""
        return printable(f'"{clip(self._suite.plan.dataset.by_id[case_id].query, 60)}"')

    def summarize(self, terminalreporter: Any) -> None:
        """Draw the report on the terminal."""
        report = self._report
        if report is None:
            return
        terminalreporter.write_sep("=", title_of(report, "" if self._is_verbose else " (-v shows more)"))
        closing = self._closing
        if self._suite.is_split and any(case.fails and case.missed for case in report.cases):
            closing = [*closing, Line(SPLIT_REMEDY, "red")]
        command = ["pytest", *map(str, self._config.invocation_params.args)]
        for text, colour in terminal_lines(report, self._is_verbose, command, closing):
            terminalreporter.write_line(text, **({colour: True} if colour else {}))

    @property
    def _is_verbose(self) -> bool:
        return bool(self._config.getoption("verbose") > 0)

    def _save_files(self, session: pytest.Session, evaluation: Evaluation, outcomes: Outcomes) -> None:
        try:
            self._closing += [Line(f"wrote {display_path(path)}") for path in save_files(evaluation, outcomes)]
        except InputError as error:
            outcomes.failures.append(str(error))
            raise_exit_code(session, pytest.ExitCode.USAGE_ERROR)

    def _write(self, session: pytest.Session, report: Report, path: Path) -> None:
        try:
            report.write(path)
        except InputError as error:
            self._closing.append(Line(str(error), "red"))
            raise_exit_code(session, pytest.ExitCode.USAGE_ERROR)
        except OSError as error:
            self._closing.append(Line(cannot_write(path, error), "red"))
            raise_exit_code(session, pytest.ExitCode.TESTS_FAILED)
        else:
            self._closing.append(Line(f"wrote {display_path(path)}"))

    def _fail_in_junit(self, message: str) -> None:
        """JUnit XML has only test items, so a run that fails with no item failing is given one there."""
        add_junit_failure(self._config, "ragcheck", "run", printable(message))
