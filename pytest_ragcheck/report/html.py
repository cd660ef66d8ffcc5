"""A report as one HTML file that needs no network.

This module gathers the page's data. report.js draws the page from it, and only ever sets text, so nothing that a user
or a retriever wrote can become markup.
"""

import base64
import hashlib
import json
from importlib.resources import files
from typing import Any

from ..core.wording import printable
from .blocks import Blocks, Cases, Medium, Panel, Place
from .data import CaseReport, CheckReport, ReportData
from .evidence import quote_of
from .plots import Plot, recall_labels, recall_series
from .tables import (
    cohort_table,
    collection_table,
    heading_of,
    remarks,
    shown_origins,
    verdicts,
    whole_cohorts,
)


def render_html(report: ReportData) -> str:
    """The text of the HTML report, with its style, script and data inside."""
    style = (files(__package__) / "report.css").read_text("utf-8")
    script = (files(__package__) / "report.js").read_text("utf-8")
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    data = json.dumps(_page_data(report), separators=(",", ":")).replace("<", "\\u003c")
    return f"""<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'; \
script-src 'sha256-{digest}'">
<title>Retrieval report</title>
<style>{style}</style>
<body>
<noscript>This report needs JavaScript. The Markdown and JSON reports do not.</noscript>
<main></main>
<script type="application/json" id="data">{data}</script>
<script>{script}</script>
</body>
</html>
"""


def _page_data(report: ReportData) -> dict[str, Any]:
    blocks = Blocks(report, Medium.HTML)
    lost = {id for cases in blocks.of(Cases) for id in cases.ids}
    # Many cases return the same passage, so each text is embedded once.
    texts: dict[str, int] = {}
    cases = [_case(case, case.id in lost, texts) for case in report.cases]
    return {
        "passed": report.passed,
        "k": report.k,
        "partial": report.partial,
        "hasCases": report.has_cases,
        "retriever": report.retriever,
        "origins": report.origins,
        "checks": list(map(_check, verdicts(report))),
        "failures": list(map(printable, report.failures)),
        "recallPlot": _recall_plot(report),
        "cohortTable": cohort_table(report, whole_cohorts(report)),
        "panels": list(map(Panel._asdict, blocks.panels(Place.FIRST, Place.FIGURES))),
        "collectionTable": collection_table(report),
        "lastPanels": list(map(Panel._asdict, blocks.panels(Place.LAST))),
        "remarks": list(remarks(report, blocks)),
        "cases": cases,
        "texts": list(texts),
    }


def _check(check: CheckReport) -> dict[str, str]:
    name = printable(heading_of(check))
    return {"kind": check.kind, "name": name, "status": check.status, "message": printable(check.message)}


def _recall_plot(report: ReportData) -> Plot | None:
    labels = recall_labels(report)
    series = []
    for name in shown_origins(report):
        cohort = report.cohorts[name]
        bands = [cohort.intervals.get(f"R@{rank}") for rank in labels]
        series.append(recall_series(name, cohort.measures, labels)._replace(bands=bands))
    if not series:
        return None
    return Plot("recall against rank, with 95% intervals", labels, series)


def _case(case: CaseReport, lost: bool, texts: dict[str, int]) -> dict[str, Any]:
    gold_hits = {case.rank, *case.judged.pieces, *(rank for rank, _ in case.judged.credits)}
    hits = []
    for rank, hit in enumerate(case.hits, 1):
        score = "" if hit.score is None else f"{hit.score:.4g}"
        hits.append([hit.id, score, texts.setdefault(hit.text or "", len(texts)), hit.collection, rank in gold_hits])
    return {
        "id": case.id,
        "origin": case.origin,
        "query": case.query,
        "status": case.status,
        "rank": case.rank,
        "fails": case.fails,
        "lost": lost,
        "gold": _gold(case, texts),
        "why": _why(case),
        "hits": hits,
    }


def _gold(case: CaseReport, texts: dict[str, int]) -> list[tuple[str, str, int, str]]:
    """For each relevant entry: its name, where it was found if the report tells, its passage, and its quote."""
    gold = []
    for entry, rank, passage in zip(case.relevant, case.gold_ranks, case.gold_passages, strict=True):
        place = "not found" if rank is None else ""
        if isinstance(rank, int) and 1 <= rank <= len(case.hits):
            place = f"rank {rank}"
            passage = case.hits[rank - 1]
        quote = quote_of(entry) or ""
        text = quote
        if passage is not None and passage.text:
            text = passage.text
        gold.append((str(entry), place, texts.setdefault(text, len(texts)), quote))
    return gold


def _why(case: CaseReport) -> dict[str, str] | None:
    why = case.why
    if why is None:
        return None
    trail = why.trail if why.ranks else ""
    if why.baseline_rank:
        trail = f"{why.trail}; in the baseline {why.baseline_rank}"
    return {"cause": why.heading, "message": printable(why.message), "trail": printable(trail)}
