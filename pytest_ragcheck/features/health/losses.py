"""Whether one way of searching is clearly worse than another."""

from collections.abc import Sequence
from dataclasses import dataclass

from ...core.verdicts import NotChecked
from ...core.wording import clip, count
from ...evaluation.results import Result, answerable, groups_of, mean_of
from ...measures.measures import Measure, headline
from ...measures.statistics import ALPHA, FEWEST_GROUPS, Grouped, p_value
from .prober import Prober
from .probes import NEEDS_CASES, TOO_FEW_CALLS

# Sound systems differ by this much: an RRF hybrid can be 2.5 points under its vector branch.
ORDINARY = 0.03
# One-sided 1%.
_Z = 2.33


@dataclass(frozen=True)
class Loss:
    """A measure's mean for the better and the worse way of searching, and the case that lost most."""

    measure: Measure
    better: float
    worse: float
    example: str


def is_enough(results: Sequence[Result]) -> bool:
    """Whether `clear_loss` can ever find a loss on these answerable cases."""
    return len(set(groups_of(results))) >= FEWEST_GROUPS


def require_enough_of_sample(prober: Prober, results: Sequence[Result]) -> None:
    """As `require_enough`, for a part of the sample. It may be the allowance that made that so small."""
    if not prober.dataset.cases:
        raise NotChecked(NEEDS_CASES)
    if not is_enough(results) and is_enough(answerable(prober.sample)):
        raise NotChecked(TOO_FEW_CALLS)
    require_enough(results)


def require_enough(results: Sequence[Result]) -> None:
    """Raise NotChecked if these answerable cases are too few for `clear_loss` ever to find a loss."""
    if is_enough(results):
        return
    groups = len(set(groups_of(results)))
    if groups == len(results):
        raise NotChecked(f"needs {FEWEST_GROUPS} answerable cases or more to tell a loss from chance")
    raise NotChecked(
        f"needs answerable cases of {FEWEST_GROUPS} groups or more to tell a loss from chance; "
        f"these {len(results)} are in {count(groups, 'group')}"
    )


def clear_loss(
    better: Sequence[Result], worse: Sequence[Result], k: int, beyond: float = ORDINARY, at_least: float = 0
) -> Loss | None:
    """A loss in recall or nDCG that is larger than `beyond` by more than chance explains. A group is one unit."""
    pairs = list(zip(better, worse, strict=True))
    if not is_enough(better):
        return None
    groups = groups_of(better)
    for measure in (headline(k), Measure("R", k), Measure("nDCG", k)):
        gaps = []
        for good, bad in pairs:
            gaps.append(measure(good.judged) - measure(bad.judged))
        grouped = Grouped.of(gaps, groups)
        if grouped.mean >= at_least and _clearly_beyond(grouped, beyond):
            good, bad = pairs[gaps.index(max(gaps))]
            return Loss(measure, mean_of(measure, better), mean_of(measure, worse), _example(good, bad))
    return None


def _clearly_beyond(gaps: Grouped, beyond: float) -> bool:
    return gaps.mean - beyond > _Z * gaps.standard_error and p_value(gaps.sums) < ALPHA


def _example(good: Result, bad: Result) -> str:
    if bad.rank:
        ranks = f"rank {good.rank} against rank {bad.rank}"
    else:
        ranks = f"rank {good.rank} against a miss"
    return f'e.g. case {good.case.id}, "{clip(good.case.query, 60)}": first gold at {ranks}'
