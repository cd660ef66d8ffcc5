"""Gates on a cohort's mean: reading one such as "expert: R@5 >= 0.4", and checking it."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from ...core.cases import ALL
from ...core.dataset import Dataset
from ...core.errors import BadValueError, FormatError
from ...core.naming import case_name, case_names, passage_name
from ...core.verdicts import Status, Verdict
from ...core.wording import as_lines, count, first_few
from ...evaluation.results import Result, counted_by, errors_in, kind_of_case, mean_of, why_unmeasurable
from ...gold.mismatches import id_mismatch
from ...measures.measures import ABSTAIN, TOKENS, Measure, parse_measure

# A mean that misses its bound by less than this is rounding.
EPSILON = 1e-9

NUMBER = r"(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE]-?[0-9]{1,2})?"
_GATE = re.compile(rf"(?:([^:]*):)?([^<>=:]+)(>=|<=)\s*({NUMBER})\s*")


@dataclass(frozen=True)
class Gate:
    """A least or a greatest value for a cohort's mean."""

    cohort: str
    measure: Measure
    at_least: bool
    bound: float
    # The verdict's status if the bound is broken: failed, or advisory.
    when_broken: Status = field(default=Status.FAILED, compare=False)

    def __str__(self) -> str:
        return f"{self.cohort}: {self.measure} {self.sign} {self.bound:g}"

    @property
    def name(self) -> str:
        """The name of the gate's test item, such as expert-R@5."""
        return f"{self.cohort}-{self.measure}"

    @property
    def sign(self) -> str:
        """The comparison, as it is written."""
        return ">=" if self.at_least else "<="

    def holds(self, value: float) -> bool:
        """Whether this mean is within the bound."""
        if self.at_least:
            return value >= self.bound - EPSILON
        return value <= self.bound + EPSILON


def check_gate(gate: Gate, members: Sequence[Result]) -> Verdict:
    """The verdict on the results of the gate's cohort."""
    results = counted_by(gate.measure, members)
    if not results:
        message = f"{gate}, but the cohort is empty: no {kind_of_case(gate.measure)} case is in it"
        return Verdict(Status.FAILED, message, {"n": 0})
    obstacle = why_unmeasurable(gate.measure, results)
    if obstacle:
        return Verdict(Status.FAILED, f"{gate} cannot be checked: {obstacle}", {"n": len(results)})
    value = mean_of(gate.measure, results)
    headline = f"{gate.cohort}: {gate.measure} = {_against_bound(gate, value)} (n={len(results)})"
    data = {"cohort": gate.cohort, "measure": str(gate.measure), "value": value, "bound": gate.bound, "n": len(results)}
    errors = errors_in(members)
    if errors:
        data["fails_anyway"] = gate.when_broken is Status.FAILED and _fails_at_best(gate, value, results)
        why = "an error fails every gate over its case"
        if data["fails_anyway"]:
            why = "the gate fails whatever they would have scored"
        return Verdict(Status.FAILED, f"{headline}, but {errors}\n{why}", data)
    if gate.holds(value):
        return Verdict(Status.PASSED, headline, data)
    lines = [headline]
    if gate.at_least and gate.measure.looks_at_gold:
        lines += _why_mean_is_low(gate, results)
    elif gate.at_least and gate.measure == ABSTAIN:
        lines += _why_abstention_is_low(gate, results)
    return Verdict(gate.when_broken, as_lines(lines), data)


def parse_gate(text: str, k: int, dataset: Dataset, when_broken: Status = Status.FAILED) -> Gate:
    """The gate that a text such as "expert: R@5 >= 0.4" describes."""
    match = _GATE.fullmatch(text.replace("≥", ">=").replace("≤", "<="))
    if not match:
        raise FormatError(
            f'the gate {text!r} must read [COHORT:] MEASURE >= NUMBER (or <=), as in "expert: R@5 >= 0.4"'
        )
    cohort = dataset.cohort_named(match[1] or ALL)
    gate = Gate(cohort, parse_measure(match[2].strip(), k), match[3] == ">=", float(match[4]), when_broken)
    if not gate.at_least and gate.bound > 1 and gate.measure.name != TOKENS:
        raise BadValueError(f"the gate {text!r} could never fail, since measures run from 0 to 1; write 40% as 0.40")
    return gate


def best_hit(result: Result) -> str:
    """The result's first hit with its score, which a threshold would have to be above."""
    hit = result.hits[0]
    name = passage_name(hit, result.corpus)
    return name if hit.score is None else f"{name}, score {hit.score:.3g}"


def _fails_at_best(gate: Gate, value: float, results: Sequence[Result]) -> bool:
    """Whether the gate would fail even if each case that met an error, and so scored 0, had done as well as can be."""
    if not gate.at_least:
        return not gate.holds(value)
    share = sum(1 for result in results if result.error) / len(results)
    return gate.measure.name != TOKENS and not gate.holds(value + share)


def _against_bound(gate: Gate, value: float) -> str:
    digits = gate.measure.digits
    if gate.holds(value):
        return f"{value:.{digits}f}, {gate.sign} {gate.bound:g}"
    # Enough digits that a failure never reads "0.400, under 0.4".
    while digits < 10 and round(value, digits) == round(gate.bound, digits):
        digits += 1
    side = "under" if gate.at_least else "over"
    return f"{value:.{digits}f}, {side} {gate.bound:g}"


def _why_abstention_is_low(gate: Gate, results: Sequence[Result]) -> list[str]:
    if gate.bound > 1:
        return ["1 is the most that can be reached; write 40% as 0.40"]
    answered = [result for result in results if result.hits]
    names = first_few(answered, 3, lambda result: f"{case_name(result.case)} ({best_hit(result)})")
    return [f"{count(len(answered), 'unanswerable case')} got hits: {names}"]


def _why_mean_is_low(gate: Gate, results: Sequence[Result]) -> list[str]:
    measure = gate.measure
    lines = []
    ceiling = math.fsum(measure.ceiling(result.judged.grades) for result in results) / len(results)
    if gate.bound > ceiling + EPSILON:
        remedy = f"lower the bound, or gate on Success@{measure.cutoff}"
        if gate.bound > 1:
            remedy = "write 40% as 0.40"
        lines.append(f"{ceiling:.2f} is the most that can be reached with this gold; {remedy}")
    zeros = [result.case for result in results if measure(result.judged) == 0]
    if zeros:
        lines.append(f"0 for {count(len(zeros), 'case')}: {case_names(zeros)}")
    if all(result.missed for result in results):
        for result in results[:50]:
            hint = id_mismatch(result.case.relevant, result.hits)
            if hint:
                lines.append(hint)
                break
    return lines
