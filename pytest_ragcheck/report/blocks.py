"""Blocks: what a feature gives the terminal, Markdown and HTML to draw. The renderers know blocks, and no feature."""

from collections.abc import Collection, Sequence
from enum import Enum, StrEnum, auto
from pkgutil import resolve_name
from typing import NamedTuple, TypeVar

from ..core.verdicts import Status
from ..settings.declarations import declarations
from .data import Interval, ReportData

# Rows of cells. The first row is the header.
Rows = list[list[str]]


class Medium(Enum):
    """What a report is drawn for, from the least room to the most."""

    # The terminal after a run that passed, without -v.
    BRIEF = auto()
    TERMINAL = auto()
    VERBOSE = auto()
    MARKDOWN = auto()
    HTML = auto()


class Place(StrEnum):
    """Where in the report a panel or a note goes."""

    # Before the table of recall, after it, or at the end.
    FIRST = auto()
    FIGURES = auto()
    LAST = auto()


class Table(NamedTuple):
    """A table under its title, with lines to go below it."""

    title: str
    rows: Rows
    notes: Sequence[str] = ()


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


class Panel(NamedTuple):
    """Tables that belong together. Only HTML draws the plots and the title, which several tables must have."""

    # Its anchor in the HTML page.
    id: str
    tables: Sequence[Table]
    place: Place = Place.FIGURES
    title: str | None = None
    plots: Sequence[Plot] = ()


class Note(NamedTuple):
    """A line among the report's notes."""

    text: str
    place: Place = Place.FIGURES


class Cases(NamedTuple):
    """Cases that got worse. Markdown lists them before any others, and HTML marks them as lost."""

    title: str
    ids: Collection[str]


class Reworded(NamedTuple):
    """A check's verdict in other words than its own, for Markdown."""

    key: str
    message: str


class Folded(NamedTuple):
    """Verdicts that the terminal shows together as these lines, under one status. With no lines it shows nothing."""

    keys: Collection[str]
    status: Status
    lines: Sequence[str]


Block = Panel | Note | Cases | Reworded | Folded
SomeBlock = TypeVar("SomeBlock", bound=Block)


class Blocks:
    """The blocks of every feature that has a check or a section in a report."""

    def __init__(self, report: ReportData, medium: Medium) -> None:
        kinds = {check.kind for check in (*report.checks, *report.measurements)}
        self._blocks: list[Block] = []
        for declaration in declarations():
            has_check = any(kind.name in kinds for kind in declaration.kinds)
            if declaration.blocks and (has_check or any(map(report.section, declaration.sections))):
                self._blocks += resolve_name(declaration.blocks)(report, medium)

    def of(self, kind: type[SomeBlock]) -> list[SomeBlock]:
        """The blocks of one type, in the order of their features."""
        return [block for block in self._blocks if isinstance(block, kind)]

    def panels(self, *places: Place) -> list[Panel]:
        """The panels at each of these places in turn."""
        return [panel for place in places for panel in self.of(Panel) if panel.place is place]

    def tables(self, *places: Place) -> list[Table]:
        """The tables of the panels at these places."""
        return [table for panel in self.panels(*places) for table in panel.tables]

    def notes(self) -> list[str]:
        """The text of each note, in the order of their places."""
        return [note.text for place in Place for note in self.of(Note) if note.place is place]
