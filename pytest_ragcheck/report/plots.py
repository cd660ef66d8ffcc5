"""Plots, as data for plots.js to draw.

The browser knows one kind of x axis: numbers, with a label for each. A log scale, categories and times are ways to
choose those numbers.
"""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from .data import Interval

# Values of which the greatest is this many times the least get a log scale.
_LOG_RATIO = 100


@dataclass(frozen=True)
class Axis:
    """The x axis: where each value of a series is, from left to right, and its label. Labels that collide give way."""

    title: str
    positions: Sequence[float]
    labels: Sequence[str]
    # Categories have nothing between them, so no line joins their points.
    is_continuous: bool = True


@dataclass(frozen=True)
class Series:
    """One line of a plot. Each field but the name has an item, or None, for each position of the axis."""

    name: str
    values: Sequence[float | None]
    intervals: Sequence[Interval | None] = ()
    # A point with a mark is ringed, and its tooltip has these words.
    marks: Sequence[str | None] = ()


@dataclass(frozen=True)
class Rule:
    """A labelled straight line across a plot, at a position of the x axis or at a value."""

    at: float
    label: str


@dataclass(frozen=True)
class Plot:
    """Series over an axis. The y axis runs from 0 to 1 or, with `zoom`, just over the values."""

    title: str
    axis: Axis
    series: Sequence[Series]
    zoom: bool = False
    verticals: Sequence[Rule] = ()
    levels: Sequence[Rule] = ()
    note: str | None = None


def numeric_axis(title: str, values: Sequence[float], labels: Sequence[str]) -> Axis:
    """An axis for ascending numbers. It has a log scale if they span orders of magnitude and none is negative."""
    positive = [value for value in values if value > 0]
    if not positive or values[0] < 0 or positive[-1] < positive[0] * _LOG_RATIO:
        return Axis(title, values, labels)
    positions = [math.log10(value) for value in positive]
    if values[0] > 0:
        return Axis(f"{title} (log scale)", positions, labels)
    zeros = [positions[0] - 1] * (len(values) - len(positive))
    return Axis(f"{title} (0, then log scale)", zeros + positions, labels)


def rank_axis(ranks: Sequence[int]) -> Axis:
    """The axis of a plot of recall by rank."""
    return numeric_axis("rank", ranks, list(map(str, ranks)))


def recall_series(name: str, measures: Mapping[str, float], ranks: Sequence[int]) -> Series:
    """Recall at each of these ranks, as a line of a plot."""
    return Series(name, [measures.get(f"R@{rank}") for rank in ranks])


def recall_ranks(measures: Mapping[str, float]) -> list[int]:
    """The ranks at which these measures have recall, in order."""
    return sorted(int(name[2:]) for name in measures if re.fullmatch(r"R@[1-9][0-9]{0,17}", name))
