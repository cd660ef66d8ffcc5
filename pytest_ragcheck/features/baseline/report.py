"""The baseline in a report: the cases that moved and, for the terminal, the verdicts of all origins as one."""

from collections.abc import Iterator, Sequence
from typing import Any

from ...core.naming import case_name, case_names
from ...core.verdicts import Status, worst
from ...core.wording import count
from ...report.blocks import Block, Cases, Command, Folded, Grid, Medium, Moves, Reworded, Text
from ...report.data import CaseReport, CheckReport, ReportData
from ...report.evidence import gold_names, why_in_brief
from ..gates import GATE
from ..health import HEALTH
from . import BASELINE
from .moves import ACCEPT, Tally
from .plots import recall_panel

_MOST_CASES = 3
_MOST_GOLD = 2


def blocks(report: ReportData, medium: Medium) -> Iterator[Block]:
    """The cases that moved in any origin, and the verdicts in the form that the medium has room for."""
    checks = [check for check in report.checks if check.kind == BASELINE.name and not check.deselected]
    tally = Tally.of(*(check.data for check in checks))
    if medium is Medium.TERMINAL:
        yield from _folded(report, checks, _MOST_CASES)
    elif medium is Medium.VERBOSE and any(check.status is Status.FAILED for check in checks):
        yield from _folded(report, checks, len(report.cases))
    elif medium is Medium.MARKDOWN:
        for check in checks:
            lines = [line for line in check.message.split("\n") if not line.startswith(("lost ", "  ", "... and "))]
            yield Reworded(check.key, "\n".join(lines))
        yield Cases("Lost gold against the baseline", set(tally.lost_gold))
        yield Cases("No longer return nothing", set(tally.lost_abstention))
    elif medium is Medium.HTML and any("lost" in check.data or "abstention" in check.data for check in checks):
        # A baseline that was not compared has no moves, which is not "0 lost".
        yield Moves(
            BASELINE.name, None, set(tally.lost), set(tally.won), set(tally.slipped), tally.net_effect(report.k)
        )
        yield from recall_panel(report)


def _folded(report: ReportData, checks: Sequence[CheckReport], most_cases: int) -> Iterator[Folded]:
    """One verdict for the origins that were compared. Any other's message says what happened instead."""
    compared = [check for check in checks if isinstance(check.data.get("remarks"), list)]
    for check in checks:
        if check not in compared and check.status is Status.PASSED:
            yield Folded([check.key], Status.PASSED, f"{check.key}  {check.message}".split("\n"))
    # A check that only an error fails is named under that error.
    own = [check for check in compared if check.data.get("fails_anyway", True)]
    if not own:
        return
    status = worst(check.status for check in own)
    if status is Status.PASSED:
        compared = own
    tally = Tally.of(*(check.data for check in compared))
    remarks = list(dict.fromkeys(str(line) for check in compared for line in check.data["remarks"]))
    lines: list[Text] = [f"baseline: {tally.net_effect(report.k)}"]
    if status is Status.PASSED:
        lines += remarks
        if tally.gained:
            lines.append("to lock this in, add --rag-update-baseline")
    else:
        lines.append(_by_origin(compared, report.k))
        lines += [*_moved_cases(report, tally, most_cases), *remarks, *_remedy(report, compared, tally)]
    yield Folded([check.key for check in own], status, lines)


def _by_origin(checks: Sequence[CheckReport], k: int) -> Grid:
    rows = [["origin", "won", "lost", "slipped", f"R@{k}", f"nDCG@{k}"]]
    for check in checks:
        tally = Tally.of(check.data)
        counts = [f"{len(ids):,}" for ids in (tally.won, tally.lost, tally.slipped)]
        rows.append([check.name, *counts, _change(check.data.get("recall")), _change(check.data.get("order"))])
    return Grid(rows)


def _change(figures: Any) -> str:
    match figures:
        case {"before": float(before), "after": float(after)}:
            return f"{before:.3f} -> {after:.3f}"
    return "-"


def _moved_cases(report: ReportData, tally: Tally, most: int) -> Iterator[str]:
    by_id = {case.id: case for case in report.cases}
    for word, ids in (("lost", tally.lost), ("slipped", tally.slipped)):
        for id in ids[:most]:
            if id in by_id:
                yield f"{word} {case_name(by_id[id], 200)}"
                yield from _what_moved(by_id[id], report.k)
        if len(ids) > most:
            yield f"and {len(ids) - most:,} more {word}"
    if tally.gained:
        yield f"gained {case_names([by_id[id] for id in tally.gained if id in by_id], 1)}"


def _what_moved(case: CaseReport, k: int) -> list[str]:
    if not case.relevant:
        return [f"  it returned nothing, and now returns {count(len(case.hits), 'hit')}"]
    if case.baseline is None:
        return []
    gone = []
    lower = []
    for name, old, new in zip(gold_names(case), case.baseline.gold_ranks, case.gold_ranks, strict=True):
        if isinstance(old, int) and new is None:
            gone.append(f"  {name}: rank {old} -> not in the top {k}")
        elif isinstance(old, int) and isinstance(new, int) and new > old:
            lower.append(f"  {name}: rank {old} -> {new}")
    why = why_in_brief(case)
    return (gone or lower)[:_MOST_GOLD] + ([f"  why: {why}"] if gone and why else [])


def _remedy(report: ReportData, checks: Sequence[CheckReport], tally: Tally) -> list[Text]:
    """The command that accepts the change, unless it would be refused or would not help."""
    if not any(check.message.endswith(f"is meant, {ACCEPT}") for check in checks):
        return []
    for check in report.checks:
        if check.kind in (GATE.name, HEALTH.name) and check.status is Status.FAILED:
            return [f"the change cannot be accepted while {check.key} fails"]
    if any(case.error for case in report.cases):
        return ["cases that met an error were not compared; fix that before you accept the change"]
    if tally.removed and report.partial:
        return ["if that is meant, run with --rag-update-baseline and nothing deselected, which drops removed cases"]
    return ["if the change is meant, accept it with", Command("--rag-update-baseline")]
