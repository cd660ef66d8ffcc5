"""Importing our own modules without pytest's assertion rewriting.

pytest rewrites every module of a plugin's distribution, and keeps the result in a cache of its own. In a fresh
container it would thus compile them all again, though pip has done so, and though they hold no test.
PYTEST_DONT_REWRITE is no help, since pytest parses and compiles such a module too.
"""

import gc
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib.machinery import ModuleSpec, PathFinder
from types import ModuleType

import pytest

_OURS = ("pytest_ragcheck.", "ragcheck_retriever.")


class _PlainFinder:
    """Stands before pytest's import hook, and finds our modules as Python would without it."""

    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        """None for any module that is not ours, which leaves it to the next finder."""
        if name.startswith(_OURS):
            return PathFinder.find_spec(name, path, target)
        return None


_FINDER = pytest.StashKey[_PlainFinder]()


@contextmanager
def importing_ours(config: pytest.Config) -> Iterator[None]:
    """For a block of our own imports. From here until this run of pytest ends, our modules are not rewritten."""
    _install_finder(config)
    # Modules are thousands of objects and no garbage, so collecting while they load is time lost.
    was_collecting = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_collecting:
            gc.enable()


def _install_finder(config: pytest.Config) -> None:
    if _FINDER in config.stash:
        return
    finder = config.stash[_FINDER] = _PlainFinder()
    sys.meta_path.insert(0, finder)

    def remove() -> None:
        if finder in sys.meta_path:
            sys.meta_path.remove(finder)

    config.add_cleanup(remove)
