"""Gates: a bound on a cohort's mean."""

import math
import re
from dataclasses import dataclass

from ..errors import InputError
from ..model.cohorts import ALL
from ..running.runs import Cohorts, Result, Run, answerable, mean_of
from ..scoring.measures import Measure, parse_measure
from ..text.wording import count, first_few
from .id_forms import id_mismatch
from .verdict import EPSILON, Verdict, errors_in

NUMBER = r"(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE]-?[0-9]{1,2})?"
_GATE = re.compile(rf"(?:([^:]*):)?([^<>=:]+)(>=|<=)\s*({NUMBER})\s*")


@dataclass(frozen=True)
class Gate:
    cohort: str
    measure: Measure
    at_least: bool
    bound: float

    def __str__(self) -> str:
        return f"{self.cohort}: {self.measure} {'>=' if self.at_least else '<='} {self.bound:g}"

    @property
    def name(self) -> str:
        return f"{self.cohort}-{self.measure}"


def parse_gate(text: str, k: int, cohorts: Cohorts) -> Gate:
    if not (match := _GATE.fullmatch(text.replace("≥", ">=").replace("≤", "<="))):
        raise InputError(f'the gate {text!r} must read [COHORT:] MEASURE >= NUMBER (or <=), as in "expert: R@5 >= 0.4"')
    gate = Gate(cohorts.named(match[1] or ALL), parse_measure(match[2].strip(), k), match[3] == ">=", float(match[4]))
    if not gate.at_least and gate.bound > 1:
        raise InputError(f"the gate {text!r} could never fail, since measures run from 0 to 1; write 40% as 0.40")
    return gate


def check_gate(gate: Gate, run: Run, advisory: bool) -> Verdict:
    members = run.cohort(gate.cohort)
    if not (results := answerable(members)):
        return Verdict("failed", f"{gate}, but the cohort is empty: no answerable case is in it", {"n": 0})
    value = mean_of(gate.measure, results)
    held = value >= gate.bound - EPSILON if gate.at_least else value <= gate.bound + EPSILON
    # Enough digits that a failure never reads "0.400 is under 0.4".
    digits = next((n for n in range(3, 10) if held or round(value, n) != round(gate.bound, n)), 10)
    relation = {(True, True): ">=", (True, False): "under", (False, True): "<=", (False, False): "over"}
    outcome = f"{relation[gate.at_least, held]} {gate.bound:g}"
    lines = [f"{gate.cohort}: {gate.measure} = {value:.{digits}f}, {outcome} (n={len(results)})"]
    data = {"cohort": gate.cohort, "measure": str(gate.measure), "value": value, "bound": gate.bound, "n": len(results)}
    if errors := errors_in(members):
        return Verdict("failed", f"{lines[0]}, but {errors}\nan error fails every gate over its case", data)
    if not held and gate.at_least:
        lines += _causes(gate, results)
    return Verdict("passed" if held else "advisory" if advisory else "failed", "\n".join(lines), data)


def _causes(gate: Gate, results: list[Result]) -> list[str]:
    measure, lines = gate.measure, []
    ceiling = math.fsum(measure.ceiling(each.judged.grades) for each in results) / len(results)
    if gate.bound > ceiling + EPSILON:
        remedy = "write 40% as 0.40" if gate.bound > 1 else f"lower the bound, or gate on Success@{measure.cutoff}"
        lines.append(f"{ceiling:.2f} is the most that can be reached with this gold; {remedy}")
    if zeros := [each for each in results if measure(each.judged) == 0]:
        lines.append(f"0 for {count(len(zeros), 'case')}: {first_few((each.case.id for each in zeros), 5)}")
    if all(each.missed for each in results):
        lines += filter(None, [next(filter(None, (id_mismatch(each.case, each.hits) for each in results[:50])), None)])
    return lines
