"""Telling a fault from chance.

A count of bad probes is tested against the share that a sound retriever has. The results of cases are tested against
those of the same cases searched another way, and a clear difference is a `Loss`.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from ...core.naming import case_name
from ...core.verdicts import NotChecked
from ...core.wording import count
from ...evaluation.results import Result, groups_of, mean_of
from ...measures.measures import Measure, headline
from ...measures.statistics import ALPHA, FEWEST_GROUPS, Grouped, p_value

# A run makes a few dozen such tests, and a sound retriever should fail none of them.
_BY_CHANCE = 0.001
# Sound systems differ by this much: an RRF hybrid can be 2.5 points under its vector branch.
ORDINARY_GAP = 0.03
# One-sided 1%.
_Z = 2.33


@dataclass(frozen=True)
class Loss:
    """A measure's mean for the better and the worse way of searching, and the case that lost most."""

    measure: Measure
    better: float
    worse: float
    example: str


def chance_of_at_least(count: int, trials: int, share: float) -> float:
    """The upper tail of the binomial distribution."""
    fewer = 0.0
    for number in range(min(count, trials + 1)):
        ways = math.lgamma(trials + 1) - math.lgamma(number + 1) - math.lgamma(trials - number + 1)
        fewer += math.exp(ways + number * math.log(share) + (trials - number) * math.log1p(-share))
    return max(0.0, 1 - fewer)


def is_clearly_over(count: int, trials: int, ordinary: float) -> bool:
    """Whether so many would be rare if the true share were the ordinary one."""
    return count > ordinary * trials and chance_of_at_least(count, trials, ordinary) < _BY_CHANCE


def is_enough(results: Sequence[Result]) -> bool:
    """Whether `clear_loss` can ever find a loss on these answerable cases."""
    return len(set(groups_of(results))) >= FEWEST_GROUPS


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
    better: Sequence[Result], worse: Sequence[Result], k: int, beyond: float = ORDINARY_GAP, at_least: float = 0
) -> Loss | None:
    """A loss in recall or nDCG that is larger than `beyond` by more than chance explains. A group is one unit."""
    pairs = list(zip(better, worse, strict=True))
    if not is_enough(better):
        return None
    groups = groups_of(better)
    for measure in (headline(k), Measure("R", k), Measure("nDCG", k)):
        gaps = [measure(good.judged) - measure(bad.judged) for good, bad in pairs]
        gap = Grouped.of(gaps, groups)
        if gap.mean >= at_least and gap.mean - beyond > _Z * gap.standard_error and p_value(gap.sums) < ALPHA:
            good, bad = pairs[gaps.index(max(gaps))]
            ranks = f"rank {good.rank} against {f'rank {bad.rank}' if bad.rank else 'a miss'}"
            example = f"e.g. case {case_name(good.case, 60)}: first gold at {ranks}"
            return Loss(measure, mean_of(measure, better), mean_of(measure, worse), example)
    return None
