"""LlamaIndex's indexes, retrievers, query engines and nodes.

An index is given k. A retriever or a query engine has the limits of its parts raised, and an engine stops before it
writes its answer.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

from ...core.description import BranchKind
from ...core.errors import UserCodeError
from ...settings.values import Options
from . import is_a
from .documents import document_hit
from .fusions import Fusions
from .limits import Adapted, BoundSearch, LimitOverride, changed

_ATTRIBUTES = ("similarity_top_k", "sparse_top_k", "hybrid_top_k", "top_k", "top_n", "num_chunks_per_query")
_PARTS = ("llama_index.BaseRetriever", "llama_index.BaseNodePostprocessor", "llama_index.BaseQueryEngine")


def adapt(target: Any) -> Adapted | None:
    """A retriever made of an index, a retriever or a query engine."""
    if is_a(target, "llama_index.BaseIndex"):
        return Adapted(target, partial(_bind_index, target), takes_k=True)
    if is_a(target, "llama_index.BaseRetriever"):
        return _with_branches(target, _bind_retriever)
    if is_a(target, "llama_index.BaseQueryEngine"):
        if type(target).retrieve.__qualname__.startswith("BaseQueryEngine."):
            remedy = "name its retriever, or wrap it: def search(query, k): return engine.query(query).source_nodes"
            raise UserCodeError(f"{type(target).__name__} cannot retrieve without writing an answer; {remedy}")
        return _with_branches(target, _bind_engine)
    return None


def read_hit(item: Any) -> dict[str, Any] | None:
    """The hit's fields, if the item is a NodeWithScore."""
    if is_a(item, "llama_index.NodeWithScore"):
        node = item.node
        return document_hit(node.node_id, node.get_content(), node.metadata, item.score, node.ref_doc_id)
    return None


def _with_branches(target: Any, bind: Callable[[Any, LimitOverride, Options], BoundSearch]) -> Adapted:
    children = Fusions(_is_part, _is_retriever, _members, _with_only, _bare, _label).children(target)
    return Adapted(target, partial(bind, target), children=children, bind_child=lambda alone: partial(bind, alone))


def _is_retriever(part: Any) -> bool:
    return is_a(part, "llama_index.BaseRetriever")


def _members(part: Any) -> list[Any]:
    return list(part._retrievers) if is_a(part, "llama_index.QueryFusionRetriever") else []


def _with_only(fusion: Any, position: int, retriever: Any) -> Any:
    # The simple mode keeps the child's own scores, and one query needs no LLM.
    return changed(fusion, {"_retrievers": [retriever], "mode": "simple", "num_queries": 1})


def _bare(part: Any) -> Any:
    if is_a(part, "llama_index.BaseQueryEngine") and getattr(part, "_node_postprocessors", None):
        return changed(part, {"_node_postprocessors": []})
    return part


def _label(retriever: Any) -> tuple[str, BranchKind | None]:
    if is_a(retriever, "llama_index.BM25Retriever"):
        return "bm25", BranchKind.FULL_TEXT
    if is_a(retriever, "llama_index.VectorIndexRetriever"):
        mode = retriever._vector_store_query_mode
        return ("vector", BranchKind.VECTOR) if mode == "default" else (mode.value, None)
    return type(retriever).__name__, None


def _bind_index(index: Any, override: LimitOverride, arguments: Options) -> BoundSearch:
    return lambda query: index.as_retriever(similarity_top_k=override.k).retrieve(query)


def _bind_retriever(retriever: Any, override: LimitOverride, arguments: Options) -> Any:
    return _raise_limits(override, retriever, "").retrieve


def _bind_engine(engine: Any, override: LimitOverride, arguments: Options) -> BoundSearch:
    from llama_index.core.schema import QueryBundle

    engine = _raise_limits(override, engine, "")
    # Postprocessors need the bundle, which `query` would have made.
    return lambda query: engine.retrieve(QueryBundle(query))


def _raise_limits(override: LimitOverride, target: Any, path: str) -> Any:
    """The object, or a copy with its limits and those of its parts raised."""
    changes = override.attributes(target, path, _ATTRIBUTES, _most_hits(target))
    # The object map has a retriever for each document, and each adds only its share of the hits.
    parts = override.parts(target, path, _is_part, partial(_raise_limits, override), skip=("object_map",))
    return changed(target, changes | parts)


def _is_part(value: object) -> bool:
    return any(is_a(value, kind) for kind in _PARTS)


def _most_hits(target: Any) -> int | None:
    """The number of nodes of a BM25Retriever, which raises if it is asked for more."""
    if not is_a(target, "llama_index.BM25Retriever"):
        return None
    scores = getattr(target.bm25, "scores", {})
    return int(scores.get("num_docs", 0)) or None
