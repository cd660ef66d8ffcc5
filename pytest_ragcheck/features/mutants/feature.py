"""The trial of the mutants: each is set against the checks and the cases' rules that the real results pass.

A mutant is noticed if a gate, the baseline or a case fails on its results and not on the real ones. Otherwise it
survives, and the report names a gate that would have noticed it.
"""

from collections.abc import Sequence
from dataclasses import replace

from ...core.cases import ALL
from ...core.dataset import Dataset
from ...core.errors import BadValueError, UnknownNameError, suggest
from ...core.hits import Hits, Response
from ...core.verdicts import Status, Verdict
from ...core.wording import as_lines, count, first_few
from ...evaluation.evaluation import Evaluation
from ...evaluation.feature import Check, Feature
from ...evaluation.results import Result, answerable, cohort_means, errors_in
from ...settings.values import Placed, Settings
from ..baseline import UPDATE_BASELINE
from ..gates.bounds import Cohort, Means, bound_that_catches, gated_measures
from ..health import OFF
from ..health.probes import DEEP, deep_k
from . import MUST_NOTICE, MUTANTS, TRIAL
from .damage import CaseRanking, Mutant, collections_of, collections_to_lose, mutants_of
from .rankings import mutant_inputs
from .report import FAULTS, MutantReport, title_of

_NAMED_CASES = 3


class Mutants(Feature):
    """One check, which fails if a mutant that must be noticed is not."""

    def __init__(self, settings: Settings, dataset: Dataset) -> None:
        for placed in settings[MUST_NOTICE]:
            _require_known_mutant(placed)
        self._must_notice = list(dict.fromkeys(placed.text for placed in settings[MUST_NOTICE]))
        self.checks = [Check(TRIAL, ALL, self._check)]

    def _check(self, evaluation: Evaluation) -> Verdict:
        run = evaluation.run
        settings = evaluation.settings
        results = list(run)
        errors = errors_in(results)
        if errors:
            return Verdict(Status.FAILED, f"no mutant was tried, as {errors}")
        may_go_deeper = all(name.text != DEEP.switch for name in settings[OFF])
        inputs = mutant_inputs(run, results, may_go_deeper, deep_k(settings, run.k))
        if inputs.error:
            return Verdict(Status.FAILED, f"no mutant was tried, as {inputs.error}")

        prefix = title_of("lose_collection", "")
        named_collections = [name.removeprefix(prefix) for name in self._must_notice if name.startswith(prefix)]
        trial = _Trial(evaluation, results, inputs.rankings)
        reports = map(trial.report_of, mutants_of(inputs.rankings, run.k, named_collections))
        tried = tuple(report for report in reports if report.changed)

        missing = inputs.missing
        if settings[UPDATE_BASELINE]:
            missing.append("the baseline, which notices nothing while it is being updated")
        lost = collections_to_lose(inputs.rankings, named_collections)
        spared = [name for name in collections_of(inputs.rankings) if name not in lost]
        if spared:
            remedy = f'to try one, add "lose_collection:{spared[0]}" to [mutants] must_notice'
            missing.append(f"the loss of {count(len(spared), 'smaller collection')} ({first_few(spared)}); {remedy}")
        if trial.failing:
            missing.append(f"{first_few(trial.failing)}, which the real results fail too")
        if evaluation.system.can_search and settings.branches and not any(each.branches for each in inputs.rankings):
            missing.append("lose_branch, which needs the branches to be returned with the hits")
        return _verdict(tried, self._must_notice, missing)


class _Trial:
    """The real results, and the checks and cases that pass on them. A mutant's results never reach the report."""

    def __init__(self, evaluation: Evaluation, results: Sequence[Result], rankings: Sequence[CaseRanking]) -> None:
        self._evaluation = evaluation
        self._run = evaluation.run
        self._results = results
        self._rankings = rankings
        self.failing = self._checks_that_fail(results)
        self._failing_cases = {result.case.id for result in results if self._case_fails(result)}
        self._means = self._means_of(results)
        self._origins = [self._cohort(name) for name in self._run.dataset.origins]
        self._whole = self._cohort(ALL)

    def report_of(self, mutant: Mutant) -> MutantReport:
        """What the mutant does to the means, and which checks and cases notice it."""
        results = []
        changed = []
        for real, ranking in zip(self._results, self._rankings, strict=True):
            hits = tuple(mutant.damage(ranking))
            if [hit.id for hit in hits] == real.ids:
                results.append(real)
            else:
                damaged = Result.of(real.case, Response(hits), real.k, real.corpus, self._evaluation.plan.tokenizer)
                results.append(damaged)
                changed.append((damaged, ranking))
        if not changed:
            return MutantReport(mutant.name, False, (), mutant.part)
        by = [key for key in self._checks_that_fail(results) if key not in self.failing]
        by += self._cases_that_notice(changed)
        means = self._means_of(results)
        cost = {measure: value - means[ALL][measure] for measure, value in self._means[ALL].items()}
        report = MutantReport(mutant.name, bool(by), tuple(by), mutant.part, len(changed), cost, means)
        bound = bound_that_catches(means, self._origins, self._whole, self._run.k)
        if by or bound is None:
            return report
        return replace(report, gate=str(bound))

    def _checks_that_fail(self, results: Sequence[Result]) -> list[str]:
        checks = self._evaluation.plan.checks
        return [check.key for check in checks if check.fails_on and check.fails_on(self._evaluation, results)]

    def _case_fails(self, result: Result) -> bool:
        return self._evaluation.failure(result, self._evaluation.plan.checks) is not None

    def _cases_that_notice(self, changed: Sequence[tuple[Result, CaseRanking]]) -> list[str]:
        keys = []
        for result, ranking in changed:
            # A hit that was never returned may have no collection or metadata, or be one that a later filter drops.
            # So it counts in the ranks, and breaks no rule on hits.
            certain = replace(result, hits=Hits(ranking.returned(result.hits)))
            if result.case.id not in self._failing_cases and self._case_fails(certain):
                keys.append(f"case[{result.case.id}]")
            if len(keys) == _NAMED_CASES:
                break
        return keys

    def _means_of(self, results: Sequence[Result]) -> Means:
        means = {}
        for name in (*self._run.dataset.origins, ALL):
            means[name] = cohort_means(gated_measures(self._run.k), self._members(results, name))
        return means

    def _cohort(self, name: str) -> Cohort:
        members = self._members(self._results, name)
        n = len(answerable(members))
        return Cohort(name, n, len(members) - n, self._means[name])

    def _members(self, results: Sequence[Result], cohort: str) -> list[Result]:
        return [result for result in results if self._run.dataset.is_in(result.case, cohort)]


def _require_known_mutant(placed: Placed) -> None:
    name, colon, _ = placed.text.partition(":")
    if name not in FAULTS:
        raise UnknownNameError(f"{placed.place}: no mutant is called {name!r}; {suggest(name, FAULTS)}")
    if colon and name not in ("lose_collection", "lose_branch"):
        raise BadValueError(f"{placed.place}: {name} has no parts; write it with no colon")


def _verdict(reports: Sequence[MutantReport], must_notice: Sequence[str], missing: Sequence[str]) -> Verdict:
    survivors = [report for report in reports if not report.noticed]
    headline = f"{len(reports) - len(survivors)} of {count(len(reports), 'mutant')} noticed"
    if survivors:
        headline += f"; survived: {first_few((report.title for report in survivors), 8)}"
    failures = []
    for name in must_notice:
        named = [report for report in reports if name in (report.name, report.title)]
        if not named:
            failures.append(_was_not_tried(name, reports))
        failures += [_must_be_noticed(report) for report in named if not report.noticed]
    if not reports and not failures:
        failures.append("no mutant changes a hit, so nothing was tried; does the retriever return any?")
    lines = [headline, *failures, *(f"left out: {part}" for part in missing)]
    status = Status.FAILED if failures else Status.PASSED
    return Verdict(status, as_lines(lines), {"missing": list(missing)}, sections={MUTANTS.key: reports})


def _was_not_tried(name: str, reports: Sequence[MutantReport]) -> str:
    remedy = "add cases that it would change, or take it out of [mutants] must_notice"
    kind, _, _ = name.partition(":")
    others = [report.title for report in reports if report.name == kind]
    if others:
        remedy += f" (these were tried: {first_few(others, 8)})"
    return f"{name} must be noticed, and it does not apply or changes no hit; {remedy}"


def _must_be_noticed(report: MutantReport) -> str:
    remedy = "no mean falls, so add cases that it would harm"
    if report.gate:
        remedy = f'the gate "{report.gate}" would notice it'
    return f"{report.title} must be noticed, and nothing fails when {FAULTS[report.name]}; {remedy}"
