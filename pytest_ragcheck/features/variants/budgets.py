"""Recall against the tokens in the prompt, for the full system and a rival.

At one budget, luck decides how the last chunk fits, and two chunk sizes may swap places from one budget to the next.
So they are compared at many, and tested once, on the mean over them all.
"""

from collections.abc import Sequence
from statistics import fmean, median

from ...evaluation.results import Result, groups_of, mean_of
from ...measures.measures import Measure
from ...measures.statistics import difference
from .comparison import changes_in
from .sections import RecallByTokens

_BUDGETS = 10


def recall_by_tokens(before: Sequence[Result], after: Sequence[Result]) -> RecallByTokens | None:
    """The curves from where both systems' first hits fit to where one's k hits end; None if tokens are not known."""
    if not before or any(result.error or result.judged.tokens is None for result in (*before, *after)):
        return None
    sides = [[result.judged.tokens for result in side if result.judged.tokens] for side in (before, after)]
    if not all(sides):
        return None
    least = max(median(tokens[0] for tokens in side) for side in sides)
    most = min(median(map(sum, side)) for side in sides)
    if most < 2 * least:
        return None
    step = (most - least) / (_BUDGETS - 1)
    budgets = tuple(dict.fromkeys(int(float(f"{least + step * number:.2g}")) for number in range(_BUDGETS)))
    measures = [Measure("R", budget, is_budget=True) for budget in budgets]
    by_case = zip(*(changes_in(measure, before, after) for measure in measures), strict=True)
    found = difference(list(map(fmean, by_case)), groups_of(before))
    full, own = (tuple(mean_of(measure, side) for measure in measures) for side in (before, after))
    return RecallByTokens(budgets, full, own, found.mean, found.p)
