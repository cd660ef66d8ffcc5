"""Plots, as data for the browser to draw."""

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from ..core.cases import ALL
from .data import Interval, ReportData


class Series(NamedTuple):
    """One line of a plot: a value or None for each label, and perhaps an interval around each."""

    name: str
    values: Sequence[float | None]
    bands: Sequence[Interval | None] | None = None


class Plot(NamedTuple):
    """Lines over some labels. The axis runs from 0 to 1 or, with `zoom`, just over the values."""

    title: str
    labels: Sequence[str]
    series: Sequence[Series]
    zoom: bool = False


def recall_labels(report: ReportData) -> list[str]:
    """The ranks at which the report has recall, as the labels of a plot."""
    return list(map(str, recall_ranks(report.cohorts[ALL].measures)))


def recall_series(name: str, measures: Mapping[str, float], labels: Sequence[str]) -> Series:
    """Recall at each of these ranks, as a line of a plot."""
    return Series(name, [measures.get(f"R@{rank}") for rank in labels])


def recall_ranks(measures: Mapping[str, float]) -> list[int]:
    """The ranks at which these measures have recall, in order."""
    return sorted(int(name[2:]) for name in measures if re.fullmatch(r"R@[1-9][0-9]{0,17}", name))
