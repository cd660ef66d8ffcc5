"""Other libraries' retrievers, hits and replies.

An adapter is a module with `adapt(target)`, `read_hit(item)` or both. Each returns None for what is not its own. A
package can install one under an entry point. The built-in ones know a library's classes by their names (`is_a`), so
no library is imported unless the user's object comes from it.
"""

import inspect
import sys
from collections.abc import Callable
from functools import cache, partial
from importlib import import_module
from typing import Any

from ...core.errors import InputError, UserCodeError, reworded
from ...core.extensions import guarded, installed, with_last_frames
from ...core.wording import clip

_GROUP = "pytest_ragcheck.adapters"
_BUILT_IN = ("langchain", "llamaindex", "haystack", "lancedb", "opensearch")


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
            raise UserCodeError(f"the adapter {name} returned {clip(repr(adapted), 40)}; {remedy}")
        return adapted
    return target


def read_hit(item: object) -> Any:
    """The item as a hit of our own form if an adapter knows it, and else unchanged."""
    for name, read_own in _functions("read_hit", tuple(sys.path)):
        try:
            hit = read_own(item)
        except Exception as error:
            raise UserCodeError(f"cannot be read: the adapter {name} raised {with_last_frames(error)}") from None
        if hit is not None:
            return hit
    return item


def is_a(value: object, name: str) -> bool:
    """Whether the value's class, or one of its bases, is "top_package.Name"."""
    return name in _class_names(value.__class__)  # type: ignore[arg-type,unused-ignore]


@cache
def _class_names(kind: type) -> frozenset[str]:
    """The names of a class and of its bases, each as "top_package.Name"."""
    return frozenset(f"{str(base.__module__).partition('.')[0]}.{base.__name__}" for base in kind.__mro__)


@cache
def _functions(name: str, search_path: tuple[str, ...]) -> list[tuple[str, Callable[[Any], Any]]]:
    """Each adapter's function of this name. Installed adapters come first, so that one can replace ours."""
    adapters = []
    for entry in installed(_GROUP):
        try:
            adapter = guarded(f"cannot load the adapter {entry.name} ({entry.value})", entry.load)
        except InputError as error:
            package = getattr(entry.dist, "name", entry.module)
            raise reworded(error, f"{error}; repair or uninstall the package {package}") from None
        if not hasattr(adapter, "adapt") and not hasattr(adapter, "read_hit"):
            remedy = "its entry point must name a module that defines one of them"
            raise UserCodeError(f"the adapter {entry.name} ({entry.value}) has neither adapt nor read_hit; {remedy}")
        adapters.append((entry.name, adapter))
    for label in _BUILT_IN:
        adapters.append((label, import_module(f"{__name__}.{label}")))
    return [(label, getattr(adapter, name)) for label, adapter in adapters if hasattr(adapter, name)]
