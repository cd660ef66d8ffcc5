"""Finding the rows in what a store's client returned."""

from collections.abc import AsyncIterable, Iterable, Mapping
from typing import Any

from ..adapters import chroma, faiss, opensearch, qdrant, sql
from ..adapters.replies import Rows
from ..errors import InputError
from ..text.wording import excerpt

# Each has `read_reply` and `split_batch`, which return None for what is not its own.
_STORES = (opensearch, chroma, qdrant, faiss)
# Meilisearch has the last.
_ERROR_KEYS = ("error", "errors", "remoteErrors")


def rows_of(reply: Any) -> Rows | None:
    """The rows of a client's reply; None if it is not one. One that says it failed or is partial raises InputError."""
    if sql.is_cursor(reply):
        sql.check_executed(reply)
        return Rows(sql.named_rows(reply, awaited(reply)))
    reply = opensearch.body_of(reply)
    for store in _STORES:
        rows: Rows | None = store.read_reply(reply)
        if rows is not None:
            return rows
    return None


def check_succeeded(reply: Any) -> None:
    """Raise InputError if a reply in JSON says that the search failed."""
    if not isinstance(reply, Mapping):
        return
    # Qdrant has its error under `status`, and a user may put a whole reply under `hits`.
    for part in (reply, reply.get("status"), reply.get("hits")):
        for key in _ERROR_KEYS:
            if isinstance(part, Mapping) and part.get(key):
                said = f"{key}: {excerpt(str(part[key]), 200)}"
                raise InputError(f"the response says that the search failed ({said}); repair the store or the query")


def split_batch(reply: Any) -> list[Any] | None:
    """A client's reply to many queries, as one reply for each. None if it is not one."""
    for store in _STORES:
        rankings: list[Any] | None = store.split_batch(reply)
        if rankings is not None:
            return rankings
    # Meilisearch's multi-search.
    if isinstance(reply, Mapping) and isinstance(reply.get("results"), list) and "hits" not in reply:
        return list(reply["results"])
    return None


def awaited(items: Any) -> Any:
    """The items of something that only `async for` can read, such as an async cursor; anything else as it is."""
    if isinstance(items, AsyncIterable) and not isinstance(items, Iterable):
        from .loop import resolve

        return resolve(items)
    return items
