"""JUnit XML holds test items alone, so a run that fails with no item failing is given one there."""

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
