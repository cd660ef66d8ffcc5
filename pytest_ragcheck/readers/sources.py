"""Any file of cases as records with their lines: JSON, YAML, Parquet, CSV or a workbook.

Nothing here knows what a field means, except that a sheet's header is the row that names the query. The readers that
need a large library are imported only when a file needs them.
"""

import re
import warnings
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ..core.errors import FormatError, InputWarning, MissingError, Problems
from ..core.files import display_path
from ..core.wording import clip, first_few
from .cases import QUERY_KEYS
from .decoding import kind_of, read_text
from .layouts import unfolded
from .mapping.names import GOLD_COLUMNS
from .records import JSON_KINDS, json_records, looks_like_json, object_lines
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

YAML_KINDS = ("yaml", "yml")
WORKBOOK_KINDS = ("xlsx", "xlsm")


@dataclass(frozen=True)
class Source:
    """A file's records with their lines. In a sheet, every value is the text of a cell."""

    path: Path
    kind: str
    records: Sequence[tuple[int, Any]]
    # The line of each object inside the records, by its id().
    lines: Mapping[int, int] = field(default_factory=dict)
    # The texts of the passages by their ids, where the file has those too.
    texts: Mapping[str, Any] | None = None

    @property
    def name(self) -> str:
        """The file, for messages."""
        return display_path(self.path)

    @property
    def is_sheet(self) -> bool:
        """Whether its records are rows of cells."""
        return self.kind in ("CSV", "XLSX")


def read_source(path: Path, query_paths: Sequence[str], problems: Problems) -> Source:
    """The file's records. A sheet's header is the first row that names a query. Broken records go to `problems`."""
    name = display_path(path)
    columns = {key_of(path) for path in query_paths} | {key_of(path.partition(".")[0]) for path in query_paths}
    if kind_of(path) == "parquet":
        from .parquet import parquet_rows

        return Source(path, "Parquet", list(enumerate(parquet_rows(path, with_vectors=True), 1)))
    if kind_of(path) in WORKBOOK_KINDS:
        return Source(path, "XLSX", _workbook_records(path, columns, problems))
    text = read_text(path)
    if kind_of(path) in YAML_KINDS:
        from .yaml_files import yaml_records

        return _unfolded(Source(path, "YAML", *yaml_records(text, name)))
    if kind_of(path) in JSON_KINDS or looks_like_json(text) or not text.strip():
        records = list(json_records(text, name, problems))
        return _unfolded(Source(path, "JSON", records, object_lines(text, [record for _, record in records])))
    return Source(path, "CSV", _csv_records(text, name, columns, problems))


def holds_cases(path: Path) -> bool:
    """Whether a file that may as well be qrels is one of cases."""
    if kind_of(path) in ("parquet", *YAML_KINDS, *WORKBOOK_KINDS):
        return True
    text = read_text(path)
    return looks_like_json(text) or find_header(text, [QUERY_KEYS, GOLD_COLUMNS]) is not None


def _csv_records(text: str, name: str, columns: Collection[str], problems: Problems) -> list[tuple[int, Any]]:
    """The rows under the first line that names one of the `columns`, or else under the first that is as full as any."""
    header = find_header(text, [columns, GOLD_COLUMNS]) or find_header(text, [columns])
    if header is None and re.search(r"<top(ic)?\b|\A\s*\d+\t", text):
        raise FormatError(f"{name} looks like TREC topics; rag-cases import reads them with --qrels FILE")
    header = header or guess_header(text)
    if header is None:
        start = clip(text.strip().partition("\n")[0], 60)
        remedy = "cases are JSON, YAML, Parquet, or a sheet with a header; for bare queries, use rag-cases label"
        raise MissingError(f"{name}:1: no header row names 'query' (the file begins {start!r}); {remedy}")
    separator, line = header
    (first_line, names), *rows = csv_rows(text, name, separator, line)
    return list(records_under_header([(first_line, _all_named(names, len(names))), *rows], name, problems, separator))


def _workbook_records(path: Path, columns: Collection[str], problems: Problems) -> list[tuple[int, Any]]:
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
        under = records_under_header([(header_line, header), *rows], name, problems)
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
    """The header with a name for each of `width` columns, since one with no name may contain judgments."""
    return [name or f"column_{number}" for number, name in enumerate(names + [""] * (width - len(names)), 1)]


def _row_that_names(rows: Sequence[Row], columns: Collection[str]) -> Row | None:
    for line, cells in rows[:HEADER_WITHIN]:
        names = [key_of(cell) for cell in cells if cell]
        # A sheet of notes may name the column too, beside a sentence that explains it.
        is_header = len(names) > 1 and all(len(name) <= LONGEST_NAME for name in names)
        if is_header and any(name in columns for name in names):
            return line, cells
    return None


def _unfolded(source: Source) -> Source:
    """The source with a record for each case, where the file is one object that keeps them in some other way."""
    if len(source.records) != 1 or not isinstance(whole := source.records[0][1], dict):
        return source
    found = unfolded(whole, source.lines, source.name)
    if found is None:
        return source
    tool, records = found
    texts = whole.get("corpus") if tool == "LlamaIndex" else None
    return Source(source.path, tool or source.kind, records, texts=texts)
