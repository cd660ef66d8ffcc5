"""Other libraries' retrievers and hits. They are known by their classes' names, so none of them is imported here."""

import copy
import hashlib
import inspect
import re
from collections.abc import Callable, Mapping
from functools import cache
from typing import Any

from ..errors import InputError
from ..settings.values import Options
from .description import Description
from .lance_table import LanceTableSearch

# What the libraries make up when the user gives no id: a random UUID, or a hash of the content.
_MADE_UP = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}|[0-9a-f]{64}")


@cache
def _lineage(kind: type) -> frozenset[str]:
    """The class and its bases, each as "top_package.Name"."""
    return frozenset(f"{str(base.__module__).partition('.')[0]}.{base.__name__}" for base in kind.__mro__)


def library_hit(item: Any) -> dict[str, Any] | None:
    lineage = _lineage(item.__class__)
    if "langchain_core.Document" in lineage:
        return _hit(item.id, item.page_content, None, item.metadata, None)
    if "llama_index.NodeWithScore" in lineage:
        node = item.node
        return _hit(node.node_id, node.get_content(), item.score, node.metadata, node.ref_doc_id)
    if "haystack.Document" in lineage:
        return _hit(item.id, item.content, item.score, item.meta, item.meta.get("source_id"))
    return None


def _hit(id: str | None, text: str | None, score: object, meta: Mapping[str, Any], source: object) -> dict[str, Any]:
    chosen_source = None if _MADE_UP.fullmatch(str(source)) else source
    names = (meta.get("doc"), chosen_source, meta.get("source"), meta.get("file_name"), meta.get("file_path"), source)
    doc = next((name for name in names if name is not None), None)
    if id is None or _MADE_UP.fullmatch(str(id)):
        id = meta.get("id", id)
    if id is None:
        id = f"{doc or ''}#{hashlib.sha256((text or '').encode('utf-8', 'replace')).hexdigest()[:10]}"
    return {"id": id, "score": score, "text": text, "doc": doc, "collection": meta.get("collection")}


class Adapted:
    def __init__(self, target: object, search: Callable[[str, int], Any], honours_k: bool = True) -> None:
        self.search = search
        self._name = type(target).__name__
        self._honours_k = honours_k

    def rag_describe(self, options: Options) -> Description:
        note = f"k cannot be passed to {self._name}; set its own limit to k, or recall is capped by that limit"
        return Description(name=self._name, notes=() if self._honours_k else (note,))


def adapt(target: Any) -> object:
    """The target as something with `search`, if it is a retriever of a library that we know; else unchanged."""
    lineage = _lineage(target.__class__)
    if "langchain_core.VectorStore" in lineage:
        return Adapted(target, lambda query, k: _vector_store_search(target, query, k))
    if "langchain_core.VectorStoreRetriever" in lineage:
        return Adapted(target, lambda query, k: target.invoke(query, k=k))
    if "langchain_core.Runnable" in lineage:
        return _by_attribute(target, "invoke", ("k", "top_k"))
    if "llama_index.BaseIndex" in lineage:
        return Adapted(target, lambda query, k: target.as_retriever(similarity_top_k=k).retrieve(query))
    if "llama_index.BaseRetriever" in lineage:
        return _by_attribute(target, "retrieve", ("similarity_top_k", "_similarity_top_k"))
    if hasattr(type(target), "run") and hasattr(target, "__haystack_input__"):
        return _haystack(target)
    if "lancedb.Table" in lineage:
        return LanceTableSearch(target)
    return target


def _vector_store_search(store: Any, query: str, k: int) -> Any:
    try:
        pairs = store.similarity_search_with_score(query, k=k)
    except NotImplementedError:
        return store.similarity_search(query, k=k)
    # Some stores give similarities here and some distances; all put the best first.
    return [(hit, -score) for hit, score in pairs] if pairs and pairs[0][1] < pairs[-1][1] else pairs


def _by_attribute(target: Any, method: str, names: tuple[str, ...]) -> Adapted:
    """For retrievers that take no k in a call. It is set on a copy, which leaves the user's object as it was."""
    name = next((name for name in names if isinstance(getattr(target, name, None), int)), None)

    def search(query: str, k: int) -> Any:
        sized = target
        if name:
            setattr(sized := copy.copy(target), name, k)
        return getattr(sized, method)(query)

    return Adapted(target, search, honours_k=name is not None)


def _haystack(target: Any) -> Adapted:
    takes = inspect.signature(target.run).parameters
    if "query" not in takes:
        remedy = "wrap it: def search(query, k): return retriever.run(embed(query), top_k=k)['documents']"
        raise InputError(f"{type(target).__name__}.run takes no text query; {remedy}")
    if "top_k" not in takes:
        return Adapted(target, lambda query, k: target.run(query=query)["documents"], honours_k=False)
    return Adapted(target, lambda query, k: target.run(query=query, top_k=k)["documents"])
