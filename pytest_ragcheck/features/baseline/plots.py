"""Recall by rank in this run and in the baseline, over the cases and the gold entries that both have."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from ...core.wording import count
from ...report.blocks import Panel, Table
from ...report.data import CaseReport, GoldRank, ReportData
from ...report.plots import Plot, rank_axis, recall_ranks, recall_series
from ...report.tables import cells, key_measures, shown_origins
from . import BASELINE

# For each case, the ranks of its gold.
_Rankings = list[list[GoldRank]]


def recall_panel(report: ReportData) -> Iterator[Panel]:
    """A plot for each origin that was compared with the baseline, and a table of them; nothing if none was."""
    # A check has no figures if it did not run, or stopped before it compared the cases.
    compared = {check.name for check in report.checks if check.kind == BASELINE.name and "lost" in check.data}
    columns = [name for name in key_measures(report.k) if name.startswith("R@")]
    rows = [["origin", "n", *columns]]
    plots = []
    for origin in shown_origins(report):
        now, before = _paired(report.cases_in(origin))
        if origin not in compared or not now:
            continue
        ranks = recall_ranks(report.cohorts[origin].measures)
        sides = {"this run": _recall(now, ranks), "baseline": _recall(before, ranks)}
        series = [recall_series(name, means, ranks) for name, means in sides.items()]
        plots.append(Plot(f"{origin}: recall by rank, {count(len(now), 'case')}", rank_axis(ranks), series, zoom=True))
        rows += [[f"{origin}, {name}", str(len(now)), *cells(means, columns)] for name, means in sides.items()]
    if plots:
        table = Table("recall on the cases and the gold that both have", rows)
        yield Panel("baseline", [table], title="Against the baseline", plots=plots)


def _paired(cases: Sequence[CaseReport]) -> tuple[_Rankings, _Rankings]:
    """The ranks in this run and in the baseline, of the entries that the baseline has."""
    now = []
    before = []
    for case in cases:
        recorded = case.baseline.gold_ranks if case.baseline else ()
        shared = [index for index, rank in enumerate(recorded) if rank != "unknown"]
        if shared:
            now.append([case.gold_ranks[index] for index in shared])
            before.append([recorded[index] for index in shared])
    return now, before


def _recall(rankings: _Rankings, ranks: Sequence[int]) -> dict[str, float]:
    """Mean recall at each of these ranks, by the measure's name."""
    gains: defaultdict[int, float] = defaultdict(float)
    for gold_ranks in rankings:
        for rank in gold_ranks:
            if isinstance(rank, int):
                gains[rank] += 1 / len(gold_ranks)
    return {f"R@{top}": sum(gain for rank, gain in gains.items() if rank <= top) / len(rankings) for top in ranks}
