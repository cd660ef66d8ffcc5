"""Qdrant's responses. Its points need no adapter: they have an id, a score and a payload."""

from collections.abc import Mapping, Sequence
from typing import Any

from .wrapping import Rows, as_scores, has_only, is_a


def read_reply(reply: Any) -> Rows | None:
    """What `query_points`, `query_points_groups` and `scroll` return, or the same as JSON."""
    if is_a(reply, "qdrant_client.QueryResponse") and hasattr(reply, "points"):
        return Rows(_scored([vars(point) for point in reply.points]))
    if is_a(reply, "qdrant_client.GroupsResult"):
        points = []
        for group in reply.groups:
            points += group.hits
        return Rows(points)
    if _is_scroll(reply):
        records, next_offset = reply
        return Rows(records, has_more=next_offset is not None)
    if _is_json(reply):
        return _read_json(reply["result"])
    if has_only(reply, ("points", "next_page_offset")):
        return _read_json(reply)
    return None


def split_batch(reply: Any) -> list[Any] | None:
    """The JSON of a batch. The client returns a list, which needs no splitting."""
    if _is_json(reply) and isinstance(reply["result"], list):
        return list(reply["result"])
    return None


def _is_scroll(reply: Any) -> bool:
    if type(reply) is not tuple or len(reply) != 2 or type(reply[0]) is not list:
        return False
    if not reply[0]:
        return reply[1] is None
    return is_a(reply[0][0], "qdrant_client.Record") and not isinstance(reply[1], list)


def _is_json(reply: object) -> bool:
    return isinstance(reply, Mapping) and reply.get("status") == "ok" and "result" in reply and "hits" not in reply


def _read_json(result: Any) -> Rows | None:
    if isinstance(result, list):
        return Rows(_scored(result))
    if not isinstance(result, Mapping) or not isinstance(result.get("points"), list):
        return None
    has_more = None
    if "next_page_offset" in result:
        has_more = result["next_page_offset"] is not None
    return Rows(_scored(result["points"]), has_more=has_more)


def _scored(points: Sequence[Any]) -> Sequence[Any]:
    """Under the Euclid and Manhattan metrics, what Qdrant calls a score is a distance."""
    for point in points:
        if not isinstance(point, Mapping) or not isinstance(point.get("score"), int | float):
            return points
    scores = [point["score"] for point in points]
    if scores != sorted(scores):
        return points
    return [{**point, "score": score} for point, score in zip(points, as_scores(scores), strict=True)]
