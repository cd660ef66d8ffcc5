"""The end of a run: the summary, the report files and the baseline. Only the controller writes them."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import pytest

from ..checks.baseline import BaselineCheck
from ..checks.verdict import Verdict
from ..errors import InputError
from ..files import display_path, write_files
from ..reports.files import render_report
from ..reports.summary import Summary, summarize
from ..reports.terminal import terminal_lines
from ..text.wording import count, first_few, printable
from .suite import Suite

_SHOWN_MISSES = 3


class Reporting:
    def __init__(self, config: pytest.Config, suite: Suite, paths: Sequence[Path]) -> None:
        self._config = config
        self._suite = suite
        self._paths = paths
        self._verdicts: dict[str, Verdict] = {}
        self._cases_run: dict[str, int] = {}
        self._crashed: set[str] = set()
        self._summary: Summary | None = None
        self._closing: list[tuple[str, bool]] = []

    def pytest_report_header(self) -> str:
        runner, file = self._suite.runner, self._suite.runner.settings.file
        settings = f", settings in {display_path(file)}" if file else ""
        return printable(f"ragcheck: {count(len(runner.cohorts.cases), 'case')} on {runner.name}{settings}")

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        outcome = getattr(report, "ragcheck", {})
        if "check" in outcome:
            self._verdicts[outcome["check"]] = Verdict(**outcome["verdict"])
        elif "cases" in outcome:
            self._cases_run[report.nodeid] = outcome["cases"]
        elif report.failed:
            self._crashed.add(report.nodeid.partition("::test_")[2])

    @pytest.hookimpl(tryfirst=True)
    def pytest_report_teststatus(self, report: pytest.TestReport) -> Any:
        shown_as = getattr(report, "ragcheck", {}).get("shown_as")
        if not (shown_as and report.passed) or hasattr(report, "wasxfail"):
            return None
        category, letter = {"advisory": ("passed", "a"), "missed": ("missed", "m"), "stale": ("stale", "?")}[shown_as]
        return category, letter, (shown_as.upper(), {"yellow": True})

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        suite = self._suite
        if self._config.option.collectonly or session.exitstatus == pytest.ExitCode.USAGE_ERROR:
            return
        checks = suite.plan.checks
        complete = len(self._verdicts) == len(checks) and sum(self._cases_run.values()) == len(
            suite.runner.cohorts.cases
        )
        selected = set(suite.store.fact("selected") or ())
        verdicts = {check.key: self._verdict(check.key, selected) for check in checks}
        notes = [*suite.notes, *(suite.store.fact("notes") or suite.runner.description.notes)]
        self._summary = summarize(suite.plan, verdicts, not complete, notes, detail=bool(self._paths))
        errors = self._summary.data["cohorts"]["all"]["errors"]
        # A stored run need not hold the cases that nothing selected asked for.
        asked = not suite.runner.stored or suite.store.fact("stored_error")
        if errors and asked and session.exitstatus == pytest.ExitCode.OK:
            self._fail(session, f"the run fails: the retriever met an error on {count(errors, 'case')}")
        ran = session.exitstatus in (pytest.ExitCode.OK, pytest.ExitCode.TESTS_FAILED)
        for path in self._paths:
            self._write(session, path, partial(render_report, path, self._summary))
        if ran and suite.plan.baseline and self._config.option.rag_update_baseline:
            self._update(session, suite.plan.baseline, verdicts, complete)

    def _verdict(self, key: str, selected: set[str]) -> Verdict:
        if key in self._verdicts:
            return self._verdicts[key]
        if key in self._crashed or key.encode("unicode_escape").decode() in self._crashed:
            return Verdict("failed", "the item did not finish; see its error")
        return Verdict("not_checked", "it was skipped, or the run ended first" if key in selected else "deselected")

    def _update(
        self, session: pytest.Session, baseline: BaselineCheck, verdicts: Mapping[str, Verdict], complete: bool
    ) -> None:
        binding = [check.key for check in self._suite.plan.checks if check.kind in ("gate", "health")]
        if failed := [key for key in binding if verdicts[key].status == "failed"]:
            why = f"since {first_few(failed)} failed; mend that first"
            self._fail(session, f"{display_path(baseline.path)} is left as it was, {why}")
        else:
            self._write(session, baseline.path, lambda: baseline.updated(complete).dumps())

    def _write(self, session: pytest.Session, path: Path, render: Callable[[], str]) -> None:
        try:
            write_files({path: render()})
        except InputError as error:
            self._fail(session, str(error), pytest.ExitCode.USAGE_ERROR)
        except OSError as error:
            self._fail(
                session, f"cannot write {display_path(path)} ({error.strerror}); check the folder and its free space"
            )
        else:
            self._closing.append((f"wrote {display_path(path)}", False))

    def _fail(self, session: pytest.Session, why: str, code: pytest.ExitCode = pytest.ExitCode.TESTS_FAILED) -> None:
        session.exitstatus = max(session.exitstatus, code)
        self._closing.append((why, True))

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        if self._summary is None:
            return
        data, verbosity = self._summary.data, self._config.getoption("verbose")
        terminalreporter.write_sep("=", printable(f"ragcheck: {data['retriever']}, k={data['k']}"))
        misses = self._summary.excused
        for text, colour in terminal_lines(data, misses, len(misses) if verbosity > 0 else _SHOWN_MISSES):
            terminalreporter.write_line(printable(text), **({colour: True} if colour else {}))
        for text, failed in self._closing:
            terminalreporter.write_line(printable(text), red=failed)
