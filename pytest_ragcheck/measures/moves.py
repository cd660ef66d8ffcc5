"""When a case is won, and when it is lost. Variants, the baseline and `rag-cases compare` all ask here."""

from collections.abc import Sequence
from enum import Enum, auto

# The rank of each relevant gold entry, or None where it was not found.
Ranks = Sequence[int | None]


class Move(Enum):
    """What became of a case between two runs."""

    WON = auto()
    SAME = auto()
    LOST = auto()


def move_of_gold(old: Ranks, new: Ranks, k: int) -> Move:
    """A case's move: lost if any gold left the top k, or else by recall summed over all cutoffs up to k."""
    gain = 0
    for old_rank, new_rank in zip(old, new, strict=True):
        before = _cutoffs_met(old_rank, k)
        after = _cutoffs_met(new_rank, k)
        if before and not after:
            return Move.LOST
        gain += after - before
    return _by_sign(gain)


def move_of_abstention(old: bool, new: bool) -> Move:
    """An unanswerable case's move: won when it starts to return nothing, and lost when it stops."""
    return _by_sign(new - old)


def _cutoffs_met(rank: int | None, k: int) -> int:
    """At how many of the cutoffs 1 to k the entry counts as found."""
    if rank is None or rank > k:
        return 0
    return k + 1 - rank


def _by_sign(gain: int) -> Move:
    if gain > 0:
        return Move.WON
    if gain < 0:
        return Move.LOST
    return Move.SAME
