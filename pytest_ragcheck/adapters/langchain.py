"""LangChain's vector stores, retrievers and documents."""

from functools import partial
from typing import Any

from .documents import document_hit
from .wrapping import Adapted, is_a, limited_by_attribute


def adapt(target: Any) -> Adapted | None:
    """A vector store, a retriever, or any other runnable."""
    if is_a(target, "langchain_core.VectorStore"):
        return Adapted(target, partial(_search_store, target))
    if is_a(target, "langchain_core.VectorStoreRetriever"):
        return Adapted(target, lambda query, k: target.invoke(query, k=k))
    if is_a(target, "langchain_core.Runnable"):
        return limited_by_attribute(target, "invoke", ("k", "top_k"))
    return None


def read_hit(item: Any) -> dict[str, Any] | None:
    """A Document."""
    if is_a(item, "langchain_core.Document"):
        return document_hit(item.id, item.page_content, item.metadata)
    return None


def _search_store(store: Any, query: str, k: int) -> Any:
    try:
        pairs = store.similarity_search_with_score(query, k=k)
    except NotImplementedError:
        return store.similarity_search(query, k=k)
    # Some stores give similarities here and some distances; all put the best first.
    if pairs and pairs[0][1] < pairs[-1][1]:
        return [(hit, -score) for hit, score in pairs]
    return pairs
