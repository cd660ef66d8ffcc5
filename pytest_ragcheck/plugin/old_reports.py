"""An earlier run's reports are replaced at the start, so that a usage error or a kill leaves nothing green behind.

JUnit XML holds test items alone, so a run that fails with no item failing is given one there.
"""

import os
from argparse import Namespace
from collections.abc import Iterable
from contextlib import suppress
from html import escape
from pathlib import Path

import pytest

from ..core.cases import ALL
from ..core.files import write_files
from ..core.wording import printable
from ..report.data import CohortReport, Unanswerable
from ..report.report import Report, is_a_report
from .flags import runs_no_tests

_NODE_ID = "ragcheck::run"


def add_failure(config: pytest.Config, message: str) -> None:
    """Add a failed item to the JUnit XML, if any is written. No other plugin sees it, or --lf would look for it."""
    location = ("ragcheck", None, "run")
    failed = pytest.TestReport(_NODE_ID, location, {}, "failed", printable(message), "call")
    finished = pytest.TestReport(_NODE_ID, location, {}, "passed", None, "teardown")
    for plugin in config.pluginmanager.get_plugins():
        if type(plugin).__name__ == "LogXML":
            for report in (failed, finished):
                plugin.pytest_runtest_logreport(report)


def is_junit(path: Path) -> bool:
    """Whether there is a JUnit XML file at this path."""
    if not path.is_file():
        return False
    with path.open("rb") as stream:
        return b"<testsuite" in stream.read(200)


def lone_failure(message: str) -> str:
    """The text of a JUnit XML file with one item, which failed."""
    item = f'<testcase classname="ragcheck" name="run"><failure message="{escape(message)}" /></testcase>'
    suite = f'<testsuite name="pytest" errors="0" failures="1" skipped="0" tests="1">{item}</testsuite>'
    return f'<?xml version="1.0" encoding="utf-8"?><testsuites>{suite}</testsuites>'


_NO_RESULTS = "this run left no results: it met a usage error, was killed, or is still going; see what pytest printed"


def replace_old_verdicts(config: pytest.Config, option: Namespace) -> None:
    """The JUnit XML and the reports that hold a verdict. A TREC file waits for the settings, as it may be an input."""
    if runs_no_tests(option):
        return
    folder = config.invocation_params.dir
    paths = [folder / os.path.expanduser(text) for text in option.rag_report]
    replace_old_reports(path for path in paths if path.suffix.lower() != ".trec")
    if getattr(option, "xmlpath", None):
        path = folder / os.path.expanduser(os.path.expandvars(option.xmlpath))
        with suppress(OSError):
            if is_junit(path):
                write_files({path: lone_failure(_NO_RESULTS)})


def replace_old_reports(paths: Iterable[Path]) -> None:
    """Only files that a run wrote are touched, since a mistyped name may be that of something else."""
    for path in paths:
        # If it cannot be written now, the end of the run will say so.
        with suppress(OSError):
            if not is_a_report(path):
                continue
            if path.suffix.lower() == ".trec":
                write_files({path: ""})
            else:
                _unfinished().write(path)


def _unfinished() -> Report:
    empty = CohortReport(0, {}, {}, missed=0, errors=0, not_run=0, unanswerable=Unanswerable(0, 0))
    return Report(
        passed=False,
        k=1,
        partial=True,
        retriever="no results",
        options={},
        origins=(),
        cohorts={ALL: empty},
        cases=(),
        checks=(),
        measurements=(),
        collections=None,
        probes=0,
        notes=(),
        failures=(_NO_RESULTS,),
    )
