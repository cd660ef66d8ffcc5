"""Any file of cases as records: JSON, YAML, Parquet, CSV or a workbook. Each reader is imported when needed.

The records in a spreadsheet of cases: finding its header, and naming each cell by it.

Files that are one object, and keep their cases in no list of records: by column, by query, or as some tool does.
"""

import re
import warnings
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ..core.errors import InputError, InputWarning, Problems, at
from ..core.files import display_path
from ..core.wording import clip, first_few
from .cases import QUERY_KEYS
from .cells import is_file, word_count
from .decoding import kind_of, read_text
from .mapping.field_map import GOLD_COLUMNS
from .paths import walk
from .records import json_records, looks_like_json, object_lines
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
from .values import Fields, all_numbers, as_ids, as_list, as_whole, key_of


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
    """A column with no name may hold judgments, so it gets one."""
    return [name or f"column_{number}" for number, name in enumerate(names + [""] * (width - len(names)), 1)]


def _row_that_names(rows: Sequence[Row], columns: Collection[str]) -> Row | None:
    for line, cells in rows[:HEADER_WITHIN]:
        names = [key_of(cell) for cell in cells if cell]
        # A sheet of notes may name the column too, beside a sentence that explains it.
        is_header = len(names) > 1 and all(len(name) <= LONGEST_NAME for name in names)
        if is_header and any(name in columns for name in names):
            return line, cells
    return None


# Clauses that take the query under "query", and those that take it under the name of a field.
_TEXT_CLAUSES = ("multi_match", "query_string", "simple_query_string", "combined_fields", "semantic", "sparse_vector")
_FIELD_CLAUSES = ("match", "match_phrase", "match_phrase_prefix", "match_bool_prefix")
_TEXT_KEYS = ("query_text", "model_text", "inference_text")
_PARAMETERS = ("query", "query_string", "query_text", "q", "keywords", "text")
_NOT_SEARCHED = ("filter", "must_not", "post_filter", "aggs", "highlight")
_RANDOM_ID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")


def unfolded(whole: dict[str, Any], lines: Mapping[int, int], name: str) -> tuple[str, list[tuple[int, Any]]] | None:
    """The name of the object's layout, if it is a tool's, and a record for each case. None for any other object."""
    requests = whole.get("requests")
    if isinstance(requests, list) and requests and all(map(_is_request, requests)):
        return "_rank_eval", _rank_eval_records(whole, lines, name)
    if "relevant_docs" in whole and isinstance(whole.get("queries"), dict):
        with at(name):
            return "LlamaIndex", list(enumerate(_llama_index_records(whole), 1))
    rows = _rows_of_columns(whole) or _rows_by_query(whole)
    return None if rows is None else ("", list(enumerate(rows, 1)))


def _rows_by_query(whole: dict[str, Any]) -> list[dict[str, Any]] | None:
    """The rows of an object whose keys are the queries. One that begins with an underscore is a remark."""
    queries = [key for key in whole if not key.startswith("_")]
    # One record with spaces in the names of its fields has its query among the values.
    has_prose = any(
        isinstance(whole[key], str) and word_count(whole[key]) > 1 and not is_file(whole[key]) for key in queries
    )
    if has_prose or sum(word_count(query) > 1 for query in queries) <= len(queries) / 2:
        return None
    rows = []
    for query in queries:
        value = whole[query]
        if isinstance(value, list) and any(isinstance(item, dict) and Fields(item).has(*QUERY_KEYS) for item in value):
            return None
        if isinstance(value, dict) and not all_numbers(filter(None, value.values())):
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


def _llama_index_records(dataset: Mapping[str, Any]) -> Iterator[dict[str, Any]]:
    """LlamaIndex's retrieval data set keeps its queries, passages and gold by id."""
    texts = dataset.get("corpus") or {}
    relevant = dataset.get("relevant_docs") or {}
    if not isinstance(texts, dict) or not isinstance(relevant, dict):
        raise InputError("queries, corpus and relevant_docs must each be an object, as LlamaIndex saves them")
    for id, query in dataset["queries"].items():
        # A node's id is new on each ingest, so its text stands beside it.
        gold = [
            {"any": [node, {"quote": texts[node]}]} if _RANDOM_ID.fullmatch(node) and texts.get(node) else node
            for node in as_ids(relevant.get(id), "a node id")
        ]
        yield {"id": id, "query": query, "gold": gold}


def _is_request(request: object) -> bool:
    return isinstance(request, dict) and "ratings" in request and ("request" in request or "params" in request)


def _rank_eval_records(body: Mapping[str, Any], lines: Mapping[int, int], name: str) -> list[tuple[int, Any]]:
    """Each request to Elasticsearch's _rank_eval with its query, its other parameters and its ratings."""
    problems = Problems()
    thresholds = [found.value for path, found in walk(body.get("metric")) if path.endswith("relevant_rating_threshold")]
    records = []
    for request in body["requests"]:
        line = lines.get(id(request), 1)
        try:
            query = _query_of(request)
            record = {"query": query} | {key: request[key] for key in ("id", "ratings") if key in request}
            for threshold in thresholds:
                least = as_whole(threshold, "relevant_rating_threshold")
                record["ratings"] = [_at_threshold(rating, least) for rating in as_list(record["ratings"])]
            parameters = Fields(request.get("params") or {}).rest()
            records.append((line, {key: value for key, value in parameters.items() if value != query} | record))
        except InputError as error:
            problems.add(f"{name}:{line}", error)
    problems.raise_any()
    return records


def _at_threshold(rating: object, least: int) -> dict[str, Any]:
    """The rating as our grade, by which 1 or more is relevant."""
    fields = Fields(rating)
    grade = as_whole(fields.take("rating"), "a rating")
    return fields.rest() | {"rating": max(grade, 1) if grade >= least else 0}


def _query_of(request: Mapping[str, Any]) -> str:
    if isinstance(request.get("query"), str):
        return str(request["query"])
    parameters = request.get("params")
    if isinstance(parameters, dict):
        texts = [parameters[name] for name in _PARAMETERS if name in parameters] or list(parameters.values())
    else:
        texts = list(_texts_in(request.get("request")))
    distinct = list(dict.fromkeys(text for text in texts if isinstance(text, str)))
    if len(distinct) == 1:
        return distinct[0]
    found = "no text"
    if distinct:
        found = first_few(repr(clip(text, 30)) for text in distinct)
    raise InputError(f'the request searches for {found}, so its query is not known; add "query": "..." beside its id')


def _texts_in(node: Any) -> Iterator[Any]:
    """What a request's clauses search for."""
    if isinstance(node, list):
        for item in node:
            yield from _texts_in(item)
    if not isinstance(node, dict):
        return
    for key, value in node.items():
        if key in _TEXT_KEYS:
            yield value
        elif key in _TEXT_CLAUSES and isinstance(value, dict):
            yield value.get("query")
        elif key in _FIELD_CLAUSES and isinstance(value, dict):
            for each in value.values():
                yield each.get("query") if isinstance(each, dict) else each
        elif key not in _NOT_SEARCHED:
            yield from _texts_in(value)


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
        return Source(path, "XLSX", workbook_records(path, columns, problems))
    text = read_text(path)
    if kind_of(path) in YAML_KINDS:
        from .yaml_files import yaml_records

        return _unfolded(Source(path, "YAML", *yaml_records(text, name)))
    if kind_of(path) in JSON_KINDS or looks_like_json(text) or not text.strip():
        records = list(json_records(text, name, problems))
        return _unfolded(Source(path, "JSON", records, object_lines(text, [record for _, record in records])))
    return Source(path, "CSV", csv_table(text, name, columns, problems))


def holds_cases(path: Path) -> bool:
    """Whether a file that may as well be qrels is one of cases."""
    if kind_of(path) in ("parquet", *YAML_KINDS, *WORKBOOK_KINDS):
        return True
    text = read_text(path)
    from .mapping.field_map import GOLD_COLUMNS
    from .tables import find_header

    return looks_like_json(text) or find_header(text, [QUERY_KEYS, GOLD_COLUMNS]) is not None


def _unfolded(source: Source) -> Source:
    """With a record for each case, where the file is one object that keeps them in some other way."""
    if len(source.records) != 1 or not isinstance(whole := source.records[0][1], dict):
        return source
    found = unfolded(whole, source.lines, source.name)
    if found is None:
        return source
    tool, records = found
    return Source(
        source.path, tool or source.kind, records, texts=whole.get("corpus") if tool == "LlamaIndex" else None
    )
