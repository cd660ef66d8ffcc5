"""Knowing another library's object by its class, and wrapping it as a retriever."""

import inspect
from collections.abc import Callable, Iterable, Sequence
from functools import cache
from inspect import Parameter
from typing import Any

from ..model.description import Description, Limit
from ..settings.values import Options
from .limits import Widening

# These are the plugin's to give, or are limits, which no option or case may move unseen.
_NOT_ARGUMENTS = ("self", "query", "k", "top_k", "fetch_k", "run_manager")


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


def parameters_of(function: Any) -> dict[str, Parameter]:
    """A function's parameters after the first, which takes the query; none if it does not tell."""
    try:
        parameters = inspect.signature(function).parameters
    except (TypeError, ValueError):
        return {}
    return dict(list(parameters.items())[1:])


class Adapted:
    """A library's retriever. It is called as it is, unless some limit in it is under k.

    `widen(widening, arguments)` returns the object, or a copy with such limits raised.
    `call(widened, query, k, arguments)` searches that. `accepts` names the arguments that the library's call takes.
    """

    def __init__(
        self,
        target: object,
        call: Callable[[Any, str, int, Options], Any],
        widen: Callable[[Widening, Options], Any] | None = None,
        *,
        accepts: Iterable[str] = (),
        takes_k: bool = False,
        notes: Sequence[str] = (),
    ) -> None:
        self._name = type(target).__name__
        self._widen = widen
        self._takes_k = takes_k
        self._notes = tuple(notes)

        def search(query: str, k: int, **arguments: Any) -> Any:
            widened = target
            if widen is not None:
                widened = widen(Widening(k), arguments)
            return call(widened, query, k, arguments)

        search.__signature__ = _signature(accepts)  # type: ignore[attr-defined]
        self.search = search

    def rag_describe(self, options: Options) -> Description:
        """The name of the library's class, its limits, and a warning if k does not reach it."""
        limits = self._limits(options)
        notes = list(self._notes)
        if not limits and not self._takes_k:
            notes.append(
                f"k cannot be passed to {self._name}; set its own limit to k, or recall is capped by that limit"
            )
        return Description(name=self._name, notes=notes, limits=limits, limits_under=self._limits)

    def _limits(self, options: Options) -> list[Limit]:
        widening = Widening()
        if self._widen is not None:
            self._widen(widening, options)
        return widening.limits


def _signature(accepts: Iterable[str]) -> inspect.Signature:
    """It names each argument, so that any other is refused before the run, where the library might ignore it."""
    parameters = [Parameter("query", Parameter.POSITIONAL_OR_KEYWORD), Parameter("k", Parameter.POSITIONAL_OR_KEYWORD)]
    for name in sorted(set(accepts).difference(_NOT_ARGUMENTS)):
        if name.isidentifier():
            parameters.append(Parameter(name, Parameter.KEYWORD_ONLY, default=None))
    return inspect.Signature(parameters)
