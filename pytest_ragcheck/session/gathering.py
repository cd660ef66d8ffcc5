"""The items' outcomes, gathered from their reports as pytest finally judged them."""

from typing import Any

import pytest

from ..evaluation.outcomes import Outcomes
from ..model.verdicts import Status, Verdict
from ..text.wording import count, first_few
from .item_outcome import ItemOutcome, Shown
from .sharing import Sharing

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
