"""Any file of cases as records: JSON, YAML, Parquet, CSV or a workbook. Each reader is imported when needed."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ..errors import Problems
from ..files import display_path
from .cases import QUERY_KEYS
from .decoding import kind_of, read_text
from .records import json_records, looks_like_json, object_lines
from .values import key_of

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
        from .parquet import parquet_records

        return Source(path, "Parquet", list(enumerate(parquet_records(path), 1)))
    if kind_of(path) in WORKBOOK_KINDS:
        from .sheets import workbook_records

        return Source(path, "XLSX", workbook_records(path, columns, problems))
    text = read_text(path)
    if kind_of(path) in YAML_KINDS:
        from .yaml_files import yaml_records

        return _unfolded(Source(path, "YAML", *yaml_records(text, name)))
    if kind_of(path) in JSON_KINDS or looks_like_json(text) or not text.strip():
        records = list(json_records(text, name, problems))
        return _unfolded(Source(path, "JSON", records, object_lines(text, [record for _, record in records])))
    from .sheets import csv_table

    return Source(path, "CSV", csv_table(text, name, columns, problems))


def holds_cases(path: Path) -> bool:
    """Whether a file that may as well be qrels is one of cases."""
    if kind_of(path) in ("parquet", *YAML_KINDS, *WORKBOOK_KINDS):
        return True
    text = read_text(path)
    from .mapping.names import GOLD_COLUMNS
    from .tables import find_header

    return looks_like_json(text) or find_header(text, [QUERY_KEYS, GOLD_COLUMNS]) is not None


def _unfolded(source: Source) -> Source:
    """With a record for each case, where the file is one object that keeps them in some other way."""
    if len(source.records) != 1 or not isinstance(whole := source.records[0][1], dict):
        return source
    from .layouts import unfolded

    found = unfolded(whole, source.lines, source.name)
    if found is None:
        return source
    tool, records = found
    return Source(
        source.path, tool or source.kind, records, texts=whole.get("corpus") if tool == "LlamaIndex" else None
    )
