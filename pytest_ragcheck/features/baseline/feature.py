"""The baseline's checks, and writing it when that was asked for and nothing speaks against it."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from ...core.cases import Case
from ...core.dataset import Dataset
from ...core.errors import MissingError
from ...core.files import cannot_write, display_path, locked, write_files
from ...core.verdicts import NotChecked, Status, Verdict, Why
from ...core.wording import count, first_few
from ...evaluation.evaluation import Evaluation
from ...evaluation.feature import Check, Feature
from ...evaluation.outcomes import Outcomes
from ...evaluation.results import Result, answerable
from ...report.data import CaseReport
from ...settings.values import Settings
from ..gates import GATE
from ..health import HEALTH
from ..why.explainer import Explainer
from . import BASELINE, BASELINE_FILE, TOLERATED_DROP, TOLERATED_LOSSES, TOLERATED_ORDER, UPDATE_BASELINE
from .comparison import Explain, Tolerance
from .records import BaselineRecords

_ENOUGH_TO_LOOK_DEAD = 5


class BaselineFeature(Feature):
    """One check for each origin, of its cases against their records."""

    def __init__(self, settings: Settings, dataset: Dataset) -> None:
        path = settings[BASELINE_FILE]
        if path is None:
            remedy = "give --rag-baseline=FILE, or baseline in the settings"
            raise MissingError(f"--rag-update-baseline needs a file; {remedy}")
        tolerance = Tolerance(settings[TOLERATED_LOSSES], settings[TOLERATED_DROP], settings[TOLERATED_ORDER])
        self._records = BaselineRecords(path, dataset.cases, settings.k, tolerance, settings[UPDATE_BASELINE])
        self.passages_before = self._records.passages
        self.checks = list(map(self._check_of, self._records.origins))

    def explain(self, evaluation: Evaluation, result: Result, may_search: bool) -> Why | None:
        """Why the case lost gold that the baseline has in its top k, if it did."""
        lost = self._records.lost_gold(result)
        if not lost:
            return None
        why = evaluation.shared(Explainer).explain(result, list(lost), may_search)
        old_ranks = {str(entry): rank for entry, rank in lost.items()}
        return replace(why, baseline_rank=old_ranks[why.gold])

    def save(self, evaluation: Evaluation, outcomes: Outcomes) -> Path | None:
        """Write the baseline if that was asked for. A refusal becomes one of the run's failures."""
        if not self._records.updating:
            return None
        path = self._records.path
        # Taken first: what a deselected gate goes on to retrieve was not asked to be recorded.
        results = evaluation.known_results
        reason = _objection(evaluation, outcomes, results) or _deselected_check(evaluation, outcomes, results)
        if reason:
            outcomes.failures.append(f"{display_path(path)} is left as it was, since {reason}")
            return None
        corpus = evaluation.dataset.corpus
        passages = None if corpus is None else len(corpus)
        try:
            with locked(path):
                updated, dropped = self._records.updated(results, outcomes.complete, passages)
                write_files({path: updated.dumps()})
        except OSError as error:
            outcomes.failures.append(cannot_write(path, error))
            return None
        if dropped:
            removed = f"{count(len(dropped), 'removed case')}: {first_few(dropped)}"
            outcomes.notes.append(f"the baseline no longer holds {removed}")
        return path

    def add_to_cases(self, evaluation: Evaluation, cases: list[CaseReport], brief: bool) -> list[CaseReport]:
        """The cases with their records."""
        return [replace(case, baseline=self._records.recorded(evaluation.run[case.id])) for case in cases]

    def _check_of(self, origin: str) -> Check:
        fails_on = None if self._records.updating else partial(self._fails_on, origin)
        return Check(BASELINE, origin, partial(self._check, origin), origin, partial(self._covers, origin), fails_on)

    def _check(self, origin: str, evaluation: Evaluation) -> Verdict:
        results = evaluation.run.results([case for case in evaluation.dataset.cases if case.origin == origin])
        explain = Explain(evaluation.why, evaluation.shared(Explainer).tie, evaluation.shrinkage)
        return self._records.check(origin, results, evaluation.locator, explain)

    def _covers(self, origin: str, case: Case) -> bool:
        return case.origin == origin and self._records.covers(case)

    def _fails_on(self, origin: str, evaluation: Evaluation, results: Sequence[Result]) -> bool:
        members = [result for result in results if result.case.origin == origin]
        try:
            return self._records.check(origin, members, evaluation.locator).status is Status.FAILED
        except NotChecked:
            return False


def _objection(evaluation: Evaluation, outcomes: Outcomes, results: Sequence[Result]) -> str | None:
    """Why these results must not be recorded, if the run shows a reason."""
    if outcomes.outage:
        return "the run was stopped"
    failed = []
    for check in evaluation.plan.checks:
        if check.kind in (GATE, HEALTH) and outcomes.found_a_fault(check.key):
            failed.append(check.key)
    if failed:
        return f"{first_few(failed)} failed; fix that first"
    if outcomes.ended_early:
        return "the run ended before its checks did; fix what stopped it, or run without -x"
    if outcomes.cases.keys() - {result.case.id for result in results}:
        return "results were lost with the process that had them; use --forked or -n in place of the forked mark"
    if all(result.error for result in answerable(results) or results):
        return "no answerable case gave a result to record"
    return None


def _deselected_check(evaluation: Evaluation, outcomes: Outcomes, results: Sequence[Result]) -> str | None:
    """Why a check that did not run would have refused these results, if one would."""
    for check in evaluation.plan.checks:
        if check.key in outcomes.verdicts or not _guards(check, evaluation.dataset, results):
            continue
        cohort = evaluation.dataset.cohort(check.cohort)
        if outcomes.retriever_is_gone and check.kind is HEALTH:
            return "no case found any gold, and the health checks did not run; select them too"
        if outcomes.retriever_is_gone and len(evaluation.run.known_results(cohort)) < len(cohort):
            return f"{check.key} did not run, and needs all of its cases; select it too"
        verdict = evaluation.verdict(check)
        if verdict.status is Status.FAILED:
            headline = verdict.message.partition("\n")[0]
            return f"{check.key} fails, though it was not selected: {headline}; fix that first"
    return None


def _guards(check: Check, dataset: Dataset, results: Sequence[Result]) -> bool:
    """Whether this is a binding gate over some case that would be recorded, or a health check and they all missed."""
    if check.kind is HEALTH:
        return len(answerable(results)) >= _ENOUGH_TO_LOOK_DEAD and not any(result.rank for result in results)
    if check.kind is not GATE or check.fails_on is None:
        return False
    return any(dataset.is_in(result.case, check.cohort) for result in results)
