"""Ablations and sweep points, each set beside the full system."""

from collections.abc import Sequence
from statistics import fmean
from typing import Any

from ..checks.comparison import change, won_and_lost
from ..checks.plan import Plan
from ..checks.sweeps import branch_runs
from ..model.cases import Case
from ..running.runs import Run, answerable
from ..scoring.measures import headline, means, reported_measures
from ..scoring.statistics import holm
from ..settings.values import Options


def variants_of(plan: Plan) -> dict[str, Any]:
    """A variant holds only the cohorts that it ran whole."""
    runner = plan.runner
    if runner.stored:
        return {}
    variants = {each.name: _variant(plan, "ablation", each.options, []) for each in plan.ablations}
    variants |= {each.name: _variant(plan, "sweep", each.options, branch_runs(runner, each)) for each in plan.points}
    for name in runner.cohorts.names:
        compared = [each["cohorts"][name]["change"] for each in variants.values() if name in each["cohorts"]]
        for entry, corrected in zip(compared, holm([each["p"] for each in compared]), strict=True):
            entry["p_corrected"] = corrected
    return {name: each for name, each in variants.items() if each["cohorts"]}


def _variant(plan: Plan, kind: str, options: Options, branches: Sequence[Run]) -> dict[str, Any]:
    runner, cohorts = plan.runner, {}
    run = runner.run(options)
    measures = reported_measures(run.k, plan.named_measures)
    for name in runner.cohorts.names:
        cases = [case for case in runner.cohorts[name] if not case.unanswerable]
        before, after = (each.results(cases, retrieve=False) for each in (runner.run(), run))
        if not 0 < len(cases) == len(before) == len(after):
            continue
        measure = headline(min(run.k, runner.base.k))
        found, (won, lost) = change(measure, before, after), won_and_lost(before, after)
        cohorts[name] = {
            "n": len(cases),
            "measures": dict(zip(map(str, measures), means(measures, (e.judged for e in after)), strict=True)),
            "errors": sum(each.error is not None for each in answerable(after)),
            "change": {"measure": str(measure), "mean": found.mean, "interval": found.interval, "p": found.p},
            "won": won,
            "lost": lost,
            "overlap": _overlap(branches, cases),
        }
    return {"kind": kind, "k": run.k, "options": dict(options), "cohorts": cohorts}


def _overlap(branches: Sequence[Run], cases: Sequence[Case]) -> float | None:
    """The mean share of the top k that the two branches have in common."""
    results = [branch.results(cases, retrieve=False) for branch in branches]
    if not results or any(len(each) < len(cases) for each in results):
        return None
    return fmean(len({*a.ids} & {*b.ids}) / max(len(a.ids), len(b.ids), 1) for a, b in zip(*results, strict=True))
