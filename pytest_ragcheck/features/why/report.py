"""The section `misses` of a report, and its table of causes."""

from collections.abc import Iterator
from dataclasses import dataclass

from ...core.verdicts import MissCause, heading_of_cause
from ...core.wording import count, see_entry
from ...report.blocks import Block, Medium, Note, Panel, Place, Table
from ...report.data import ReportData
from . import MISSES


@dataclass(frozen=True)
class CauseCount:
    """The `n` misses that have one cause. `worth` is how far the mean would rise if their gold came first."""

    cause: MissCause
    stage: str | None
    n: int
    worth: float

    @property
    def heading(self) -> str:
        """The cause, with its stage if it has one."""
        return heading_of_cause(self.cause, self.stage)


@dataclass(frozen=True)
class PerfectOrder:
    """The mean if the gold among the top `depth` came first. It is a lower bound if some case's top is not known."""

    depth: int
    value: float
    is_lower_bound: bool


@dataclass(frozen=True)
class MissesReport:
    """The causes of the misses among the `n` answerable cases that ran, whose mean `measure` is `value`."""

    n: int
    measure: str
    value: float
    causes: tuple[CauseCount, ...]
    perfect_order: PerfectOrder
    # The further searches that --rag-why drew on.
    searches: int
    # The misses among whose hits is the chunk before or after the gold.
    next_to_gold: int = 0


def blocks(report: ReportData, medium: Medium) -> Iterator[Block]:
    """How many misses each cause has and, with room for it or under --rag-why, what they are worth."""
    misses = report.section(MISSES)
    if misses is None:
        return
    missed = sum(cause.n for cause in misses.causes)
    if medium is Medium.TERMINAL and not misses.searches:
        yield Note(f"{missed:,} of {count(misses.n, 'case')} missed: {_in_brief(report, misses)}", Place.FIRST)
        return
    rows = [["cause", "cases", f"{misses.measure} if fixed"]]
    for cause in misses.causes:
        rows.append([cause.heading, f"{cause.n:,}", f"{cause.worth:+.3f}"])
    table = Table(f"why {missed:,} of {count(misses.n, 'case')} missed", rows, _notes(report, misses))
    yield Panel("causes", [table], Place.FIRST)
    if misses.searches:
        yield Note(f"--rag-why drew on {count(misses.searches, 'further search')}")


def _in_brief(report: ReportData, misses: MissesReport) -> str:
    """The causes with their counts, and last what would tell those that are unknown."""
    causes = [f"{each.n:,} {each.heading}" for each in misses.causes if each.cause is not MissCause.UNKNOWN]
    unknown = sum(each.n for each in misses.causes if each.cause is MissCause.UNKNOWN)
    if unknown:
        causes.append(f"{f'{unknown:,}' if causes else 'cause'} unknown ({''.join(_what_would_tell(report)[:1])})")
    return "; ".join([", ".join(causes), *_next_to_gold(misses)])


def _next_to_gold(misses: MissesReport) -> list[str]:
    return [f"{misses.next_to_gold:,} had the chunk next to the gold"] if misses.next_to_gold else []


def _what_would_tell(report: ReportData) -> list[str]:
    unknown = [case.why for case in report.cases if case.missed and case.why and case.why.cause is MissCause.UNKNOWN]
    return list(dict.fromkeys(why.message for why in unknown))


def _notes(report: ReportData, misses: MissesReport) -> list[str]:
    notes = _next_to_gold(misses)
    order = misses.perfect_order
    if round(order.value, 3) > round(misses.value, 3) or order.depth > report.k:
        reached = f"{misses.measure} {order.value:.3f}"
        if order.is_lower_bound:
            reached += " or more"
        notes.append(f"a perfect order of the top {order.depth} would give {reached}; it is {misses.value:.3f}")
    notes += [f"{MissCause.UNKNOWN}: {remedy}" for remedy in _what_would_tell(report)]
    return [*notes, see_entry(*(each.cause for each in misses.causes))]
