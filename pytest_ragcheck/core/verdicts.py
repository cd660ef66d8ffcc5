"""What a run concludes: the verdict of a check, and the cause of a miss."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any

from .errors import BadValueError, UnknownNameError, suggest
from .wording import clip

# The fields of a check's entry in the report, beside which a verdict's data stands.
CHECK_FIELDS = ("kind", "name", "status", "message", "deselected")
# What took the gold out, if no stage of the retriever's own did: the joining of its branches, or its last step.
FUSION = "fusion"
LAST_STEP = "hits"
# The key of the gold's rank in a request for more hits.
DEEPER = "deeper"


class Status(StrEnum):
    """How a check ended, from worst to best. Only a failure fails the run."""

    FAILED = "failed"
    ADVISORY = "advisory"
    NOT_CHECKED = "not_checked"
    PASSED = "passed"


@dataclass(frozen=True, init=False)
class Verdict:
    """What a check found.

    Attributes:
        status: "passed", "advisory", "failed" or "not_checked". Only "failed" fails the run.
        message: What was seen and, for a failure, what to do.
        data: Figures that join the check's entry in the report. They must be values that JSON can hold.

    Example:
        Verdict("failed", "3 of 20 queries find nothing in capitals", {"n": 20})
    """

    status: Status
    message: str
    data: Mapping[str, Any]
    # A short hash of each extra search that the check needed, so that those which checks share are counted once.
    probes: tuple[str, ...] = field(repr=False)
    # A built-in check's sections of the report, by their keys and with their declared types.
    sections: Mapping[str, Any] = field(repr=False)

    def __init__(
        self,
        status: str,
        message: str,
        data: Mapping[str, Any] | None = None,
        *,
        probes: Iterable[str] = (),
        sections: Mapping[str, Any] | None = None,
    ) -> None:
        if status not in list(Status):
            raise UnknownNameError(
                f"a verdict cannot have the status {status!r}; {suggest(str(status), map(str, Status))}"
            )
        if data is not None and not isinstance(data, Mapping):
            raise BadValueError(f'a verdict\'s data must be a mapping, such as {{"n": 20}}, not {clip(repr(data), 40)}')
        for key in CHECK_FIELDS:
            if data and key in data:
                raise BadValueError(f"a verdict's data cannot have the key {key!r}, which the report uses; rename it")
        object.__setattr__(self, "status", Status(status))
        object.__setattr__(self, "message", str(message))
        object.__setattr__(self, "data", dict(data or {}))
        object.__setattr__(self, "probes", tuple(probes))
        object.__setattr__(self, "sections", dict(sections or {}))


class NotChecked(Exception):
    """Raised by a check that does not apply, which is then a skip. The message says what would enable it.

    Example:
        raise NotChecked("needs passages with titles")
    """


def worst(statuses: Iterable[Status]) -> Status:
    """The worst of these statuses; passed if there are none."""
    return min(statuses, key=list(Status).index, default=Status.PASSED)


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
    # The rank of a hit that is the chunk before or after the gold.
    neighbour_rank: int | None = None

    @property
    def heading(self) -> str:
        """The cause, with its stage if it has one."""
        return heading_of_cause(self.cause, self.stage)

    @property
    def next_to_gold(self) -> str | None:
        """That a neighbour of the gold was returned, if one was."""
        return None if self.neighbour_rank is None else f"the chunk next to the gold is at rank {self.neighbour_rank}"

    @property
    def explanation(self) -> str:
        """The message, and whether a neighbour of the gold was returned."""
        return "; ".join(filter(None, [self.message, self.next_to_gold]))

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

    @property
    def in_brief(self) -> str:
        """The cause and the ranks, as in "ranked_low (vector 3, bm25 -, fused 11)"."""
        if not self.ranks:
            return self.heading
        return f"{self.heading} ({self.steps})"

    def __str__(self) -> str:
        return f"{self.heading}; {self.trail}"


def heading_of_cause(cause: MissCause, stage: str | None) -> str:
    """A cause as reports name it."""
    if stage is None:
        return str(cause)
    return f"{cause} at {stage}"
