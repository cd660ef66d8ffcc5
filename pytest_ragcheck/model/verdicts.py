"""What a check concludes."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any

from ..errors import InputError, suggest
from ..text.wording import clip

# The fields of a check's entry in the report, beside which a verdict's data stands.
CHECK_FIELDS = ("kind", "name", "status", "message", "deselected")


class Kind(StrEnum):
    """The kinds of check. Each has a test function and a marker of its own."""

    GATE = "gate"
    BASELINE = "baseline"
    ABLATION = "ablation"
    SYSTEM = "system"
    LEAKAGE = "leakage"
    HEALTH = "health"
    MUTANTS = "mutants"
    SWEEP = "sweep"
    LATENCY = "latency"


class Status(StrEnum):
    """How a check ended, from worst to best. Only a failure fails the run."""

    FAILED = "failed"
    ADVISORY = "advisory"
    NOT_CHECKED = "not_checked"
    PASSED = "passed"


@dataclass(frozen=True, init=False)
class Verdict:
    """A status, a message that explains it, and any figures that should join the check's entry in the report."""

    status: Status
    message: str
    data: Mapping[str, Any]
    # A short hash of each extra search that the check needed, so that those which checks share are counted once.
    probes: tuple[str, ...] = field(repr=False)

    def __init__(
        self, status: str, message: str, data: Mapping[str, Any] | None = None, *, probes: Iterable[str] = ()
    ) -> None:
        if status not in list(Status):
            raise InputError(f"a verdict cannot have the status {status!r}; {suggest(str(status), map(str, Status))}")
        if data is not None and not isinstance(data, Mapping):
            raise InputError(f'a verdict\'s data must be a mapping, such as {{"n": 20}}, not {clip(repr(data), 40)}')
        for key in CHECK_FIELDS:
            if data and key in data:
                raise InputError(f"a verdict's data cannot have the key {key!r}, which the report uses; rename it")
        object.__setattr__(self, "status", Status(status))
        object.__setattr__(self, "message", str(message))
        object.__setattr__(self, "data", dict(data or {}))
        object.__setattr__(self, "probes", tuple(probes))


class NotChecked(Exception):
    """Raised by a check that does not apply. The message says what it lacks, and what would enable it."""


def worst(statuses: Iterable[Status]) -> Status:
    """The worst of these statuses; passed if there are none."""
    return min(statuses, key=list(Status).index, default=Status.PASSED)
