"""Retrieval quality as a pytest test. These names load on first use, since every pytest run imports this file."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .errors import InputError
    from .model.cases import Case
    from .model.corpus import Passage
    from .model.hits import Hit
    from .model.terms import TermList
    from .running.runs import Result, Run

__all__ = ["Case", "Hit", "InputError", "Passage", "Result", "Run", "TermList"]

_HOMES = {
    "Case": "model.cases",
    "Hit": "model.hits",
    "InputError": "errors",
    "Passage": "model.corpus",
    "Result": "running.runs",
    "Run": "running.runs",
    "TermList": "model.terms",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
