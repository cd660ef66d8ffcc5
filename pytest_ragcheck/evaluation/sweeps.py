"""The best point of each sweep, and how much of its gain holds on other cases."""

import math
from collections.abc import Collection, Sequence

from ..checks.comparison import changes_at_own_k, changes_in
from ..checks.sweeps import Sweep
from ..model.cases import Case
from ..reports.contents import AT_OWN_K, BestPoint
from ..running.results import Result, groups_of
from ..running.runs import Run
from ..scoring.validation import cross_validated_gain
from .evaluation import Evaluation
from .variants import lead_measure

# A gain that is smaller is rounding.
_LEAST_GAIN = 1e-9


def best_points(evaluation: Evaluation, compared: Collection[str]) -> dict[str, dict[str, BestPoint]]:
    """By the key of each sweep, and then by each cohort that all of its points ran whole and with no error.

    `compared` names the variants that could be set beside the full system.
    """
    found: dict[str, dict[str, BestPoint]] = {}
    for sweep in evaluation.plan.sweeps:
        if any(point not in compared for point in sweep.points):
            continue
        for cohort in evaluation.dataset.cohort_names:
            cases = [case for case in evaluation.dataset.cohort(cohort) if not case.unanswerable]
            best = _best_point(evaluation, sweep, cases)
            if best is not None:
                found.setdefault(sweep.key, {})[cohort] = best
    return found


def _best_point(evaluation: Evaluation, sweep: Sweep, cases: Sequence[Case]) -> BestPoint | None:
    before = evaluation.run.known_results(cases)
    points = {name: evaluation.run_with(name, options).known_results(cases) for name, options in sweep.points.items()}
    if not cases or not all(_is_whole(results, cases) for results in (before, *points.values())):
        return None
    measure = lead_measure(evaluation.plan, before, *points.values())
    measure_name = str(measure)
    changes = {}
    for name, after in points.items():
        if sweep.key == "k" and not measure.is_budget:
            measure_name = AT_OWN_K
            changes[name] = changes_at_own_k(before, after)
        else:
            changes[name] = changes_in(measure, before, after)
    gains = {name: math.fsum(each) / len(cases) for name, each in changes.items()}
    tied = [name for name, gain in gains.items() if gain >= max(gains.values()) - _LEAST_GAIN]
    best = max(tied, key=lambda name: _thrift(evaluation.run_with(name, sweep.points[name])))
    groups = groups_of(before)
    held_out = cross_validated_gain(list(changes.values()), groups)
    if gains[best] <= _LEAST_GAIN:
        return BestPoint(None, measure_name, 0.0, held_out, len(set(groups)))
    return BestPoint(best, measure_name, gains[best], held_out, len(set(groups)))


def _thrift(run: Run) -> tuple[int, int]:
    """Of points that gain alike, the best abstains most often, and then returns the fewest hits."""
    results = run.known_results(run.dataset.cases)
    abstained = sum(result.case.unanswerable and result.abstained for result in results)
    return abstained, -sum(len(result.hits) for result in results)


def _is_whole(results: Sequence[Result], cases: Sequence[Case]) -> bool:
    return len(results) == len(cases) and not any(result.error for result in results)
