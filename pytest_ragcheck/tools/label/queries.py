"""Reading the queries to label: one a line, or a log of any kind with a query column.

Repeats are merged and counted. Only what the retriever is given is kept, since a log's other columns may be private.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ...core.cases import Case
from ...core.errors import InputError, MissingError, Problems
from ...core.files import display_path
from ...core.wording import clip, count, first_few
from ...readers.cases import GOLD_KEYS, QUERY_KEYS, parse_case
from ...readers.decoding import kind_of, read_text
from ...readers.mapping.table import Table
from ...readers.paths import values_at, without
from ...readers.records import JSON_KINDS
from ...readers.sources import WORKBOOK_KINDS, YAML_KINDS, read_source
from ...readers.tables import csv_records, find_header
from ...readers.values import Fields, key_of

_COLUMNS = (*QUERY_KEYS, "user_query", "search_query", "search_term", "query_text", "queries", "questions", "q", "text")
_NAME_IT = "name it with --field query=NAME"


@dataclass
class LoggedQuery:
    """A distinct query of a log: the fields of its case, that case as yet without gold, and how often it was asked."""

    fields: dict[str, Any]
    case: Case
    times: int = 1


def is_labelled(path: Path) -> bool:
    """Whether a file is one of labelled cases, and not of queries."""
    if kind_of(path) in ("txt", "csv", "tsv") or not _has_records(path):
        return False
    for _, record in _structured_records(path, None, Problems()):
        return isinstance(record, Mapping) and any(key_of(key) in (*GOLD_KEYS, "unanswerable") for key in record)
    return False


def identity(case: Case) -> tuple[object, ...]:
    """A key that all repeats of a query share, whatever their letter case and spacing."""
    return (*case.inputs[1:], " ".join(case.query.casefold().split()))


def read_queries(path: Path, column: str | None, passed: Sequence[str]) -> tuple[list[LoggedQuery], str]:
    """The distinct queries in the file's order, and a line that says how it was read."""
    name = display_path(path)
    problems = Problems()
    records = list(_records(path, column, problems))
    problems.raise_any()
    column = column or _query_column(records, name)
    distinct: dict[object, LoggedQuery] = {}
    blank = 0
    for line, record in records:
        try:
            fields = _case_fields(record, column, passed)
            if fields is None:
                blank += 1
                continue
            case = parse_case({**fields, "unanswerable": True}, path, line, passed)
        except InputError as error:
            problems.add(f"{name}:{line}", error)
            continue
        if identity(case) in distinct:
            distinct[identity(case)].times += 1
        else:
            distinct[identity(case)] = LoggedQuery(fields, case)
    problems.raise_any()
    if not distinct:
        raise MissingError(f"{name}: there are no queries under {column!r}; write one a line, or {_NAME_IT}")

    account = f"read {count(len(distinct), 'query')} from {name}"
    if column != "query":
        account += f", under {column!r}"
    repeats = len(records) - blank - len(distinct)
    if repeats:
        account += f"; merged {count(repeats, 'repeat')}"
    if blank:
        account += f"; left out {count(blank, 'row')} with no query"
    used = {key_of(each) for each in (column, column.partition(".")[0], "scope", *passed)}
    unused = [key for key in _names(records) if key_of(key) not in used]
    if unused:
        account += f"; not copied: {first_few(unused, 8)}"
    return list(distinct.values()), account


def _records(path: Path, column: str | None, problems: Problems) -> Iterable[tuple[int, Any]]:
    if kind_of(path) in ("csv", "tsv"):
        return _rows(read_text(path), display_path(path), column, problems)
    if _has_records(path):
        return _structured_records(path, column, problems)
    return [(line, {"query": query}) for line, query in enumerate(read_text(path).split("\n"), 1) if query.strip()]


def _has_records(path: Path) -> bool:
    if kind_of(path) in ("parquet", *JSON_KINDS, *YAML_KINDS, *WORKBOOK_KINDS):
        return True
    return read_text(path).lstrip().startswith('{"')


def _structured_records(path: Path, column: str | None, problems: Problems) -> list[tuple[int, Any]]:
    """The records, however they are wrapped. A bare text is a query, as is each in a record's list of them."""
    paths = (column,) if column else _COLUMNS
    records = []
    for row in Table(read_source(path, paths, problems), paths).rows:
        if isinstance(row.record, str):
            records.append((row.line, {"query": row.record}))
            continue
        lists = [name for name in paths if any(isinstance(found.value, list) for found in values_at(row.record, name))]
        if not lists:
            records.append((row.line, row.record))
            continue
        for query in next(values_at(row.record, lists[0])).value:
            records.append((row.line, without(row.record, lists[0]) | {lists[0]: query}))
    return records


def _rows(text: str, name: str, column: str | None, problems: Problems) -> Iterable[tuple[int, Any]]:
    names = (key_of(column),) if column else _COLUMNS
    header = find_header(text, [names])
    if header is None:
        start = clip(text.strip().partition("\n")[0], 100)
        raise MissingError(f"{name}:1: no header row names the query column (the file begins {start!r}); {_NAME_IT}")
    return csv_records(text, name, header, problems)


def _names(records: list[tuple[int, Any]]) -> list[str]:
    return list(dict.fromkeys(name for _, record in records if isinstance(record, Mapping) for name in record))


def _query_column(records: list[tuple[int, Any]], name: str) -> str:
    names = _names(records)
    for key in _COLUMNS:
        for written in names:
            if key_of(written) == key:
                return written
    if not names:
        return "query"
    raise MissingError(f"{name}: no field is named query (there are {first_few(names, 12)}); {_NAME_IT}")


def _case_fields(record: Any, column: str, passed: Sequence[str]) -> dict[str, Any] | None:
    """The fields of a record that the retriever is given; None for a record with no query."""
    query = Fields(record).take(key_of(column))
    if query is None:
        query = record
        for step in column.split("."):
            if not isinstance(query, Mapping):
                return None
            query = Fields(query).take(key_of(step))
    if query is None:
        return None
    if isinstance(query, str):
        query = query.strip()
    fields = {"query": query}
    for name in ("scope", *passed):
        value = Fields(record).take(key_of(name))
        if value is not None:
            fields[name] = value
    return fields
