"""The checks that a suite's settings ask for."""

from collections.abc import Iterator
from contextlib import nullcontext
from functools import partial

from ..errors import InputError, Problems, at
from ..model.cases import Case
from ..model.cohorts import ALL
from ..running.runner import Runner
from ..running.timing import Timer
from ..scoring.measures import Measure
from ..settings.values import Options
from .ablation import Ablation, check_ablation, parse_ablation
from .baseline import BaselineCheck
from .gates import Gate, check_gate, parse_gate
from .health import health_checks
from .latency import LatencyGate, check_latency, measure_latency, parse_latency_gate
from .leakage import Leakage
from .sweeps import points_of, run_sweep
from .verdict import Check, Verdict


class Plan:
    """Making one checks the settings against the cases; nothing is retrieved until a check runs."""

    def __init__(
        self, runner: Runner, timer: Timer | None = None, update_baseline: bool = False, latency: bool = False
    ) -> None:
        self.runner = runner
        self.timer = timer or Timer(runner)
        settings = runner.settings
        self._check_within()
        self.gates = self._parse_gates()
        self.ablations = [parse_ablation(name, each, runner) for name, each in settings.ablations.items()]
        self.points = points_of(settings.sweeps)
        if update_baseline and not settings.baseline:
            raise InputError(
                "--rag-update-baseline needs a file; give --rag-baseline=FILE, or baseline in the settings"
            )
        self.baseline = BaselineCheck(runner, settings.baseline, update_baseline) if settings.baseline else None
        self.checks = [*self._gate_checks(), *self._other_checks(), *health_checks(runner)]
        if latency:
            self.checks.append(Check("latency", "search", partial(measure_latency, self.timer, runner.cohorts.cases)))

    @property
    def named_measures(self) -> list[Measure]:
        gated = [gate.measure for gate in self.gates if isinstance(gate, Gate)]
        return gated + [each.measure for ablation in self.ablations for each in ablation.expectations]

    @property
    def variants(self) -> dict[str, Options]:
        """The options of every variant that the settings declare, under a name for messages."""
        return {
            **{f"the ablation {each.name}": each.options for each in self.ablations},
            **{f"the sweep {point.name}": point.options for point in self.points},
            **{f"the branch {name}": options for name, options in self.runner.branches.items()},
        }

    def check_retriever(self) -> None:
        """Raise InputError for anything in the settings that the retriever or its corpus cannot serve."""
        self.runner.check_collections()
        for name, options in {"": {}, **self.variants}.items() if not self.runner.stored else ():
            with at(name) if name else nullcontext():
                self.runner.check(options)

    def _check_within(self) -> None:
        problems, k = Problems(), self.runner.base.k
        for case in self.runner.cohorts.cases:
            if case.within and case.within > k:
                problems.add(case.place, f"within is {case.within}, past the {k} hits asked for; lower it or raise k")
        problems.raise_any()

    def _parse_gates(self) -> dict[Gate | LatencyGate, bool]:
        """Each gate, and whether it is advisory. One that is given both ways is binding."""
        settings, cohorts, problems = self.runner.settings, self.runner.cohorts, Problems()
        gates: dict[Gate | LatencyGate, bool] = {}
        for advisory, texts in ((False, settings.gates), (True, settings.advisory)):
            for each in texts:
                try:
                    gate = parse_latency_gate(each.text, cohorts) or parse_gate(each.text, settings.k, cohorts)
                    gates.setdefault(gate, advisory)
                except InputError as error:
                    problems.add(each.place, error)
        problems.raise_any()
        return gates

    def _gate_checks(self) -> Iterator[Check]:
        taken: list[str] = []
        for gate, advisory in self.gates.items():
            taken.append(gate.name)
            name = gate.name if taken.count(gate.name) == 1 else f"{gate.name}-{taken.count(gate.name)}"
            cohort = None if gate.cohort == ALL else gate.cohort
            if isinstance(gate, LatencyGate):
                yield Check("gate", name, partial(self._latency, gate, advisory), cohort)
            else:
                covers = partial(Case.is_in, cohort=gate.cohort) if gate.at_least else None
                yield Check("gate", name, partial(check_gate, gate, self.runner.run(), advisory), cohort, covers)

    def _other_checks(self) -> Iterator[Check]:
        runner, baseline = self.runner, self.baseline
        for origin in baseline.origins if baseline else ():
            assert baseline is not None
            covers = partial(lambda name, case: case.origin == name and baseline.covers(case), origin)
            yield Check("baseline", origin, partial(baseline.check, origin), origin, covers)
        for ablation in self.ablations:
            yield Check("ablation", ablation.name, partial(self._ablation, ablation))
        no_boost = next((each.options for each in self.ablations if each.name == "no_boost"), None)
        leakage = Leakage(runner, None if runner.stored else no_boost)
        for origin in runner.cohorts.origins if runner.settings.terms else ():
            yield Check("leakage", origin, partial(leakage.check, origin), origin)
        for key in runner.settings.sweeps:
            for origin in runner.cohorts.origins:
                yield Check("sweep", f"{key}-{origin}", partial(self._sweep, key, origin), origin)

    def _latency(self, gate: LatencyGate, advisory: bool) -> Verdict:
        return check_latency(gate, self.timer, self.runner.cohorts[gate.cohort], advisory)

    def _ablation(self, ablation: Ablation) -> Verdict:
        if self.runner.stored:
            return _NEEDS_RETRIEVER
        return check_ablation(ablation, self.runner.run(), self.runner.run(ablation.options))

    def _sweep(self, key: str, origin: str) -> Verdict:
        if self.runner.stored:
            return _NEEDS_RETRIEVER
        return run_sweep(self.runner, [point for point in self.points if point.key == key], origin)


_NEEDS_RETRIEVER = Verdict("not_checked", "a stored run cannot be run again with other options; give a retriever")
