"""The body of a request to Elasticsearch's or OpenSearch's _rank_eval, as records of cases."""

from collections.abc import Iterator, Mapping
from typing import Any

from ..errors import InputError, Problems
from ..text.wording import clip, first_few

# Clauses that take the query under "query", and those that take it under the name of a field.
_TEXT_CLAUSES = ("multi_match", "query_string", "simple_query_string", "combined_fields", "semantic", "sparse_vector")
_FIELD_CLAUSES = ("match", "match_phrase", "match_phrase_prefix", "match_bool_prefix")
_TEXT_KEYS = ("query_text", "model_text", "inference_text")
_PARAMETERS = ("query", "query_string", "query_text", "q", "keywords", "text")
_NOT_SEARCHED = ("filter", "must_not", "post_filter", "aggs", "highlight")


def rank_eval_records(body: Mapping[str, Any], lines: Mapping[int, int], name: str) -> list[tuple[int, Any]] | None:
    """Each request with its query and its ratings. None if this is no such body."""
    requests = body.get("requests")
    if not isinstance(requests, list) or not requests or not all(map(_is_request, requests)):
        return None
    problems = Problems()
    records = []
    for request in requests:
        line = lines.get(id(request), 1)
        try:
            records.append((line, {"query": _query_of(request)} | _without_search(request)))
        except InputError as error:
            problems.add(f"{name}:{line}", error)
    problems.raise_any()
    return records


def _is_request(request: object) -> bool:
    return isinstance(request, dict) and "ratings" in request and ("request" in request or "params" in request)


def _without_search(request: Mapping[str, Any]) -> dict[str, Any]:
    """How Elasticsearch is asked is the retriever's business, and no field of a case."""
    return {key: request[key] for key in ("id", "ratings") if key in request}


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
