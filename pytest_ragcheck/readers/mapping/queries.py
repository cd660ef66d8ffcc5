"""Working out which field of a file holds the query."""

from collections.abc import Mapping, Sequence
from typing import Any

from .names import query_rank
from .rows import Row, Trail, all_rows, path_from_outside
from .survey import Column, survey

_SURVEYED = 200
_MOSTLY = 0.6


def query_paths(records: Sequence[tuple[int, Any]], lines: Mapping[int, int]) -> tuple[list[str], list[Row]]:
    """The paths that are most like the query's, and the rows that have them; with none, the longest list of rows."""
    lists = _lists_in(records, lines)
    found = {}
    for trail, rows in lists.items():
        best = _best_columns(survey(rows[:_SURVEYED]))
        if best:
            found[trail] = best
    if not found:
        return [], max(lists.values(), key=len, default=[])
    # The one object around all the cases may have an `input` of its own.
    around = []
    if len(found) > 1 and len(lists.get((), ())) == 1:
        around = [column.path for column in found.pop((), [])]
    trail = max(found, key=lambda trail: (_rank(found[trail][0]), -len(trail), len(lists[trail])))
    paths = [column.path for column in found[trail]]
    if set(paths).intersection(around):
        paths = [path_from_outside(path, trail) for path in paths]
    return paths, lists[trail]


def other_query_paths(records: Sequence[tuple[int, Any]], lines: Mapping[int, int], read: set[Trail]) -> list[str]:
    """The paths of what look like queries, in lists that are neither inside nor around those that are `read`."""
    around = {trail[:end] for trail in read for end in range(len(trail))}
    paths = []
    for trail, rows in _lists_in(records, lines).items():
        if trail in around or any(trail[: end + 1] in read for end in range(len(trail))):
            continue
        paths += [path_from_outside(column.path, trail) for column in _best_columns(survey(rows[:_SURVEYED]))]
    return paths


def _lists_in(records: Sequence[tuple[int, Any]], lines: Mapping[int, int]) -> dict[Trail, list[Row]]:
    lists: dict[Trail, list[Row]] = {}
    for row in all_rows(records, lines):
        if isinstance(row.record, Mapping):
            lists.setdefault(row.trail, []).append(row)
    return lists


def _best_columns(columns: Sequence[Column]) -> list[Column]:
    """The one that ranks highest, any that rank as high, and any that stand in for it in other rows."""
    texts = [each for each in columns if not each.list_path and not each.is_around and _rank(each)]
    best: list[Column] = []
    for column in sorted(texts, key=_rank, reverse=True):
        is_elsewhere = _rank(column) > 1 and not any(column.meets(other) for other in best)
        if not best or _rank(column) == _rank(best[0]) or is_elsewhere:
            best.append(column)
    return best


def _rank(column: Column) -> int:
    texts = [value for value in column.values if isinstance(value, str)]
    if not texts or column.is_graded or len(texts) < _MOSTLY * len(column.values):
        return 0
    questions = sum(text.rstrip().endswith(("?", "？", "؟")) for text in texts)
    return query_rank(column.path) or int(questions >= _MOSTLY * len(texts))
