"""The cases that were lost against the baseline, as blocks of a report."""

from collections.abc import Iterator, Mapping

from ...report.blocks import Block, Cases, Medium, Moves, Reworded
from ...report.data import ReportData
from . import BASELINE
from .plots import recall_panel


def blocks(report: ReportData, medium: Medium) -> Iterator[Block]:
    """The lost cases of every origin, and each verdict without its own list of them."""
    gold: set[str] = set()
    abstention: set[str] = set()
    slipped: set[str] = set()
    won: set[str] = set()
    for check in report.checks:
        if check.kind == BASELINE.name:
            gold.update(_ids_under("lost", check.data))
            abstention.update(_ids_under("lost", check.data.get("abstention")))
            slipped.update(_ids_under("slipped", check.data))
            won.update(_ids_under("won", check.data))
            lines = [line for line in check.message.split("\n") if not line.startswith(("lost ", "  ", "... and "))]
            yield Reworded(check.key, "\n".join(lines))
    yield Cases("Lost gold against the baseline", gold)
    yield Cases("No longer return nothing", abstention)
    if medium is Medium.HTML:
        yield Moves(BASELINE.name, None, gold | abstention, won, slipped)
        yield from recall_panel(report)


def _ids_under(key: str, figures: object) -> list[str]:
    """The ids listed under a key. A check's own figures may have any type in a report that was read."""
    if isinstance(figures, Mapping) and isinstance(figures.get(key), list):
        return list(map(str, figures[key]))
    return []
