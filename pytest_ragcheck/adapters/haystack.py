"""Haystack's retrievers and documents."""

import inspect
from typing import Any

from ..errors import InputError
from .documents import document_hit
from .wrapping import Adapted, is_a


def adapt(target: Any) -> Adapted | None:
    """A component whose `run` takes a text query."""
    if not hasattr(type(target), "run") or not hasattr(target, "__haystack_input__"):
        return None
    parameters = inspect.signature(target.run).parameters
    if "query" not in parameters:
        remedy = "wrap it: def search(query, k): return retriever.run(embed(query), top_k=k)['documents']"
        raise InputError(f"{type(target).__name__}.run takes no text query; {remedy}")
    if "top_k" not in parameters:
        return Adapted(target, lambda query, k: target.run(query=query)["documents"], honours_k=False)
    return Adapted(target, lambda query, k: target.run(query=query, top_k=k)["documents"])


def read_hit(item: Any) -> dict[str, Any] | None:
    """A Document."""
    if is_a(item, "haystack.Document"):
        return document_hit(item.id, item.content, item.meta, item.score, item.meta.get("source_id"))
    return None
