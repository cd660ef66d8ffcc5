"""Whether one way of searching is clearly worse than another."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean, stdev

from ...running.results import Result, mean_of
from ...scoring.measures import Measure, headline
from ...scoring.statistics import ALPHA, permutation_p
from ...text.wording import clip

# Sound systems differ by this much: an RRF hybrid can be 2.5 points under its vector branch.
ORDINARY = 0.03
# One-sided 1%.
_Z = 2.33
# Fewer cases than this cannot give p < 0.05.
FEWEST_CASES = 6


@dataclass(frozen=True)
class Loss:
    """A measure's mean for the better and the worse way of searching, and the case that lost most."""

    measure: Measure
    better: float
    worse: float
    example: str


def clear_loss(better: Sequence[Result], worse: Sequence[Result], k: int, beyond: float = ORDINARY) -> Loss | None:
    """A loss in recall or nDCG that is larger than `beyond` by more than chance explains."""
    pairs = list(zip(better, worse, strict=True))
    if len(pairs) < FEWEST_CASES:
        return None
    for measure in (headline(k), Measure("R", k), Measure("nDCG", k)):
        gaps = []
        for good, bad in pairs:
            gaps.append(measure(good.judged) - measure(bad.judged))
        if _clearly_beyond(gaps, beyond):
            good, bad = pairs[gaps.index(max(gaps))]
            return Loss(measure, mean_of(measure, better), mean_of(measure, worse), _example(good, bad))
    return None


def _clearly_beyond(gaps: list[float], beyond: float) -> bool:
    margin_of_error = _Z * stdev(gaps) / len(gaps) ** 0.5
    return fmean(gaps) - beyond > margin_of_error and permutation_p(gaps) < ALPHA


def _example(good: Result, bad: Result) -> str:
    if bad.rank:
        ranks = f"rank {good.rank} against rank {bad.rank}"
    else:
        ranks = f"rank {good.rank} against a miss"
    return f'e.g. case {good.case.id}, "{clip(good.case.query, 60)}": first gold at {ranks}'
