"""The notes of a run on cases that flatter its retriever."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from ..checks.flattery.copies import copied_in_run
from ..checks.flattery.repeats import sets_of_repeats
from ..checks.gates import Gate
from ..checks.health import HealthCheck
from ..checks.health.control import SOLVED
from ..model.verdicts import Verdict
from ..running.results import Result
from .evaluation import Evaluation

if TYPE_CHECKING:
    from ..checks.flattery.effects import Effect


def flattery_notes(evaluation: Evaluation, verdicts: Mapping[str, Verdict], results: Sequence[Result]) -> list[str]:
    """At most a line each on repeats, on copies and on BM25, among the cases that ran."""
    notes = []
    sets = sets_of_repeats(result.case for result in results)
    if sets:
        from ..checks.flattery.advice import repeats_advice

        set_of = {}
        for number, members in enumerate(sets):
            for case in members:
                set_of[case.id] = number
        notes.append(repeats_advice(sets, len(results), _effect(frozenset(), set_of, evaluation, results)))
    copied = [case.id for case in copied_in_run(results, evaluation.locator)]
    if copied:
        from ..checks.flattery.advice import copies_advice

        notes.append(copies_advice(copied, len(results), _effect(frozenset(copied), {}, evaluation, results)))
    for check in evaluation.plan.checks:
        is_ours = isinstance(check.subject, HealthCheck) and check.subject.built_in
        if is_ours and check.key in verdicts and SOLVED in verdicts[check.key].data:
            notes.append(verdicts[check.key].data[SOLVED])
    return notes


def _effect(
    left_out: frozenset[str], set_of: Mapping[str, int], evaluation: Evaluation, results: Sequence[Result]
) -> Effect | None:
    from ..checks.flattery.effects import Discount, largest_effect

    dataset = evaluation.dataset
    by_id = {result.case.id: result for result in results}
    cohorts = {}
    for name in dataset.cohort_names:
        members = dataset.cohort(name)
        if all(case.id in by_id for case in members):
            cohorts[name] = [by_id[case.id] for case in members]
    gates = [check.subject for check in evaluation.plan.checks if isinstance(check.subject, Gate)]
    return largest_effect(Discount(left_out, set_of), cohorts, dataset.origins, gates, evaluation.run.k)
