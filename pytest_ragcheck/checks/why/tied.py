"""Gold that is out of the top k only because a tie fell against it."""

from collections.abc import Sequence

from ...model.gold import Gold
from ...model.hits import Hit
from ...running.results import Result
from .steps import rank_in


def may_be_tied(result: Result) -> bool:
    """Whether the hits were cut at k, and have scores."""
    return len(result.hits) == result.k and result.hits[-1].score is not None


def tied_with(result: Result, entry: Gold, deeper: Sequence[Hit]) -> Hit | None:
    """The last of the result's hits, if the gold has its score in a longer ranking that holds both."""
    rank = rank_in(deeper, entry, result)
    if rank is None:
        return None
    last = result.hits[-1]
    for hit in deeper:
        if hit.id == last.id and hit.score is not None and hit.score == deeper[rank - 1].score:
            return last
    return None
