"""The replies of the vector stores Chroma, Qdrant and FAISS.

A reply is all that a store's client returns for one call. Chroma's has a list for each field, FAISS's is two arrays,
and Qdrant's has points. A reply is known by its shape, and becomes `Rows`, with an item for each hit or passage.
"""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from ...core.errors import ReplyError
from ...core.wording import count
from . import is_a

# FAISS fills a short ranking with this index, and with the worst number that a float32 can hold.
FAISS_PADDING = -1
FAISS_WORST = 3e38
# Each list of Chroma's result, and what one of its values is to a hit.
_CHROMA_COLUMNS = {"ids": "id", "documents": "text", "metadatas": "metadata", "distances": "distance"}
_CHROMA_KEYS = frozenset({*_CHROMA_COLUMNS, "embeddings", "uris", "data", "included", "include"})


@dataclass(frozen=True)
class Rows:
    """The hits or passages of a reply, and what it says of those that it leaves out."""

    items: Iterable[Any]
    # How many the store has for this request, if it says so.
    total: int | None = None
    # Whether there is a further page, if it says so.
    has_more: bool | None = None


def read_reply(reply: Any) -> Rows | None:
    """The rows of a reply to one query or of one page. None if it is no reply of these stores."""
    return _read_chroma(reply) or _read_qdrant(reply) or _read_faiss(reply)


def split_batch(reply: Any) -> list[Any] | None:
    """A reply to many queries, as one reply for each. None if it is no such reply of these stores."""
    # Qdrant's client returns a list, so only its JSON needs splitting.
    if _is_qdrant_json(reply) and isinstance(reply["result"], list):
        return list(reply["result"])
    arrays = _faiss_arrays(reply)
    if arrays is not None and arrays[0].ndim == 2:
        return list(zip(*arrays, strict=True))
    return _split_chroma(reply)


def only_ranking(rankings: Sequence[Any], what: str) -> Any:
    """The one ranking of a reply that has room for many queries."""
    if len(rankings) != 1:
        remedy = "search for one query, or return this from search_batch"
        raise ReplyError(f"{what} holds the hits of {count(len(rankings), 'query')}; {remedy}")
    return rankings[0]


def _read_chroma(reply: Any) -> Rows | None:
    """The rows in the result of `get`, or of `query` for one query."""
    if not _is_chroma(reply):
        return None
    rankings = _split_chroma(reply)
    if rankings is not None:
        reply = only_ranking(rankings, "Chroma's result")
    rows: list[dict[str, Any]] = [{} for _ in reply["ids"]]
    for column, field in _CHROMA_COLUMNS.items():
        if reply.get(column) is not None:
            for row, value in zip(rows, _chroma_column(reply, column), strict=True):
                row[field] = value
    return Rows(rows)


def _split_chroma(reply: Any) -> list[Any] | None:
    """The result of `query`, as one for each query."""
    if not _is_chroma(reply) or not reply["ids"] or not isinstance(reply["ids"][0], list):
        return None
    rankings: list[dict[str, Any]] = [{} for _ in reply["ids"]]
    for column in _CHROMA_COLUMNS:
        if reply.get(column) is not None:
            for ranking, values in zip(rankings, _chroma_column(reply, column), strict=True):
                ranking[column] = values
    return rankings


def _is_chroma(reply: Any) -> bool:
    return _has_only(reply, _CHROMA_KEYS) and isinstance(reply.get("ids"), list)


def _chroma_column(reply: Mapping[str, Any], column: str) -> Any:
    values = reply[column]
    if len(values) != len(reply["ids"]):
        lengths = f"{len(reply['ids'])} ids and {len(values)} {column}"
        raise ReplyError(f"Chroma's result has {lengths}; if you filter or cut one of its lists, do so to all")
    return values


def _read_qdrant(reply: Any) -> Rows | None:
    """The points that `query_points`, `query_points_groups` or `scroll` returned, as objects or as JSON."""
    if is_a(reply, "qdrant_client.QueryResponse") and hasattr(reply, "points"):
        return Rows(_scored_points([vars(point) for point in reply.points]))
    if is_a(reply, "qdrant_client.GroupsResult"):
        return Rows([point for group in reply.groups for point in group.hits])
    if _is_qdrant_scroll(reply):
        records, next_offset = reply
        return Rows(records, has_more=next_offset is not None)
    if _is_qdrant_json(reply):
        return _read_qdrant_json(reply["result"])
    if _has_only(reply, ("points", "next_page_offset")):
        return _read_qdrant_json(reply)
    return None


def _is_qdrant_scroll(reply: Any) -> bool:
    if type(reply) is not tuple or len(reply) != 2 or type(reply[0]) is not list:
        return False
    if not reply[0]:
        return reply[1] is None
    return is_a(reply[0][0], "qdrant_client.Record") and not isinstance(reply[1], list)


def _is_qdrant_json(reply: object) -> bool:
    return isinstance(reply, Mapping) and reply.get("status") == "ok" and "result" in reply and "hits" not in reply


def _read_qdrant_json(result: Any) -> Rows | None:
    if isinstance(result, list):
        return Rows(_scored_points(result))
    if not isinstance(result, Mapping) or not isinstance(result.get("points"), list):
        return None
    has_more = None
    if "next_page_offset" in result:
        has_more = result["next_page_offset"] is not None
    return Rows(_scored_points(result["points"]), has_more=has_more)


def _scored_points(points: Sequence[Any]) -> Sequence[Any]:
    """The points, with the best score highest. Under the Euclid and Manhattan metrics, a `score` is a distance."""
    for point in points:
        if not isinstance(point, Mapping) or not isinstance(point.get("score"), int | float):
            return points
    scores = [point["score"] for point in points]
    if scores != sorted(scores):
        return points
    return [{**point, "score": score} for point, score in zip(points, _as_scores(scores), strict=True)]


def _read_faiss(reply: Any) -> Rows | None:
    """The hits in `(distances, indices)` for one query, or in the indices alone."""
    if _dtype_kind(reply) == "i":
        if reply.ndim == 2 and len(reply) == 1:
            reply = reply[0]
        if reply.ndim != 1:
            return None
        return Rows([index for index in reply.tolist() if index != FAISS_PADDING])
    arrays = _faiss_arrays(reply)
    if arrays is None:
        return None
    if arrays[0].ndim == 2:
        arrays = only_ranking(list(zip(*arrays, strict=True)), "FAISS's result")
    values = arrays[0].tolist()
    scores: list[Any] = _as_scores(values)
    if len(values) == 1:
        # One number does not show whether it is a distance.
        scores = [None]
    hits = zip(arrays[1].tolist(), scores, strict=True)
    return Rows([(index, score) for index, score in hits if index != FAISS_PADDING])


def _faiss_arrays(reply: Any) -> Any:
    """The distances and the indices, whichever comes first. None if the reply is no such pair."""
    if type(reply) is not tuple or len(reply) != 2:
        return None
    first, second = reply
    kinds = _dtype_kind(first) + _dtype_kind(second)
    if len(kinds) != 2 or first.shape != second.shape:
        return None
    if kinds in ("fi", "fu"):
        return first, second
    if kinds in ("if", "uf"):
        return second, first
    # A binary index counts bits.
    if kinds == "ii" and first.ndim == 2 and first.itemsize < second.itemsize:
        return first, second
    return None


def _dtype_kind(value: Any) -> str:
    """NumPy's letter for the type of an array of one or two dimensions, and "" for anything else."""
    if type(value).__name__ == "ndarray" and value.ndim in (1, 2):
        return str(value.dtype.kind)
    return ""


def _has_only(reply: Any, keys: Collection[str]) -> bool:
    """Whether this is a mapping with no value under any other key, which might be its scores, its texts or an error."""
    return isinstance(reply, Mapping) and all(key in keys or value is None for key, value in reply.items())


def _as_scores(values: Sequence[float]) -> list[float]:
    """Scores from the numbers of an engine that puts the best first. If the numbers rise, they are distances."""
    if values and values[0] < values[-1]:
        return [0.0 - value for value in values]
    return list(values)
