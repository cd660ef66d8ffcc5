"""What was decided in a run, and the verdict of the whole, which follows from that alone."""

from dataclasses import dataclass, field

from ..core.verdicts import Status, Verdict
from ..core.wording import count, first_few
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
            verdict = Verdict(Status.ADVISORY, verdict.message, {**verdict.data, "waived": True}, probes=verdict.probes)
        self.verdicts[key] = verdict

    def found_a_fault(self, key: str) -> bool:
        """Whether a check failed, even if that was waived."""
        return key in self.waived_checks or (key in self.verdicts and self.verdicts[key].status is Status.FAILED)

    def is_complete(self, evaluation: Evaluation) -> bool:
        """Whether every case has its outcome and every check was carried out."""
        if self.unfinished or len(self.verdicts) < len(evaluation.plan.checks):
            return False
        return len(self.cases) == len(evaluation.dataset.cases)


def carry_out(evaluation: Evaluation) -> Outcomes:
    """Every case and every check of the plan. pytest does the same an item at a time."""
    outcomes = Outcomes()
    checks = evaluation.plan.checks
    covering = [check for check in checks if check.can_cover]
    for result in evaluation.run:
        outcomes.record_case(result.case.id, evaluation.failure(result, covering))
    for check in checks:
        outcomes.record_verdict(check.key, evaluation.verdict(check))
    evaluation.look_into_misses(evaluation.dataset.cases)
    account_for_no_cases(evaluation, outcomes)
    fail_on_errors_of_why(evaluation, outcomes)
    return outcomes


def account_for_no_cases(evaluation: Evaluation, outcomes: Outcomes) -> None:
    """A run with no cases says what it leaves out, and cannot pass on skips alone."""
    if evaluation.dataset.cases:
        return
    outcomes.notes.append("no cases were given, so recall was not measured; to measure it, give --rag-cases")
    # That check reads the corpus, and tells nothing of the retriever.
    statuses = {verdict.status for key, verdict in outcomes.verdicts.items() if key != "health[corpus_text]"}
    if statuses == {Status.NOT_CHECKED}:
        remedy = "pytest -v says what each needs"
        if "health[self_retrieval]" in outcomes.verdicts:
            remedy = f"self_retrieval: {outcomes.verdicts['health[self_retrieval]'].message}"
        what = "there are no cases, and every selected check of the retriever was skipped"
        outcomes.failures.append(f"nothing was checked: {what}; {remedy}")


def fail_on_unreported_errors(evaluation: Evaluation, outcomes: Outcomes) -> None:
    """An error fails the run even if its case's own item was deselected, or was expected to fail."""
    unreported = 0
    for result in evaluation.run.known_results(evaluation.dataset.cases):
        if result.error and not outcomes.cases.get(result.case.id):
            outcomes.record_case(result.case.id, result.error)
            unreported += 1
    if unreported:
        outcomes.failures.append(f"the run fails: the retriever met an error on {count(unreported, 'case')}")


def fail_on_errors_of_why(evaluation: Evaluation, outcomes: Outcomes) -> None:
    """--rag-why was asked for, so a call of its that met an error fails the run, as a probe's does."""
    if not evaluation.plan.settings.why:
        return
    errors = {}
    for result in evaluation.run.known_results(evaluation.dataset.cases):
        why = evaluation.why(result, may_search=False)
        if why is not None and why.error:
            errors[result.case.id] = why.error
    if errors:
        cases = f"{count(len(errors), 'case')} ({first_few(errors)})"
        outcomes.failures.append(f"the run fails: --rag-why met an error on {cases}: {next(iter(errors.values()))}")
