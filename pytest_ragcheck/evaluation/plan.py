"""The checks that the settings ask for. Making the plan finds bad settings, and calls no retriever.

A check that most runs lack is imported only when it is asked for, here and in `Evaluation`.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, cast

from ..core.cases import ALL, Case
from ..core.dataset import Dataset
from ..core.errors import InputError, Problems
from ..core.files import display_path
from ..core.verdicts import Kind, Status
from ..features.gates.feature import Gate, parse_gate
from ..features.gates.latency import LatencyGate, is_about_latency, parse_latency_gate
from ..features.health.feature import HealthCheck, health_checks
from ..gold.locating import Locator
from ..measures.measures import Measure
from ..measures.tokens import Tokenizer
from ..settings.values import Settings
from .inputs import load_tokenizer
from .results import Result
from .rules import why_it_fails

if TYPE_CHECKING:
    from ..features.baseline.records import BaselineCheck
    from ..features.mutants.feature import Mutation
    from ..features.variants.feature import Ablation, Sweep
    from ..features.variants.rivals import Rival


@dataclass(frozen=True)
class Check:
    """Something that ends in a verdict. Under pytest it is one test item."""

    kind: Kind
    name: str
    # What is checked. Leakage and the measurement of latency need nothing but their cohort.
    subject: Gate | LatencyGate | BaselineCheck | Ablation | Rival | Sweep | HealthCheck | Mutation | None = None
    cohort: str = ALL

    @property
    def key(self) -> str:
        """Its kind and name, as in gate[expert-R@5]."""
        return f"{self.kind}[{self.name}]"

    @property
    def can_cover(self) -> bool:
        """Whether it answers for misses, so that they need not fail by themselves: a lower bound, or the baseline."""
        if isinstance(self.subject, Gate):
            return self.subject.at_least and self.subject.measure.looks_at_gold
        return self.kind is Kind.BASELINE

    def covers(self, case: Case) -> bool:
        """Whether it answers for a miss of this case."""
        if self.kind is Kind.BASELINE:
            return case.origin == self.cohort and cast("BaselineCheck", self.subject).covers(case)
        # A gate on all or on a tag does not count the drafts, and they fail nothing under it.
        return self.can_cover and (self.cohort == ALL or case.has_origin_or_tag(self.cohort))


@dataclass(frozen=True)
class Plan:
    """The settings, the dataset, and what is to be checked."""

    settings: Settings
    dataset: Dataset
    checks: tuple[Check, ...]
    ablations: tuple[Ablation, ...]
    sweeps: tuple[Sweep, ...]
    baseline: BaselineCheck | None
    rivals: tuple[Rival, ...]
    tokenizer: Tokenizer

    @cached_property
    def named_measures(self) -> list[Measure]:
        """The measures that gates and expectations name, which the report must therefore hold."""
        measures = [check.subject.measure for check in self.checks if isinstance(check.subject, Gate)]
        for ablation in self.ablations:
            measures += [expectation.measure for expectation in ablation.expectations]
        for rival in self.rivals:
            measures += [expectation.measure for expectation in rival.expectations]
        return measures


def failure_of(result: Result, covering: Sequence[Check], locator: Locator | None) -> str | None:
    """Why a case fails, or None if it passes. `covering` are the checks that answer for misses."""
    covered = result.missed and any(check.covers(result.case) for check in covering)
    return why_it_fails(result, locator, covered)


def make_plan(settings: Settings, dataset: Dataset, update_baseline: bool = False, latency: bool = False) -> Plan:
    """The plan, or InputError for settings that do not fit the cases."""
    if not dataset.cases:
        _refuse_what_needs_cases(settings, update_baseline, latency)
    _check_within(dataset.cases, settings.k)
    checks = _gate_checks(_parse_gates(settings, dataset))
    ablations = []
    if settings.ablations:
        from ..features.variants.feature import parse_ablation

        ablations = [parse_ablation(name, each, settings.k, dataset) for name, each in settings.ablations.items()]
    sweeps = []
    if settings.sweeps:
        from ..features.variants.feature import Sweep

        sweeps = [Sweep(key, values) for key, values in settings.sweeps.items()]
    baseline = None
    if settings.baseline:
        from ..features.baseline.records import BaselineCheck

        baseline = BaselineCheck(settings.baseline, dataset.cases, settings.k, settings.tolerance, update_baseline)
        for origin in baseline.origins:
            checks.append(Check(Kind.BASELINE, origin, baseline, origin))
    elif update_baseline:
        raise InputError("--rag-update-baseline needs a file; give --rag-baseline=FILE, or baseline in the settings")
    for ablation in ablations:
        checks.append(Check(Kind.ABLATION, ablation.name, ablation))
    rivals = _parse_rivals(settings, dataset)
    for rival in rivals:
        checks.append(Check(Kind.SYSTEM, rival.name, rival))
    if settings.terms:
        for origin in dataset.origins:
            checks.append(Check(Kind.LEAKAGE, origin, cohort=origin))
    for sweep in sweeps:
        for origin in dataset.origins:
            checks.append(Check(Kind.SWEEP, f"{sweep.key}-{origin}", sweep, origin))
    for health_check in health_checks(settings):
        checks.append(Check(Kind.HEALTH, health_check.name, health_check))
    if settings.mutate or settings.must_notice:
        from ..features.mutants.feature import parse_mutation

        checks.append(Check(Kind.MUTANTS, ALL, parse_mutation(settings)))
    if latency:
        checks.append(Check(Kind.LATENCY, "search"))
    if not checks and not dataset.cases:
        raise InputError(
            "nothing would be checked: there are no cases, and [health] off names every check; "
            "give --rag-cases, or turn a check on"
        )
    tokenizer = load_tokenizer(settings)
    return Plan(settings, dataset, tuple(checks), tuple(ablations), tuple(sweeps), baseline, tuple(rivals), tokenizer)


def _parse_rivals(settings: Settings, dataset: Dataset) -> list[Rival]:
    rivals = []
    for name, setting in settings.systems.items():
        from ..features.variants.rivals import parse_rival

        if name in settings.ablations:
            raise InputError(f"an ablation and a system are both called {name}; rename one")
        rivals.append(parse_rival(name, setting, settings.k, dataset))
    return rivals


def _refuse_what_needs_cases(settings: Settings, update_baseline: bool, latency: bool) -> None:
    """To leave out what was asked for would pass a run that never checked it."""
    asked = []
    for gate in (*settings.gates, *settings.advisory):
        asked.append(f"the gate {gate.text!r} ({gate.place})")
    if settings.baseline:
        asked.append(f"the baseline {display_path(settings.baseline)} (--rag-baseline, or baseline)")
    if update_baseline:
        asked.append("an update of the baseline (--rag-update-baseline)")
    for name in settings.ablations:
        asked.append(f"the ablation {name} (--rag-ablate, or [ablations])")
    for name in settings.systems:
        asked.append(f"the system {name} (--rag-system, or [systems])")
    for key in settings.sweeps:
        asked.append(f"the sweep of {key} (--rag-sweep, or [sweeps])")
    if latency:
        asked.append("the measurement of latency (--rag-latency)")
    if settings.mutate or settings.must_notice:
        asked.append("the trial of mutants (--rag-mutate, mutate, or [mutants] must_notice)")
    for path in settings.terms:
        asked.append(f"the leakage check of {display_path(path)} (--rag-terms, or terms)")
    if settings.run:
        asked.append(f"the stored run {display_path(settings.run)} (--rag-run, or run)")
    for name in settings.passed:
        asked.append(f"the passed field {name} (--rag-pass, or pass)")
    if not asked:
        return
    lines = [f"{what} needs cases" for what in asked]
    remedy = "this run has no cases; give --rag-cases or, to run the health checks alone, drop what needs them"
    if settings.file:
        remedy += f", or name other settings than {display_path(settings.file)} with --rag-config"
    raise InputError("\n".join([*lines, remedy]))


def _check_within(cases: Sequence[Case], k: int) -> None:
    problems = Problems()
    for case in cases:
        if case.within and case.within > k:
            problems.add(case.place, f"within is {case.within}, past the {k} hits asked for; lower it or raise k")
    problems.raise_any()


def _parse_gates(settings: Settings, dataset: Dataset) -> list[Gate | LatencyGate]:
    """Each gate once. One that is given both as a gate and as advisory is binding, since those come first."""
    problems = Problems()
    gates: list[Gate | LatencyGate] = []
    for when_broken, texts in ((Status.FAILED, settings.gates), (Status.ADVISORY, settings.advisory)):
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


def _gate_checks(gates: Iterable[Gate | LatencyGate]) -> list[Check]:
    checks = []
    uses: Counter[str] = Counter()
    for gate in gates:
        name = gate.name
        uses[name] += 1
        if uses[name] > 1:
            name = f"{name}-{uses[name]}"
        checks.append(Check(Kind.GATE, name, gate, gate.cohort))
    return checks
