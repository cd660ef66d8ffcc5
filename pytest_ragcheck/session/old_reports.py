"""An earlier run's reports are replaced at the start, so that a usage error or a kill leaves nothing green behind."""

import os
from argparse import Namespace
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

import pytest

from ..files import write_files
from ..model.cohorts import ALL
from ..reports.contents import CohortReport, Unanswerable
from ..reports.report import Report, is_a_report
from . import junit
from .flags import runs_no_tests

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
            if junit.is_junit(path):
                write_files({path: junit.lone_failure(_NO_RESULTS)})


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
        variants={},
        collections=None,
        probes=0,
        notes=(),
        failures=(_NO_RESULTS,),
    )
