"""Blocks: what a feature gives the terminal, Markdown and HTML to draw. The renderers know blocks, and no feature."""

from collections.abc import Collection, Sequence
from enum import Enum, StrEnum, auto
from pkgutil import resolve_name
from typing import NamedTuple, TypeVar

from ..core.verdicts import Status
from ..settings.declarations import declarations
from .data import ReportData
from .plots import Plot

# Rows of cells. The first row is the header.
Rows = list[list[str]]


class Medium(Enum):
    """What a report is drawn for, from the least room to the most."""

    # Without -v. A run that passes has about fifteen lines for all features together.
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
    # Whether its cells are sentences, which HTML then wraps, and not figures.
    is_prose: bool = False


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
    """Cases that got worse, which Markdown lists before any others."""

    title: str
    ids: Collection[str]


class Moves(NamedTuple):
    """The ids of the cases that this run moved against the baseline, or that a variant moved against this run."""

    # "baseline", "rival", "ablation" or "sweep".
    kind: str
    # Its key in a case's `variants`; None for the baseline.
    name: str | None
    lost: Collection[str]
    won: Collection[str]
    # Gold moved down within the top k. Only the baseline tells these from the lost.
    slipped: Collection[str] = ()
    # What these come to, in words. To count the won against the lost misleads, if most of them only moved up.
    net_effect: str | None = None


class Fault(NamedTuple):
    """One fault that was diagnosed. It is shown once, in place of the verdicts of all the checks that it fails."""

    title: str
    lines: Sequence[str]
    # Those checks, with the one that sees it most directly first.
    keys: Sequence[str]


class Reworded(NamedTuple):
    """A check's verdict in other words than its own: for Markdown, or in a few for the terminal's line of passes."""

    key: str
    message: str


class Grid(NamedTuple):
    """A table among the lines of a verdict."""

    rows: Rows


class Command(NamedTuple):
    """A line of a verdict: the command that is running, with one more flag."""

    flag: str


class Code(NamedTuple):
    """Lines of a verdict that are to be pasted, and so are neither wrapped nor indented."""

    source: str


Text = str | Grid | Command | Code


class Folded(NamedTuple):
    """Verdicts that the terminal shows together as these lines, under one status. With no lines it shows nothing."""

    keys: Collection[str]
    status: Status
    lines: Sequence[Text]


Block = Panel | Note | Cases | Moves | Fault | Reworded | Folded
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

    def notes(self, *places: Place) -> list[str]:
        """The text of the notes at each of these places in turn."""
        return [note.text for place in places for note in self.of(Note) if note.place is place]
