"""Making the report of a run from its results and outcomes. Nothing is retrieved or decided here."""

from collections.abc import Mapping, Sequence
from statistics import fmean

from ..core.cases import ALL, Case, Gold
from ..core.corpus import Corpus
from ..core.hits import Response
from ..core.naming import case_name, case_names, passage_name
from ..core.redaction import hides_passages
from ..core.verdicts import Status
from ..core.wording import count
from ..gold.locating import Locator
from ..measures.measures import Measure, headline, hits_within, reported_ranks
from ..measures.statistics import interval
from ..report.data import (
    CheckReport,
    CohortReport,
    CollectionRecall,
    CollectionsReport,
    ReportData,
    Unanswerable,
)
from ..report.json_writing import as_json_holds
from ..report.report import Report, redacted_report
from ..settings.declarations import declared_sections
from .case_reports import case_report
from .evaluation import Evaluation
from .feature import Check
from .outcomes import Outcomes
from .results import Result, answerable, cohort_means, groups_of
from .rules import faults, forbidden_notes, stale_gold
from .run_info import run_info
from .runs import Run, is_other_than_its_gold, own_id_notes

# Without a corpus, gold that was never returned cannot be placed. To leave it out would raise every row.
_UNKNOWN_COLLECTION = "(unknown)"


def make_report(evaluation: Evaluation, outcomes: Outcomes, brief: bool = False) -> Report:
    """The report of a concluded run. A `brief` one has only what the terminal shows, which is quicker to make."""
    run = evaluation.run
    dataset = evaluation.dataset
    results = evaluation.known_results
    measures = evaluation.plan.measures_at(run.k)

    passed = outcomes.passed
    cases = []
    for result in results:
        fails = outcomes.cases.get(result.case.id)
        why = evaluation.why(result, may_search=False)
        if not brief or not passed or result.missed:
            cases.append(case_report(result, fails, evaluation.locator, why, () if brief else measures))

    sections = {key: section.empty for key, section in declared_sections().items()}
    probes: set[str] = set()
    for verdict in outcomes.verdicts.values():
        sections.update(verdict.sections)
        probes.update(verdict.probes)
    notes = [*outcomes.notes, *evaluation.system.profile.notes, *budget_notes(run, evaluation.plan.named_measures)]
    if hides_passages():
        notes.append("the text of passages, and any message that might quote it, is hidden (--rag-no-passages)")
    advice: list[str] = []
    for feature in evaluation.plan.features:
        cases = feature.add_to_cases(evaluation, cases, brief)
        parts = feature.report(evaluation, outcomes, cases)
        sections.update({section.key: value for section, value in parts.sections.items()})
        notes += parts.notes
        advice += parts.advice

    checks = evaluation.plan.checks
    data = ReportData(
        passed=passed,
        k=run.k,
        partial=not outcomes.complete or len(results) < len(dataset.cases),
        retriever=evaluation.system.profile.name,
        options=as_json_holds(dict(run.options)),
        origins=tuple(dataset.origins),
        cohorts=_cohort_reports(run, measures, brief),
        cases=tuple(cases),
        checks=tuple(_check_report(check, outcomes) for check in checks if not check.kind.is_measurement),
        measurements=tuple(_check_report(check, outcomes) for check in checks if check.kind.is_measurement),
        collections=_collections_report(answerable(results), dataset.corpus, evaluation.locator),
        probes=len(probes),
        notes=(*notes, *_notes_on_cases(evaluation, outcomes, results), *advice),
        failures=tuple(outcomes.failures),
        retries=evaluation.system.retries,
        tokenizer=evaluation.plan.tokenizer.name,
        run=None if brief else run_info(evaluation.plan.started, dataset.corpus),
        outage=outcomes.outage is not None,
        sections=sections,
    )
    return redacted_report(data)


def _check_report(check: Check, outcomes: Outcomes) -> CheckReport:
    kind = check.kind.name
    verdict = outcomes.verdicts.get(check.key)
    if verdict is not None:
        return CheckReport(kind, check.name, verdict.status, verdict.message, as_json_holds(verdict.data))
    if check.key in outcomes.unfinished:
        return CheckReport(kind, check.name, Status.NOT_CHECKED, "it was skipped, or the run ended first")
    return CheckReport(kind, check.name, Status.NOT_CHECKED, "deselected", deselected=True)


def _cohort_reports(run: Run, measures: Sequence[Measure], brief: bool) -> dict[str, CohortReport]:
    with_intervals = [Measure("R", rank) for rank in reported_ranks(run.k)]
    if brief:
        with_intervals = [headline(run.k)]
    dataset = run.dataset
    whole = _cohort_report(run, dataset.cohort(ALL), measures, with_intervals)
    cohorts = {}
    for name in dataset.cohort_names:
        members = dataset.cohort(name)
        # A lone origin has the figures of all the cases.
        if members == dataset.cohort(ALL):
            cohorts[name] = whole
        else:
            cohorts[name] = _cohort_report(run, members, measures, with_intervals)
    return cohorts


def _cohort_report(
    run: Run, cases: Sequence[Case], measures: Sequence[Measure], with_intervals: Sequence[Measure]
) -> CohortReport:
    known = run.known_results(cases)
    results = list(known)
    if len(known) < len(cases):
        # A case that did not run counts as 0, so that no selection can raise a mean.
        ran = {result.case.id for result in known}
        results += [Result.of(case, Response(error="it did not run"), run.k) for case in cases if case.id not in ran]
    values = cohort_means(measures, results)
    results = answerable(results)
    rankings = [result.judged for result in results]
    groups = groups_of(results)
    intervals = {}
    for measure in with_intervals:
        bounds = interval(list(map(measure, rankings)), groups)
        if bounds:
            intervals[str(measure)] = bounds
    abstained = sum(1 for result in known if result.case.unanswerable and result.abstained)
    return CohortReport(
        n=len(results),
        measures=values,
        intervals=intervals,
        missed=sum(result.missed for result in known),
        errors=sum(result.error is not None for result in known),
        not_run=len(cases) - len(known),
        unanswerable=Unanswerable(len(cases) - len(results), abstained),
    )


def _collections_report(
    results: Sequence[Result], corpus: Corpus | None, locator: Locator | None
) -> CollectionsReport | None:
    """The share of gold entries found in each collection, and how the slots were spent; None with one collection."""
    collection_of_hit = _collections_of_hits(results)
    names = set(collection_of_hit.values())
    if corpus is not None:
        names.update(corpus.collections)
    if not collection_of_hit or len(names) < 2:
        return None
    ranks: dict[str, list[int | None]] = {}
    shares = []
    for result in results:
        homes = set()
        for entry, rank in result.gold_ranks.items():
            home = None
            if rank:
                home = result.hits[rank - 1].collection
            home = home or _home(entry, locator, collection_of_hit)
            ranks.setdefault(home, []).append(rank)
            homes.add(home)
        if result.hits:
            shares.append(sum(hit.collection in homes for hit in result.hits) / len(result.hits))
    gold = {name: _recall(ranks[name], results[0].k) for name in sorted(ranks)}
    return CollectionsReport(gold, fmean(shares))


def _collections_of_hits(results: Sequence[Result]) -> dict[str, str]:
    collections = {}
    for result in results:
        for hit in result.hits:
            if hit.collection:
                collections[hit.id] = hit.collection
    return collections


def _home(entry: Gold, locator: Locator | None, collection_of_hit: Mapping[str, str]) -> str:
    if locator is not None:
        for passage in locator(entry):
            if passage.collection:
                return passage.collection
    return collection_of_hit.get(entry.id or "", _UNKNOWN_COLLECTION)


def _recall(ranks: Sequence[int | None], k: int) -> CollectionRecall:
    measures = {}
    for cutoff in sorted({1, headline(k).cutoff, k}):
        measures[f"R@{cutoff}"] = fmean(rank is not None and rank <= cutoff for rank in ranks)
    return CollectionRecall(len(ranks), measures)


def budget_notes(run: Run, measures: Sequence[Measure]) -> list[str]:
    """For each budget of tokens among the measures, the cases in which k or one hit's size set the limit instead."""
    notes = []
    for budget in sorted({measure.cutoff for measure in measures if measure.is_budget}):
        notes += _notes_on_budget(budget, answerable(run.known_results(run.dataset.cases)))
    return notes


def _notes_on_budget(budget: int, results: Sequence[Result]) -> list[str]:
    unfilled = 0
    nothing_fits = 0
    for result in results:
        tokens = result.judged.tokens
        if not tokens:
            continue
        if len(tokens) == result.k and sum(tokens) < budget:
            unfilled += 1
        if not hits_within(budget, tokens):
            nothing_fits += 1
    notes = []
    if unfilled:
        cases = f"{unfilled:,} of {count(len(results), 'case')}"
        notes.append(f"in {cases}, {count(results[0].k, 'hit')} do not fill the budget of {budget:,} tokens; raise k")
    if nothing_fits:
        cases = f"{nothing_fits:,} of {count(len(results), 'case')}"
        notes.append(f"in {cases}, the first hit alone is over the budget of {budget:,} tokens, and they score 0")
    return notes


def _notes_on_cases(evaluation: Evaluation, outcomes: Outcomes, results: Sequence[Result]) -> list[str]:
    notes = []
    if evaluation.settings.ignore_identical_ids:
        notes.append("a hit with its case's own id is dropped, as BEIR does (ignore_identical_ids)")
    elif evaluation.settings.ignore_identical_ids is None:
        own = [each.case.id for each in results if each.case.id in each.ids and is_other_than_its_gold(each.case)]
        notes += own_id_notes(own, "--rag-ignore-identical-ids")
    repeating = [result for result in results if result.repeats]
    if repeating:
        what = "a repeated hit, which uses a slot and earns nothing"
        first = repeating[0]
        example = (
            f"{passage_name(first.hits[first.ids.index(first.repeats[0])], first.corpus)} in {case_name(first.case)}"
        )
        notes.append(f"{count(len(repeating), 'case')} had {what}: {example}")
    stale = [result.case for result in results if stale_gold(result.case, evaluation.locator)]
    if stale and evaluation.shrinkage:
        notes.append(f"{count(len(stale), 'case')} with gold that is not in the corpus: {case_names(stale)}")
        notes.append(evaluation.shrinkage)
    elif stale:
        what = "a stale label, gold that is not in the corpus"
        notes.append(f"{count(len(stale), 'case')} with {what}: {case_names(stale)}")
    if any(result.case.forbidden for result in results):
        notes += forbidden_notes(results, evaluation.dataset.corpus)
    if outcomes.waived_cases:
        waived = [case for case in evaluation.dataset.cases if case.id in outcomes.waived_cases]
        notes.append(f"{count(len(waived), 'case')} failed as an xfail mark expects: {case_names(waived)}")
    unjudged = [result.case for result in results if result.case.id not in outcomes.cases and faults(result)]
    if unjudged:
        why = "which fails nothing, since that test item did not run"
        notes.append(f"{count(len(unjudged), 'case')} broke a rule, {why}: {case_names(unjudged)}")
    return notes
