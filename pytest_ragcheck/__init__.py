"""Retrieval quality as a pytest test. These names load on first use, since every pytest run imports this file."""

from ._lazy import lazy_names

_HOMES = {
    "Branch": ".core.description",
    "Case": ".core.cases",
    "Description": ".core.description",
    "HealthContext": ".features.health.extra",
    "Hit": ".core.hits",
    "InputError": ".core.errors",
    "NotChecked": ".core.verdicts",
    "Passage": ".core.corpus",
    "Report": ".report.report",
    "Result": ".evaluation.results",
    "Run": ".evaluation.runs",
    "TermList": ".core.dataset",
    "Verdict": ".core.verdicts",
    "evaluate": ".api",
    "replay": ".api",
}

__all__, __getattr__, __dir__ = lazy_names(__name__, _HOMES)
