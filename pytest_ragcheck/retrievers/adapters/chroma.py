"""Chroma's results, which have a list for each field."""

from collections.abc import Mapping
from typing import Any

from ...core.errors import InputError
from .wrapping import Rows, has_only, only_ranking

# Each list, and what one of its values is to a hit.
_COLUMNS = {"ids": "id", "documents": "text", "metadatas": "metadata", "distances": "distance"}
_KEYS = frozenset({*_COLUMNS, "embeddings", "uris", "data", "included", "include"})


def read_reply(reply: Any) -> Rows | None:
    """The result of `get`, or of `query` for one query."""
    if not _is_result(reply):
        return None
    rankings = split_batch(reply)
    if rankings is not None:
        reply = only_ranking(rankings, "Chroma's result")
    rows: list[dict[str, Any]] = [{} for _ in reply["ids"]]
    for column, field in _COLUMNS.items():
        if reply.get(column) is not None:
            for row, value in zip(rows, _column(reply, column), strict=True):
                row[field] = value
    return Rows(rows)


def split_batch(reply: Any) -> list[Any] | None:
    """The result of `query`, as one for each query."""
    if not _is_result(reply) or not reply["ids"] or not isinstance(reply["ids"][0], list):
        return None
    rankings: list[dict[str, Any]] = [{} for _ in reply["ids"]]
    for column in _COLUMNS:
        if reply.get(column) is not None:
            for ranking, values in zip(rankings, _column(reply, column), strict=True):
                ranking[column] = values
    return rankings


def _is_result(reply: Any) -> bool:
    return has_only(reply, _KEYS) and isinstance(reply.get("ids"), list)


def _column(reply: Mapping[str, Any], column: str) -> Any:
    values = reply[column]
    if len(values) != len(reply["ids"]):
        lengths = f"{len(reply['ids'])} ids and {len(values)} {column}"
        raise InputError(f"Chroma's result has {lengths}; if you filter or cut one of its lists, do so to all")
    return values
