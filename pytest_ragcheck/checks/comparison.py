"""Two runs of the same cases, side by side."""

from collections.abc import Sequence

from ..model.cases import Case
from ..running.results import Result, groups_of
from ..running.runs import Run
from ..scoring.measures import Measure
from ..scoring.moves import Move, move_of_abstention, move_of_gold
from ..scoring.statistics import Difference, difference


def side_by_side(full: Run, variant: Run, cohort: str | None = None) -> tuple[list[Result], list[Result]]:
    """The results of both on every case or on a cohort's, less any that the variant is not run on."""
    cases = cases_of(variant, full.dataset.cases if cohort is None else full.dataset.cohort(cohort))
    return full.results(cases), variant.results(cases)


def cases_of(variant: Run, cases: Sequence[Case]) -> list[Case]:
    """Those of the cases that the variant is run on. A stored rival has no unanswerable ones."""
    return [case for case in cases if case.id in variant.dataset.by_id]


def change(measure: Measure, before: Sequence[Result], after: Sequence[Result]) -> Difference:
    """How the measure's mean moved, with its interval and p-value."""
    return difference(changes_in(measure, before, after), groups_of(before))


def changes_in(measure: Measure, before: Sequence[Result], after: Sequence[Result]) -> list[float]:
    """How far the measure moved for each case."""
    return [new.value_of(measure) - old.value_of(measure) for old, new in zip(before, after, strict=True)]


def changes_at_own_k(before: Sequence[Result], after: Sequence[Result]) -> list[float]:
    """How far each case's recall moved, where each run counts all the hits that it asked for."""
    changes = []
    for old, new in zip(before, after, strict=True):
        changes.append(new.value_of(Measure("R", new.k)) - old.value_of(Measure("R", old.k)))
    return changes


def won_and_lost(before: Sequence[Result], after: Sequence[Result]) -> tuple[list[str], list[str]]:
    """The ids of the cases that the second run won, and of those that it lost."""
    won = []
    lost = []
    for old, new in zip(before, after, strict=True):
        move = _move(old, new)
        if move is Move.WON:
            won.append(old.case.id)
        elif move is Move.LOST:
            lost.append(old.case.id)
    return won, lost


def _move(old: Result, new: Result) -> Move:
    if old.case.unanswerable:
        return move_of_abstention(old.abstained, new.abstained)
    return move_of_gold(list(old.gold_ranks.values()), list(new.gold_ranks.values()), min(old.k, new.k))
