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
    measure: Measure
    better: float
    worse: float
    example: str


def clear_loss(better: Sequence[Result], worse: Sequence[Result], k: int, beyond: float = ORDINARY) -> Loss | None:
    """A loss in recall or nDCG that is larger than `beyond` by more than chance explains."""
    pairs = list(zip(better, worse, strict=True))
    for measure in (headline(k), Measure("R", k), Measure("nDCG", k)) if len(pairs) >= FEWEST_CASES else ():
        gaps = [measure(good.judged) - measure(bad.judged) for good, bad in pairs]
        if fmean(gaps) - beyond > _Z * stdev(gaps) / len(gaps) ** 0.5 and permutation_p(gaps) < ALPHA:
            good, bad = pairs[gaps.index(max(gaps))]
            ranks = f"rank {good.rank} against {f'rank {bad.rank}' if bad.rank else 'a miss'}"
            example = f'e.g. case {good.case.id}, "{clip(good.case.query, 60)}": first gold at {ranks}'
            return Loss(measure, mean_of(measure, better), mean_of(measure, worse), example)
    return None
