"""Other libraries' retrievers and hits.

An adapter is a module with `adapt(target)`, `read_hit(item)` or both. Each returns None for what is not its own. Ours
know a library's classes by their names, so none of the libraries is imported here.
"""

import inspect
import sys
from collections.abc import Callable
from functools import cache, partial
from importlib import import_module
from typing import Any

from ...core.errors import InputError
from ...core.extensions import guarded, installed, with_last_frames
from ...core.wording import clip

GROUP = "pytest_ragcheck.adapters"
BUILT_IN = ("langchain", "llamaindex", "haystack", "lancedb", "opensearch")


def adapt(target: object) -> Any:
    """The target as a retriever of our own form if an adapter knows it, and else unchanged."""
    if inspect.isroutine(target):
        return target
    for name, adapt_own in _functions("adapt", tuple(sys.path)):
        adapted = guarded(f"the adapter {name} failed", partial(adapt_own, target))
        if adapted is None:
            continue
        if not (callable(adapted) or hasattr(adapted, "search") or hasattr(adapted, "search_batch")):
            remedy = "adapt returns a retriever, or None for an object that is not its own"
            raise InputError(f"the adapter {name} returned {clip(repr(adapted), 40)}; {remedy}")
        return adapted
    return target


def read_hit(item: object) -> Any:
    """The item as a hit of our own form if an adapter knows it, and else unchanged."""
    for name, read_own in _functions("read_hit", tuple(sys.path)):
        try:
            hit = read_own(item)
        except Exception as error:
            raise InputError(f"cannot be read: the adapter {name} raised {with_last_frames(error)}") from None
        if hit is not None:
            return hit
    return item


@cache
def _functions(name: str, search_path: tuple[str, ...]) -> list[tuple[str, Callable[[Any], Any]]]:
    """Each adapter's function of this name. Installed adapters come first, so that one can replace ours."""
    adapters = []
    for entry in installed(GROUP):
        try:
            adapter = guarded(f"cannot load the adapter {entry.name} ({entry.value})", entry.load)
        except InputError as error:
            package = getattr(entry.dist, "name", entry.module)
            raise InputError(f"{error}; repair or uninstall the package {package}") from None
        if not hasattr(adapter, "adapt") and not hasattr(adapter, "read_hit"):
            remedy = "its entry point must name a module that defines one of them"
            raise InputError(f"the adapter {entry.name} ({entry.value}) has neither adapt nor read_hit; {remedy}")
        adapters.append((entry.name, adapter))
    for label in BUILT_IN:
        adapters.append((label, import_module(f"{__name__}.{label}")))
    return [(label, getattr(adapter, name)) for label, adapter in adapters if hasattr(adapter, name)]
