"""The summary at the end of a pytest run, which is also what a printed report shows.

It runs from detail to verdict, since the last lines are the ones that stay on the screen: misses, figures, notes, and
then the checks.
"""

import shutil
import sys
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ..core.verdicts import Status
from ..core.wording import count, first_few, first_lines, one_line
from ..measures.measures import reported_ranks
from .blocks import Blocks, Folded, Medium, Place, Table
from .data import CaseReport, CheckReport, ReportData
from .tables import (
    STATUS_WORDS,
    aligned,
    cohort_table,
    collection_table,
    effects_of,
    remarks,
    shown_origins,
    verdicts,
    whole_cohorts,
)

_SHOWN_CASES = 3
_BAR_WIDTH = 16
_INDENT = " " * 12
_COLOURS = {Status.FAILED: "red", Status.ADVISORY: "yellow", Status.PASSED: "green"}


class Line(NamedTuple):
    """A line of the summary."""

    text: str
    colour: str | None = None


def title_of(report: ReportData) -> str:
    """What was tested, and at which k."""
    return f"ragcheck: {report.retriever}, k={report.k}"


def terminal_lines(
    report: ReportData, verbose: bool = False, stands_alone: bool = False, files: Sequence[Line] = ()
) -> Iterator[Line]:
    """The lines of the summary. pytest shows each failure with its item; a summary that `stands_alone` has them too.

    `files` tell what became of the run's files.
    """
    for text, colour in _lines(report, verbose, stands_alone, files):
        yield Line(one_line(text), colour)


def _lines(report: ReportData, verbose: bool, stands_alone: bool, files: Sequence[Line]) -> Iterator[Line]:
    medium = Medium.BRIEF if report.passed else Medium.TERMINAL
    if verbose:
        medium = Medium.VERBOSE
    blocks = Blocks(report, medium)
    paragraphs = []
    if stands_alone:
        paragraphs.append(_failed_cases([case for case in report.cases if case.fails]))
    misses = [case for case in report.cases if case.missed and not case.fails]
    if medium is Medium.BRIEF:
        paragraphs.append(_misses_in_brief(misses))
    else:
        paragraphs.append(_misses(misses, verbose))
    paragraphs += map(_table_lines, blocks.tables(Place.FIRST))
    paragraphs += _recall_by_rank(report)
    paragraphs += _means(report, medium)
    paragraphs += map(_table_lines, blocks.tables(Place.FIGURES, Place.LAST))
    for paragraph in paragraphs:
        if paragraph:
            yield from map(Line, [*paragraph, ""])
    notes = [*map(Line, remarks(report, blocks)), *(line for line in files if not line.colour)]
    if notes:
        yield from (*notes, Line(""))
    yield from _verdicts(report, blocks.of(Folded), stands_alone)
    for failure in report.failures:
        yield Line(failure, "red")
    yield from (line for line in files if line.colour)


def _table_lines(table: Table) -> list[str]:
    """A table's title, its aligned rows and its notes."""
    return [table.title, *aligned(table.rows), *table.notes]


def _failed_cases(cases: Sequence[CaseReport]) -> list[str]:
    lines = []
    for case in cases[:_SHOWN_CASES]:
        lines += [*_failure(case), *_evidence(case)]
    others = []
    for case in cases[_SHOWN_CASES:]:
        others.append(_failure(case)[0])
    return lines + first_lines(others)


def _evidence(case: CaseReport) -> list[str]:
    from .evidence import evidence

    return [f"  {line}" for line in evidence(case)]


def _failure(case: CaseReport) -> list[str]:
    first, *rest = (case.fails or "").split("\n")
    return [f"FAILED {case.id} ({case.origin}): {first}", *rest]


def _misses(misses: Sequence[CaseReport], verbose: bool) -> list[str]:
    shown = len(misses) if verbose else _SHOWN_CASES
    lines = []
    for case in misses[:shown]:
        lines.append(f"missed {case.id} ({case.origin})")
        lines += _evidence(case)
    others = [case.id for case in misses[shown:]]
    if others:
        lines.append(f"and {count(len(others), 'more miss')}, shown with -v: {first_few(others)}")
    return lines


def _misses_in_brief(misses: Sequence[CaseReport]) -> list[str]:
    lines = []
    for case in misses[:_SHOWN_CASES]:
        line = f"missed {case.id} ({case.origin})"
        if case.why is not None:
            line += f": {case.why}"
        lines.append(line)
    if len(misses) > _SHOWN_CASES:
        lines.append(f"and {count(len(misses) - _SHOWN_CASES, 'more miss')}; -v shows each with its query and hits")
    return lines


def _recall_by_rank(report: ReportData) -> list[list[str]]:
    """A column for each origin, in as many blocks as the terminal's width needs."""
    room = shutil.get_terminal_size().columns
    recalls = [f"R@{rank}" for rank in reported_ranks(report.k)]
    blocks: list[list[str]] = []
    for name in shown_origins(report):
        cohort = report.cohorts[name]
        column = [f"{name} (n={cohort.n})"]
        for recall in recalls:
            column.append(f"{cohort.measures[recall]:.3f} {_bar(cohort.measures[recall])}")
        width = max(map(len, column))
        if not blocks or len(blocks[-1][0]) + 2 + width > room:
            blocks.append([label.ljust(len(recalls[-1])) for label in ("", *recalls)])
        blocks[-1] = [f"{line}  {cell.ljust(width)}" for line, cell in zip(blocks[-1], column, strict=True)]
    return [list(map(str.rstrip, block)) for block in blocks]


def _bar(value: float) -> str:
    full, empty = "#", "."
    if (getattr(sys.stdout, "encoding", None) or "").lower().startswith("utf"):
        full, empty = "█", "·"
    return (full * round(min(max(value, 0), 1) * _BAR_WIDTH)).ljust(_BAR_WIDTH, empty)


def _means(report: ReportData, medium: Medium) -> list[list[str]]:
    names = whole_cohorts(report)
    if not names:
        return []
    paragraphs = [aligned(cohort_table(report, names))]
    collections = collection_table(report)
    if collections and medium is not Medium.BRIEF:
        rows, slots = collections
        paragraphs.append([*aligned(rows), slots])
    return paragraphs


def _verdicts(report: ReportData, folded: Sequence[Folded], stands_alone: bool) -> Iterator[Line]:
    shown = {key for group in folded for key in group.keys}
    deselected: dict[str, list[str]] = {}
    for check in verdicts(report):
        if check.deselected:
            deselected.setdefault(check.kind, []).append(check.name)
        elif check.key not in shown:
            effects = effects_of(report, check)
            shown.update(effect.key for effect in effects)
            yield from _verdict(check, effects, stands_alone)
    for _, status, lines in folded:
        for number, line in enumerate(lines):
            yield Line(_INDENT + line) if number else Line(f"{STATUS_WORDS[status]:<12}{line}", _COLOURS.get(status))
    for kind, names in deselected.items():
        yield Line(f"{'deselected':<12}{kind}: {', '.join(names)}")


def _verdict(check: CheckReport, effects: Sequence[CheckReport], stands_alone: bool) -> Iterator[Line]:
    """pytest has shown a failure whole with its item. One that has effects is shown again, as it is the one to read."""
    first, *rest = check.message.split("\n")
    yield Line(f"{STATUS_WORDS[check.status]:<12}{check.key}  {first}", _COLOURS.get(check.status))
    if stands_alone or effects or check.status is not Status.FAILED:
        for line in rest:
            yield Line(_INDENT + line)
    for effect in effects:
        first_line = effect.message.partition("\n")[0]
        yield Line(f"{_INDENT}effect: {effect.key}  {first_line}")
