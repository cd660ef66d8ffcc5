"""Any file of cases as records: JSON, YAML, Parquet, CSV or a workbook. Each reader is imported when needed."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ..errors import InputError, Problems
from ..files import display_path
from ..text.wording import clip
from .cases import QUERY_KEYS
from .decoding import kind_of, read_text
from .records import json_records, looks_like_json, object_lines
from .values import Fields, key_of

JSON_KINDS = ("json", "jsonl", "ndjson")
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
        from .parquet import parquet_records

        return Source(path, "Parquet", list(enumerate(parquet_records(path), 1)))
    if kind_of(path) in WORKBOOK_KINDS:
        from .workbook_records import workbook_records

        return Source(path, "XLSX", workbook_records(path, columns, problems))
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
    from .sheet_gold import GOLD_COLUMNS
    from .tables import find_header

    return looks_like_json(text) or find_header(text, [QUERY_KEYS, GOLD_COLUMNS]) is not None


def _unfolded(source: Source) -> Source:
    """With a record for each case, where the file is one object that keeps them by column, by query or as requests."""
    if len(source.records) != 1 or not isinstance(source.records[0][1], dict):
        return source
    _, whole = source.records[0]
    from .rank_eval import rank_eval_records

    requests = rank_eval_records(whole, source.lines, source.name)
    if requests is not None:
        return Source(source.path, "_rank_eval", requests)
    # LlamaIndex keeps its queries, corpus and relevant_docs by id, and is read as a whole.
    if "relevant_docs" in whole and isinstance(whole.get("queries"), dict):
        return source
    rows = _rows_of_columns(whole) or _rows_by_query(whole)
    if rows is None:
        return source
    return Source(source.path, source.kind, list(enumerate(rows, 1)))


def _rows_by_query(whole: dict[str, Any]) -> list[dict[str, Any]] | None:
    """The rows of an object whose keys are the queries. One that begins with an underscore is a remark."""
    queries = [key for key in whole if not key.startswith("_")]
    from .mapping.looks import grades_by_name, word_count

    if sum(word_count(query) > 1 for query in queries) <= len(queries) / 2:
        return None
    rows = []
    for query in queries:
        value = whole[query]
        if isinstance(value, list) and any(isinstance(item, dict) and Fields(item).has(*QUERY_KEYS) for item in value):
            return None
        if isinstance(value, dict) and grades_by_name(value) is None:
            if Fields(value).has(*QUERY_KEYS):
                return None
            rows.append({"query": query} | value)
        else:
            rows.append({"query": query, "relevant": value})
    return rows


def _rows_of_columns(table: dict[str, Any]) -> list[dict[str, Any]] | None:
    """The rows of a table as pandas or Hugging Face's datasets keep one. None for any other object."""
    if isinstance(table.get("columns"), list) and isinstance(table.get("data"), list):
        names = table["columns"]
        if all(isinstance(row, list) and len(row) == len(names) for row in table["data"]):
            return [dict(zip(map(str, names), row, strict=True)) for row in table["data"]]
    columns = {}
    for name, column in table.items():
        if isinstance(column, list):
            column = dict(enumerate(column))
        if not isinstance(column, dict):
            return None
        columns[name] = column
    for name, queries in columns.items():
        is_query = key_of(name).removesuffix("s") in (*QUERY_KEYS, "querie")
        if is_query and all(isinstance(query, str) for query in queries.values()):
            break
    else:
        return None
    if not queries or any(column.keys() != queries.keys() for column in columns.values()):
        return None
    return [{name: column[label] for name, column in columns.items()} for label in queries]


def _csv_records(text: str, name: str, columns: Collection[str], problems: Problems) -> list[tuple[int, Any]]:
    from .sheet_gold import GOLD_COLUMNS
    from .tables import csv_rows, find_header, guess_header, records_under_header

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
    return list(records_under_header(csv_rows(text, name, separator, line), name, problems, remedy))
