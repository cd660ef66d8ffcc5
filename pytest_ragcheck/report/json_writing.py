"""Writing a report as JSON.

Each case takes one line, which keeps a large report small and still readable. Many cases return the same passage, so
each text is written once, in `texts`, and a hit has its position in that list. The texts that only variants
returned follow in `variant_texts`, whose positions go on from there.
"""

import json
import math
from collections.abc import Iterable
from dataclasses import asdict, fields, is_dataclass
from typing import Any

from ..core.hits import Hit
from ..readers.in_memory import number_or_text
from ..settings.declarations import declared_sections
from .data import CaseReport, CheckReport, OtherRanking, ReportData

FORMAT = 1


def render_json(report: ReportData) -> str:
    """The text of the JSON report."""
    texts: dict[str, int] = {}
    entries = [_case(case, texts) for case in report.cases]
    own_texts = len(texts)
    for case, entry in zip(report.cases, entries, strict=True):
        if case.variants:
            entry["variants"] = {name: _other_ranking(ranking, texts) for name, ranking in case.variants.items()}
    parts = [f' "format": {FORMAT}']
    own = {each.name: getattr(report, each.name) for each in fields(ReportData) if each.name != "sections"}
    if not report.counts_drafts:
        del own["counts_drafts"]
    sections = {key: report.section(section) for key, section in declared_sections().items()}
    for name, value in (own | sections).items():
        if name == "cases":
            text = _one_a_line(entries)
        else:
            text = json.dumps(value, indent=1, default=_plain).replace("\n", "\n ")
        parts.append(f' "{name}": {text}')
    parts.append(f' "texts": {_one_a_line(list(texts)[:own_texts])}')
    if len(texts) > own_texts:
        parts.append(f' "variant_texts": {_one_a_line(list(texts)[own_texts:])}')
    return "{\n" + ",\n".join(parts) + "\n}\n"


def as_json_holds(value: Any) -> Any:
    """The value as it would be read back from a report: tuples become lists, and other types become text."""
    return json.loads(json.dumps(value, default=number_or_text, skipkeys=True), parse_constant=str)


def score_for_json(score: float | None) -> float | str | None:
    """The score as it is or, since JSON has no infinity, as the text "inf" or "-inf"."""
    return score if score is None or math.isfinite(score) else str(score)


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
    entry = {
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
        "judged": asdict(case.judged),
        "hit_details": [_details(hit, texts) for hit in case.hits],
        "why": case.why and asdict(case.why),
        "gold_passages": [each and {"id": each.id, **_details(each, texts)} for each in case.gold_passages],
    }
    if case.ids_only:
        entry["ids_only"] = True
    if case.baseline is not None:
        entry["baseline"] = _other_ranking(case.baseline, texts)
    return entry


def _other_ranking(ranking: OtherRanking, texts: dict[str, int]) -> dict[str, Any]:
    entry: dict[str, Any] = {"gold_ranks": ranking.gold_ranks}
    if ranking.hits is not None:
        entry["hits"] = [hit.id for hit in ranking.hits]
        entry["hit_details"] = [_details(hit, texts) for hit in ranking.hits]
    if ranking.pieces:
        entry["pieces"] = ranking.pieces
    if ranking.error:
        entry["error"] = ranking.error
    return entry


def _details(hit: Hit, texts: dict[str, int]) -> dict[str, Any]:
    details: dict[str, Any] = {}
    if hit.score is not None:
        details["score"] = score_for_json(hit.score)
    if hit.text is not None:
        details["text"] = texts.setdefault(hit.text, len(texts))
    if hit.metadata and hit.title:
        details["title"] = hit.title
    if hit.doc is not None:
        details["doc"] = hit.doc
    if hit.page is not None:
        details["page"] = hit.page
    if hit.collection is not None:
        details["collection"] = hit.collection
    return details
