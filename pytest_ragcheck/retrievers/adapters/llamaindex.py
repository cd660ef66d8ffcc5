"""LlamaIndex's indexes, retrievers, query engines and nodes."""

from typing import Any

from ...core.errors import InputError
from ...settings.values import Options
from .limits import LimitOverride, changed
from .wrapping import Adapted, document_hit, is_a

_ATTRIBUTES = ("similarity_top_k", "sparse_top_k", "hybrid_top_k", "top_k", "top_n", "num_chunks_per_query")
_PARTS = ("llama_index.BaseRetriever", "llama_index.BaseNodePostprocessor", "llama_index.BaseQueryEngine")


def adapt(target: Any) -> Adapted | None:
    """An index, a retriever, or a query engine less the writing of its answer."""

    def widen(widening: LimitOverride, arguments: Options) -> Any:
        return _widen(widening, target, "")

    if is_a(target, "llama_index.BaseIndex"):
        return Adapted(target, _search_index, takes_k=True)
    if is_a(target, "llama_index.BaseRetriever"):
        return Adapted(target, _retrieve, widen)
    if is_a(target, "llama_index.BaseQueryEngine"):
        if type(target).retrieve.__qualname__.startswith("BaseQueryEngine."):
            remedy = "name its retriever, or wrap it: def search(query, k): return engine.query(query).source_nodes"
            raise InputError(f"{type(target).__name__} cannot retrieve without writing an answer; {remedy}")
        return Adapted(target, _retrieve_by_engine, widen)
    return None


def read_hit(item: Any) -> dict[str, Any] | None:
    """A NodeWithScore."""
    if is_a(item, "llama_index.NodeWithScore"):
        node = item.node
        return document_hit(node.node_id, node.get_content(), node.metadata, item.score, node.ref_doc_id)
    return None


def _search_index(index: Any, query: str, k: int, arguments: Options) -> Any:
    return index.as_retriever(similarity_top_k=k).retrieve(query)


def _retrieve(retriever: Any, query: str, k: int, arguments: Options) -> Any:
    return retriever.retrieve(query)


def _retrieve_by_engine(engine: Any, query: str, k: int, arguments: Options) -> Any:
    from llama_index.core.schema import QueryBundle

    # Postprocessors need the bundle, which `query` would have made.
    return engine.retrieve(QueryBundle(query))


def _widen(widening: LimitOverride, target: Any, path: str) -> Any:
    changes = widening.attributes(target, path, _ATTRIBUTES, _most_hits(target))
    # The object map holds a retriever for each document, and each adds only its share of the hits.
    parts = widening.parts(target, path, _is_part, lambda part, at: _widen(widening, part, at), skip=("object_map",))
    return changed(target, changes | parts)


def _is_part(value: object) -> bool:
    return any(is_a(value, kind) for kind in _PARTS)


def _most_hits(target: Any) -> int | None:
    """BM25Retriever raises if it is asked for more nodes than it has."""
    if not is_a(target, "llama_index.BM25Retriever"):
        return None
    scores = getattr(target.bm25, "scores", {})
    return int(scores.get("num_docs", 0)) or None
