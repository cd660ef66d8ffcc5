"""What pytest selected, which decides what is retrieved and which misses are covered."""

from collections.abc import Generator

import pytest

from ..evaluation.plan import Check
from ..model.cases import Case
from ..model.verdicts import Kind, Status, Verdict
from .item_outcome import OUTCOME, ItemOutcome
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
        if report.when == "call" and OUTCOME in item.stash:
            outcome = item.stash[OUTCOME]
            outcome.attach(report)
            # Misses may have passed on the word of a covering check, so a mark that came later counts for nothing.
            if outcome.is_a_failure and item.nodeid in self._covering_items:
                vars(report).pop("wasxfail", None)
                report.outcome = "failed"
        elif _did_not_run(report) and is_built_in(item) and not self._may_be_skipped(item):
            _fail_as_not_run(report, parameter(item, "check"))
        return report

    def _may_be_skipped(self, item: pytest.Item) -> bool:
        """A mark may skip a case or a health check, which come unasked. A check that the user asked for must run."""
        check = parameter(item, "check")
        return item.nodeid in self._waived_items and (check is None or check.kind is Kind.HEALTH)


def _did_not_run(report: pytest.TestReport) -> bool:
    """For a report with no outcome on it. A hook may also pass an item without calling it."""
    if report.when == "setup":
        return report.skipped
    return report.when == "call" and not report.failed


def _fail_as_not_run(report: pytest.TestReport, check: Check | None) -> None:
    reason = "a hook took its place"
    if hasattr(report, "wasxfail"):
        reason = "expected to fail"
    elif isinstance(report.longrepr, tuple):
        reason = report.longrepr[2]
    vars(report).pop("wasxfail", None)
    report.outcome = "failed"
    message = f"it did not run ({reason}), and so cannot pass; to leave it out, deselect it with -m or -k"
    report.longrepr = message
    if check is not None:
        ItemOutcome(check=check.key, verdict=Verdict(Status.FAILED, message)).attach(report)
