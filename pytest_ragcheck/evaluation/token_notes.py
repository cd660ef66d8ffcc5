"""What a reader must know of a budget of tokens."""

from collections.abc import Sequence

from ..model.verdicts import Kind
from ..running.results import Result, answerable
from ..running.runs import Run
from ..scoring.measures import hits_within
from ..text.wording import count
from .evaluation import Evaluation
from .variants import declared_variants


def budget_notes(evaluation: Evaluation) -> list[str]:
    """For each run, the cases in which k or the size of one hit set the limit, and not the budget."""
    budgets = sorted({measure.cutoff for measure in evaluation.plan.named_measures if measure.is_budget})
    if not budgets:
        return []
    of_full_system = _notes_of_run(evaluation.run, budgets)
    notes = list(of_full_system)
    for name, variant in declared_variants(evaluation).items():
        for note in _notes_of_run(variant.run, budgets):
            if note not in of_full_system or variant.kind is Kind.SYSTEM:
                notes.append(f"{name}: {note}")
    return notes


def _notes_of_run(run: Run, budgets: Sequence[int]) -> list[str]:
    results = answerable(run.known_results(run.dataset.cases))
    notes = []
    for budget in budgets:
        notes += _notes_on(budget, results)
    return notes


def _notes_on(budget: int, results: Sequence[Result]) -> list[str]:
    unfilled = 0
    nothing_fits = 0
    for result in results:
        tokens = result.judged.tokens
        if not tokens:
            continue
        if len(tokens) == result.k and sum(tokens) < budget:
            unfilled += 1
        if not hits_within(budget, tokens):
            nothing_fits += 1
    notes = []
    if unfilled:
        cases = f"{unfilled:,} of {count(len(results), 'case')}"
        notes.append(f"in {cases}, {count(results[0].k, 'hit')} do not fill the budget of {budget:,} tokens; raise k")
    if nothing_fits:
        cases = f"{nothing_fits:,} of {count(len(results), 'case')}"
        notes.append(f"in {cases}, the first hit alone is over the budget of {budget:,} tokens, and they score 0")
    return notes
