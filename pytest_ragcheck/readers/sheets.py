"""The records in a spreadsheet of cases: finding its header, and naming each cell by it."""

import re
import warnings
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Any

from ..errors import InputError, InputWarning, Problems
from ..files import display_path
from ..text.wording import clip, first_few
from .mapping.names import GOLD_COLUMNS
from .tables import (
    HEADER_WITHIN,
    LONGEST_NAME,
    Row,
    csv_rows,
    find_header,
    fullest_row,
    guess_header,
    records_under_header,
)
from .values import key_of


def csv_table(text: str, name: str, columns: Collection[str], problems: Problems) -> list[tuple[int, Any]]:
    """The rows under the first line that names one of the `columns`, or else under the first that is as full as any."""
    header = find_header(text, [columns, GOLD_COLUMNS]) or find_header(text, [columns])
    if header is None and re.search(r"<top(ic)?\b|\A\s*\d+\t", text):
        raise InputError(f"{name} looks like TREC topics; rag-cases import reads them with --qrels FILE")
    header = header or guess_header(text)
    if header is None:
        start = clip(text.strip().partition("\n")[0], 60)
        remedy = "cases are JSON, YAML, Parquet, or a sheet with a header; for bare queries, use rag-cases label"
        raise InputError(f"{name}:1: no header row names 'query' (the file begins {start!r}); {remedy}")
    separator, line = header
    remedy = f"put quotes around a cell that holds {separator!r}"
    (first_line, names), *rows = csv_rows(text, name, separator, line)
    return list(
        records_under_header(iter([(first_line, _all_named(names, len(names))), *rows]), name, problems, remedy)
    )


def workbook_records(path: Path, columns: Collection[str], problems: Problems) -> list[tuple[int, Any]]:
    """The rows of each sheet whose header names one of the `columns`. If there are several, each has `sheet`."""
    from .workbooks import workbook_sheets

    name = display_path(path)
    sheets = {title: rows for title, rows in workbook_sheets(path).items() if rows}
    headers = _headers_of(sheets, columns)
    records: list[tuple[int, Any]] = []
    for title, (header_line, names) in headers.items():
        rows = [(line, cells + [""] * (len(names) - len(cells))) for line, cells in sheets[title] if line > header_line]
        # Unlike in CSV, a cell to the right of the header cannot be a part of another cell.
        header = _all_named(names, max((len(cells) for _, cells in rows), default=0))
        own = {"sheet": title} if len(headers) > 1 and "sheet" not in map(key_of, names) else {}
        under = records_under_header(iter([(header_line, header), *rows]), name, problems, "")
        records += [(line, record | own) for line, record in under]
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


def _all_named(names: list[str], width: int) -> list[str]:
    """A column with no name may hold judgments, so it gets one. Those left of the header only number the rows."""
    first = next(index for index, name in enumerate(names) if name)
    padded = names + [""] * (width - len(names))
    return [name or (f"column_{index + 1}" if index > first else "") for index, name in enumerate(padded)]


def _row_that_names(rows: Sequence[Row], columns: Collection[str]) -> Row | None:
    for line, cells in rows[:HEADER_WITHIN]:
        names = [key_of(cell) for cell in cells if cell]
        # A sheet of notes may name the column too, beside a sentence that explains it.
        is_header = len(names) > 1 and all(len(name) <= LONGEST_NAME for name in names)
        if is_header and any(name in columns for name in names):
            return line, cells
    return None
