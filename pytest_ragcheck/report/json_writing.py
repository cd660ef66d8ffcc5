"""A report as JSON."""

import json
import math
from collections.abc import Iterable
from dataclasses import asdict, fields, is_dataclass
from typing import Any

from ..core.hits import Hit
from ..readers.in_memory import number_or_text
from ..settings.declarations import declared_sections
from .data import CaseReport, CheckReport, ReportData

FORMAT = 1


def render_json(report: ReportData) -> str:
    """A case a line, which keeps a large report small and still lets it be read."""
    # Many cases return the same passage, so each text is held once, and a hit has its position in that list.
    texts: dict[str, int] = {}
    parts = [f' "format": {FORMAT}']
    own = {each.name: getattr(report, each.name) for each in fields(ReportData) if each.name != "sections"}
    sections = {key: report.section(section) for key, section in declared_sections().items()}
    for name, value in (own | sections).items():
        if name == "cases":
            text = _one_a_line(_case(case, texts) for case in value)
        else:
            text = json.dumps(value, indent=1, default=_plain).replace("\n", "\n ")
        parts.append(f' "{name}": {text}')
    parts.append(f' "texts": {_one_a_line(texts)}')
    return "{\n" + ",\n".join(parts) + "\n}\n"


def as_json_holds(value: Any) -> Any:
    """The value as it would be read back from a report: tuples become lists, and what JSON lacks becomes text."""
    return json.loads(json.dumps(value, default=number_or_text, skipkeys=True), parse_constant=str)


def _one_a_line(values: Iterable[object]) -> str:
    return "[" + ",".join(f"\n  {json.dumps(value)}" for value in values) + "\n ]"


def _plain(value: Any) -> Any:
    if isinstance(value, CheckReport):
        entry = {"kind": value.kind, "name": value.name, "status": value.status, "message": value.message, **value.data}
        if value.deselected:
            entry["deselected"] = True
        return entry
    if is_dataclass(value):
        return {each.name: getattr(value, each.name) for each in fields(value)}
    raise TypeError(f"a report cannot hold {value!r}")


def _case(case: CaseReport, texts: dict[str, int]) -> dict[str, Any]:
    judged = None
    if case.judged is not None:
        judged = asdict(case.judged)
    why = None
    if case.why is not None:
        why = asdict(case.why)
    return {
        "id": case.id,
        "origin": case.origin,
        "tags": case.tags,
        "group": case.group,
        "query": case.query,
        "gold": [entry.to_json() for entry in case.gold],
        "label": case.label,
        "status": case.status,
        "rank": case.rank,
        "hits": case.ids,
        "measures": case.measures,
        "error": case.error,
        "fails": case.fails,
        "repeats": case.repeats,
        "stale": [entry.to_json() for entry in case.stale],
        "faults": case.faults,
        "gold_ranks": case.gold_ranks,
        "judged": judged,
        "hit_details": [_details(hit, texts) for hit in case.hits],
        "why": why,
        "gold_passages": [_passage(passage, texts) for passage in case.gold_passages],
    }


def _passage(passage: Hit | None, texts: dict[str, int]) -> dict[str, Any] | None:
    if passage is None:
        return None
    return {"id": passage.id, **_details(passage, texts)}


def _details(hit: Hit, texts: dict[str, int]) -> dict[str, Any]:
    details: dict[str, Any] = {}
    if hit.score is not None:
        # JSON has no infinity.
        details["score"] = hit.score if math.isfinite(hit.score) else str(hit.score)
    if hit.text is not None:
        details["text"] = texts.setdefault(hit.text, len(texts))
    if hit.doc is not None:
        details["doc"] = hit.doc
    if hit.page is not None:
        details["page"] = hit.page
    if hit.collection is not None:
        details["collection"] = hit.collection
    return details
