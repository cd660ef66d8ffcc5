"""The records in the sheets of a workbook."""

import warnings
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Any

from ..errors import InputWarning, Problems
from ..files import display_path
from ..text.wording import clip, first_few
from .tables import HEADER_WITHIN, LONGEST_NAME, Row, fullest_row, records_under_header
from .values import key_of
from .workbooks import workbook_sheets


def workbook_records(path: Path, columns: Collection[str], problems: Problems) -> list[tuple[int, Any]]:
    """The rows of each sheet whose header names one of the `columns`."""
    name = display_path(path)
    sheets = {title: rows for title, rows in workbook_sheets(path).items() if rows}
    headers = _headers_of(sheets, columns)
    records: list[tuple[int, Any]] = []
    for title, header in headers.items():
        _warn_of_unnamed_cells(sheets[title], header, name)
        # Unlike in CSV, a cell to the right of the header cannot be a part of another cell.
        rows = [(line, cells[: len(header[1])]) for line, cells in sheets[title] if line >= header[0]]
        filled = [(line, cells + [""] * (len(header[1]) - len(cells))) for line, cells in rows if any(cells)]
        records += records_under_header(iter(filled), name, problems, "")
    if len(sheets) > 1:
        message = f"{name}: read the sheets {first_few(map(repr, headers), 10)}"
        others = [repr(title) for title in sheets if title not in headers]
        if others:
            message += f", and not {first_few(others, 10)}, where no row names the query's column"
        warnings.warn(message, InputWarning, stacklevel=1)
    return records


def _headers_of(sheets: Mapping[str, list[Row]], columns: Collection[str]) -> dict[str, Row]:
    """The header of each sheet that names a query. If none does, those of the longest sheet and of any like it."""
    headers = {}
    for title, rows in sheets.items():
        header = _row_that_names(rows, columns)
        if header is not None:
            headers[title] = header
    if headers or not sheets:
        return headers
    guessed = {title: fullest_row(rows) or rows[0] for title, rows in sheets.items()}
    _, names = guessed[max(sheets, key=lambda title: len(sheets[title]))]
    return {title: header for title, header in guessed.items() if set(header[1]) == set(names)}


def _warn_of_unnamed_cells(rows: Sequence[Row], header: Row, name: str) -> None:
    """They may be remarks, or more gold. Those to the left of the header only number the rows."""
    header_line, names = header
    named = {index for index, each in enumerate(names) if each}
    for line, cells in rows:
        unread = [cell for index, cell in enumerate(cells) if cell and index not in named and index > min(named)]
        if unread and line > header_line:
            found = f"{name}:{line}: cells with no header, such as {clip(unread[0], 40)!r}, are not read"
            warnings.warn(f"{found}; name their column, or move gold into the gold's cell", InputWarning, stacklevel=1)
            return


def _row_that_names(rows: Sequence[Row], columns: Collection[str]) -> Row | None:
    for line, cells in rows[:HEADER_WITHIN]:
        names = [key_of(cell) for cell in cells if cell]
        # A sheet of notes may name the column too, beside a sentence that explains it.
        is_header = len(names) > 1 and all(len(name) <= LONGEST_NAME for name in names)
        if is_header and any(name in columns for name in names):
            return line, cells
    return None
