"""A variant's run beside the full system's: what moved, whether its options do anything, and what was expected.

Options that change no ranking are a failure, since a comparison with such a variant passes any `expect` that allows no
change.
"""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum
from itertools import islice
from typing import Any

from ...core.cases import ALL, Case
from ...core.dataset import Dataset
from ...core.errors import FormatError, MissingError, at
from ...core.naming import case_names
from ...core.verdicts import Status, Verdict
from ...evaluation.results import Result, counted_by, errors_in, groups_of, kind_of_case, mean_of, why_unmeasurable
from ...evaluation.runs import Run
from ...measures.measures import TOKENS, Measure, parse_measure
from ...measures.moves import Move, move_of_abstention, move_of_gold
from ...measures.statistics import Difference, difference, stated, too_small
from ...settings.declarations import Kind
from ...settings.values import Options, Placed
from ..gates.means import EPSILON, NUMBER
from .settings import is_about_overlap

# The most changed cases that are asked again, each on both sides.
_MOST_ASKED_AGAIN = 5
_IDLE_REMEDY = "either the retriever ignores the option, or no case exercises it; wire it up, or add such a case"
_EXPECT = re.compile(rf"(?:([^:]*):)?(.+?)\s(?:(drops|rises)\s*>=|(within)\s*(?:<=)?)\s*({NUMBER})\s*", re.IGNORECASE)


@dataclass(frozen=True)
class Compared:
    """An ablation, a sweep point or a rival: the options that it changes, and its run on the cases."""

    kind: Kind
    options: Options
    run: Run
    # For a sweep point, the runs of a hybrid's two branches there.
    branches: Sequence[Run] = ()


class _Direction(StrEnum):
    """How a variant is expected to move a mean."""

    DROPS = "drops"
    RISES = "rises"
    WITHIN = "within"


@dataclass(frozen=True)
class Expectation:
    """What a variant should do to a cohort's mean."""

    cohort: str
    measure: Measure
    direction: _Direction
    size: float

    def __str__(self) -> str:
        if self.direction is _Direction.WITHIN:
            return f"{self.cohort}: {self.measure} within {self.size:g}"
        return f"{self.cohort}: {self.measure} {self.direction} >= {self.size:g}"

    def holds(self, delta: float) -> bool:
        """Whether this change in the mean is as expected."""
        if self.direction is _Direction.WITHIN:
            return abs(delta) <= self.size + EPSILON
        if self.direction is _Direction.RISES:
            return delta >= self.size - EPSILON
        return -delta >= self.size - EPSILON


def check_expectations(
    expectations: Sequence[Expectation], full: Run, variant: Run, headline: str, data: Mapping[str, Any]
) -> Verdict:
    """The verdict on a variant that ran whole. The cases that it won and lost are added to its headline and data."""
    won, lost = won_and_lost(*side_by_side(full, variant))
    data = {**data, "won": won, "lost": lost}
    broken = []
    lines = [f"{headline}: {len(won)} won, {len(lost)} lost"]
    for expectation in expectations:
        verdict = _check_expectation(expectation, full, variant)
        if verdict.status is Status.PASSED:
            lines.append(verdict.message)
        else:
            broken.append(verdict.message)
    if not broken:
        return Verdict(Status.PASSED, "\n".join(lines), data)
    for word, ids in (("won", won), ("lost", lost)):
        if ids:
            lines.append(f"{word}: {case_names(full.dataset.by_id[id] for id in ids)}")
    return Verdict(Status.FAILED, "\n".join(broken + lines), data)


def side_by_side(full: Run, variant: Run, cohort: str | None = None) -> tuple[list[Result], list[Result]]:
    """The results of both runs on every case or on a cohort's, less any that the variant is not run on."""
    cases = cases_of(variant, full.dataset.cases if cohort is None else full.dataset.cohort(cohort))
    return full.results(cases), variant.results(cases)


def cases_of(variant: Run, cases: Sequence[Case]) -> list[Case]:
    """The cases that the variant is run on. A stored rival has no unanswerable ones."""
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
        move = move_of(old, new)
        if move is Move.WON:
            won.append(old.case.id)
        elif move is Move.LOST:
            lost.append(old.case.id)
    return won, lost


def why_idle(options: str, cases: Sequence[Case], without: Run, variants: Sequence[Run]) -> str | None:
    """The failure to give if no variant changes a ranking; None if one does. It retrieves no more than it needs."""
    unconfirmed = []
    for case, variant in islice(_changes(cases, without, variants), _MOST_ASKED_AGAIN):
        before = _asked_again(case, without)
        after = _asked_again(case, variant)
        failed_both_times = before.error and without.results([case])[0].error
        errors = errors_in([after] if failed_both_times else [before, after])
        if errors:
            return f"{options} seemed to change a ranking, but that could not be confirmed: when asked again, {errors}"
        if _rankings_differ(before, after):
            return None
        unconfirmed.append(case)
    if not unconfirmed:
        return f"{options} changed no ranking of {len(cases)}\n{_IDLE_REMEDY}"
    return (
        f"{options} seemed to change a ranking, but when asked again, {case_names(unconfirmed)} had the same ranking "
        "with and without it\n"
        "the retriever's answers vary by themselves; make them repeatable, and see that the option is wired up"
    )


def changed_cases(cases: Sequence[Case], without: Run, variant: Run) -> Iterator[Case]:
    """The cases whose ranking under the variant differs from that without it."""
    for old, new in zip(without.results(cases), variant.results(cases), strict=True):
        if _rankings_differ(old, new):
            yield old.case


def parse_expectations(texts: Iterable[Placed], options: Options, k: int, dataset: Dataset) -> tuple[Expectation, ...]:
    """The expectations of the variant with these options. Both it and the full system must reach each cutoff."""
    if type(options.get("k")) is int:
        k = min(k, options["k"])
    expectations = []
    for placed in texts:
        if is_about_overlap(placed.text):
            continue
        with at(placed.place):
            if not dataset.cases:
                raise MissingError(f'{placed.text!r} needs cases; on a log, only "Overlap@10 >= 0.9" can be expected')
            expectations.append(_parse_expectation(placed.text, k, dataset))
    return tuple(expectations)


def move_of(old: Result, new: Result) -> Move:
    """Whether the second result of a case wins or loses against the first."""
    if old.case.unanswerable:
        return move_of_abstention(old.abstained, new.abstained)
    return move_of_gold(list(old.gold_ranks.values()), list(new.gold_ranks.values()), min(old.k, new.k))


def _changes(cases: Sequence[Case], without: Run, variants: Sequence[Run]) -> Iterator[tuple[Case, Run]]:
    """Each case and variant whose ranking differs. The cases are retrieved in growing batches, as they are needed."""
    start = 0
    while start < len(cases):
        end = 2 * start + _MOST_ASKED_AGAIN
        for variant in variants:
            for case in changed_cases(cases[start:end], without, variant):
                yield case, variant
        start = end


def _rankings_differ(old: Result, new: Result) -> bool:
    """Whether two results differ in their ids, in their texts as another chunking may, or in having an error."""
    if old.ids != new.ids or bool(old.error) != bool(new.error):
        return True
    return [hit.text for hit in old.response.hits] != [hit.text for hit in new.response.hits]


def _asked_again(case: Case, run: Run) -> Result:
    response = run.variant.system.search_again(case.request, run.variant)
    return Result.of(case, response, run.k, run.dataset.corpus)


def _parse_expectation(text: str, k: int, dataset: Dataset) -> Expectation:
    match = _EXPECT.fullmatch(text)
    if not match:
        raise FormatError(
            f'{text!r} must read as "expert: R@5 drops >= 0.02", "R@5 rises >= 0.02" or "R@5 within 0.02"'
        )
    measure = parse_measure(match[2].strip(), k)
    direction = _Direction((match[3] or match[4]).casefold())
    return Expectation(dataset.cohort_named(match[1] or ALL), measure, direction, float(match[5]))


def _check_expectation(expectation: Expectation, full: Run, variant: Run) -> Verdict:
    measure = expectation.measure
    every_before, every_after = side_by_side(full, variant, expectation.cohort)
    before = counted_by(measure, every_before)
    after = counted_by(measure, every_after)
    if not before:
        empty = f"the cohort is empty: no {kind_of_case(measure)} case is in it"
        return Verdict(Status.FAILED, f"expected {expectation}, but {empty}")
    obstacle = why_unmeasurable(measure, before) or why_unmeasurable(measure, after)
    if obstacle:
        return Verdict(Status.FAILED, f"expected {expectation}, which cannot be checked: {obstacle}")
    found = change(measure, before, after)
    digits = measure.digits
    movement = f"it went {mean_of(measure, before):.{digits}f} -> {mean_of(measure, after):.{digits}f}"
    movement += f", {stated(found, digits)}"
    warning = too_small(found, expectation.size)
    if warning and measure.name != TOKENS:
        movement += f"\n{warning}"
    if expectation.holds(found.mean):
        return Verdict(Status.PASSED, f"expected {expectation}, and {movement}")
    return Verdict(Status.FAILED, f"expected {expectation}, but {movement}")
