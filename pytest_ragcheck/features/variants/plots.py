"""The plots of rivals, ablations and sweeps."""

from collections.abc import Iterator, Mapping

from ...core.cases import ALL
from ...measures.measures import ABSTAIN, budgets_among, headline
from ...report.data import AT_OWN_K, ReportData
from ...report.plots import Plot, Series, recall_labels, recall_series
from ...report.tables import (
    shown_origins,
)
from . import ABLATION, SYSTEM
from .sections import VariantReport, on_cohort, points_by_key


def plots(report: ReportData) -> Iterator[Plot]:
    """Recall against rank for each origin, and then each sweep."""
    labels = recall_labels(report)
    for origin in shown_origins(report):
        others = on_cohort(report, SYSTEM, origin) | on_cohort(report, ABLATION, origin)
        if others:
            series = [recall_series("full system", report.cohorts[origin].measures, labels)]
            series += [recall_series(name, each.cohorts[origin].measures, labels) for name, each in others.items()]
            yield Plot(f"{origin}: recall against rank", labels, series, zoom=True)
    for key, points in points_by_key(report).items():
        yield _sweep_plot(report, key, points)


def _sweep_plot(report: ReportData, key: str, points: Mapping[str, VariantReport]) -> Plot:
    """A sweep's plot, of recall within a budget of tokens if one is named, and else recall at a rank."""
    means = report.cohorts[ALL].measures
    lead = next(iter(budgets_among(means)), AT_OWN_K if key == "k" else str(headline(report.k)))

    def series(name: str, cohort: str, measure: str) -> Series:
        values = []
        for point in points.values():
            known = point.cohorts[cohort].measures if cohort in point.cohorts else {}
            values.append(known.get(measure.replace("@k", f"@{point.k}")))
        return Series(name, values)

    lines = [series(origin, origin, lead) for origin in shown_origins(report)]
    if str(ABSTAIN) in means:
        lines.append(series(str(ABSTAIN), ALL, str(ABSTAIN)))
    return Plot(f"{lead} against {key}", [name[len(key) + 1 :] for name in points], lines)
