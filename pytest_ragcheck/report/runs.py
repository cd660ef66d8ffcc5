"""A report's hits as a stored run, which `--rag-run` and a rival read: TREC for ids, or JSONL for whole hits."""

import json
from typing import Any

from ..core.errors import StoredFileError
from ..core.hits import Hit
from ..gold.mismatches import gold_ids
from ..readers.records import RUN_FORMAT, RUN_MARK
from ..readers.trec import format_run
from .data import TEXT_LENGTH, CaseReport, ReportData
from .json_writing import score_for_json


def render_trec(report: ReportData) -> str:
    """The ids of each case's hits."""
    gold = {case.id: gold_ids(case.gold) for case in report.cases}
    return format_run([(case.id, case.ids) for case in report.cases], gold)


def render_jsonl(report: ReportData) -> str:
    """A line for each case, with its hits or its error."""
    lines = []
    for case in report.cases:
        hits = [_hit(case, rank, hit) for rank, hit in enumerate(case.hits, 1)]
        line = {RUN_MARK: RUN_FORMAT, "id": case.id, "query": case.query, "hits": hits}
        if case.error:
            line["error"] = case.error
        lines.append(json.dumps(line) + "\n")
    return "".join(lines)


def _hit(case: CaseReport, rank: int, hit: Hit) -> dict[str, Any]:
    text = case.long_texts.get(rank, hit.text)
    if text is not None and len(text) == TEXT_LENGTH and rank not in case.long_texts:
        problem = f"a saved report has only the first {TEXT_LENGTH:,} characters of the hit {hit.id}"
        raise StoredFileError(f"{problem}, and quotes would be lost; run the cases with --rag-report=FILE.jsonl")
    score = score_for_json(hit.score)
    fields = {"id": hit.id, "score": score, "doc": hit.doc, "page": hit.page, "collection": hit.collection}
    fields |= {"title": hit.title, "text": text}
    return {name: value for name, value in fields.items() if value is not None}
