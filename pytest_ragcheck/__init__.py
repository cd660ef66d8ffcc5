"""Retrieval quality as a pytest test. These names load on first use, since every pytest run imports this file."""

from importlib import import_module
from typing import Any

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

__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
