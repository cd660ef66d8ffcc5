"""One HTML file that needs no network. Its script draws the page from embedded data, and only ever sets text."""

import base64
import hashlib
import json
from importlib.resources import files
from typing import Any

from ..model.verdicts import Kind
from ..scoring.id_forms import gold_ids
from ..text.wording import printable
from .contents import CaseReport, CheckReport, Contents, VariantReport
from .tables import cohort_table, collection_table, heading_of, remarks, variant_tables, verdicts, whole_cohorts


def render_html(report: Contents) -> str:
    """The whole page."""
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


def _page_data(report: Contents) -> dict[str, Any]:
    lost: set[str] = set()
    for check in report.checks:
        if check.kind is Kind.BASELINE and isinstance(check.data.get("lost"), list):
            lost.update(map(str, check.data["lost"]))
    cohorts = {}
    for name, cohort in report.cohorts.items():
        cohorts[name] = {"measures": cohort.measures, "intervals": cohort.intervals}
    # Many cases return the same passage, so each text is held once.
    texts: dict[str, int] = {}
    cases = [_case(case, case.id in lost, texts) for case in report.cases]
    whole = whole_cohorts(report)
    return {
        "passed": report.passed,
        "k": report.k,
        "partial": report.partial,
        "hasCases": report.has_cases,
        "retriever": report.retriever,
        "origins": report.origins,
        "cohorts": cohorts,
        "variants": {name: _variant(variant) for name, variant in report.variants.items()},
        "checks": list(map(_check, verdicts(report))),
        "failures": list(map(printable, report.failures)),
        "whole": whole,
        "cohortTable": cohort_table(report, whole),
        "variantTables": list(variant_tables(report)),
        "collectionTable": collection_table(report),
        "remarks": list(remarks(report)),
        "cases": cases,
        "texts": list(texts),
    }


def _check(check: CheckReport) -> dict[str, str]:
    name = printable(heading_of(check))
    return {"kind": check.kind, "name": name, "status": check.status, "message": printable(check.message)}


def _variant(variant: VariantReport) -> dict[str, Any]:
    cohorts = {name: {"measures": cohort.measures} for name, cohort in variant.cohorts.items()}
    return {"kind": variant.kind, "key": next(iter(variant.options)), "cohorts": cohorts}


def _case(case: CaseReport, lost: bool, texts: dict[str, int]) -> dict[str, Any]:
    gold_hits = _ranks_of_gold_hits(case)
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
        "gold": _gold(case),
        "hits": hits,
    }


def _ranks_of_gold_hits(case: CaseReport) -> set[int | None]:
    if case.judged is not None:
        return {*case.judged.pieces, *(rank for rank, _ in case.judged.credits)}
    # Of a report that the first release wrote, this much can be told.
    ids = gold_ids(case.relevant)
    return {case.rank, *(rank for rank, hit in enumerate(case.hits, 1) if hit.id in ids)}


def _gold(case: CaseReport) -> list[tuple[str, str]]:
    """Each relevant entry, and where it was found if the report tells."""
    if case.gold_ranks is None:
        return [(str(entry), "") for entry in case.relevant]
    gold = []
    for entry, rank in zip(case.relevant, case.gold_ranks, strict=True):
        gold.append((str(entry), f"rank {rank}" if rank else "not found"))
    return gold
