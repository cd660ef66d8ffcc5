"""Advice on repeated and copied queries, with what the means would be without them, and the corpus's coverage."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

from ...core.cases import ALL, Case
from ...core.dataset import Dataset
from ...core.naming import case_name
from ...core.wording import Value, clip, count, first_few
from ...evaluation.evaluation import Evaluation
from ...evaluation.feature import Feature, ReportParts
from ...evaluation.outcomes import Outcomes
from ...evaluation.results import Result, counted_by, mean_of
from ...measures.measures import ABSTAIN, Measure, headline
from ...report.data import CaseReport
from ..gates.feature import Gates
from ..gates.means import Gate
from . import COVERAGE
from .copies import copied_in_run
from .coverage import coverage_of
from .repeats import sets_of_repeats


class SuiteQuality(Feature):
    """Adds advice and coverage to the report, from the cases that ran. It has no checks."""

    def report(self, evaluation: Evaluation, outcomes: Outcomes, cases: Sequence[CaseReport]) -> ReportParts:
        """The advice, and what the cases do not reach."""
        results = evaluation.known_results
        coverage = None
        # A run of a few selected cases does not wait for the gold of all the others to be looked up.
        if evaluation.locator is not None and results and len(results) == len(evaluation.dataset.cases):
            coverage = coverage_of(evaluation.dataset.cases, evaluation.locator)
        return ReportParts({COVERAGE: coverage}, advice=_advice(evaluation, results))


@dataclass(frozen=True)
class _Discount:
    """The cases that are left out, and for each repeat the number of its set, whose members share one weight."""

    left_out: frozenset[str]
    set_of: Mapping[str, int]

    def mean(self, measure: Measure, results: Iterable[Result]) -> float | None:
        """The mean with these weights; None if no case is left."""
        values = []
        sets: dict[int, list[float]] = {}
        for result in results:
            if result.case.id in self.set_of:
                sets.setdefault(self.set_of[result.case.id], []).append(result.value_of(measure))
            elif result.case.id not in self.left_out:
                values.append(result.value_of(measure))
        values += [math.fsum(members) / len(members) for members in sets.values()]
        if not values:
            return None
        return math.fsum(values) / len(values)

    def touches(self, results: Iterable[Result]) -> bool:
        """Whether any of these cases is left out or is a repeat."""
        return any(result.case.id in self.left_out or result.case.id in self.set_of for result in results)


@dataclass(frozen=True)
class Effect:
    """A cohort's mean as it is, and as it would be. `breaks` are the gates that hold only for the first."""

    cohort: str
    measure: Measure
    value: float
    discounted: float | None
    breaks: tuple[Gate, ...] = ()

    @property
    def fall(self) -> float:
        """How much lower the mean would be."""
        return self.value - (self.discounted or 0)


def repeats_advice(sets: Sequence[Sequence[Case]], n: int, effect: Effect | None = None) -> str:
    """The line of advice on the sets of repeats among `n` cases, largest first."""
    surplus = sum(len(members) - 1 for members in sets)
    example = f'"{clip(sets[0][0].query, 50)}" is asked {len(sets[0]):,} times'
    parts = [f"in {surplus:,} of {count(n, 'case')} the query repeats another's, or nearly ({example})"]
    if effect is not None:
        parts.append(_figures(effect, "with each counted once"))
    parts.append("keep one of each, or give them one group if they are meant")
    return f"advice: {'; '.join(parts)}"


def copies_advice(
    copied: Sequence[Value], n: int, effect: Effect | None = None, name: Callable[[Value], str] = str
) -> str:
    """The line of advice on the copied queries among `n` cases. They are given as cases to `name`, or as places."""
    parts = [
        f"in {len(copied):,} of {count(n, 'case')} the query is copied from its gold ({first_few(copied, 3, name)})"
    ]
    if effect is not None:
        parts.append(_figures(effect, "without them"))
    parts.append("any search by words finds those, so write them as a user would ask")
    return f"advice: {'; '.join(parts)}"


def _advice(evaluation: Evaluation, results: Sequence[Result]) -> list[str]:
    """At most a line each on repeats and on copies, among the cases that ran."""
    notes = []
    sets = sets_of_repeats(result.case for result in results)
    if sets:
        set_of = {case.id: number for number, members in enumerate(sets) for case in members}
        effect = _largest_effect(_Discount(frozenset(), set_of), evaluation, results)
        notes.append(repeats_advice(sets, len(results), effect))
    copied = list(copied_in_run(results, evaluation.locator))
    if copied:
        effect = _largest_effect(_Discount(frozenset(case.id for case in copied), {}), evaluation, results)
        notes.append(copies_advice(copied, len(results), effect, case_name))
    return notes


def _largest_effect(discount: _Discount, evaluation: Evaluation, results: Sequence[Result]) -> Effect | None:
    """The effect on a gate that would break, or else on the origin that moves most, of the cohorts that ran whole."""
    dataset = evaluation.dataset
    cohorts = _whole_cohorts(dataset, results)
    broken = {}
    for gate in evaluation.plan.feature(Gates).gates:
        effect = _effect(discount, gate.cohort, gate.measure, cohorts)
        if effect is None or not gate.holds(effect.value):
            continue
        if effect.discounted is not None and not gate.holds(effect.discounted):
            broken[gate] = effect
    if broken:
        return replace(next(iter(broken.values())), breaks=tuple(broken))
    names = list(dataset.origins)
    if len(names) > 1:
        # Repeats may be in several origins, once in each.
        names.append(ALL)
    effects = []
    for name in names:
        for measure in (headline(evaluation.run.k), ABSTAIN):
            effect = _effect(discount, name, measure, cohorts)
            if effect is not None:
                effects.append(effect)
    return max(effects, key=lambda effect: abs(effect.fall), default=None)


def _effect(
    discount: _Discount, cohort: str, measure: Measure, cohorts: Mapping[str, Sequence[Result]]
) -> Effect | None:
    results = counted_by(measure, cohorts.get(cohort, ()))
    if not discount.touches(results) or not all(measure.can_score(result.judged) for result in results):
        return None
    return Effect(cohort, measure, mean_of(measure, results), discount.mean(measure, results))


def _figures(effect: Effect, how: str) -> str:
    digits = effect.measure.digits
    text = f"{effect.cohort}: {effect.measure} is {effect.value:.{digits}f}"
    if effect.discounted is None:
        return f"{text}, and rests on them alone"
    text += f", and {effect.discounted:.{digits}f} {how}"
    if effect.breaks:
        text += f", which would break {first_few(f'gate[{gate.name}]' for gate in effect.breaks)}"
    return text


def _whole_cohorts(dataset: Dataset, results: Sequence[Result]) -> dict[str, list[Result]]:
    """The results of each cohort whose cases all ran, by its name."""
    by_id = {result.case.id: result for result in results}
    cohorts = {}
    for name in dataset.cohort_names:
        members = dataset.cohort(name)
        if all(case.id in by_id for case in members):
            cohorts[name] = [by_id[case.id] for case in members]
    return cohorts
