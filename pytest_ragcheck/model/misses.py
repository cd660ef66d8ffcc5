"""Why a case missed."""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import StrEnum

# What took the gold out, if no stage of the retriever's own did: the joining of its branches, or its last step.
FUSION = "fusion"
LAST_STEP = "hits"
# The key of the gold's rank in a request for more hits.
DEEPER = "deeper"


class MissCause(StrEnum):
    """The cause of a miss is the first of these that is shown."""

    STALE = "stale"
    DUPLICATE = "duplicate"
    CUT = "cut"
    DROPPED = "dropped"
    FILTERED = "filtered"
    RANKED_LOW = "ranked_low"
    NOT_INDEXED = "not_indexed"
    UNMATCHED = "unmatched"
    UNKNOWN = "unknown"


@dataclass(frozen=True)
class Why:
    """The cause of a miss, and how far its gold came."""

    cause: MissCause
    # For `dropped`, the step that took the gold out of the top k.
    stage: str | None
    # The gold's rank in each branch and stage, in order; None where it was absent.
    ranks: Mapping[str, int | None]
    # The entry that showed the cause, as messages name it.
    gold: str
    # The evidence, and what to do.
    message: str
    # That of a further call, if one failed.
    error: str | None = None
    # Where the baseline has this gold, if the case lost it.
    baseline_rank: int | None = None

    @property
    def heading(self) -> str:
        """The cause, with its stage if it has one."""
        return heading_of_cause(self.cause, self.stage)

    @property
    def trail(self) -> str:
        """The gold and its ranks, as in "venv.rst#4: vector 3, bm25 -, fused 11"."""
        if not self.ranks:
            return self.gold
        return f"{self.gold}: {self.steps}"

    @property
    def steps(self) -> str:
        """The ranks alone."""
        return ", ".join(f"{name} {rank or '-'}" for name, rank in self.ranks.items())

    def __str__(self) -> str:
        return f"{self.heading}; {self.trail}"


def heading_of_cause(cause: MissCause, stage: str | None) -> str:
    """A cause as reports name it."""
    if stage is None:
        return str(cause)
    return f"{cause} at {stage}"
