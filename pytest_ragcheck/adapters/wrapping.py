"""Knowing another library's object by its class, and wrapping it as a retriever."""

import copy
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

from ..model.description import Description
from ..settings.values import Options


def is_a(value: object, name: str) -> bool:
    """Whether the value's class, or one of its bases, is "top_package.Name"."""
    return name in _lineage(value.__class__)  # type: ignore[arg-type,unused-ignore]


@cache
def _lineage(kind: type) -> frozenset[str]:
    names = set()
    for base in kind.__mro__:
        package = str(base.__module__).partition(".")[0]
        names.add(f"{package}.{base.__name__}")
    return frozenset(names)


class Adapted:
    """A library's retriever, behind a function that searches it."""

    def __init__(self, target: object, search: Callable[[str, int], Any], honours_k: bool = True) -> None:
        self.search = search
        self._name = type(target).__name__
        self._honours_k = honours_k

    def rag_describe(self, options: Options) -> Description:
        """The name of the library's class, and a warning if k does not reach it."""
        if self._honours_k:
            return Description(name=self._name)
        note = f"k cannot be passed to {self._name}; set its own limit to k, or recall is capped by that limit"
        return Description(name=self._name, notes=(note,))


def limited_by_attribute(target: Any, method: str, attributes: Sequence[str]) -> Adapted:
    """For retrievers that take no k in a call. It is set on a copy, which leaves the user's object as it was."""
    limits = [name for name in attributes if isinstance(getattr(target, name, None), int)]

    def search(query: str, k: int) -> Any:
        limited = target
        if limits:
            limited = copy.copy(target)
            setattr(limited, limits[0], k)
        return getattr(limited, method)(query)

    return Adapted(target, search, honours_k=bool(limits))
