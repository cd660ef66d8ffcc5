"""Retrieval quality as a pytest test. These names load on first use, since every pytest run imports this file."""

from importlib import import_module
from typing import Any

_HOMES = {
    "Branch": "core.description",
    "Case": "core.cases",
    "Description": "core.description",
    "HealthContext": "features.health.extra",
    "Hit": "core.hits",
    "InputError": "core.errors",
    "NotChecked": "core.verdicts",
    "Passage": "core.corpus",
    "Report": "report.report",
    "Result": "evaluation.results",
    "Run": "evaluation.runs",
    "TermList": "core.dataset",
    "Verdict": "core.verdicts",
    "evaluate": "api",
}

__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
