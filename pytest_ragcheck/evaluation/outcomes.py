"""What was decided in a run, and the verdict of the whole, which follows from that alone."""

from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from ..core.verdicts import Status, Verdict
from ..core.wording import count
from ..retrievers.outage import Outage
from .evaluation import Evaluation


@dataclass
class Outcomes:
    """Gathered as a run goes on. Under pytest, a case or check that is absent was deselected or did not finish."""

    # By case id: why the case fails, or None if it passes.
    cases: dict[str, str | None] = field(default_factory=dict)
    # By the check's key.
    verdicts: dict[str, Verdict] = field(default_factory=dict)
    # The keys of checks that were selected, and never gave a verdict.
    unfinished: set[str] = field(default_factory=set)
    # Whether the run stopped, as under -x, with selected items still to come.
    ended_early: bool = False
    # The message of a retriever that could not answer at all, which stopped the run.
    outage: str | None = None
    # Whether every case has its outcome and every check was made. `conclude` sets it.
    complete: bool = False
    # Whether the retriever was a fixture's, which is torn down by the end, so that nothing more can be asked.
    retriever_is_gone: bool = False
    # The ids of cases and the keys of checks that failed, and that the user had marked as expected to.
    waived_cases: set[str] = field(default_factory=set)
    waived_checks: set[str] = field(default_factory=set)
    # What fails the run apart from its cases and checks.
    failures: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    @property
    def passed(self) -> bool:
        """The verdict of the run. The exit code and every report take it from here."""
        if self.failures or any(self.cases.values()):
            return False
        return all(verdict.status is not Status.FAILED for verdict in self.verdicts.values())

    def record_case(self, id: str, fails: str | None, waived: bool = False) -> None:
        """Keep a case's outcome. A failure that is `waived` fails nothing."""
        self.waived_cases.discard(id)
        if fails and waived:
            self.waived_cases.add(id)
            fails = None
        self.cases[id] = fails

    def record_verdict(self, key: str, verdict: Verdict, waived: bool = False) -> None:
        """Keep a check's verdict. A failure that is `waived` is only advisory."""
        self.waived_checks.discard(key)
        if verdict.status is Status.FAILED and waived:
            self.waived_checks.add(key)
            verdict = replace(verdict, status=Status.ADVISORY, data={**verdict.data, "waived": True})
        self.verdicts[key] = verdict

    def found_a_fault(self, key: str) -> bool:
        """Whether a check failed, even if that was waived."""
        return key in self.waived_checks or (key in self.verdicts and self.verdicts[key].status is Status.FAILED)


def run_all(evaluation: Evaluation) -> Outcomes:
    """The outcome of every case and every check of the plan. pytest does the same, an item at a time."""
    outcomes = Outcomes()
    checks = evaluation.plan.checks
    covering = [check for check in checks if check.covers]
    evaluation.watch_for_outage(evaluation.dataset.cases)
    with suppress(Outage):
        for result in evaluation.run:
            outcomes.record_case(result.case.id, evaluation.failure(result, covering))
        for check in checks:
            outcomes.record_verdict(check.key, evaluation.verdict(check))
        evaluation.after_cases(evaluation.dataset.cases)
    outcomes.outage = evaluation.system.outage
    if outcomes.outage:
        outcomes.unfinished = {check.key for check in checks} - outcomes.verdicts.keys()
    return outcomes


def conclude(evaluation: Evaluation, outcomes: Outcomes) -> None:
    """Add what can only be decided once the last case and check have run."""
    all_checks_ran = not outcomes.unfinished and len(outcomes.verdicts) == len(evaluation.plan.checks)
    outcomes.complete = all_checks_ran and len(outcomes.cases) == len(evaluation.dataset.cases)
    _fail_on_unreported_errors(evaluation, outcomes)
    if evaluation.plan.alone:
        outcomes.notes.append("no cases and no retriever were given, so nothing else was tested")
    elif not evaluation.dataset.cases:
        outcomes.notes.append("no cases were given, so recall was not measured; to measure it, give --rag-cases")
    for feature in evaluation.plan.features:
        feature.conclude(evaluation, outcomes)
    if outcomes.outage:
        # Every other failure of the run follows from it.
        outcomes.failures = [outcomes.outage]


def save_files(evaluation: Evaluation, outcomes: Outcomes) -> list[Path]:
    """Let the features write their own files, such as the baseline. Returns those that were written."""
    saved = [feature.save(evaluation, outcomes) for feature in evaluation.plan.features]
    return [path for path in saved if path]


def _fail_on_unreported_errors(evaluation: Evaluation, outcomes: Outcomes) -> None:
    """An error fails the run even if its case's own item was deselected, or was expected to fail."""
    unreported = 0
    for result in evaluation.known_results:
        if result.error and not outcomes.cases.get(result.case.id):
            outcomes.record_case(result.case.id, result.error)
            unreported += 1
    if unreported:
        outcomes.failures.append(f"the run fails: the retriever met an error on {count(unreported, 'case')}")
