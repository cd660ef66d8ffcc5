"""Explaining each miss while its retriever is there, and again for the report from the response cache alone."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from ...core.cases import Case
from ...core.dataset import Dataset
from ...core.naming import case_names
from ...core.verdicts import Why
from ...core.wording import count
from ...evaluation.evaluation import Evaluation
from ...evaluation.feature import Feature, ReportParts
from ...evaluation.outcomes import Outcomes
from ...evaluation.results import Result
from ...report.data import CaseReport
from ...settings.values import Settings
from . import MISSES, WHY

if TYPE_CHECKING:
    from .explainer import Explainer


class Misses(Feature):
    """Gives each miss its cause. It has no checks, and a run with no miss never imports the explainer."""

    def __init__(self, settings: Settings, dataset: Dataset) -> None:
        self._spends_calls = settings[WHY]
        # The ids of the cases on which --rag-why has spent its calls in this process.
        self._looked_into: set[str] = set()

    def after_cases(self, evaluation: Evaluation, cases: Sequence[Case]) -> None:
        """Make the calls of --rag-why for those of the cases that have results."""
        if not self._spends_calls:
            return
        for result in evaluation.run.known_results([case for case in cases if case.id not in self._looked_into]):
            self._looked_into.add(result.case.id)
            evaluation.why(result)

    def explain(self, evaluation: Evaluation, result: Result, may_search: bool) -> Why | None:
        """Why the case missed, if it did."""
        if not result.missed:
            return None
        return _explainer(evaluation).explain(result, result.case.relevant, may_search)

    def conclude(self, evaluation: Evaluation, outcomes: Outcomes) -> None:
        """Fail the run if a call of --rag-why met an error, as a health check's probe would."""
        if not self._spends_calls:
            return
        errors = {}
        for result in evaluation.known_results:
            why = evaluation.why(result, may_search=False)
            if why is not None and why.error:
                errors[result.case] = why.error
        if errors:
            cases = f"{count(len(errors), 'case')} ({case_names(errors)})"
            outcomes.failures.append(f"the run fails: --rag-why met an error on {cases}: {next(iter(errors.values()))}")

    def report(self, evaluation: Evaluation, outcomes: Outcomes, cases: Sequence[CaseReport]) -> ReportParts:
        """The misses, counted by cause."""
        whys = {case.id: case.why for case in cases if case.missed and case.why is not None}
        if not whys:
            return ReportParts()
        from .explainer import misses_report

        return ReportParts({MISSES: misses_report(evaluation.known_results, whys, _explainer(evaluation))})


def _explainer(evaluation: Evaluation) -> Explainer:
    from .explainer import Explainer

    return evaluation.shared(Explainer)
