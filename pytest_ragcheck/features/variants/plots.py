"""The plots of rivals, ablations and sweeps. Each origin has its own, so that the y axis can zoom to its values."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from ...core.cases import ALL
from ...core.redaction import MASK
from ...core.wording import first_few
from ...measures.measures import ABSTAIN, budgets_among, headline
from ...report.data import AT_OWN_K, ReportData
from ...report.plots import Axis, Plot, Rule, Series, numeric_axis, rank_axis, recall_ranks, recall_series
from ...report.tables import shown_origins
from ...settings.options import format_value
from . import ABLATION, SYSTEM
from .sections import VariantReport, on_cohort, points_by_key

_FULL_SYSTEM = "full system"


class _Setting(NamedTuple):
    """A value of a swept option, and the sweep point that has it; None for the full system."""

    value: Any
    label: str
    point: VariantReport | None


def plots(report: ReportData) -> Iterator[Plot]:
    """Recall by rank beside the rivals and ablations, by tokens beside the rivals, and then each sweep."""
    for origin in shown_origins(report):
        others = on_cohort(report, SYSTEM, origin) | on_cohort(report, ABLATION, origin)
        if others:
            measures = report.cohorts[origin].measures
            ranks = recall_ranks(measures)
            series = [recall_series(_FULL_SYSTEM, measures, ranks)]
            series += [recall_series(name, each.cohorts[origin].measures, ranks) for name, each in others.items()]
            yield Plot(f"{origin}: recall by rank", rank_axis(ranks), series, zoom=True)
    yield from _recall_by_tokens(report)
    sweeps = points_by_key(report)
    for key, cohort, measure in _swept_measures(report, list(sweeps)):
        if any(cohort in point.cohorts for point in sweeps[key].values()):
            yield _sweep_plot(report, key, sweeps[key], cohort, measure)


def _recall_by_tokens(report: ReportData) -> Iterator[Plot]:
    """A plot for each rival, since the budgets that both sides fill are its own."""
    for name, rival in on_cohort(report, SYSTEM, ALL).items():
        if curve := rival.by_tokens:
            axis = numeric_axis("tokens", curve.budgets, [f"{budget:,}" for budget in curve.budgets])
            series = [Series(_FULL_SYSTEM, curve.full), Series(name, curve.rival)]
            yield Plot(f"{name}: recall by tokens", axis, series, zoom=True)


def _swept_measures(report: ReportData, keys: Sequence[str]) -> Iterator[tuple[str, str, str]]:
    """Each key, cohort and measure to plot: recall, within a budget of tokens if one is named, and then Abstain."""
    means = report.cohorts[ALL].measures
    for key in keys:
        lead = next(iter(budgets_among(means)), AT_OWN_K if key == "k" else str(headline(report.k)))
        for origin in shown_origins(report):
            yield key, origin, lead
    if str(ABSTAIN) in means:
        for key in keys:
            yield key, ALL, str(ABSTAIN)


def _sweep_plot(report: ReportData, key: str, points: Mapping[str, VariantReport], cohort: str, measure: str) -> Plot:
    """A measure at each value of an option, with the present one marked. A retriever's default has no known place."""
    settings = [_Setting(point.options.get(key), name[len(key) + 1 :], point) for name, point in points.items()]
    present = _present_setting(report, key, settings)
    if present is not None and present.point is None:
        settings.append(present)
    if all(_is_number(setting.value) for setting in settings):
        settings.sort(key=lambda setting: setting.value)
        axis = numeric_axis(key, [setting.value for setting in settings], [setting.label for setting in settings])
    else:
        axis = Axis(key, list(range(len(settings))), [setting.label for setting in settings], is_continuous=False)

    title = f"{cohort}: {measure} by {key}"
    values = [_mean(report, setting.point, cohort, measure) for setting in settings]
    if present is not None:
        marks = ["the present setting" if setting is present else None for setting in settings]
        rule = Rule(axis.positions[settings.index(present)], f"present: {present.label}")
        return Plot(title, axis, [Series(measure, values, marks=marks)], zoom=True, verticals=[rule])
    full = _mean(report, None, cohort, measure)
    levels = [] if full is None else [Rule(full, f"{_FULL_SYSTEM}: {full:.3f}")]
    note = _note_on_default(report, key, points, cohort)
    return Plot(title, axis, [Series(measure, values)], zoom=True, levels=levels, note=note)


def _present_setting(report: ReportData, key: str, settings: Sequence[_Setting]) -> _Setting | None:
    """The setting that the full system has, which may be one of these; None if it is not known, or is a secret."""
    options = {**report.options, "k": report.k}
    if key not in options:
        return None
    value = options[key]
    label = format_value(value)
    if MASK in label:
        return None
    for setting in settings:
        # To Python, true is 1.
        if setting.value == value and _is_number(setting.value) == _is_number(value):
            return setting
    return _Setting(value, label, None)


def _note_on_default(report: ReportData, key: str, points: Mapping[str, VariantReport], cohort: str) -> str:
    alike = []
    for name, point in points.items():
        figures = point.cohorts.get(cohort)
        if figures and not (figures.won or figures.lost) and figures.measures == report.cohorts[cohort].measures:
            alike.append(name)
    note = f"The present {key} is not known."
    if alike:
        note += f" The full system ranks this gold the same as {first_few(alike)}."
    return note


def _mean(report: ReportData, point: VariantReport | None, cohort: str, measure: str) -> float | None:
    """The cohort's mean at a sweep point, or for None that of the full system."""
    system = point or report
    if cohort not in system.cohorts:
        return None
    return system.cohorts[cohort].measures.get(measure.replace("@k", f"@{system.k}"))


def _is_number(value: object) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)
