"""The items' findings, gathered from their reports as pytest finally judged them."""

from typing import Any

import pytest

from ..evaluation.outcomes import Outcomes, waived
from ..model.verdicts import Status, Verdict
from ..text.wording import count, first_few
from .findings import Finding, Shown
from .sharing import Sharing

# The tally under which the terminal counts such an item, and its letter.
_SHOWN_AS = {Shown.ADVISORY: ("passed", "a"), Shown.MISSED: ("missed", "m"), Shown.STALE: ("stale", "?")}


class Gatherer:
    """Sees every report, from every worker. Since JUnit XML is made of the same reports, the two cannot disagree."""

    def __init__(self, sharing: Sharing) -> None:
        self._shared_items = sharing.selected_items
        self._outcomes = Outcomes()
        self._finished: set[str] = set()
        # The node ids of items that failed with no finding to account for it.
        self._failed: dict[str, None] = {}

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        """Record one phase of one item."""
        if report.when == "teardown":
            self._finished.add(report.nodeid)
        finding = Finding.on(report)
        accounted_for = finding is not None and self._record(finding, report)
        if report.failed and not accounted_for:
            self._failed[report.nodeid] = None

    @pytest.hookimpl(tryfirst=True)
    def pytest_report_teststatus(self, report: pytest.TestReport) -> Any:
        """Show a covered miss or an advisory as what it is, not as a plain pass."""
        finding = Finding.on(report)
        if finding is None or finding.shown is None or not report.passed or hasattr(report, "wasxfail"):
            return None
        category, letter = _SHOWN_AS[finding.shown]
        return category, letter, (finding.shown.upper(), {"yellow": True})

    def outcomes(self) -> Outcomes:
        """All that was decided, once the last item has run."""
        outcomes = self._outcomes
        items = self._items()
        unexplained = []
        for nodeid in self._failed:
            key = items.get(nodeid)
            if key is not None:
                outcomes.verdicts[key] = Verdict(Status.FAILED, "the item failed apart from its check; see its error")
            elif nodeid in items:
                unexplained.append(nodeid)
        if unexplained:
            outcomes.failures.append(f"{count(len(unexplained), 'test')} of this run failed: {first_few(unexplained)}")
        others = [nodeid for nodeid in self._failed if nodeid not in items]
        if others:
            why = "which says nothing of retrieval"
            outcomes.notes.append(f"{count(len(others), 'other test')} failed, {why}: {first_few(others)}")
        for key in items.values():
            if key is not None and key not in outcomes.verdicts:
                outcomes.unfinished.add(key)
        unfinished = items.keys() - self._finished
        if unfinished:
            outcomes.failures.append(f"the run ended with {count(len(unfinished), 'selected test')} unfinished")
        return outcomes

    def _items(self) -> dict[str, str | None]:
        return self._shared_items.get() or {}

    def _record(self, finding: Finding, report: pytest.TestReport) -> bool:
        """True if the finding is a failure. It counts as one only if the item did: it may be marked xfail."""
        if finding.verdict is None:
            if report.failed:
                self._outcomes.cases.update(finding.cases)
            else:
                self._outcomes.cases.update(dict.fromkeys(finding.cases))
            return any(finding.cases.values())
        verdict = finding.verdict
        has_failed = verdict.status is Status.FAILED
        if has_failed and not report.failed:
            verdict = waived(verdict)
        self._outcomes.verdicts[finding.check] = verdict
        return has_failed
