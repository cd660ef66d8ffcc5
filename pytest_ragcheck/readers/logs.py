"""Reading a log of queries: one a line, or a log of any kind with a query column.

Repeats are merged and counted. Only what the retriever is given is kept, since a log's other columns may be private.
"""

import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from ..core.cases import Case
from ..core.dataset import Log, LoggedQuery
from ..core.errors import InputError, MissingError, Problems, reworded
from ..core.files import display_path
from ..core.wording import count, excerpt, first_few
from .cases import GOLD_KEYS, QUERY_KEYS, parse_case
from .decoding import kind_of, read_text
from .mapping.table import Table
from .paths import is_empty, values_at, without
from .records import JSON_KINDS
from .sources import WORKBOOK_KINDS, YAML_KINDS, read_source
from .tables import csv_records, find_header
from .values import Fields, as_whole, key_of

_COLUMNS = (*QUERY_KEYS, "user_query", "search_query", "search_term", "query_text", "queries", "questions", "q", "text")
_COUNTS = ("frequency", "freq", "times", "searches", "count")
# A stored run finds a query by this.
_IDS = ("query_id", "qid", "id", "_id")
_NAME_IT = "name it with --field query=NAME (in pytest, --rag-field)"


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


def read_log(path: Path, column: str | None, passed: Sequence[str]) -> Log:
    """The distinct queries in the file's order. In a log that is already counted, the counts add up."""
    name = display_path(path)
    problems = Problems()
    records = list(_records(path, column, problems))
    problems.raise_any()
    names = _names(records)
    column = column or _query_column(names, name)
    counts, ids = (_first_of(names, keys) for keys in (_COUNTS, _IDS))
    written: dict[str, LoggedQuery] = {}
    rows: list[tuple[int, Any, LoggedQuery]] = []
    distinct: dict[object, LoggedQuery] = {}
    for line, record in records:
        try:
            fields = _case_fields(record, column, passed)
            if fields is None:
                continue
            # To parse a case takes far longer than this, and most rows of a log are repeats.
            key = repr(fields)
            if key not in written:
                case = parse_case({**fields, "unanswerable": True}, path, line, passed)
                own_id = str(record[ids]).strip() if ids and not is_empty(record.get(ids)) else None
                written[key] = distinct.setdefault(identity(case), LoggedQuery(case, fields, 0, own_id))
            rows.append((line, record, written[key]))
        except InputError as error:
            problems.add(f"{name}:{line}", error)
    # Beside a query that is repeated, a plain "count" may be something else, such as the number of its results.
    is_unclear = counts is not None and key_of(counts) == "count" and len(written) < len(rows)
    counts = None if is_unclear else counts
    for line, record, logged in rows:
        try:
            logged.times += as_whole(record.get(counts), counts, 1) if counts else 1
        except InputError as error:
            problems.add(f"{name}:{line}", reworded(error, f"{error}; it is read as how often the query was asked"))
    problems.raise_any()
    if counts and len(distinct) > 1 and _is_the_total(rows[-1][2], distinct.values()):
        del distinct[identity(rows.pop()[2].case)]
    if not distinct:
        raise MissingError(f"{name}: there are no queries under {column!r}; write one a line, or {_NAME_IT}")

    account = f"read {count(len(distinct), 'query')} from {name}"
    if column != "query":
        account += f", under {column!r}"
    if counts:
        account += f", each asked as often as {counts!r} says"
    if is_unclear:
        account += "; as queries repeat, each row counts once (to weigh them by 'count', call it 'frequency')"
    if len(rows) > len(distinct):
        account += f"; merged {count(len(rows) - len(distinct), 'repeat')}"
    if len(records) > len(rows):
        account += f"; left out {count(len(records) - len(rows), 'row')} with no query"
    used = {key_of(each) for each in (column, column.partition(".")[0], "scope", counts or "", *passed)}
    unused = [key for key in names if key_of(key) not in used]
    if unused:
        account += f"; not copied: {first_few(unused, 8)}"
    return Log(list(distinct.values()), account)


def _is_the_total(last: LoggedQuery, every: Iterable[LoggedQuery]) -> bool:
    """Whether the last row calls itself a total, and is that of the others."""
    return "total" in last.case.query.casefold() and 2 * last.times == sum(logged.times for logged in every)


def _records(path: Path, column: str | None, problems: Problems) -> Iterable[tuple[int, Any]]:
    if kind_of(path) in ("csv", "tsv"):
        return _rows(read_text(path), display_path(path), column, problems)
    if _has_records(path):
        return _structured_records(path, column, problems)
    return [(line, {"query": query}) for line, query in enumerate(read_text(path).split("\n"), 1) if query.strip()]


def _has_records(path: Path) -> bool:
    if kind_of(path) in ("parquet", *JSON_KINDS, *YAML_KINDS, *WORKBOOK_KINDS):
        return True
    return bool(re.match(r'\s*\{\s*"', read_text(path)))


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
        start = excerpt(text.strip().partition("\n")[0], 100)
        raise MissingError(f"{name}:1: no header row names the query column (the file begins {start!r}); {_NAME_IT}")
    return csv_records(text, name, header, problems)


def _names(records: list[tuple[int, Any]]) -> list[str]:
    return list(dict.fromkeys(name for _, record in records if isinstance(record, Mapping) for name in record))


def _first_of(names: Sequence[str], keys: Sequence[str]) -> str | None:
    """The name, as it is written, of the first of these keys that the log has."""
    return next((written for key in keys for written in names if key_of(written) == key), None)


def _query_column(names: Sequence[str], file: str) -> str:
    column = _first_of(names, _COLUMNS) if names else "query"
    if column is None:
        raise MissingError(f"{file}: no field is named query (there are {first_few(names, 12)}); {_NAME_IT}")
    return column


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
