"""The sections `improvements` and `branch_recall`, and their blocks."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from ...core.verdicts import Status
from ...report.blocks import Block, Folded, Medium, Panel, Table
from ...report.data import Interval, ReportData
from ...report.tables import span
from . import BRANCH_RECALL, IMPROVEMENTS, SEARCH

_MOST_IN_BRIEF = 3


@dataclass(frozen=True)
class Improvement:
    """A change whose gain holds up.

    Attributes:
        name: Its kind, such as "fusion".
        measure: What it gains in. For "raise_k" that is at the larger k, against the same measure at the present one.
        gain: The gain to expect on other cases like these, which is less than that on these.
        interval: The 95% interval of the gain.
        won: The ids of the cases whose gold it ranks higher.
        lost: The ids of those whose gold it ranks lower.
        tokens: The tokens that it puts in the prompt, as a multiple of the present ones, if there are any.
        how: How to build it.
        setting: The values in `how`, for a program.
    """

    name: str
    measure: str
    gain: float
    interval: Interval
    won: tuple[str, ...]
    lost: tuple[str, ...]
    tokens: float | None
    how: str
    setting: Mapping[str, Any]


@dataclass(frozen=True)
class BranchRecall:
    """The recall of a branch or of the full system on `n` cases, and that of plain BM25 on the same ones."""

    name: str
    n: int
    measure: str
    recall: float
    plain_bm25: float | None


Improvements = tuple[Improvement, ...]
BranchRecalls = tuple[BranchRecall, ...]


def blocks(report: ReportData, medium: Medium) -> Iterator[Block]:
    """The branches, and then the improvements. The terminal also says how far the search went, even if all is well."""
    tables = [*_branch_table(report), *_improvements_table(report, medium)]
    if tables:
        yield Panel("improvements", tables, title="What to try next")
    for check in report.measurements:
        if check.kind == SEARCH.name and check.status is Status.PASSED and medium is Medium.TERMINAL:
            headline, *_ = check.message.split("\n")
            kinds = [part.partition(", which")[0] for part in check.data.get("missing", ()) if ", which" in part]
            more = [f"not tried: {'; '.join(kinds)} (-v says why)"] if kinds else []
            yield Folded([check.key], Status.PASSED, [f"improve: {headline}", *more])


def _branch_table(report: ReportData) -> Iterator[Table]:
    recalls = report.section(BRANCH_RECALL)
    if not recalls:
        return
    rows = [["", "n", recalls[0].measure, "against plain BM25"]]
    for each in recalls:
        against = "-" if each.plain_bm25 is None else f"{each.recall - each.plain_bm25:+.3f}"
        rows.append([each.name, str(each.n), f"{each.recall:.3f}", against])
    if recalls[0].plain_bm25 is not None:
        rows.append(["plain BM25", str(recalls[0].n), f"{recalls[0].plain_bm25:.3f}", ""])
    yield Table("recall by branch", rows)


def _improvements_table(report: ReportData, medium: Medium) -> Iterator[Table]:
    found = report.section(IMPROVEMENTS)
    shown = found[:_MOST_IN_BRIEF] if medium is Medium.TERMINAL else found
    if not shown:
        return
    rows = [["change", "gain", "in", "95% interval", "won", "lost", "tokens"]]
    for each in shown:
        figures = [f"{each.gain:+.3f}", each.measure, span(each.interval, "+"), str(len(each.won)), str(len(each.lost))]
        rows.append([each.name, *figures, "-" if each.tokens is None else f"x{each.tokens:.1f}"])
    notes = [f"{each.name}: {each.how}" for each in shown]
    if len(found) > 1:
        more = f", and -v shows {len(found) - len(shown)} more" if len(found) > len(shown) else ""
        notes.append(f"the gains do not add up: build one, and run again{more}")
    yield Table("what to try next", rows, notes)
