"""Cases from a spreadsheet saved as CSV, in which a cell may hold a list and a case may take several rows."""

import json
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from ..errors import InputError, InputWarning, Problems
from ..model.cases import RULE_KEYS
from ..text.wording import clip, count, first_few
from .cases import QUERY_KEYS
from .cells import cell_grade, cell_list, is_blank
from .misreading import GRADE_COLUMNS, may_be_grade, may_be_page
from .sheet_gold import GOLD_COLUMNS, RESULT_COLUMNS, GoldColumns, take_gold
from .tables import csv_records, find_header, plain_number
from .values import Fields, as_flag, key_of

_LIST_COLUMNS = ("tags", "scope", "forbidden")

Rows = Sequence[tuple[int, dict[str, str]]]


@dataclass
class _Draft:
    """The rows of one case, so far."""

    line: int
    query: str
    # The distinct values that its rows have in each column.
    values: dict[str, list[Any]] = field(default_factory=dict)
    gold: list[Any] = field(default_factory=list)

    def add(self, record: dict[str, Any], gold: list[Any]) -> None:
        for column, value in record.items():
            values = self.values.setdefault(column, [])
            if value in values:
                continue
            if values:
                self._check_may_differ(column, value)
            values.append(value)
        self.gold += gold

    def record(self) -> dict[str, Any]:
        record = {}
        for column, values in self.values.items():
            record[column] = values
            if len(values) == 1:
                record[column] = values[0]
        return record | {"gold": self.gold}

    def _check_may_differ(self, column: str, value: object) -> None:
        differs = f"line {self.line} has the same query and another {column!r}"
        if key_of(column) in RULE_KEYS:
            raise InputError(f"{differs}; make them the same, or give each case its own id")
        if may_be_page(column, value):
            raise InputError(f"{differs}; name that column page, beside a doc column, or remove it")
        if may_be_grade(column, value):
            raise InputError(f"{differs}; make that the one column named grade, with whole numbers, or remove it")


def sheet_records(text: str, name: str, problems: Problems) -> Iterator[tuple[int, dict[str, Any]]]:
    """Each case's record with its first line. Rows with the same id, query and scope are one case."""
    needed = [QUERY_KEYS, GOLD_COLUMNS]
    has_gold_column = find_header(text, needed) is not None
    if not has_gold_column:
        needed = [QUERY_KEYS, (*GOLD_COLUMNS, *RESULT_COLUMNS)]
    rows = list(csv_records(text, name, needed, problems))
    columns = GoldColumns.of([row for _, row in rows], has_gold_column)
    drafts: dict[str, _Draft] = {}
    unrated = []
    for line, row in rows:
        try:
            fields = Fields(row)
            gold = take_gold(fields, columns)
            is_unanswerable = _is_unanswerable(row)
            if columns.grade:
                gold = _graded(gold, fields.take(columns.grade), columns.grade)
                if not gold and not is_unanswerable:
                    unrated.append(line)
            record = _other_fields(fields)
            _draft_for(record, line, drafts).add(record, gold)
        except InputError as error:
            problems.add(f"{name}:{line}", error)
    if unrated:
        lines = f"{count(len(unrated), 'unrated row')} (line {first_few(unrated)})"
        _warn(f"{name}: left out {lines}; to keep a row, fill in its gold and its {columns.grade}")
    _warn_of_cells(rows, name, columns)
    yield from _judged(list(drafts.values()), name, columns)


def _is_unanswerable(row: dict[str, Any]) -> bool:
    flag = Fields(row).take("unanswerable")
    return flag is not None and as_flag(flag, "unanswerable")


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


def _draft_for(record: dict[str, Any], line: int, drafts: dict[str, _Draft]) -> _Draft:
    fields = Fields(record)
    query = fields.take(*QUERY_KEYS)
    key = json.dumps([fields.take("id", "_id"), query, fields.take("scope")])
    if key not in drafts:
        drafts[key] = _Draft(line, query or "")
    return drafts[key]


def _judged(drafts: Sequence[_Draft], name: str, columns: GoldColumns) -> Iterator[tuple[int, dict[str, Any]]]:
    """In a sheet of judgments, a query may well have none that is relevant. Such a one is left out."""
    left_out = []
    for draft in drafts:
        record = draft.record()
        # One with a rule to keep is not dropped: parsing it says what it lacks.
        has_rules = _is_unanswerable(record) or Fields(record).take("forbidden", "within") is not None
        if columns.grade and draft.query and not has_rules and all(map(_is_irrelevant, draft.gold)):
            left_out.append(repr(clip(draft.query, 40)))
        else:
            yield draft.line, record
    if left_out:
        _warn(f"{name}: left out {count(len(left_out), 'query')} with no relevant judgment: {first_few(left_out)}")


def _is_irrelevant(entry: dict[str, Any]) -> bool:
    return isinstance(entry["grade"], int | float) and entry["grade"] < 1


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


def _other_fields(fields: Fields) -> dict[str, Any]:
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
