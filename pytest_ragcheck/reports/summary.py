"""A run and its verdicts as plain data: the JSON report, from which the other reports are drawn."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from ..checks.cases import faults, miss_headline
from ..checks.plan import Plan
from ..checks.verdict import Verdict
from ..formats.baseline import label_of
from ..model.cases import Case
from ..running.answers import Answer
from ..running.runs import Result, Run, answerable, groups_of
from ..scoring.measures import Measure, headline, means, reported_measures, reported_ranks
from ..scoring.statistics import interval
from ..text.wording import count, first_few
from .collections import by_collection
from .variants import variants_of

FORMAT = 1


@dataclass(frozen=True)
class Summary:
    data: dict[str, Any]
    # The results that the run retrieved.
    results: Sequence[Result]
    # The misses that a gate or the baseline answers for. The others are shown as failures.
    excused: Sequence[Result]


def summarize(
    plan: Plan, verdicts: Mapping[str, Verdict], partial: bool, notes: Sequence[str], detail: bool = True
) -> Summary:
    """Without `detail`, what only report files hold is left out. Nothing is retrieved here."""
    runner = plan.runner
    run, cohorts = runner.run(), runner.cohorts
    measures = reported_measures(run.k, plan.named_measures)
    results = run.results(cohorts.cases, retrieve=False)
    checks: dict[str, list[dict[str, Any]]] = {"checks": [], "measurements": []}
    probes: set[str] = set()
    for check in plan.checks:
        verdict = verdicts[check.key]
        extra = dict(verdict.data)
        probes.update(extra.pop("probes", ()))
        entry = {"kind": check.kind, "name": check.name, "status": verdict.status, "message": verdict.message, **extra}
        checks["measurements" if check.kind in ("sweep", "latency") else "checks"].append(entry)
    covering = [each.covers for each in plan.checks if each.covers and verdicts[each.key].status != "not_checked"]

    def excused(case: Case) -> bool:
        return any(covers(case) for covers in covering)

    data = {
        "format": FORMAT,
        "k": run.k,
        "partial": partial,
        "retriever": runner.name,
        "options": dict(run.options),
        "origins": cohorts.origins,
        "cohorts": {name: _cohort(run, cohorts[name], measures, detail) for name in cohorts.names},
        "cases": [_case(plan, each, measures, excused(each.case)) for each in results] if detail else [],
        **checks,
        "variants": variants_of(plan),
        "collections": by_collection(runner, answerable(results)),
        "probes": len(probes),
        "notes": [*notes, *_notes(plan, results)],
    }
    return Summary(data, results, [each for each in results if each.missed and excused(each.case)])


def _cohort(run: Run, cases: Sequence[Case], measures: Sequence[Measure], detail: bool) -> dict[str, Any]:
    known = run.results(cases, retrieve=False)
    ran = {each.case.id for each in known}
    # A case that did not run counts as 0, so that no selection can raise a mean.
    results = answerable([*known, *(Result.of(case, Answer(), run.k) for case in cases if case.id not in ran)])
    values = means(measures, (each.judged for each in results)) if results else []
    bounded = [Measure("R", rank) for rank in reported_ranks(run.k)] if detail else [headline(run.k)]
    groups = groups_of(results)
    intervals = {str(each): interval([each(result.judged) for result in results], groups) for each in bounded}
    unanswerable = [each for each in known if each.case.unanswerable]
    return {
        "n": len(results),
        "measures": dict(zip(map(str, measures), values, strict=False)),
        "intervals": {name: bounds for name, bounds in intervals.items() if bounds},
        "missed": sum(each.missed for each in known),
        "errors": sum(each.error is not None for each in known),
        "not_run": len(cases) - len(known),
        "unanswerable": {
            "n": len(cases) - len(results),
            "returned_nothing": sum(not each.hits and not each.error for each in unanswerable),
        },
    }


def _case(plan: Plan, result: Result, measures: Sequence[Measure], excused: bool) -> dict[str, Any]:
    case, stale = result.case, plan.runner.stale(result.case)
    statuses = {
        "error": result.error,
        "failed": faults(result),
        "unanswerable": case.unanswerable,
        "found": result.rank,
        "stale": len(stale) == len(case.relevant),
        "missed": True,
    }
    return {
        "id": case.id,
        "origin": case.origin,
        "tags": case.tags,
        "group": case.group,
        "query": case.query,
        "gold": [entry.to_json() for entry in case.gold],
        "label": label_of(case),
        "status": next(status for status, holds in statuses.items() if holds),
        "rank": result.rank,
        "hits": result.ids,
        "measures": {} if case.unanswerable else {str(each): each(result.judged) for each in measures},
        "error": result.error,
        "fails": "\n".join(faults(result)) or (miss_headline(result, stale) if result.missed and not excused else None),
        "repeats": result.repeats,
        "stale": [entry.to_json() for entry in stale],
    }


def _notes(plan: Plan, results: Sequence[Result]) -> list[str]:
    off = [each.text for each in plan.runner.settings.health.off]
    notes = [f"health checks turned off in the settings: {', '.join(off)}"] if off else []
    if repeating := [each for each in results if each.repeats]:
        example = f"{repeating[0].repeats[0]} in {repeating[0].case.id}"
        notes.append(
            f"{count(len(repeating), 'case')} had a repeated hit, which uses a slot and earns nothing: {example}"
        )
    if stale := [each.case.id for each in results if plan.runner.stale(each.case)] if plan.runner.corpus else []:
        notes.append(f"{count(len(stale), 'case')} with a stale label, gold that the corpus lacks: {first_few(stale)}")
    return notes
