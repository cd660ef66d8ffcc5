"""What a run's figures would be if some of its cases weighed less."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from ...model.cohorts import ALL
from ...running.results import Result, counted_by, mean_of
from ...scoring.measures import ABSTAIN, Measure, headline
from ..gates import Gate


@dataclass(frozen=True)
class Discount:
    """The cases that are left out, and for each repeat the number of its set, whose members share one weight."""

    left_out: frozenset[str]
    set_of: Mapping[str, int]

    def mean(self, measure: Measure, results: Iterable[Result]) -> float | None:
        """None if no case is left."""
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


def largest_effect(
    discount: Discount, cohorts: Mapping[str, Sequence[Result]], origins: Sequence[str], gates: Sequence[Gate], k: int
) -> Effect | None:
    """On a gate that would break, or else on the origin that moves most. `cohorts` are those that ran whole."""
    broken = {}
    for gate in gates:
        effect = _effect(discount, gate.cohort, gate.measure, cohorts)
        if effect is None or not gate.holds(effect.value):
            continue
        if effect.discounted is not None and not gate.holds(effect.discounted):
            broken[gate] = effect
    if broken:
        first = next(iter(broken.values()))
        return Effect(first.cohort, first.measure, first.value, first.discounted, tuple(broken))
    names = list(origins)
    if len(origins) > 1:
        # Repeats may stand in several origins, once in each.
        names.append(ALL)
    effects = []
    for name in names:
        for measure in (headline(k), ABSTAIN):
            effect = _effect(discount, name, measure, cohorts)
            if effect is not None:
                effects.append(effect)
    return max(effects, key=lambda effect: abs(effect.fall), default=None)


def _effect(
    discount: Discount, cohort: str, measure: Measure, cohorts: Mapping[str, Sequence[Result]]
) -> Effect | None:
    results = counted_by(measure, cohorts.get(cohort, ()))
    if not discount.touches(results) or not all(measure.can_score(result.judged) for result in results):
        return None
    return Effect(cohort, measure, mean_of(measure, results), discount.mean(measure, results))
