"""Modules whose names load on first use, for those that every pytest run imports."""

import sys
from collections.abc import Callable, Mapping
from importlib import import_module
from typing import Any


def lazy_names(
    module: str, homes: Mapping[str, str]
) -> tuple[list[str], Callable[[str], Any], Callable[[], list[str]]]:
    """The `__all__`, `__getattr__` and `__dir__` of a module that imports each name only when it is used.

    `homes` gives the module that defines each name, as an import statement in `module` would spell it.
    """

    def load(name: str) -> Any:
        if name not in homes:
            raise AttributeError(f"module {module!r} has no attribute {name!r}")
        return getattr(import_module(homes[name], sys.modules[module].__package__), name)

    def names() -> list[str]:
        return sorted({*vars(sys.modules[module]), *homes})

    return list(homes), load, names
