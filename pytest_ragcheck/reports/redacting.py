"""A report without credentials. A run's report is made so, and any report is drawn so; no renderer knows of them."""

from collections.abc import Callable, Mapping
from dataclasses import fields, is_dataclass, replace
from enum import Enum
from typing import Any

from ..text.redaction import may_have_a_credential, redact, redact_options, redact_urls
from .contents import CaseReport, CheckReport, Contents


def redacted(report: Contents) -> Contents:
    """Messages lose all that looks like a credential, and names and passages only those in URLs."""
    safe: Contents = _in_each_text(replace(report, cases=()), redact_urls)
    return replace(
        safe,
        cases=tuple(map(_case, report.cases)),
        retriever=redact(report.retriever),
        options=redact_options(report.options),
        checks=tuple(map(_check, safe.checks)),
        measurements=tuple(map(_check, safe.measurements)),
        notes=tuple(map(redact, report.notes)),
        failures=tuple(map(redact, report.failures)),
        variants={name: replace(each, options=redact_options(each.options)) for name, each in safe.variants.items()},
    )


def _check(check: CheckReport) -> CheckReport:
    return replace(check, message=redact(check.message))


def _case(case: CaseReport) -> CaseReport:
    """Its id stays, since that is how reports are paired."""
    if may_have_a_credential(_names_and_texts(case)):
        case = replace(_in_each_text(case, redact_urls), id=case.id)
    if case.error or case.fails or case.faults:
        error, fails, faults = _in_each_text((case.error, case.fails, case.faults), redact)
        case = replace(case, error=error, fails=fails, faults=faults)
    if case.why is not None and case.why.error:
        case = replace(case, why=_in_each_text(case.why, redact))
    return case


def _names_and_texts(case: CaseReport) -> str:
    parts = [case.query, "" if case.why is None else case.why.message]
    for entry in case.gold:
        parts += [f"{leaf.id}{leaf.doc}{leaf.quote}" for leaf in entry.leaves()]
    for hit in (*case.hits, *case.gold_passages):
        if hit is not None:
            parts.append(f"{hit.id}{hit.doc}{hit.collection}{hit.text}")
    return "".join(parts)


def _in_each_text(value: Any, change: Callable[[str], str]) -> Any:
    """A copy of the value with each text inside it changed."""
    if isinstance(value, str):
        return value if isinstance(value, Enum) else change(value)
    if isinstance(value, list | tuple):
        return type(value)(_in_each_text(item, change) for item in value)
    if isinstance(value, Mapping):
        return {_in_each_text(key, change): _in_each_text(inner, change) for key, inner in value.items()}
    if is_dataclass(value) and not isinstance(value, type):
        # What is not compared, such as a hit's metadata, is in no output.
        names = [each.name for each in fields(value) if each.compare]
        return replace(value, **{name: _in_each_text(getattr(value, name), change) for name in names})
    return value
