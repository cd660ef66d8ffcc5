"""What a check concludes."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from ..model.cases import Case
from ..running.runs import Result
from ..text.wording import count, first_few

Status = Literal["passed", "failed", "advisory", "not_checked"]

# A mean that misses its bound by less than this is rounding.
EPSILON = 1e-9


@dataclass(frozen=True)
class Verdict:
    status: Status
    message: str
    # Plain data, which joins the check's entry in the JSON report.
    data: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Check:
    """One aggregate test item."""

    kind: str
    name: str
    run: Callable[[], Verdict]
    cohort: str | None = None
    # Whether this check answers for a case's miss, so that the miss need not fail by itself.
    covers: Callable[[Case], bool] | None = None

    @property
    def key(self) -> str:
        return f"{self.kind}[{self.name}]"


def worst(statuses: Iterable[Status]) -> Status:
    held = set(statuses)
    order: tuple[Status, ...] = ("failed", "advisory", "not_checked")
    return next((status for status in order if status in held), "passed")


def errors_in(results: Sequence[Result]) -> str | None:
    """A few words on the cases that could not be retrieved, if there are any."""
    if not (failed := [result for result in results if result.error]):
        return None
    first = (failed[0].error or "").split("\n")[0]
    return f"{count(len(failed), 'case')} met an error ({first_few(each.case.id for each in failed)}): {first}"
