"""Each mutant, tried against the checks that the real results pass."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass, replace

from ...errors import InputError, suggest
from ...model.cohorts import ALL
from ...model.hits import Hits
from ...model.mutants import FAULTS, Means, MutantReport, title_of
from ...model.requests import Response
from ...model.verdicts import Status, Verdict
from ...running.results import Result, answerable, cohort_means, errors_in
from ...running.runs import Run
from ...scoring.bounds import Cohort, bound_that_catches, gated_measures
from ...scoring.mutating import Mutant, Specimen, collections_of, collections_to_lose, mutants_of
from ...scoring.tokens import Tokenizer
from ...settings.values import Placed, Settings
from ...text.wording import as_lines, count, first_few
from ..health.probes import DEEP
from .specimens import material_of

_NAMED_CASES = 3


@dataclass(frozen=True)
class Guards:
    """What may notice a mutant: by its key, whether each check fails on some results; and whether a case does."""

    checks: Mapping[str, Callable[[Sequence[Result]], bool]]
    case_fails: Callable[[Result], bool]
    # What would guard another run, and does not guard this one.
    left_out: Sequence[str] = ()


@dataclass(frozen=True)
class Mutation:
    """The trial of the mutants, and the names of those that must be noticed."""

    must_notice: tuple[str, ...]

    @property
    def named_collections(self) -> list[str]:
        """The collections whose loss must be noticed by name."""
        prefix = title_of("lose_collection", "")
        return [name.removeprefix(prefix) for name in self.must_notice if name.startswith(prefix)]


def parse_mutation(settings: Settings) -> Mutation:
    """What the settings ask for, or InputError for a name that is no mutant's."""
    for placed in settings.must_notice:
        _check_name(placed)
    return Mutation(tuple(dict.fromkeys(placed.text for placed in settings.must_notice)))


def _check_name(placed: Placed) -> None:
    name, colon, _ = placed.text.partition(":")
    if name not in FAULTS:
        raise InputError(f"{placed.place}: no mutant is called {name!r}; {suggest(name, FAULTS)}")
    if colon and name not in ("lose_collection", "lose_branch"):
        raise InputError(f"{placed.place}: {name} has no parts; write it with no colon")


def check_mutants(mutation: Mutation, run: Run, guards: Guards, settings: Settings, tokenizer: Tokenizer) -> Verdict:
    """Fails if a mutant that must be noticed is not. The verdict's data has the report of each."""
    results = list(run)
    errors = errors_in(results)
    if errors:
        return Verdict(Status.FAILED, f"no mutant was tried, as {errors}")
    may_go_deeper = all(name.text != DEEP.switch for name in settings.health.off)
    material = material_of(run, results, may_go_deeper)
    if material.error:
        return Verdict(Status.FAILED, f"no mutant was tried, as {material.error}")

    trial = _Trial(run, results, material.specimens, guards, tokenizer)
    reports = []
    for mutant in mutants_of(material.specimens, run.k, mutation.named_collections):
        report = trial.report_of(mutant)
        if report.changed:
            reports.append(report)
    missing = [*material.missing, *guards.left_out]
    lost = collections_to_lose(material.specimens, mutation.named_collections)
    spared = [name for name in collections_of(material.specimens) if name not in lost]
    if spared:
        remedy = f'to try one, add "lose_collection:{spared[0]}" to [mutants] must_notice'
        missing.append(f"the loss of {count(len(spared), 'smaller collection')} ({first_few(spared)}); {remedy}")
    if trial.failing:
        missing.append(f"{first_few(trial.failing)}, which the real results fail too")
    if run.variant.system.can_search and settings.branches and not any(each.branches for each in material.specimens):
        missing.append("lose_branch, which needs the branches to be returned with the hits")
    return _verdict(reports, mutation.must_notice, missing)


class _Trial:
    """The real results, and the checks and cases that pass on them. No mutant's result leaves this."""

    def __init__(
        self, run: Run, results: Sequence[Result], specimens: Sequence[Specimen], guards: Guards, tokenizer: Tokenizer
    ) -> None:
        self._run = run
        self._results = results
        self._specimens = specimens
        self._guards = guards
        self._tokenizer = tokenizer
        self.failing = [key for key, fails in guards.checks.items() if fails(results)]
        self._failing_cases = {result.case.id for result in results if guards.case_fails(result)}
        self._means = self._means_of(results)
        self._origins = [self._cohort(name) for name in run.dataset.origins]
        self._whole = self._cohort(ALL)

    def report_of(self, mutant: Mutant) -> MutantReport:
        results = []
        changed = []
        for real, specimen in zip(self._results, self._specimens, strict=True):
            hits = tuple(mutant.damage(specimen))
            if [hit.id for hit in hits] == real.ids:
                results.append(real)
            else:
                damaged = Result.of(real.case, Response(hits), real.k, real.corpus, self._tokenizer)
                results.append(damaged)
                changed.append((damaged, specimen))
        if not changed:
            return MutantReport(mutant.name, False, (), mutant.part)
        by = [key for key, fails in self._guards.checks.items() if key not in self.failing and fails(results)]
        by += self._cases_that_notice(changed)
        means = self._means_of(results)
        cost = {measure: value - means[ALL][measure] for measure, value in self._means[ALL].items()}
        report = MutantReport(mutant.name, bool(by), tuple(by), mutant.part, len(changed), cost, means)
        bound = bound_that_catches(means, self._origins, self._whole, self._run.k)
        if by or bound is None:
            return report
        return replace(report, gate=str(bound))

    def _cases_that_notice(self, changed: Sequence[tuple[Result, Specimen]]) -> list[str]:
        keys = []
        for result, specimen in changed:
            # A hit that was never returned may lack its collection or metadata, or be one that a later filter drops.
            # So it counts in the ranks, and breaks no rule on hits.
            certain = replace(result, hits=Hits(specimen.returned(result.hits)))
            if result.case.id not in self._failing_cases and self._guards.case_fails(certain):
                keys.append(f"case[{result.case.id}]")
            if len(keys) == _NAMED_CASES:
                break
        return keys

    def _means_of(self, results: Sequence[Result]) -> Means:
        means = {}
        for name in (*self._run.dataset.origins, ALL):
            members = [result for result in results if self._run.dataset.is_in(result.case, name)]
            means[name] = cohort_means(gated_measures(self._run.k), members)
        return means

    def _cohort(self, name: str) -> Cohort:
        members = [result for result in self._results if self._run.dataset.is_in(result.case, name)]
        n = len(answerable(members))
        return Cohort(name, n, len(members) - n, self._means[name])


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
    data = {"mutants": [asdict(report) for report in reports], "missing": list(missing)}
    return Verdict(Status.FAILED if failures else Status.PASSED, as_lines(lines), data)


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
