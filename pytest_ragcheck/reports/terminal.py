"""The summary at the end of a pytest run."""

import shutil
import sys
from collections.abc import Iterator, Sequence

from ..checks.cases import evidence
from ..running.runs import Result
from ..scoring.measures import reported_ranks
from ..text.wording import count, first_few
from .tables import (
    STATUS_WORDS,
    Data,
    aligned,
    cohort_table,
    collection_table,
    remarks,
    variant_tables,
    verdicts,
    whole_cohorts,
)

_BAR = 16
_COLOURS = {"failed": "red", "advisory": "yellow", "passed": "green", "not_checked": None}

# Text, and its colour.
Line = tuple[str, str | None]


def terminal_lines(data: Data, misses: Sequence[Result], most_misses: int) -> Iterator[Line]:
    blocks = [list(_misses(misses, most_misses)), *_recall_by_rank(data)]
    if names := whole_cohorts(data):
        blocks.append(aligned(cohort_table(data, names)))
    if names and (collections := collection_table(data)):
        blocks.append([*aligned(collections[0]), collections[1]])
    blocks += ([title, *aligned(table), *moved] for title, table, moved in variant_tables(data))
    for block in filter(None, blocks):
        yield from ((text, None) for text in (*block, ""))
    yield from _verdicts(data)
    yield from ((text, None) for text in remarks(data))


def _misses(misses: Sequence[Result], most: int) -> Iterator[str]:
    for result in misses[:most]:
        yield f"missed {result.case.id} ({result.case.origin})"
        yield from (f"  {line}" for line in evidence(result))
    if len(misses) > most:
        rest = first_few(each.case.id for each in misses[most:])
        yield f"and {count(len(misses) - most, 'more miss')}, shown with -v: {rest}"


def _recall_by_rank(data: Data) -> Iterator[list[str]]:
    """A column for each origin, in as many blocks as the terminal's width needs."""
    ranks, room = reported_ranks(data["k"]), shutil.get_terminal_size().columns
    labels = [label.ljust(len(f"R@{ranks[-1]}")) for label in ("", *(f"R@{rank}" for rank in ranks))]
    block = labels
    for name in whole_cohorts(data, origins_only=True):
        if name == "all":
            continue
        cohort = data["cohorts"][name]
        values = [cohort["measures"][f"R@{rank}"] for rank in ranks]
        column = [f"{name} (n={cohort['n']})", *(f"{value:.3f} {_bar(value)}" for value in values)]
        width = max(map(len, column))
        if block is not labels and len(block[0]) + 2 + width > room:
            yield [line.rstrip() for line in block]
            block = labels
        block = [f"{line}  {cell.ljust(width)}" for line, cell in zip(block, column, strict=True)]
    if block is not labels:
        yield [line.rstrip() for line in block]


def _bar(value: float) -> str:
    full, empty = "█·" if (sys.stdout.encoding or "").lower().startswith("utf") else "#."
    return (full * round(value * _BAR)).ljust(_BAR, empty)


def _verdicts(data: Data) -> Iterator[Line]:
    deselected, healthy = [], []
    for check in verdicts(data):
        name, status = f"{check['kind']}[{check['name']}]", check["status"]
        if check["message"] == "deselected":
            deselected.append(check)
        elif status == "passed" and check["kind"] == "health":
            healthy.append(check["name"])
        elif status != "passed" or check["kind"] != "sweep":
            first, *rest = check["message"].split("\n")
            yield f"{STATUS_WORDS[status]:<12}{name}  {first}", _COLOURS[status]
            # The rest of a failure stands with its item.
            yield from ((f"{'':<12}{line}", None) for line in rest if status != "failed")
    if healthy:
        yield f"{'passed':<12}health: {', '.join(healthy)}", "green"
    for kind in dict.fromkeys(check["kind"] for check in deselected):
        names = ", ".join(check["name"] for check in deselected if check["kind"] == kind)
        yield f"{'deselected':<12}{kind}: {names}", None
