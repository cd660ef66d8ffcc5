"""The runs and checks of ablations, rivals and sweeps."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from ...core.dataset import Dataset
from ...core.errors import DuplicateError, UnknownNameError, at, suggest
from ...core.redaction import MASK
from ...core.verdicts import Status, Verdict
from ...evaluation.evaluation import Evaluation
from ...evaluation.feature import Check, Feature, ReportParts
from ...evaluation.inputs import SystemMaker
from ...evaluation.outcomes import Outcomes
from ...evaluation.results import errors_in
from ...evaluation.runs import Run
from ...evaluation.summary import budget_notes
from ...report.data import CaseReport
from ...retrievers.systems import Variant
from ...settings.options import format_options
from ...settings.values import Options, Settings
from . import ABLATION, ABLATIONS, BEST_POINTS, SWEEP, SWEEPS, SYSTEM, SYSTEMS, VARIANTS
from .comparison import Compared, Expectation, changed_cases, check_expectations, parse_expectations, why_idle
from .figures import best_points, is_comparable, other_rankings, variant_reports
from .fit import why_gold_does_not_fit
from .rivals import RivalSystem, check_definition, check_rival, load_rival, rival_run
from .settings import BUILT_IN_ABLATIONS, options_of_ablation


class Variants(Feature):
    """One check for each ablation and each rival, and one for each sweep on each origin."""

    def __init__(self, settings: Settings, dataset: Dataset) -> None:
        self._settings = settings
        self._ablations = {name: _options_of(name, settings) for name in settings[ABLATIONS]}
        self._sweeps = {key: _points_of(key, values) for key, values in settings[SWEEPS].items()}
        self._rivals: dict[str, RivalSystem] = {}
        self._expectations: dict[str, Sequence[Expectation]] = {}
        checks = []
        for name, options in self._ablations.items():
            self._expectations[name] = parse_expectations(
                settings[ABLATIONS][name].expect, options, settings.k, dataset
            )
            checks.append(Check(ABLATION, name, partial(self._check_ablation, name)))
        for name, rival in settings[SYSTEMS].items():
            if name in self._ablations:
                raise DuplicateError(f"an ablation and a system are both called {name}; rename one")
            check_definition(name, rival)
            self._expectations[name] = parse_expectations(rival.expect, rival.options, settings.k, dataset)
            checks.append(Check(SYSTEM, name, partial(self._check_rival, name)))
        for key in self._sweeps:
            for origin in dataset.origins:
                checks.append(Check(SWEEP, f"{key}-{origin}", partial(self._check_sweep, key, origin), origin))
        # With no cases there is only a log, which has a check of its own.
        self.checks = checks if dataset.cases else []
        self.measures = [each.measure for expectations in self._expectations.values() for each in expectations]

    def load(self, maker: SystemMaker, object_is_tested: bool) -> None:
        """Load each rival."""
        settings = self._settings
        reference_is_tested = not (object_is_tested or settings.retriever or settings.run)
        for name, rival in settings[SYSTEMS].items():
            with at(f"the system {name}"):
                self._rivals[name] = load_rival(name, rival, settings, maker, reference_is_tested)

    def variants(self, evaluation: Evaluation) -> Iterable[Variant]:
        """The system and options of each ablation, sweep point and rival."""
        return [each.run.variant for each in self.compared(evaluation).values()]

    def add_to_cases(self, evaluation: Evaluation, cases: list[CaseReport], brief: bool) -> list[CaseReport]:
        """The cases with what each variant gave for them."""
        if brief:
            return cases
        rankings = other_rankings(evaluation, evaluation.shared(self._comparable))
        return [replace(case, variants=rankings[case.id]) if case.id in rankings else case for case in cases]

    def report(self, evaluation: Evaluation, outcomes: Outcomes, cases: Sequence[CaseReport]) -> ReportParts:
        """The figures of each variant that the gold fits, and the best point of each sweep."""
        compared = self.compared(evaluation)
        comparable = evaluation.shared(self._comparable)
        reports = variant_reports(evaluation, comparable)
        best = {}
        for key, points in self._sweeps.items():
            if points.keys() <= reports.keys():
                best[key] = best_points(evaluation, key, {name: compared[name] for name in points})
        best = {key: found for key, found in best.items() if found}
        for verdict in outcomes.verdicts.values():
            for name, on_log in verdict.sections.get(VARIANTS.key, {}).items():
                reports[name] = replace(reports.get(name, on_log), queries=on_log.queries)
        return ReportParts({VARIANTS: reports, BEST_POINTS: best}, _budget_notes(evaluation, comparable))

    def compared(self, evaluation: Evaluation) -> dict[str, Compared]:
        """Every variant by its name."""
        return evaluation.shared(self._compared)

    def _comparable(self, evaluation: Evaluation) -> dict[str, Compared]:
        """The variants that the gold fits. It goes by what has been retrieved, so it is for the end of a run."""
        compared = self.compared(evaluation)
        return {name: each for name, each in compared.items() if is_comparable(evaluation.run, each)}

    def _compared(self, evaluation: Evaluation) -> dict[str, Compared]:
        """Every variant by its name. A stored run has only rivals."""
        compared = {}
        if evaluation.system.can_search:
            for name, options in self._ablations.items():
                compared[name] = Compared(ABLATION, options, evaluation.run_with(f"the ablation {name}", options))
            for points in self._sweeps.values():
                for name, options in points.items():
                    run = evaluation.run_with(f"the sweep {name}", options)
                    compared[name] = Compared(SWEEP, options, run, _branch_runs(evaluation, options))
        for name, rival in self._settings[SYSTEMS].items():
            run = rival_run(name, rival, self._rivals[name], evaluation.run, evaluation.plan.tokenizer)
            compared[name] = Compared(SYSTEM, rival.options, run)
        return compared

    def _check_ablation(self, name: str, evaluation: Evaluation) -> Verdict:
        """An ablation fails if it changes no ranking, changes none when asked again, or does not do as expected."""
        evaluation.system.require_search()
        full = evaluation.run
        ablation = self.compared(evaluation)[name]
        options = format_options(ablation.options)
        cases = full.dataset.cases
        errors = errors_in(list(full)) or errors_in(list(ablation.run))
        obstacle = errors or why_gold_does_not_fit(full, ablation.run, cases)
        if obstacle:
            return Verdict(Status.FAILED, f"{options} cannot be compared with the full system: {obstacle}")
        changed = [case.id for case in changed_cases(cases, full, ablation.run)]
        idle = why_idle(options, cases, full, [ablation.run])
        if idle:
            return Verdict(Status.FAILED, idle, {"changed": changed})
        headline = f"{options} changed {len(changed)} of {len(cases)} rankings"
        return check_expectations(self._expectations[name], full, ablation.run, headline, {"changed": changed})

    def _check_rival(self, name: str, evaluation: Evaluation) -> Verdict:
        return check_rival(self.compared(evaluation)[name], self._expectations[name], evaluation.run)

    def _check_sweep(self, key: str, origin: str, evaluation: Evaluation) -> Verdict:
        """A sweep has no bound. It fails if a point cannot be retrieved or scored, or if none changes a ranking."""
        evaluation.system.require_search()
        full = evaluation.run
        points = {name: self.compared(evaluation)[name] for name in self._sweeps[key]}
        # The report sets each point beside the full system, which must therefore have run.
        errors = errors_in(full.cohort(origin))
        if errors:
            return Verdict(Status.FAILED, f"the points cannot be compared with the full system: {errors}")
        for name, point in points.items():
            for run in (point.run, *point.branches):
                errors = errors_in(run.cohort(origin))
                if errors:
                    return Verdict(Status.FAILED, f"at {name}, {errors}")
            obstacle = why_gold_does_not_fit(full, point.run, full.dataset.cohort(origin))
            if obstacle:
                return Verdict(Status.FAILED, f"{name} cannot be compared with the full system: {obstacle}")
        # An option may matter to other origins alone. Their cases are retrieved only if these show no change.
        cases = sorted(full.dataset.cases, key=lambda case: case.origin != origin)
        idle = why_idle(f"the sweep of {key}", cases, full, [point.run for point in points.values()])
        if idle:
            return Verdict(Status.FAILED, idle)
        return Verdict(Status.PASSED, f"ran {', '.join(points)}")


def _options_of(name: str, settings: Settings) -> Options:
    options = options_of_ablation(name, settings[ABLATIONS])
    if not options or "=" in name:
        built_in = suggest(name, BUILT_IN_ABLATIONS)
        remedy = f"give it options (--rag-ablate NAME:KEY=VALUE, or set = {{...}}), or {built_in}"
        raise UnknownNameError(f"the ablation {name!r} is not defined; {remedy}")
    return options


def _points_of(key: str, values: Iterable[Any]) -> dict[str, Options]:
    """The options of each point of a sweep, by its name: KEY=VALUE."""
    points: dict[str, Options] = {}
    for number, value in enumerate(values, 1):
        name = format_options({key: value})
        # Values that are secret all read alike.
        points[f"{name} ({number})" if MASK in name else name] = {key: value}
    return points


def _branch_runs(evaluation: Evaluation, point: Options) -> list[Run]:
    """The two branches at a sweep point, if the retriever tells of them itself; a user's would triple the calls."""
    branches = evaluation.system.profile.branches
    if len(branches) != 2 or any(point.keys() & branch.options.keys() for branch in branches.values()):
        return []
    return [evaluation.run_with(f"the branch {name}", {**point, **branch.options}) for name, branch in branches.items()]


def _budget_notes(evaluation: Evaluation, variants: Mapping[str, Compared]) -> list[str]:
    """Each variant's notes on budgets of tokens. Only a rival repeats what is said of the full system."""
    measures = evaluation.plan.named_measures
    of_full_system = budget_notes(evaluation.run, measures)
    notes = []
    for name, variant in variants.items():
        for note in budget_notes(variant.run, measures):
            if note not in of_full_system or variant.kind is SYSTEM:
                notes.append(f"{name}: {note}")
    return notes
