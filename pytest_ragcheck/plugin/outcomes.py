"""The items' outcomes, gathered from their reports as pytest finally judged them.

What pytest selected, which decides what is retrieved and which misses are covered.
"""

from collections.abc import Generator
from typing import Any

import pytest

from ..core.cases import Case
from ..core.verdicts import Status, Verdict
from ..core.wording import count, first_few
from ..evaluation.feature import Check
from ..evaluation.outcomes import Outcomes
from .nodes import OUTCOME, ItemOutcome, Shown, is_built_in, is_part_of_run, is_waived, parameter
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
        if check.covers and item.nodeid not in self._waived_items:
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
        return item.nodeid in self._waived_items and (check is None or check.kind.is_unasked)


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


# The tally under which the terminal counts such an item, and its letter.
_SHOWN_AS = {Shown.ADVISORY: ("passed", "a"), Shown.MISSED: ("missed", "m"), Shown.STALE: ("stale", "?")}


class Gatherer:
    """Sees every report, from every worker. JUnit XML is made of the same reports."""

    def __init__(self, sharing: Sharing) -> None:
        self._shared_items = sharing.selected_items
        self._outcomes = Outcomes()
        # These hold node ids.
        self._finished: set[str] = set()
        self._with_outcome: set[str] = set()
        self._failed_otherwise: set[str] = set()
        self._skipped: set[str] = set()
        self._uncollected: set[str] = set()

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        """A file that cannot be collected may have held tests of this run."""
        if report.failed:
            self._uncollected.add(report.nodeid)

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        """Record one phase of one item."""
        if report.when == "teardown":
            self._finished.add(report.nodeid)
        outcome = ItemOutcome.on(report)
        if outcome is not None:
            self._with_outcome.add(report.nodeid)
            self._record(outcome, report)
        elif report.skipped and report.when != "teardown":
            self._skipped.add(report.nodeid)
        if report.failed and (outcome is None or not outcome.is_a_failure):
            self._failed_otherwise.add(report.nodeid)

    @pytest.hookimpl(tryfirst=True)
    def pytest_report_teststatus(self, report: pytest.TestReport) -> Any:
        """Show a covered miss or an advisory as what it is, not as a plain pass."""
        shown = ItemOutcome.shown_on(report)
        if shown is None or not report.passed or hasattr(report, "wasxfail"):
            return None
        category, letter = _SHOWN_AS[shown]
        return category, letter, (shown.upper(), {"yellow": True})

    def outcomes(self) -> Outcomes:
        """All that was decided, once the last item has run."""
        outcomes = self._outcomes
        items: dict[str, str | None] = self._shared_items.get() or {}
        self._account_for_other_failures(items)
        for key in items.values():
            if key is not None and key not in outcomes.verdicts:
                outcomes.unfinished.add(key)
        unfinished = items.keys() - self._finished
        if unfinished:
            outcomes.ended_early = True
            outcomes.failures.append(f"the run ended with {count(len(unfinished), 'selected test')} unfinished")
        self._account_for_skips(items)
        if self._uncollected:
            outcomes.failures.append(f"pytest could not collect {first_few(sorted(self._uncollected))}")
        return outcomes

    def _record(self, outcome: ItemOutcome, report: pytest.TestReport) -> None:
        """A failure counts only if its item failed too: the user may have marked it xfail."""
        outcomes = self._outcomes
        for id, fails in outcome.cases.items():
            outcomes.record_case(id, fails, waived=not report.failed)
        if outcome.verdict is not None:
            outcomes.record_verdict(outcome.check, outcome.verdict, waived=not report.failed)

    def _account_for_skips(self, items: dict[str, str | None]) -> None:
        skipped = [nodeid.partition("::")[2] for nodeid in items if nodeid in self._skipped]
        if not skipped:
            return
        what = f"a skip kept {count(len(skipped), 'selected test')} from running ({first_few(skipped)})"
        if len(skipped) < len(items):
            self._outcomes.notes.append(what)
        else:
            self._outcomes.failures.append(
                f"nothing was checked: {what}; to leave them out, deselect them with -m or -k"
            )

    def _account_for_other_failures(self, items: dict[str, str | None]) -> None:
        """For items that failed in a fixture, crashed, or are the user's own."""
        outcomes = self._outcomes
        ours = []
        others = []
        for nodeid in sorted(self._failed_otherwise):
            key = items.get(nodeid)
            if key is not None and key not in outcomes.verdicts:
                outcomes.verdicts[key] = Verdict(Status.FAILED, "the item did not finish; see its error")
            elif nodeid in items or nodeid in self._with_outcome:
                ours.append(nodeid)
            else:
                others.append(nodeid)
        if ours:
            what = f"{count(len(ours), 'test')} of this run failed or met an error"
            outcomes.failures.append(f"{what}: {first_few(ours)}")
        if others:
            what = f"{count(len(others), 'test')} of the project failed, and used no results of this run"
            outcomes.notes.append(f"{what}: {first_few(others)}")
