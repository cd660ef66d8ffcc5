"""Cases from a spreadsheet, in which a cell may hold a list."""

import warnings
from collections.abc import Iterator, Sequence
from typing import Any

from ..errors import InputError, InputWarning, Problems
from ..text.wording import count
from .cells import cell_grade, cell_list, is_blank
from .merging import RowMerger
from .misreading import GRADE_COLUMNS
from .sheet_gold import GOLD_COLUMNS, GoldColumns, take_gold
from .tables import plain_number
from .values import Fields, key_of

_LIST_COLUMNS = ("tags", "scope", "forbidden")

Rows = Sequence[tuple[int, dict[str, str]]]


def sheet_records(
    rows: Rows, name: str, problems: Problems, passed: Sequence[str] = ()
) -> Iterator[tuple[int, dict[str, Any]]]:
    """Each case's record with its first line, from a sheet whose columns have our names."""
    has_gold_column = any(Fields(row).has(*GOLD_COLUMNS) for _, row in rows)
    columns = GoldColumns.of([row for _, row in rows], has_gold_column)
    merger = RowMerger(name, columns.grade, passed)
    for line, row in rows:
        try:
            fields = Fields(row)
            gold = take_gold(fields, columns)
            if columns.grade:
                gold = _graded(gold, fields.take(columns.grade), columns.grade)
            merger.add(line, other_cells(fields), gold)
        except InputError as error:
            problems.add(f"{name}:{line}", error)
    _warn_of_cells(rows, name, columns)
    yield from merger.records()


def _graded(gold: list[Any], cell: str | None, column: str) -> list[Any]:
    """The entries with the row's grade. If it has none, only those that have their own."""
    entries = []
    for entry in gold:
        if not isinstance(entry, dict):
            entry = {"id": entry}
        if cell and not is_blank(cell):
            entries.append(entry | {"grade": cell_grade(cell, column)})
        elif "grade" in entry:
            entries.append(entry)
    return entries


def _warn_of_cells(rows: Rows, name: str, columns: GoldColumns) -> None:
    """Say how cells were read that could have been meant otherwise."""
    several_lines = []
    for line, row in rows:
        fields = Fields(row)
        contexts = fields.take("reference_contexts")
        if contexts and "\n" in contexts and not contexts.startswith("[") and not fields.take(*GOLD_COLUMNS):
            several_lines.append(line)
    if several_lines:
        found = f"reference_contexts with line breaks is read as one quote, in {count(len(several_lines), 'row')}"
        _warn(f'{name}:{several_lines[0]}: {found}; write several as ["...", "..."], or give each a row')
    if rows and columns.grade is None:
        for column in rows[0][1]:
            if key_of(column) in GRADE_COLUMNS and not any(row.get(column) for _, row in rows):
                _warn(
                    f"{name}: the column {column!r} is empty, so all gold counts as relevant; fill it in or remove it"
                )


def _warn(message: str) -> None:
    warnings.warn(message, InputWarning, stacklevel=1)


def other_cells(fields: Fields) -> dict[str, Any]:
    """The cells that are left and not blank, with those of list columns split."""
    lists = {}
    for key in _LIST_COLUMNS:
        cell = fields.take(key)
        if cell:
            lists[key] = cell_list(cell)
    filled = {}
    for key, cell in fields.rest().items():
        if key_of(key) == "within":
            cell = plain_number(cell)
        if cell:
            filled[key] = cell
    return filled | lists
