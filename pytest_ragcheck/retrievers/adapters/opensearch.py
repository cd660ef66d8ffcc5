"""The responses and hits of OpenSearch and Elasticsearch, which have the same form.

A response comes as JSON, as the client's wrapper around that JSON, or as an object of the query DSL.
"""

from collections.abc import Mapping
from typing import Any

from ...core.errors import ReplyError
from ...core.wording import excerpt
from . import is_a
from .stores import Rows

_DSL_PACKAGES = ("opensearchpy", "opensearch_dsl", "elasticsearch", "elasticsearch_dsl")


def body_of(reply: Any) -> Any:
    """The JSON in the response object of Elasticsearch's client; anything else as it is."""
    if is_a(reply, "elastic_transport.ApiResponse"):
        return reply.body
    return reply


def json_of(reply: Any) -> Any:
    """The JSON in the response of the clients' query DSL; anything else as it is."""
    if _is_dsl(reply, "Response"):
        return reply.to_dict()
    return reply


def read_reply(reply: Any) -> Rows | None:
    """The hits in the response to a search. None for anything else."""
    if _is_dsl(reply, "Response"):
        return Rows(list(reply), _total(reply.to_dict()["hits"]))
    if not isinstance(reply, Mapping):
        return None
    found = reply.get("hits")
    if not isinstance(found, Mapping) or not isinstance(found.get("hits"), list):
        return None
    if not found["hits"] and "total" not in found and "took" not in reply:
        # Nothing says that this is a search that found nothing.
        return None
    return Rows(found["hits"], _total(found))


def split_batch(reply: Any) -> list[Any] | None:
    """The response to each search of an msearch. None for anything else."""
    if isinstance(reply, Mapping) and isinstance(reply.get("responses"), list) and "hits" not in reply:
        return list(reply["responses"])
    return None


def read_hit(item: Any) -> dict[str, Any] | None:
    """The fields of a hit of the query DSL, which has its source's fields as attributes."""
    if _is_dsl(item, "Hit") or _is_dsl(item, "Document"):
        source = item.to_dict()
        return {"id": source.get("id", item.meta.id), "score": getattr(item.meta, "score", None), "metadata": source}
    return None


def is_hit(fields: Mapping[str, Any]) -> bool:
    """Whether these fields are one of a response's hits."""
    return "_id" in fields and "id" not in fields and ("_source" in fields or "_index" in fields)


def hit_fields(hit: Mapping[str, Any]) -> dict[str, Any]:
    """A hit in our own form. Its index is no collection, since it is often a dated name behind an alias."""
    metadata = {"_index": hit.get("_index")}
    for name, values in (hit.get("fields") or {}).items():
        metadata[name] = values
        if isinstance(values, list) and len(values) == 1:
            metadata[name] = values[0]
    metadata.update(hit.get("_source") or {})
    return {"id": hit["_id"], "score": hit.get("_score"), "metadata": metadata}


def check_shards(response: Mapping[str, Any]) -> None:
    """Raise ReplyError if a shard or a cluster did not answer. These servers answer 200 all the same."""
    shards = response.get("_shards")
    if isinstance(shards, Mapping):
        total = shards.get("total", 0)
        # A shard that was skipped, since it could not match, counts as successful too.
        lost = shards.get("failed") or total - shards.get("successful", total)
        if lost > 0:
            reason = ""
            if shards.get("failures"):
                reason = f" ({excerpt(str(shards['failures'][0].get('reason')), 200)})"
            what = f"{lost} of {total} shards failed{reason}"
            raise ReplyError(f"the response says that {what}, so its hits are partial; repair the index or the query")
    clusters = response.get("_clusters")
    if isinstance(clusters, Mapping) and clusters.get("skipped"):
        raise ReplyError("the response says that some clusters did not answer, so its hits are partial; see _clusters")


def _is_dsl(value: object, name: str) -> bool:
    return any(is_a(value, f"{package}.{name}") for package in _DSL_PACKAGES)


def _total(found: Mapping[str, Any]) -> int | None:
    total = found.get("total")
    if isinstance(total, Mapping):
        total = total.get("value")
    if isinstance(total, int):
        return total
    return None
