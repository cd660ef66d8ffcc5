"""A report without credentials. Every report is made or read through here, so no renderer needs to know of them."""

from collections.abc import Callable, Mapping
from dataclasses import fields, is_dataclass, replace
from enum import Enum
from typing import Any

from ..model.hits import Hit, Hits
from ..text.redaction import redact, redact_options, redact_urls
from .contents import CaseReport, CheckReport, Contents


def redacted(report: Contents) -> dict[str, Any]:
    """The report's fields. Messages lose all that looks like a credential, and names only those in URLs."""
    safe = {name: _in_each_text(value, redact_urls) for name, value in vars(report).items() if name != "cases"}
    safe["cases"] = tuple(map(_case, report.cases))
    safe["retriever"] = redact(report.retriever)
    safe["options"] = redact_options(report.options)
    safe["checks"] = tuple(map(_check, safe["checks"]))
    safe["measurements"] = tuple(map(_check, safe["measurements"]))
    safe["notes"] = tuple(map(redact, report.notes))
    safe["failures"] = tuple(map(redact, report.failures))
    safe["variants"] = {
        name: replace(variant, options=redact_options(variant.options)) for name, variant in safe["variants"].items()
    }
    return safe


def _check(check: CheckReport) -> CheckReport:
    return replace(check, message=redact(check.message), data=redact_options(check.data))


def _case(case: CaseReport) -> CaseReport:
    """Its id stays, since that is how reports are paired."""
    changed: dict[str, Any] = {}
    if any(map(_may_have_a_url, case.hits)):
        changed["hits"] = Hits(_in_each_text(hit, redact_urls) for hit in case.hits)
    for name in ("query", "gold", "stale", "repeats", "gold_passages"):
        value = _in_each_text(getattr(case, name), redact_urls)
        if value is not getattr(case, name):
            changed[name] = value
    for name in ("error", "fails", "faults"):
        if getattr(case, name):
            changed[name] = _in_each_text(getattr(case, name), redact)
    if case.why is not None:
        why = _in_each_text(case.why, redact_urls)
        changed["why"] = replace(why, error=redact(why.error), message=redact(why.message)) if why.error else why
    return replace(case, **changed) if changed else case


def _may_have_a_url(hit: Hit) -> bool:
    """A large run has millions of hits, and most can be passed over at a glance."""
    names_and_text = f"{hit.id}{hit.doc}{hit.collection}{hit.text}"
    return "=" in names_and_text or "@" in names_and_text


def _in_each_text(value: Any, change: Callable[[str], str]) -> Any:
    """The value with each text inside it changed. It is the same object if none differs."""
    if isinstance(value, str):
        return value if isinstance(value, Enum) else change(value)
    if isinstance(value, list | tuple):
        items = [_in_each_text(item, change) for item in value]
        return value if all(new is old for new, old in zip(items, value, strict=True)) else type(value)(items)
    if isinstance(value, Mapping):
        return {key: _in_each_text(inner, change) for key, inner in value.items()} if value else value
    if is_dataclass(value) and not isinstance(value, type):
        old = {each.name: getattr(value, each.name) for each in fields(value) if each.compare}
        new = {name: _in_each_text(inner, change) for name, inner in old.items()}
        return value if all(new[name] is old[name] for name in old) else replace(value, **new)
    return value
