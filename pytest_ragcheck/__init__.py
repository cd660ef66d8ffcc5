"""Retrieval quality as a pytest test. These names load on first use, since every pytest run imports this file."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .api import evaluate
    from .checks.health.context import HealthContext
    from .errors import InputError
    from .model.branches import Branch
    from .model.cases import Case
    from .model.corpus import Passage
    from .model.description import Description
    from .model.hits import Hit
    from .model.terms import TermList
    from .model.verdicts import NotChecked, Verdict
    from .reports.report import Report
    from .running.results import Result
    from .running.runs import Run

__all__ = [
    "Branch",
    "Case",
    "Description",
    "HealthContext",
    "Hit",
    "InputError",
    "NotChecked",
    "Passage",
    "Report",
    "Result",
    "Run",
    "TermList",
    "Verdict",
    "evaluate",
]

_HOMES = {
    "Branch": "model.branches",
    "Case": "model.cases",
    "Description": "model.description",
    "HealthContext": "checks.health.context",
    "Hit": "model.hits",
    "InputError": "errors",
    "NotChecked": "model.verdicts",
    "Passage": "model.corpus",
    "Report": "reports.report",
    "Result": "running.results",
    "Run": "running.runs",
    "TermList": "model.terms",
    "Verdict": "model.verdicts",
    "evaluate": "api",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
