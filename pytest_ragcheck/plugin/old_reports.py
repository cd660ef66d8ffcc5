"""An earlier run's reports are replaced at the start, so that a usage error or a kill leaves nothing green behind.

Only files that a run wrote are touched, since a mistyped name may be that of something else. If one cannot be written
now, the end of the run will say so.
"""

import os
from argparse import Namespace
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

import pytest

from ..core.cases import ALL
from ..core.files import write_files
from ..report.data import CohortReport, Unanswerable
from ..report.report import Report, is_a_report, is_a_run
from .internals import junit_path, runs_no_tests

_NO_RESULTS = "this run left no results: it met a usage error, was killed, or is still going; see what pytest printed"
_UNFINISHED_JUNIT = (
    '<?xml version="1.0" encoding="utf-8"?>'
    '<testsuites><testsuite name="pytest" errors="0" failures="1" skipped="0" tests="1">'
    f'<testcase classname="ragcheck" name="run"><failure message="{_NO_RESULTS}" /></testcase>'
    "</testsuite></testsuites>"
)


def replace_old_reports(config: pytest.Config, option: Namespace) -> None:
    """Replace the JUnit XML, and each report that has a verdict, by one that fails."""
    if runs_no_tests(option):
        return
    folder = config.invocation_params.dir
    for text in option.rag_report:
        path = folder / os.path.expanduser(text)
        with suppress(OSError):
            if not is_a_run(path) and is_a_report(path):
                _unfinished().write(path)
    junit = junit_path(option)
    with suppress(OSError):
        if junit and _is_junit(folder / junit):
            write_files({folder / junit: _UNFINISHED_JUNIT})


def empty_old_runs(paths: Iterable[Path]) -> None:
    """Empty the stored runs among these reports. This waits for the settings, which tell that none is an input."""
    for path in paths:
        with suppress(OSError):
            if is_a_run(path) and is_a_report(path):
                write_files({path: ""})


def _is_junit(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as stream:
        return b"<testsuite" in stream.read(200)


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
