"""The plan's gates, baselines and rules for cases, as they are tried against mutants.

What the mutants are made from: each case's result, and one deeper response.

Each mutant, tried against the checks that the real results pass.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import partial

from ...core.cases import ALL
from ...core.dataset import Dataset
from ...core.errors import InputError, suggest
from ...core.hits import Hit, Hits, Response
from ...core.verdicts import NotChecked, Status, Verdict
from ...core.wording import as_lines, count, first_few
from ...evaluation.plan import Check, Plan, failure_of
from ...evaluation.results import Result, answerable, cohort_means, completed, counted_by, errors_in, why_unmeasurable
from ...evaluation.runs import Run
from ...gold.locating import Locator
from ...measures.tokens import Tokenizer
from ...settings.values import Placed, Settings
from ..baseline.records import BaselineCheck
from ..gates.bounds import Cohort, bound_that_catches, gated_measures
from ..gates.feature import Gate, check_gate
from ..health.probes import DEEP, deep_k_for
from .damage import CaseRanking, Mutant, collections_of, collections_to_lose, mutants_of
from .report import FAULTS, Means, MutantReport, title_of


@dataclass
class MutantInputs:
    """The specimens, and what they lack. With an `error`, no mutant can be trusted."""

    specimens: list[CaseRanking] = field(default_factory=list)
    missing: list[str] = field(default_factory=list)
    error: str | None = None


def material_of(run: Run, results: Sequence[Result], may_go_deeper: bool) -> MutantInputs:
    """The one further call for a case with a scope leaves that out, so that it also serves ignore_scope."""
    material = MutantInputs()
    deeper = _deeper_responses(run, results, may_go_deeper)
    refused = 0
    for result in results:
        response = deeper.get(result.case.id)
        if response is not None and response.error:
            if result.case.scope:
                # A sound retriever may insist on a scope.
                refused += 1
            elif material.error is None:
                first_line = response.error.partition("\n")[0]
                remedy = f'if it refuses {DEEP.what} on purpose, add "{DEEP.switch}" to [health] off'
                material.error = f"a deeper request for case {result.case.id} met an error: {first_line}; {remedy}"
            response = None
        material.specimens.append(_specimen(result, response, run.variant.system.can_search))
    if refused:
        cases = count(refused, "case")
        material.missing.append(f"ignore_scope, and hits to replace lost ones, for {cases} that need their scope")
    if not may_go_deeper and run.variant.system.can_search:
        material.missing.append(f'hits to replace lost ones, as "{DEEP.switch}" is in [health] off')
    elif not refused and _has_no_depth(material.specimens, run.k):
        material.missing.append(f"hits to replace lost ones, as no case gets more than {run.k}")
    return material


def _has_no_depth(specimens: Sequence[CaseRanking], k: int) -> bool:
    """As with a stored run that was cut at k."""
    is_full = any(len(each.hits) == k for each in specimens)
    return is_full and not any(each.next_hits for each in specimens)


def _deeper_responses(run: Run, results: Sequence[Result], may_go_deeper: bool) -> dict[str, Response]:
    system = run.variant.system
    cases = [result.case for result in results if result.hits or result.case.scope]
    deep = run.variant.changed("the mutants", {"k": deep_k_for(run.k)})
    if not system.can_search:
        responses = system.respond(cases, deep)
    elif may_go_deeper:
        responses = system.search([case.request.unscoped() for case in cases], deep)
    else:
        cases = [case for case in cases if case.scope]
        responses = system.search([case.request.unscoped() for case in cases], run.variant)
    return {case.id: response for case, response in zip(cases, responses, strict=True)}


def _specimen(result: Result, deeper: Response | None, can_search: bool) -> CaseRanking:
    case = result.case
    further: Sequence[Hit] = ()
    unscoped = None
    if deeper is not None:
        further = completed(deeper.hits, result.corpus, case)
        if case.scope and can_search:
            unscoped = further
    ids = set(result.ids)
    next_hits = []
    # Under k hits, a threshold or a limit of the retriever's own has cut them.
    if len(result.hits) == result.k:
        next_hits = [hit for hit in further if hit.id not in ids]
    if case.scope:
        next_hits = [hit for hit in next_hits if hit.collection in case.scope]
    gold_ranks = {*result.judged.pieces, *(rank for rank, _ in result.judged.credits)}
    return CaseRanking(
        id=case.id,
        hits=result.hits,
        gold_ids={result.hits[rank - 1].id for rank in gold_ranks},
        unanswerable=case.unanswerable,
        next_hits=next_hits,
        unscoped=unscoped,
        branches=_branches(result, further, is_deep=bool(next_hits) and not case.scope),
    )


def _branches(result: Result, further: Sequence[Hit], is_deep: bool) -> Mapping[str, Sequence[Hit]]:
    """With their hits as they would be returned. One that a deep request lacks was dropped by a later step."""
    known = {hit.id: hit for hit in (*further, *result.hits)}
    branches = {}
    for name, hits in result.branches.items():
        kept = [known.get(hit.id, hit) for hit in hits if hit.id in known or not is_deep]
        branches[name] = _in_scope(kept, result)
    return branches


def _in_scope(hits: Sequence[Hit], result: Result) -> Sequence[Hit]:
    """Less those that are known to lie outside the case's scope."""
    scope = result.case.scope
    if not scope:
        return hits
    return [hit for hit in completed(hits, result.corpus) if not hit.collection or hit.collection in scope]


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
        self,
        run: Run,
        results: Sequence[Result],
        specimens: Sequence[CaseRanking],
        guards: Guards,
        tokenizer: Tokenizer,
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

    def _cases_that_notice(self, changed: Sequence[tuple[Result, CaseRanking]]) -> list[str]:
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


def guards_of(plan: Plan, locator: Locator | None) -> Guards:
    """What would fail a run of everything, which an advisory gate or a baseline that is being updated does not."""
    checks = {}
    for check in plan.checks:
        is_gate = isinstance(check.subject, Gate) and check.subject.when_broken is Status.FAILED
        is_baseline = isinstance(check.subject, BaselineCheck) and not check.subject.updating
        if is_gate or is_baseline:
            checks[check.key] = partial(_fails, check, plan.dataset, locator)
    covering = [check for check in plan.checks if check.can_cover]
    left_out = []
    if plan.baseline is not None and plan.baseline.updating:
        left_out.append("the baseline, which notices nothing while it is being updated")
    return Guards(checks, partial(_case_fails, covering, locator), left_out)


def _fails(check: Check, dataset: Dataset, locator: Locator | None, results: Sequence[Result]) -> bool:
    subject = check.subject
    if isinstance(subject, Gate):
        members = [result for result in results if dataset.is_in(result.case, check.cohort)]
        # A hit that only a branch gave may have no text to count, where a real run's would.
        if why_unmeasurable(subject.measure, counted_by(subject.measure, members)):
            return False
        return check_gate(subject, members).status is Status.FAILED
    assert isinstance(subject, BaselineCheck)
    members = [result for result in results if result.case.origin == check.cohort]
    try:
        return subject.check(check.cohort, members, locator).status is Status.FAILED
    except NotChecked:
        return False


def _case_fails(covering: Sequence[Check], locator: Locator | None, result: Result) -> bool:
    return failure_of(result, covering, locator) is not None
