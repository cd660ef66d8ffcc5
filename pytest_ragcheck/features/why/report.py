"""The causes of the misses, as a table."""

from typing import NamedTuple

from ...core.verdicts import MissCause
from ...core.wording import count
from ...report.data import MissesReport, ReportData
from ...report.tables import Table


class TitledTable(NamedTuple):
    """A table under its title, with lines to go below it."""

    title: str
    table: Table
    notes: list[str]


def cause_table(report: ReportData) -> TitledTable | None:
    """How many misses each cause has, and what they are worth. None if the report gives no causes."""
    misses = report.misses
    if misses is None:
        return None
    rows = [["cause", "cases", f"{misses.measure} if mended"]]
    for cause in misses.causes:
        rows.append([cause.heading, f"{cause.n:,}", f"{cause.worth:+.3f}"])
    missed = sum(cause.n for cause in misses.causes)
    return TitledTable(f"why {missed:,} of {count(misses.n, 'case')} missed", rows, _notes(report, misses))


def _notes(report: ReportData, misses: MissesReport) -> list[str]:
    notes = []
    order = misses.perfect_order
    if round(order.value, 3) > round(misses.value, 3) or order.depth > report.k:
        reached = f"{misses.measure} {order.value:.3f}"
        if order.is_lower_bound:
            reached += " or more"
        notes.append(f"a perfect order of the top {order.depth} would give {reached}; it is {misses.value:.3f}")
    remedies = []
    for case in report.cases:
        if case.missed and case.why is not None and case.why.cause is MissCause.UNKNOWN:
            remedies.append(case.why.message)
    notes += [f"{MissCause.UNKNOWN}: {remedy}" for remedy in dict.fromkeys(remedies)]
    return notes
