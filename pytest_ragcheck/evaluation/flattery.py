"""The notes of a run on cases that flatter its retriever."""

from collections.abc import Mapping, Sequence

from ..checks.flattery.advice import copies_advice, repeats_advice
from ..checks.flattery.copies import copied_in_run
from ..checks.flattery.effects import Discount, Effect, largest_effect
from ..checks.flattery.repeats import sets_of_repeats
from ..checks.gates import Gate
from ..checks.health import HealthCheck
from ..checks.health.control import SOLVED
from ..model.verdicts import Verdict
from ..running.results import Result
from .evaluation import Evaluation


def flattery_notes(evaluation: Evaluation, verdicts: Mapping[str, Verdict], results: Sequence[Result]) -> list[str]:
    """At most a line each on repeats, on copies and on BM25, among the cases that ran."""
    notes = []
    sets = sets_of_repeats(result.case for result in results)
    if sets:
        set_of = {}
        for number, members in enumerate(sets):
            for case in members:
                set_of[case.id] = number
        notes.append(repeats_advice(sets, len(results), _effect(Discount(frozenset(), set_of), evaluation, results)))
    copied = [case.id for case in copied_in_run(results, evaluation.locator)]
    if copied:
        notes.append(copies_advice(copied, len(results), _effect(Discount(frozenset(copied), {}), evaluation, results)))
    for check in evaluation.plan.checks:
        is_ours = isinstance(check.subject, HealthCheck) and check.subject.built_in
        if is_ours and check.key in verdicts and SOLVED in verdicts[check.key].data:
            notes.append(verdicts[check.key].data[SOLVED])
    return notes


def _effect(discount: Discount, evaluation: Evaluation, results: Sequence[Result]) -> Effect | None:
    dataset = evaluation.dataset
    by_id = {result.case.id: result for result in results}
    cohorts = {}
    for name in dataset.cohort_names:
        members = dataset.cohort(name)
        if all(case.id in by_id for case in members):
            cohorts[name] = [by_id[case.id] for case in members]
    gates = [check.subject for check in evaluation.plan.checks if isinstance(check.subject, Gate)]
    return largest_effect(discount, cohorts, dataset.origins, gates, evaluation.run.k)
