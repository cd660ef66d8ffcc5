"""One HTML file that needs no network. Its script draws the page from embedded data, and only ever sets text."""

import base64
import hashlib
import json
from importlib.resources import files
from typing import Any

from ..text.wording import printable
from .summary import Summary
from .tables import cohort_table, collection_table, remarks, variant_tables, verdicts, whole_cohorts

_TEXT_LENGTH = 2000


def render_html(summary: Summary) -> str:
    style, script = ((files(__package__) / name).read_text("utf-8") for name in ("report.css", "report.js"))
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    data = json.dumps(_page_data(summary), separators=(",", ":"), default=str).replace("<", "\\u003c")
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


def _page_data(summary: Summary) -> dict[str, Any]:
    data = summary.data
    lost = {id for check in data["checks"] if check["kind"] == "baseline" for id in check.get("lost", ())}
    # Many cases return the same passage, so each text is held once.
    texts: dict[str, int] = {}
    cases = []
    for entry, result in zip(data["cases"], summary.results, strict=True):
        gold = {rank for rank, _ in result.judged.credits}
        hits = [
            [
                hit.id,
                "" if hit.score is None else f"{hit.score:.4g}",
                texts.setdefault((hit.text or "")[:_TEXT_LENGTH], len(texts)),
                hit.collection,
                rank in gold,
            ]
            for rank, hit in enumerate(result.hits, 1)
        ]
        kept = {key: entry[key] for key in ("id", "origin", "query", "status", "rank", "error", "fails")}
        ranks = [[str(each), rank] for each, rank in result.gold_ranks.items()]
        cases.append({**kept, "lost": entry["id"] in lost, "gold": ranks, "hits": hits})
    return {
        **{key: data[key] for key in ("k", "partial", "retriever", "origins", "cohorts")},
        "variants": {
            name: {"kind": each["kind"], "key": next(iter(each["options"])), "cohorts": each["cohorts"]}
            for name, each in data["variants"].items()
        },
        "checks": [
            {key: printable(check[key]) for key in ("kind", "name", "status", "message")} for check in verdicts(data)
        ],
        "whole": whole_cohorts(data),
        "cohortTable": cohort_table(data, whole_cohorts(data)),
        "variantTables": list(variant_tables(data)),
        "collectionTable": collection_table(data),
        "remarks": list(remarks(data)),
        "cases": cases,
        "texts": list(texts),
    }
