"""JUnit XML holds test items alone, so a run that fails with no item failing is given one there."""

from html import escape
from pathlib import Path

import pytest

from ..text.wording import printable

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
