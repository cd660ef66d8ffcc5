"""What a test item found. It rides on the item's report as plain data, which is how it crosses xdist."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any

import pytest

from ..model.verdicts import Status, Verdict
from ..reports.json_writing import as_json_holds


class Shown(StrEnum):
    """What the terminal calls an item that passed, but not cleanly."""

    ADVISORY = "advisory"
    MISSED = "missed"
    STALE = "stale"


@dataclass(frozen=True, slots=True)
class ItemOutcome:
    """The outcomes of an item's cases, or the verdict of its check. A user's own test has an empty one."""

    # By case id: why the case fails, or None if it passes.
    cases: Mapping[str, str | None] = field(default_factory=dict)
    # The key of the check, and its verdict.
    check: str = ""
    verdict: Verdict | None = None
    shown: Shown | None = None

    @property
    def is_a_failure(self) -> bool:
        """Whether its check, or any of its cases, fails."""
        if self.verdict is not None:
            return self.verdict.status is Status.FAILED
        return any(self.cases.values())

    def attach(self, report: pytest.TestReport) -> None:
        """Put the outcome on an item's report."""
        data: dict[str, Any] = {"cases": self.cases, "check": self.check}
        if self.verdict is not None:
            data["verdict"] = as_json_holds({**vars(self.verdict), "data": dict(self.verdict.data)})
        if self.shown is not None:
            data["shown"] = self.shown.value
        vars(report)["ragcheck"] = data

    @classmethod
    def on(cls, report: object) -> "ItemOutcome | None":
        """The outcome that a report carries, if it has one."""
        data = getattr(report, "ragcheck", None)
        if data is None:
            return None
        verdict = None
        if "verdict" in data:
            verdict = Verdict(**data["verdict"])
        return cls(data["cases"], data["check"], verdict, cls.shown_on(report))

    @staticmethod
    def shown_on(report: object) -> Shown | None:
        """Only what the terminal calls the item, which is asked for each phase of each one."""
        data = getattr(report, "ragcheck", None)
        if data is None or "shown" not in data:
            return None
        return Shown(data["shown"])


OUTCOME = pytest.StashKey[ItemOutcome]()
