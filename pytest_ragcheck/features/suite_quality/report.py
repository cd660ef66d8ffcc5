"""What the cases do not reach: a line under -v, and a table in Markdown and HTML."""

from collections.abc import Iterator

from ...core.wording import clip, count, one_line
from ...report.blocks import Block, Medium, Note, Panel, Place, Table
from ...report.data import ReportData
from . import COVERAGE
from .coverage import CountedBy, Coverage, Reach

_NAMED_IN_A_LINE = 3
_MOST_IN_MARKDOWN = 10
_REMEDY = "a fault there would pass; add cases, or have them drafted by rag-cases draft --unreached"


def blocks(report: ReportData, medium: Medium) -> Iterator[Block]:
    """What no gold is in. There is nothing to draw if all is reached, or if that is not known."""
    coverage = report.section(COVERAGE)
    if medium in (Medium.MARKDOWN, Medium.HTML):
        table = coverage_table(coverage, _MOST_IN_MARKDOWN if medium is Medium.MARKDOWN else None)
        if table:
            yield Panel("coverage", [table], Place.LAST)
    elif medium is Medium.VERBOSE and (line := coverage_line(coverage)):
        yield Note(line, Place.LAST)


def coverage_line(coverage: Coverage | None) -> str | None:
    """A line on what no gold is in; None if all is reached, or if that is not known."""
    if coverage is None:
        return None
    parts = []
    for noun, reach in _with_gaps(coverage):
        parts.append(f"{_unreached_count(noun, reach, coverage.passages)}: {_names(reach)}")
    if not parts:
        return None
    return f"no gold is in {'; nor in '.join(parts)}"


def coverage_table(coverage: Coverage | None, most_rows: int | None = None) -> Table | None:
    """The largest parts that no gold is in, or None. `most_rows` is for collections and for documents alike."""
    if coverage is None or not _with_gaps(coverage):
        return None
    rows = [["no gold is in", "passages", "share", "characters"]]
    counts = []
    for noun, reach in _with_gaps(coverage):
        for part in reach.largest[:most_rows]:
            name = one_line(f"{noun} {clip(part.name, 80)}")
            rows.append([name, f"{part.passages:,}", _share(part.passages, coverage.passages), f"{part.characters:,}"])
        counts.append(_unreached_count(noun, reach, coverage.passages))
    notes = [f"no gold is in {', nor in '.join(counts)}", _REMEDY]
    return Table("what the cases do not reach, largest first", rows, notes)


def _with_gaps(coverage: Coverage) -> list[tuple[str, Reach]]:
    both = [("collection", coverage.collections), (coverage.by.value, coverage.documents)]
    return [(noun, reach) for noun, reach in both if reach.unreached]


def _unreached_count(noun: str, reach: Reach, passages: int) -> str:
    share = _share(reach.unreached_passages, passages)
    if noun != CountedBy.PASSAGE:
        share += " of the passages"
    return f"{reach.unreached:,} of {count(reach.n, noun)} ({share})"


def _names(reach: Reach) -> str:
    names = [clip(part.name, 40) for part in reach.largest[:_NAMED_IN_A_LINE]]
    if reach.unreached > len(names):
        return f"{', '.join(names)} and {reach.unreached - len(names):,} more"
    return ", ".join(names)


def _share(part: int, whole: int) -> str:
    """A percentage that never reads 0% for some, nor 100% for less than all."""
    if part >= whole:
        return "100%"
    if 100 * part < whole:
        return "<1%"
    return f"{min(part / whole, 0.99):.0%}"
