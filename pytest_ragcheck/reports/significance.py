"""The columns for an interval and a p-value, and what must be said under them when p is corrected."""

from collections.abc import Iterator, Mapping

from ..scoring.permutation import ALPHA
from ..scoring.statistics import excludes_zero, format_p
from ..text.wording import first_few
from .contents import Change

BY_TAG = "won and lost go by rank; p is of one row alone, and among many rows a small one may be chance"


def p_header(comparisons: int) -> list[str]:
    """The heads of the columns for p. With one comparison there is nothing to correct."""
    if comparisons > 1:
        return ["p", "corrected p"]
    return ["p"]


def p_cells(change: Change, comparisons: int) -> list[str]:
    """The cells under `p_header`."""
    if comparisons > 1:
        return [format_p(change.p), format_p(change.p_corrected)]
    return [format_p(change.p)]


def p_notes(changes: Mapping[str, Change], comparisons: int, of_what: str) -> Iterator[str]:
    """What p was corrected over, and the rows whose interval and p-values seem to disagree."""
    if comparisons > 1:
        yield f"corrected p allows for the {comparisons} {of_what} (Holm's method); p and the interval are of one alone"
    by_chance = []
    older = []
    for name, change in changes.items():
        if change.p < ALPHA <= change.p_corrected:
            by_chance.append(name)
        if change.interval and excludes_zero(change.interval) != (change.p < ALPHA):
            older.append(name)
    if by_chance:
        yield f"{first_few(by_chance, 10)}: significant alone, but among {comparisons} comparisons it may be chance"
    if older:
        yield f"{first_few(older, 10)}: the interval is an earlier release's and disagrees with p; go by p"
