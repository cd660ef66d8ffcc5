"""How what each test item found reaches the report.

An item leaves its `ItemOutcome` in its stash. `Selector`, in the process that ran the item, puts it on the item's
report as plain data, which is how it crosses xdist. `Gatherer`, in the controller, reads it back from the report as
pytest finally judged it. So the report and the JUnit XML cannot disagree.
"""

from collections.abc import Generator, Mapping
from dataclasses import dataclass, field, replace
from enum import StrEnum
from typing import Any

import pytest

from ..core.cases import Case
from ..core.verdicts import Status, Verdict
from ..core.wording import count, first_few
from ..evaluation.feature import Check
from ..evaluation.outcomes import Outcomes
from ..report.json_writing import as_json_holds
from .internals import fail_despite_xfail, is_xfail, parameters_of
from .nodes import is_built_in, is_part_of_run, is_waived
from .sharing import Sharing


class Shown(StrEnum):
    """What the terminal calls an item that passed, but not cleanly."""

    ADVISORY = "advisory"
    MISSED = "missed"
    STALE = "stale"


# The tally under which the terminal counts such an item, and its letter.
_SHOWN_AS = {Shown.ADVISORY: ("passed", "a"), Shown.MISSED: ("missed", "m"), Shown.STALE: ("stale", "?")}


@dataclass(frozen=True, slots=True)
class ItemOutcome:
    """The outcomes of an item's cases, or the verdict of its check. A user's own test has an empty one."""

    # By case id: why the case fails, or None if it passes.
    cases: Mapping[str, str | None] = field(default_factory=dict)
    # The key of the check, and its verdict.
    check: str = ""
    verdict: Verdict | None = None
    shown: Shown | None = None

    @property
    def is_a_failure(self) -> bool:
        """Whether its check, or any of its cases, fails."""
        if self.verdict is not None:
            return self.verdict.status is Status.FAILED
        return any(self.cases.values())

    def attach(self, report: pytest.TestReport) -> None:
        """Put the outcome on an item's report."""
        data: dict[str, Any] = {"cases": self.cases, "check": self.check}
        if self.verdict is not None:
            verdict = dict(vars(self.verdict))
            if self.verdict.sections:
                import msgspec

                verdict["sections"] = msgspec.to_builtins(self.verdict.sections)
            data["verdict"] = as_json_holds(verdict)
        if self.shown is not None:
            data["shown"] = self.shown.value
        vars(report)["ragcheck"] = data

    @classmethod
    def on(cls, report: object) -> "ItemOutcome | None":
        """The outcome that a report carries, if it has one."""
        data = getattr(report, "ragcheck", None)
        if data is None:
            return None
        verdict = None
        if "verdict" in data:
            verdict = Verdict(**data["verdict"])
        if verdict is not None and verdict.sections:
            from ..report.json_reading import read_section

            verdict = replace(
                verdict, sections={key: read_section(key, each) for key, each in verdict.sections.items()}
            )
        return cls(data["cases"], data["check"], verdict, cls.shown_on(report))

    @staticmethod
    def shown_on(report: object) -> Shown | None:
        """What the terminal calls the item of a report. It is asked for often, so the rest is not read."""
        data = getattr(report, "ragcheck", None)
        if data is None or "shown" not in data:
            return None
        return Shown(data["shown"])


OUTCOME = pytest.StashKey[ItemOutcome]()


class Selector:
    """Notes what pytest selected, which decides what is retrieved and which misses are covered.

    An item that was selected must then run: one that a hook or a fixture skips fails.
    """

    def __init__(self, sharing: Sharing) -> None:
        self._shared_items = sharing.selected_items
        self.has_items = False
        # The cases that have an item of their own.
        self.cases: list[Case] = []
        # The checks that cover misses in this run.
        self.covering: list[Check] = []
        # Sets of node ids.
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
            parameters = parameters_of(item)
            case = parameters.get("case" if is_built_in(item) else "rag_case")
            if case is not None:
                cases[case.id] = case
            elif is_built_in(item) and "check" in parameters:
                items[item.nodeid] = parameters["check"].key
                self._note_check(item, parameters["check"])
        self.has_items = bool(items)
        self.cases = list(cases.values())
        self._shared_items.set_once(items)

    def _note_check(self, item: pytest.Item, check: Check) -> None:
        # A gate that someone has marked to be skipped, or to be allowed to fail, covers nothing.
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
                fail_despite_xfail(report)
        elif _did_not_run(report) and is_built_in(item) and not self._may_be_skipped(item):
            _fail_as_not_run(report, parameters_of(item).get("check"))
        return report

    def _may_be_skipped(self, item: pytest.Item) -> bool:
        """A mark may skip a case or a health check, which come unasked. A check that the user asked for must run."""
        check = parameters_of(item).get("check")
        return item.nodeid in self._waived_items and (check is None or check.kind.is_unasked)


class Gatherer:
    """Sees every report, from every worker. JUnit XML is made of the same reports."""

    def __init__(self, sharing: Sharing) -> None:
        self._shared_items = sharing.selected_items
        self._outage = sharing.outage
        self._outcomes = Outcomes()
        # Sets of node ids.
        self._finished: set[str] = set()
        self._with_outcome: set[str] = set()
        self._failed_otherwise: set[str] = set()
        self._skipped: set[str] = set()
        self._uncollected: set[str] = set()

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        """A file that cannot be collected may have had tests of this run."""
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
        if shown is None or not report.passed or is_xfail(report):
            return None
        category, letter = _SHOWN_AS[shown]
        return category, letter, (shown.upper(), {"yellow": True})

    def outcomes(self) -> Outcomes:
        """All that was decided, once the last item has run."""
        outcomes = self._outcomes
        items: dict[str, str | None] = self._shared_items.get() or {}
        outcomes.outage = self._outage.get()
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

    def is_summarized(self, report: pytest.TestReport) -> bool:
        """Whether the run's report has this failure: that of a case or a check, or one that an outage caused."""
        if self._outage.get():
            return report.nodeid in (self._shared_items.get() or ())
        outcome = ItemOutcome.on(report)
        return outcome is not None and outcome.is_a_failure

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
        """Record the items that failed in a fixture, crashed, or are the user's own."""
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


def _did_not_run(report: pytest.TestReport) -> bool:
    """Whether a report with no outcome is that of an item that was skipped, or that a hook passed without a call."""
    if report.when == "setup":
        return report.skipped
    return report.when == "call" and not report.failed


def _fail_as_not_run(report: pytest.TestReport, check: Check | None) -> None:
    reason = "a hook took its place"
    if is_xfail(report):
        reason = "expected to fail"
    elif isinstance(report.longrepr, tuple):
        reason = report.longrepr[2]
    fail_despite_xfail(report)
    message = f"it did not run ({reason}), and so cannot pass; to leave it out, deselect it with -m or -k"
    report.longrepr = message
    if check is not None:
        ItemOutcome(check=check.key, verdict=Verdict(Status.FAILED, message)).attach(report)
