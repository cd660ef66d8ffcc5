"""Files of cases that are one object, and have no list of records.

They keep their cases by column as pandas does, by query, as LlamaIndex's data set, or as Elasticsearch's _rank_eval.
"""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from ..core.errors import AmbiguousError, FormatError, InputError, Problems, at
from ..core.wording import clip, first_few
from .cases import QUERY_KEYS
from .cells import is_file, word_count
from .paths import walk
from .values import Fields, all_numbers, as_ids, as_list, as_whole, key_of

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
    """The cases of LlamaIndex's retrieval data set, which keeps its queries, passages and gold by id."""
    texts = dataset.get("corpus") or {}
    relevant = dataset.get("relevant_docs") or {}
    if not isinstance(texts, dict) or not isinstance(relevant, dict):
        raise FormatError("queries, corpus and relevant_docs must each be an object, as LlamaIndex saves them")
    for id, query in dataset["queries"].items():
        # A node's id is new on each ingest, so its text is given beside it.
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
        texts = list(_searched_texts(request.get("request")))
    distinct = list(dict.fromkeys(text for text in texts if isinstance(text, str)))
    if len(distinct) == 1:
        return distinct[0]
    found = first_few(repr(clip(text, 30)) for text in distinct) or "no text"
    remedy = 'add "query": "..." beside its id'
    raise AmbiguousError(f"the request searches for {found}, so its query is not known; {remedy}")


def _searched_texts(node: Any) -> Iterator[Any]:
    """The texts that a request's clauses search for."""
    if isinstance(node, list):
        for item in node:
            yield from _searched_texts(item)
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
            yield from _searched_texts(value)
