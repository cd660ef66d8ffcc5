"""What pytest selected, which decides what is retrieved and which misses are covered."""

from collections.abc import Generator

import pytest

from ..evaluation.plan import Check
from ..model.cases import Case
from .item_outcome import OUTCOME
from .nodes import is_built_in, is_part_of_run, is_waived, parameter
from .sharing import Sharing


class Selector:
    """Looks at the items once collection ends, and then holds each to what was counted on."""

    def __init__(self, sharing: Sharing) -> None:
        self._shared_items = sharing.selected_items
        self.has_items = False
        # The cases that have an item of their own.
        self.cases: list[Case] = []
        # The checks that answer for misses in this run.
        self.covering: list[Check] = []
        # These hold node ids.
        self._covering_items: set[str] = set()
        self._waived_items: set[str] = set()

    def pytest_collection_finish(self, session: pytest.Session) -> None:
        """Note the selected cases and checks, and tell the controller of them."""
        cases: dict[str, Case] = {}
        # By node id: the key of the item's check, or None for any other part of the run.
        items: dict[str, str | None] = {}
        for item in session.items:
            if not is_part_of_run(item):
                continue
            items[item.nodeid] = None
            if is_waived(item):
                self._waived_items.add(item.nodeid)
            case = parameter(item, "case" if is_built_in(item) else "rag_case")
            if case is not None:
                cases[case.id] = case
            elif is_built_in(item) and parameter(item, "check") is not None:
                items[item.nodeid] = parameter(item, "check").key
                self._note_check(item, parameter(item, "check"))
        self.has_items = bool(items)
        self.cases = list(cases.values())
        self._shared_items.set_once(items)

    def _note_check(self, item: pytest.Item, check: Check) -> None:
        # A gate that someone has marked to be skipped, or to be allowed to fail, answers for nothing.
        if check.can_cover and item.nodeid not in self._waived_items:
            self.covering.append(check)
            self._covering_items.add(item.nodeid)

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_makereport(self, item: pytest.Item) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        """Attach an item's outcome to its report, and fail an item that was let off after collection."""
        report = yield
        has_outcome = report.when == "call" and OUTCOME in item.stash
        if has_outcome:
            item.stash[OUTCOME].attach(report)
        if not report.skipped or not is_built_in(item):
            return report
        # Misses may already have passed on the word of a covering check, so a mark that came later counts for nothing.
        was_counted_on = item.nodeid in self._covering_items
        if has_outcome and was_counted_on and hasattr(report, "wasxfail"):
            del vars(report)["wasxfail"]
            report.outcome = "failed"
        elif not has_outcome and item.nodeid not in self._waived_items:
            _fail_as_not_run(report)
        return report


def _fail_as_not_run(report: pytest.TestReport) -> None:
    reason = "expected to fail"
    if isinstance(report.longrepr, tuple):
        reason = report.longrepr[2]
    vars(report).pop("wasxfail", None)
    report.outcome = "failed"
    report.longrepr = f"{reason}: what did not run cannot pass; to leave it out, deselect it with -m or -k"
