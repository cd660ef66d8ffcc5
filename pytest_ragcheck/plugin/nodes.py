"""A cases file as a node of pytest's tree, and what can be told of a test item.

What a test item found. It rides on the item's report as plain data, which is how it crosses xdist.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from enum import StrEnum
from types import ModuleType
from typing import Any

import pytest

from ..core.verdicts import Status, Verdict
from ..core.wording import one_line, printable
from ..report.json_writing import as_json_holds
from .internals import lend_fixtures

# A user's test that takes one of these is a part of the run.
FIXTURES = frozenset({"rag_case", "rag_run", "rag_ablate", "rag_no_boost", "rag_zero_margin"})


class CasesModule(pytest.Module):
    """A cases file, standing in for a Python module of parametrized tests."""

    def __init__(self, *, tests: dict[str, Any], conftests: list[ModuleType], wanted: set[str], **kwargs: Any) -> None:
        """The items see the fixtures of `conftests`. `wanted` are the names on the command line; none means all."""
        super().__init__(**kwargs)
        self._tests = tests
        self._wanted = wanted
        self._module = ModuleType("ragcheck")
        vars(self._module).update(tests, __file__=str(self.path))
        lend_fixtures(conftests, self)

    def _getobj(self) -> ModuleType:
        return self._module

    def istestfunction(self, obj: object, name: str) -> bool:
        """Our functions are tests, whatever python_functions says."""
        return name in self._tests

    def collect(self) -> Iterable[pytest.Item | pytest.Collector]:
        """The wanted items, in the order of their functions."""
        order = list(self._tests)
        found = sorted(super().collect(), key=lambda item: order.index(item.name.partition("[")[0]))
        if not self._wanted:
            return found
        chosen = []
        unknown = set(self._wanted)
        for item in found:
            names = self._wanted.intersection(_names(item))
            if names:
                chosen.append(item)
                unknown -= names
        if unknown:
            raise self.CollectError(printable(one_line(f"not found: {self.nodeid}::{min(unknown)}")))
        return chosen


class HealthModule(CasesModule):
    """Holds the health checks of a run that has no cases file. Its node id is a name, and no path."""


def _names(item: pytest.Item | pytest.Collector) -> list[str]:
    """What a node id may call an item: its function, or its name as pytest escapes it or as the case spells it."""
    function = item.name.partition("[")[0]
    names = [function, item.name]
    case = parameter(item, "case")
    if case is not None:
        names.append(f"{function}[{case.id}]")
    return names


def parameter(item: object, name: str) -> Any:
    """The value of one of an item's parameters, or None."""
    callspec = getattr(item, "callspec", None)
    if callspec is None:
        return None
    return callspec.params.get(name)


def is_built_in(item: pytest.Item) -> bool:
    """Whether the item is one of a cases file."""
    return isinstance(item.parent, CasesModule)


def is_part_of_run(item: pytest.Item) -> bool:
    """Whether the item is built in, or is a user's test that takes one of our fixtures."""
    return is_built_in(item) or not FIXTURES.isdisjoint(getattr(item, "fixturenames", ()))


def is_waived(item: pytest.Item) -> bool:
    """Whether someone has marked the item to be skipped, or to be allowed to fail."""
    for mark in item.iter_markers():
        if mark.name == "skip" or (mark.name in ("skipif", "xfail") and _may_apply(mark)):
            return True
    return False


def _may_apply(mark: pytest.Mark) -> bool:
    """A condition that is given as text is taken to hold, since only pytest can evaluate it."""
    conditions = mark.args
    if "condition" in mark.kwargs:
        conditions = (mark.kwargs["condition"],)
    return not conditions or any(conditions)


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
            verdict = dict(vars(self.verdict))
            if self.verdict.sections:
                import msgspec

                verdict["sections"] = msgspec.to_builtins(self.verdict.sections)
            data["verdict"] = as_json_holds(verdict)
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
        if verdict is not None and verdict.sections:
            from ..report.json_reading import read_section

            verdict = replace(
                verdict, sections={key: read_section(key, each) for key, each in verdict.sections.items()}
            )
        return cls(data["cases"], data["check"], verdict, cls.shown_on(report))

    @staticmethod
    def shown_on(report: object) -> Shown | None:
        """Only what the terminal calls the item, which is asked for each phase of each one."""
        data = getattr(report, "ragcheck", None)
        if data is None or "shown" not in data:
            return None
        return Shown(data["shown"])


OUTCOME = pytest.StashKey[ItemOutcome]()
