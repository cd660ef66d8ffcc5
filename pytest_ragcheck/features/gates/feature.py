"""The checks of the gates, and the measurement of latency."""

from collections import Counter
from collections.abc import Sequence
from functools import partial

from ...core.cases import ALL, Case
from ...core.dataset import Dataset
from ...core.errors import InputError, Problems
from ...core.verdicts import Status, Verdict
from ...evaluation.evaluation import Evaluation
from ...evaluation.feature import Check, Feature
from ...evaluation.results import Result, counted_by, why_unmeasurable
from ...settings.values import Settings
from . import ADVISORY_GATES, GATE, GATES, LATENCY, MEASURE_LATENCY
from .latency import LatencyGate, check_latency, is_about_latency, measure_latency, parse_latency_gate
from .means import Gate, check_gate, parse_gate


class Gates(Feature):
    """One check for each gate, and one for --rag-latency. The attribute `gates` lists the gates on means."""

    def __init__(self, settings: Settings, dataset: Dataset) -> None:
        parsed = _parse_gates(settings, dataset)
        self.gates = [gate for gate in parsed if isinstance(gate, Gate)]
        self.measures = [gate.measure for gate in self.gates]
        checks = []
        uses: Counter[str] = Counter()
        for gate in parsed:
            name = gate.name
            uses[name] += 1
            if uses[name] > 1:
                name = f"{name}-{uses[name]}"
            checks.append(_check_of(gate, name))
        if settings[MEASURE_LATENCY]:
            checks.append(Check(LATENCY, "search", measure_latency))
        self.checks = checks


def _parse_gates(settings: Settings, dataset: Dataset) -> list[Gate | LatencyGate]:
    """Each gate once. One that is given both as a gate and as advisory is binding, since binding ones come first."""
    problems = Problems()
    gates: list[Gate | LatencyGate] = []
    for when_broken, texts in ((Status.FAILED, settings[GATES]), (Status.ADVISORY, settings[ADVISORY_GATES])):
        for placed in texts:
            try:
                if is_about_latency(placed.text):
                    gates.append(parse_latency_gate(placed.text, dataset, when_broken))
                else:
                    gates.append(parse_gate(placed.text, settings.k, dataset, when_broken))
            except InputError as error:
                problems.add(placed.place, error)
    problems.raise_any()
    return list(dict.fromkeys(gates))


def _check_of(gate: Gate | LatencyGate, name: str) -> Check:
    if isinstance(gate, LatencyGate):
        return Check(GATE, name, partial(check_latency, gate), gate.cohort)
    covers = None
    if gate.at_least and gate.measure.looks_at_gold:
        covers = partial(_covers, gate)
    fails_on = None
    if gate.when_broken is Status.FAILED:
        fails_on = partial(_fails_on, gate)
    return Check(GATE, name, partial(_check_mean, gate), gate.cohort, covers, fails_on)


def _check_mean(gate: Gate, evaluation: Evaluation) -> Verdict:
    return check_gate(gate, evaluation.run.cohort(gate.cohort))


def _covers(gate: Gate, case: Case) -> bool:
    # A gate on all or on a tag does not count the drafts, and they fail nothing under it.
    return gate.cohort == ALL or case.has_origin_or_tag(gate.cohort)


def _fails_on(gate: Gate, evaluation: Evaluation, results: Sequence[Result]) -> bool:
    members = [result for result in results if evaluation.dataset.is_in(result.case, gate.cohort)]
    # A hit that only a branch gave may have no text to count, where a real run's would.
    if why_unmeasurable(gate.measure, counted_by(gate.measure, members)):
        return False
    return check_gate(gate, members).status is Status.FAILED
