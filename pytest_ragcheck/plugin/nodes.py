"""A cases file as a node of pytest's tree, and what can be told of a test item.

The file is collected as if it were a Python module of parametrized tests, so marks, fixtures, node ids and other
plugins work on its items as on any others.
"""

from collections.abc import Iterable
from types import ModuleType
from typing import Any

import pytest

from ..core.wording import one_line, printable
from .internals import parameters_of, show_fixtures_to

# A user's test that takes one of these is a part of the run.
_FIXTURES = frozenset({"rag_case", "rag_run", "rag_ablate", "rag_no_boost", "rag_zero_margin"})


class CasesModule(pytest.Module):
    """A cases file, collected as a Python module of parametrized tests."""

    def __init__(self, *, tests: dict[str, Any], conftests: list[ModuleType], wanted: set[str], **kwargs: Any) -> None:
        """The items see the fixtures of `conftests`. `wanted` are the names on the command line; none means all."""
        super().__init__(**kwargs)
        self._tests = tests
        self._wanted = wanted
        self.obj = ModuleType("ragcheck")
        vars(self.obj).update(tests, __file__=str(self.path))
        show_fixtures_to(self, conftests)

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
    """The health checks of a run that has no cases file. Its node id is a name, and no path."""


def is_built_in(item: pytest.Item) -> bool:
    """Whether the item is one of a cases file."""
    return isinstance(item.parent, CasesModule)


def is_part_of_run(item: pytest.Item) -> bool:
    """Whether the item is built in, or is a user's test that takes one of our fixtures."""
    return is_built_in(item) or not _FIXTURES.isdisjoint(getattr(item, "fixturenames", ()))


def is_waived(item: pytest.Item) -> bool:
    """Whether someone has marked the item to be skipped, or to be allowed to fail."""
    for mark in item.iter_markers():
        if mark.name == "skip" or (mark.name in ("skipif", "xfail") and _may_apply(mark)):
            return True
    return False


def _names(item: pytest.Item | pytest.Collector) -> list[str]:
    """What a node id may call an item: its function, or its name as pytest escapes it or as the case spells it."""
    function = item.name.partition("[")[0]
    names = [function, item.name]
    case = parameters_of(item).get("case")
    if case is not None:
        names.append(f"{function}[{case.id}]")
    return names


def _may_apply(mark: pytest.Mark) -> bool:
    """A condition that is given as text is taken to be true, since only pytest can evaluate it."""
    conditions = mark.args
    if "condition" in mark.kwargs:
        conditions = (mark.kwargs["condition"],)
    return not conditions or any(conditions)
