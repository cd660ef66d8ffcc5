"""A plan carried out on a system. Every door asks here for a case's outcome and a check's verdict."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING

from ..core.cases import Case
from ..core.dataset import Dataset
from ..core.errors import InputError, at
from ..core.verdicts import Kind, NotChecked, Status, Verdict, Why
from ..features.gates.feature import Gate, check_gate
from ..features.gates.latency import LatencyGate, Timer, check_latency, measure_latency, obstacle_to_timing
from ..features.health.feature import HealthCheck, check_health
from ..features.health.prober import Prober
from ..features.variants.rivals import RivalSystem, rival_run
from ..gold.locating import Locator
from ..readers.mapping.field_map import IGNORE
from ..readers.values import as_k, key_of
from ..retrievers.systems import System, Variant
from ..settings.values import Options
from .plan import Check, Plan, failure_of
from .results import Result
from .runs import Run, ignoring_own_ids

if TYPE_CHECKING:
    from ..features.leakage.feature import Leakage
    from ..features.variants.feature import Sweep
    from ..features.why.explainer import Explainer


class Evaluation:
    """The runs of one system, each made when a case or a check first needs it."""

    def __init__(
        self, plan: Plan, system: System, rivals: Mapping[str, RivalSystem], under_xdist: bool = False
    ) -> None:
        settings = plan.settings
        self.plan = plan
        self.system = system
        self.dataset = _with_searched_corpus(plan, system)
        self.locator = None if self.dataset.corpus is None else Locator(self.dataset.corpus)
        self.branches = {}
        if system.can_search:
            self.branches = {**system.profile.branches, **settings.branches}
        self._full = Variant("the full system", system, settings.k, settings.options)
        self.run = Run(self.dataset, self._full, plan.tokenizer)
        self._runs = {self._full.key: self.run}
        self.rival_runs = {}
        for rival in plan.rivals:
            self.rival_runs[rival.name] = rival_run(rival, rivals[rival.name], self.run, plan.tokenizer)
        # The ids of the cases on which --rag-why has spent its calls in this process.
        self._looked_into: set[str] = set()
        self._obstacle_to_timing = obstacle_to_timing(settings, under_xdist)

    @cached_property
    def explainer(self) -> Explainer:
        """What finds the causes of misses."""
        from ..features.why.explainer import Explainer

        return Explainer(self.run, self.locator, self.branches, self.plan.settings)

    @cached_property
    def timer(self) -> Timer:
        """What times the cases. A plan with no cases has no check that asks for it."""
        return Timer(self._full, self.dataset.cases[0], self._obstacle_to_timing)

    def validate(self) -> None:
        """Raise InputError for anything in the plan that the system or its corpus cannot serve."""
        self.system.check(self._full.options)
        if not self.dataset.cases:
            self._require_something_to_inspect()
        self.dataset.check_collections()
        self._require_inputs_to_be_passed()
        for variant in self._declared_variants():
            with at(variant.name):
                _validate(variant)

    def prepare(self) -> None:
        """Let the system do its slow work, such as building an index, before anything waits for it."""
        for variant in (self._full, *self._declared_variants()):
            variant.system.prepare(variant.options)

    def failure(self, result: Result, covering: Sequence[Check]) -> str | None:
        """Why a case fails, or None if it passes. `covering` are the checks that are sure to give their verdicts."""
        return failure_of(result, covering, self.locator)

    def verdict(self, check: Check) -> Verdict:
        """Carry out one check."""
        try:
            return self._carry_out(check)
        except NotChecked as reason:
            return Verdict(Status.NOT_CHECKED, str(reason))

    def why(self, result: Result, may_search: bool = True) -> Why | None:
        """Why the case missed or, if it lost gold against the baseline, why it lost that. Otherwise None."""
        if len(result.judged.credits) == len(result.judged.grades):
            return None
        lost = {}
        if self.plan.baseline is not None:
            lost = self.plan.baseline.lost_gold(result)
        if lost:
            why = self.explainer.explain(result, list(lost), may_search)
            old_ranks = {str(entry): rank for entry, rank in lost.items()}
            return replace(why, baseline_rank=old_ranks[why.gold])
        if result.missed:
            return self.explainer.explain(result, result.case.relevant, may_search)
        return None

    def look_into_misses(self, cases: Sequence[Case]) -> None:
        """Make the calls of --rag-why for those of the cases that have results. A fixture's retriever is soon gone."""
        if not self.plan.settings.why:
            return
        for result in self.run.known_results([case for case in cases if case.id not in self._looked_into]):
            self._looked_into.add(result.case.id)
            self.why(result)

    def _carry_out(self, check: Check) -> Verdict:
        subject = check.subject
        if isinstance(subject, Gate):
            return check_gate(subject, self.run.cohort(check.cohort))
        if isinstance(subject, LatencyGate):
            return check_latency(subject, self.timer, self.dataset.cohort(check.cohort))
        if isinstance(subject, HealthCheck):
            return check_health(subject, self._inspection)
        if check.kind is Kind.BASELINE:
            from ..features.baseline.comparison import Explain
            from ..features.baseline.records import BaselineCheck

            assert isinstance(subject, BaselineCheck)
            results = self.run.results([case for case in self.dataset.cases if case.origin == check.cohort])
            return subject.check(check.cohort, results, self.locator, Explain(self.why, self.explainer.tie))
        if check.kind is Kind.ABLATION:
            from ..features.variants.feature import Ablation, check_ablation

            assert isinstance(subject, Ablation)
            self.system.require_search()
            return check_ablation(subject, self.run, self.run_with(subject.name, subject.options))
        if check.kind is Kind.SYSTEM:
            from ..features.variants.rivals import Rival, check_rival

            assert isinstance(subject, Rival)
            return check_rival(subject, self.run, self.rival_runs[subject.name])
        if check.kind is Kind.SWEEP:
            from ..features.variants.feature import Sweep, check_sweep

            assert isinstance(subject, Sweep)
            self.system.require_search()
            return check_sweep(subject, check.cohort, self.run, self._runs_by_point(subject))
        if check.kind is Kind.MUTANTS:
            from ..features.mutants.feature import Mutation, check_mutants, guards_of

            assert isinstance(subject, Mutation)
            guards = guards_of(self.plan, self.locator)
            return check_mutants(subject, self.run, guards, self.plan.settings, self.plan.tokenizer)
        if check.kind is Kind.LEAKAGE:
            return self._leakage.check(check.cohort, self._with_and_without_boost())
        return measure_latency(self.timer, self.dataset.cases)

    def run_with(self, name: str, options: Options) -> Run:
        """The run of the variant that changes these options."""
        variant = self._full.changed(name, options)
        if variant.key not in self._runs:
            self._runs[variant.key] = Run(self.dataset, variant, self.plan.tokenizer)
        return self._runs[variant.key]

    def branch_runs(self, point: Options) -> list[Run]:
        """The two branches at a sweep point, if the retriever tells of them itself; a user's would triple the calls."""
        branches = self.system.profile.branches
        if len(branches) != 2 or any(point.keys() & branch.options.keys() for branch in branches.values()):
            return []
        return [self.run_with(name, {**point, **branch.options}) for name, branch in branches.items()]

    def users_run(self, options: Options) -> Run:
        """A variant's run for a user's own test. It raises on an error, which no check would report."""
        if options and not self.system.can_search:
            raise InputError("a stored run cannot be run again with other options; give a retriever")
        variant = self._full.changed("a test's variant", options)
        _validate(variant)
        return Run(self.dataset, variant, self.plan.tokenizer, strict=True)

    def options_of_ablation(self, name: str) -> Options:
        """What the ablation changes: as the settings declare it, or else as it is built in."""
        for ablation in self.plan.ablations:
            if ablation.name == name:
                return ablation.options
        from ..features.variants.feature import BUILT_IN

        return BUILT_IN[name]

    def _require_something_to_inspect(self) -> None:
        # The system is asked last, since to list its databases may build an index.
        if self.dataset.corpus is not None or self.plan.settings.lancedb or self.system.databases():
            return
        raise InputError(
            f"with no cases, the health checks need the passages that {self.system.profile.name} searches; "
            "give --rag-corpus=PATH, or --rag-lancedb=DIR to check a database's indexes, or --rag-cases"
        )

    def _require_inputs_to_be_passed(self) -> None:
        """A filter or a user that the cases have, and the retriever takes, is one that production would give it."""
        settings = self.plan.settings
        accounted_for = {
            key_of(name) for name in (*settings.passed, *settings.options, *settings.fields.get(IGNORE, ()))
        }
        unused = {key_of(name): name for name in self.system.profile.parameters if key_of(name) not in accounted_for}
        if not unused:
            return
        for case in self.dataset.cases:
            for field, value in case.meta.items():
                name = unused.get(key_of(field))
                if name is not None and value is not None:
                    remedy = f"give --rag-pass {name} or, if production does not pass it, --rag-field ignore={name}"
                    raise InputError(f"{case.place}: the case has {field}, which the retriever takes; {remedy}")

    def _declared_variants(self) -> list[Variant]:
        variants = [run.variant for run in self.rival_runs.values()]
        if not self.system.can_search:
            return variants
        for ablation in self.plan.ablations:
            variants.append(self._full.changed(f"the ablation {ablation.name}", ablation.options))
        for sweep in self.plan.sweeps:
            for name, options in sweep.points.items():
                variants.append(self._full.changed(f"the sweep {name}", options))
        for name, branch in self.branches.items():
            variants.append(self._full.changed(f"the branch {name}", branch.options))
        if self.plan.settings.health.options:
            variants.append(self._full.changed("[health] set", self.plan.settings.health.options))
        return variants

    def _runs_by_point(self, sweep: Sweep) -> dict[str, list[Run]]:
        runs = {}
        for name, options in sweep.points.items():
            runs[name] = [self.run_with(name, options), *self.branch_runs(options)]
        return runs

    def _with_and_without_boost(self) -> tuple[Run, Run] | None:
        if "no_boost" not in self.plan.settings.ablations or not self.system.can_search:
            return None
        return self.run, self.run_with("no_boost", self.options_of_ablation("no_boost"))

    @cached_property
    def _leakage(self) -> Leakage:
        from ..features.leakage.feature import Leakage

        return Leakage(self.dataset, self.plan.settings.leakage)

    @cached_property
    def _inspection(self) -> Prober:
        run = self.run
        if self.plan.settings.ignore_identical_ids:
            # Health checks set a case's hits against those of probes, so they take them as they came.
            dataset = replace(self.dataset, cases=ignoring_own_ids(self.dataset.cases, False))
            run = Run(dataset, self._full, self.plan.tokenizer)
        return Prober(run, self.locator, self.branches, self.plan.settings)


def _with_searched_corpus(plan: Plan, system: System) -> Dataset:
    """The dataset with the passages that the system says it searches, or else the given ones in their collections."""
    corpus = system.profile.corpus
    if corpus is None and plan.dataset.corpus is not None:
        corpus = plan.dataset.corpus.split(plan.settings.partition)
    if corpus is None:
        corpus = system.profile.default_corpus.get()
    if corpus is plan.dataset.corpus:
        return plan.dataset
    return replace(plan.dataset, corpus=corpus)


def _validate(variant: Variant) -> None:
    if type(variant.k) is not int:
        raise InputError(f"k must be a whole number, not {variant.k!r}")
    as_k(variant.k, "k")
    variant.system.check(variant.options)
