"""Asking pytest which fixtures a node can see. It has no public way to tell, so all that is private to it is here."""

import inspect
from collections.abc import Iterable, Sequence
from pathlib import Path
from types import ModuleType
from typing import Any

import pytest

from ..core.files import display_path


def definitions(name: str, node: pytest.Item | pytest.Collector) -> list[Any]:
    """The functions that define this fixture for the node, each once. The last one overrides the others."""
    functions: list[Any] = []
    for fixturedef in _fixturedefs(name, node):
        function = inspect.unwrap(fixturedef.func)
        if function in functions:
            functions.remove(function)
        functions.append(function)
    return functions


def with_dependencies(name: str, node: pytest.Collector) -> dict[str, Any]:
    """By name, pytest's FixtureDef of this fixture and of all that it takes as arguments, directly or not."""
    found = {}
    names = [name]
    for each in names:
        for fixturedef in _fixturedefs(each, node)[-1:]:
            found[each] = fixturedef
            names += [taken for taken in fixturedef.argnames if taken not in names]
    return found


def _fixturedefs(name: str, node: pytest.Item | pytest.Collector) -> Sequence[Any]:
    key: Any = node
    if pytest.__version__.startswith("8.0."):
        key = node.nodeid
    return node.session._fixturemanager.getfixturedefs(name, key) or ()


def place_of(function: Any) -> str:
    """The file and line of a fixture's function."""
    code = getattr(function, "__code__", None)
    if code is None:
        return repr(function)
    return f"{display_path(Path(code.co_filename))}:{code.co_firstlineno}"


def lend_fixtures(conftests: Iterable[ModuleType], node: pytest.Module) -> None:
    """Let the node see the fixtures of these conftests. A later one overrides an earlier one."""
    own = node.obj
    for conftest in conftests:
        # A copy, since pytest 8 reads the fixtures of a module only once.
        node.obj = ModuleType(conftest.__name__)
        vars(node.obj).update(vars(conftest))
        node.session._fixturemanager.parsefactories(node)
    node.obj = own


class Probe(pytest.Module):
    """A node that is never collected. It sees what the root sees, and the fixtures of some conftests."""

    @classmethod
    def seeing(cls, conftests: Iterable[ModuleType], session: pytest.Session, name: str) -> "Probe":
        """A new probe. pytest 8 tells nodes apart by name, so each needs its own."""
        probe = cls.from_parent(session, path=session.config.rootpath, nodeid=f"ragcheck-probe-{name}")
        lend_fixtures(conftests, probe)
        return probe

    def _getobj(self) -> ModuleType:
        return ModuleType("ragcheck")
