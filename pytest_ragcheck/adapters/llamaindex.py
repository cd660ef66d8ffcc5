"""LlamaIndex's indexes, retrievers and nodes."""

from typing import Any

from .documents import document_hit
from .wrapping import Adapted, is_a, limited_by_attribute


def adapt(target: Any) -> Adapted | None:
    """An index or a retriever."""
    if is_a(target, "llama_index.BaseIndex"):
        return Adapted(target, lambda query, k: target.as_retriever(similarity_top_k=k).retrieve(query))
    if is_a(target, "llama_index.BaseRetriever"):
        return limited_by_attribute(target, "retrieve", ("similarity_top_k", "_similarity_top_k"))
    return None


def read_hit(item: Any) -> dict[str, Any] | None:
    """A NodeWithScore."""
    if is_a(item, "llama_index.NodeWithScore"):
        node = item.node
        return document_hit(node.node_id, node.get_content(), node.metadata, item.score, node.ref_doc_id)
    return None
