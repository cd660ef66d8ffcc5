"""A report as one HTML file: the data from which the scripts in assets/ draw it."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from ..core.wording import count, printable
from ..measures.measures import headline
from ..settings.options import format_value
from .blocks import Blocks, Fault, Medium, Moves, Panel, Place, Table
from .data import CheckReport, ReportData
from .html_cases import Passages, case_data
from .page import render_page
from .plots import Plot, rank_axis, recall_ranks, recall_series
from .tables import cohort_table, collection_table, heading_of, remarks, shown_origins, verdicts, whole_cohorts

_ASSETS = ("report.css", "address.js", "passages.js", "case.js", "cases.js", "checks.js", "summary.js", "report.js")


def render_html(report: ReportData) -> str:
    """The text of the HTML report, with its style, scripts and data inside."""
    blocks = Blocks(report, Medium.HTML)
    passages = Passages()
    data = {
        "passed": report.passed,
        "partial": report.partial,
        "outage": report.outage,
        "hasCases": report.has_cases,
        "retriever": report.retriever,
        "options": [(key, format_value(value)) for key, value in {"k": report.k, **report.options}.items()],
        "run": report.run,
        "failures": list(map(printable, report.failures)),
        "faults": list(map(_fault, blocks.of(Fault))),
        "checks": list(map(_check, verdicts(report))),
        "moves": list(map(_moves, blocks.of(Moves))),
        "headline": _headline(report),
        "panels": [panel._asdict() for panel in _panels(report, blocks)],
        "remarks": list(remarks(report, blocks)),
        "cases": [case_data(case, passages) for case in report.cases],
        "passages": list(passages),
    }
    # An earlier run's report is recognised by this title.
    return render_page("Retrieval report", data, _ASSETS)


def _fault(fault: Fault) -> dict[str, Any]:
    return {"title": printable(fault.title), "lines": list(map(printable, fault.lines)), "keys": list(fault.keys)}


def _check(check: CheckReport) -> dict[str, str]:
    name = printable(f"{check.kind} {heading_of(check)}")
    return {"key": check.key, "name": name, "status": check.status, "message": printable(check.message)}


def _moves(moves: Moves) -> dict[str, Any]:
    ids = {"lost": sorted(moves.lost), "slipped": sorted(moves.slipped), "won": sorted(moves.won)}
    return {"kind": moves.kind, "name": moves.name, "netEffect": moves.net_effect, **ids}


def _headline(report: ReportData) -> dict[str, Any]:
    """The one measure that the summary shows, and its mean for each origin."""
    measure = str(headline(report.k))
    means = [(origin, report.cohorts[origin].measures.get(measure)) for origin in shown_origins(report)]
    return {"measure": measure, "means": [(origin, mean) for origin, mean in means if mean is not None]}


def _panels(report: ReportData, blocks: Blocks) -> Iterator[Panel]:
    yield from blocks.panels(Place.FIRST)
    if shown_origins(report):
        table = Table("the means of each origin and tag", cohort_table(report, whole_cohorts(report)))
        plots = [_recall_plot(report, origin) for origin in shown_origins(report)]
        yield Panel("recall", [table], title="Recall by rank, with 95% intervals", plots=plots)
    yield from blocks.panels(Place.FIGURES)
    if collections := collection_table(report):
        rows, note = collections
        yield Panel("collections", [Table("recall by collection", rows, [note])])
    yield from blocks.panels(Place.LAST)


def _recall_plot(report: ReportData, origin: str) -> Plot:
    cohort = report.cohorts[origin]
    ranks = recall_ranks(cohort.measures)
    intervals = [cohort.intervals.get(f"R@{rank}") for rank in ranks]
    series = replace(recall_series("recall", cohort.measures, ranks), intervals=intervals)
    return Plot(f"{origin}, {count(cohort.n, 'case')}", rank_axis(ranks), [series])
