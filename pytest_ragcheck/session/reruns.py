"""pytest-rerunfailures, which is kept off the built-in items.

A run retrieves each query once, so a rerun of a case would replay its stored error. And a check that calls the
retriever anew, such as that of latency or of repeatable results, would be tried until it passed by luck.
"""

from typing import Any

import pytest

from .flags import was_typed
from .nodes import is_built_in

_REFUSAL = (
    "--reruns repeats no retrieval case or check, since a run retrieves each query once; "
    "to repeat a call after a rate limit or a broken connection, give --rag-retries=N"
)


class NoReruns:
    """Is registered if pytest-rerunfailures is. The user's own tests are still rerun."""

    def __init__(self, config: pytest.Config, runs_alone: bool) -> None:
        """A flag that was typed for a run of our items alone would do nothing, and is a usage error."""
        reruns = config.getoption("reruns", None) or config.getoption("force_reruns", None)
        if reruns and runs_alone and (was_typed(config, "--reruns") or was_typed(config, "--force-reruns")):
            raise pytest.UsageError(_REFUSAL)
        self._is_asked_for = bool(reruns or config.getini("reruns"))

    @pytest.hookimpl(trylast=True)
    def pytest_collection_modifyitems(self, items: list[pytest.Item]) -> None:
        """The first mark counts. Its condition holds against --force-reruns too."""
        never = pytest.mark.flaky(reruns=0, condition=False)
        for item in items:
            if is_built_in(item):
                item.add_marker(never, append=False)

    def pytest_terminal_summary(self, terminalreporter: Any, exitstatus: int) -> None:
        """Say why a failed item was not rerun."""
        if self._is_asked_for and exitstatus == pytest.ExitCode.TESTS_FAILED:
            terminalreporter.write_line(_REFUSAL)
