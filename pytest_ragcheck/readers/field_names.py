"""The usual names of a passage's id, text, document, page and score, and reading a record by them.

Hits and passages are both read here, so that a store's rows mean the same in a ranking, a corpus file and a corpus
function. A field that has none of these names needs a map: see `field_paths.py`.
"""

import json
import numbers
import os
from collections.abc import Collection, Iterable, Mapping
from typing import Any

from ..errors import InputError
from .values import as_id, as_whole

# In each list, the first that has a value counts.
ID_NAMES = ("id", "_id", "chunk_id", "passage_id", "node_id", "langchain_id", "rowid")
TEXT_NAMES = ("text", "page_content", "pageContent", "content", "chunk_text", "chunk", "passage", "contents", "body")
DOC_NAMES = ("doc", "source", "file_path", "file_name", "filename", "doc_id", "document_id")
PAGE_NAMES = ("page", "page_number", "page_label", "page_num", "page_no")
SIMILARITY_NAMES = (
    "rerank_score",
    "relevance_score",
    "_relevance_score",
    "_score",
    "_rankingScore",
    "similarity",
    "ts_rank",
    "ts_rank_cd",
)
DISTANCE_NAMES = ("distance", "_distance", "dist", "cosine_distance", "l2_distance")
# SQLite's FTS5 ranks by a negative number, and PostgreSQL's users give these names to a positive one.
RANK_NAMES = ("rank", "bm25")

# Frameworks and stores keep the user's own fields under one of these.
_NESTED = ("metadata", "meta", "payload", "cmetadata", "metadata_", "langchain_metadata", "entity")
_VECTOR_NAMES = ("vector", "vectors", "embedding", "embeddings", "_vectors")
# A longer list of fractions is a vector, and a run's hits would hold gigabytes of those.
LONGEST_LIST_OF_FRACTIONS = 16
# In a hybrid retriever, `source` often says which branch found the hit. LlamaIndex writes "None" for no document.
_NOT_DOCUMENTS = frozenset(
    {"bm25", "both", "dense", "fts", "hybrid", "keyword", "lexical", "none", "semantic", "sparse", "vector"}
)
_FEWEST_WORDS_OF_A_DOCUMENT = 8


def read_record(
    fields: Mapping[str, Any], names: Collection[str], mapped: Mapping[str, Any]
) -> tuple[dict[str, Any], dict[str, Any]]:
    """A record's values for our `names`, and its other fields as metadata.

    A value that a map has found stands, even if it is None. Any other is under our own name, or else a usual one.
    """
    ours = dict(zip(names, map(fields.get, names), strict=True))
    if mapped:
        ours.update(mapped)
        names = [name for name in names if name not in mapped]
    metadata = metadata_of(fields, names)
    if not metadata:
        return ours, metadata
    if ours["id"] is None and "id" in names:
        ours["id"] = fields.get(first_named(fields, ID_NAMES) or "id")
    if ours["text"] is None and "text" in names:
        ours["text"] = _take_text(fields, metadata)
    if ours["doc"] is None and "doc" in names:
        ours["doc"] = _doc_in(metadata)
    if ours["collection"] is None and "collection" in names:
        ours["collection"] = label_or_none(metadata.get("collection"))
    if ours["page"] is None and "page" in names:
        ours["page"] = page_in(metadata)
    return ours, metadata


def first_named(fields: Mapping[str, Any], names: Iterable[str]) -> str | None:
    """The first of the names that has a value."""
    for name in names:
        if fields.get(name) is not None:
            return name
    return None


def metadata_of(fields: Mapping[Any, Any], taken: Collection[str] = ()) -> dict[str, Any]:
    """The fields that are not `taken`, less vectors and nulls. Those of a nested `metadata` stand beside the others."""
    metadata: dict[str, Any] = {}
    nested: dict[str, Any] = {}
    for name, value in fields.items():
        if name in taken or value is None:
            continue
        if name in _NESTED:
            # SQLite has no type for it but text.
            value = _json_object(value) or value
        if name in _NESTED and isinstance(value, Mapping):
            nested = metadata_of(value) | nested
        elif not _is_vector(name, value):
            metadata[str(name)] = value
    if not nested:
        return metadata
    # One of the two may only echo the request, so neither hides the other.
    for name in nested.keys() & metadata.keys():
        if str(nested[name]) != str(metadata[name]):
            nested[f"metadata.{name}"] = nested[name]
    return nested | metadata


def id_text(value: object, what: str) -> str:
    """An id as text: a string, a number, a path, or a value that prints as one, such as a UUID or an ObjectId."""
    if type(value) is str:
        return as_id(value, what)
    value = decoded(value, what)
    if isinstance(value, os.PathLike):
        value = os.fsdecode(value)
    elif not isinstance(value, numbers.Real | Iterable) and type(value).__str__ is not object.__str__:
        value = str(value)
    return str(as_id(value, what))


def decoded(value: object, what: str) -> object:
    """Bytes, as Redis gives them, as text; anything else as it is. `what` names the value in an error."""
    try:
        return value.decode() if isinstance(value, bytes) else value
    except UnicodeDecodeError:
        raise InputError(f"{what} has bytes that are not UTF-8; decode them in your function") from None


def label_or_none(value: object) -> str | None:
    """The name of a document or a collection as text. None for a value that cannot be one."""
    if value is None:
        return None
    try:
        return id_text(value, "a name")
    except InputError:
        return None


def page_or_none(value: object) -> int | None:
    """A page number, written as 14, 14.0 or "14". A field named page may hold anything else, which names no page."""
    if value is None:
        return None
    if getattr(value, "ndim", None) == 0 and hasattr(value, "item"):
        # One of NumPy's numbers.
        value = value.item()
    try:
        return as_whole(value, "page", least=0)
    except InputError:
        return None


def page_in(metadata: Mapping[str, Any]) -> int | None:
    """The page that these fields name, as their source counts it, or None."""
    for name in PAGE_NAMES:
        page = page_or_none(metadata[name]) if name in metadata else None
        if page is not None:
            return page
    return None


def score_in(fields: Mapping[str, Any]) -> float | None:
    """A score, of which more is better, from a field whose name says which way it runs. None if there is none."""
    for name in SIMILARITY_NAMES:
        if name in fields and _is_number(fields[name]):
            return float(fields[name])
    # Milvus, whose hits have an `entity`, calls its similarities distances too.
    if "entity" in fields:
        return None
    for name in DISTANCE_NAMES:
        if _is_number(fields.get(name)):
            return 0.0 - float(fields[name])
    for name in RANK_NAMES:
        # A whole number is a position.
        if isinstance(fields.get(name), float) and _is_number(fields[name]):
            return abs(float(fields[name]))
    return None


def _take_text(fields: Mapping[str, Any], metadata: dict[str, Any]) -> str | None:
    """Remove and return the passage's text, if the metadata has it."""
    for name in TEXT_NAMES:
        # A field such as `chunk` may hold the chunk's number.
        if isinstance(metadata.get(name), str) and not metadata[name].isdigit():
            return str(metadata.pop(name))
    # This is the text in some stores, such as LangChain's table in PostgreSQL, and the name of a document in others.
    document = metadata.get("document")
    if isinstance(document, str) and ("cmetadata" in fields or len(document.split()) >= _FEWEST_WORDS_OF_A_DOCUMENT):
        return str(metadata.pop("document"))
    # LlamaIndex stores its whole node as JSON.
    node = _json_object(metadata.get("_node_content"))
    if node is not None and node.get("text"):
        del metadata["_node_content"]
        return str(node["text"])
    return None


def _doc_in(metadata: Mapping[str, Any]) -> str | None:
    for name in DOC_NAMES:
        doc = label_or_none(metadata[name]) if name in metadata else None
        if doc is not None and doc.lower() not in _NOT_DOCUMENTS:
            return doc
    return None


def _json_object(value: object) -> dict[str, Any] | None:
    """The object in a JSON text, as a database column may hold it. None for anything else."""
    if not isinstance(value, str) or not value.startswith("{"):
        return None
    try:
        return dict(json.loads(value))
    except (ValueError, RecursionError):
        return None


def _is_number(value: object) -> bool:
    if value is None or not isinstance(value, numbers.Number) or isinstance(value, bool | complex):
        return False
    # A data frame has NaN where one branch of a hybrid did not find the hit.
    return value == value


def _is_vector(name: object, value: Any) -> bool:
    if isinstance(value, int | float):
        return False
    if isinstance(value, str):
        # As pgvector sends one to a client that does not know the type.
        return name in _VECTOR_NAMES and value.startswith("[")
    if name in _VECTOR_NAMES:
        return True
    if not isinstance(value, list | tuple) and not getattr(value, "ndim", 0):
        return False
    return len(value) > LONGEST_LIST_OF_FRACTIONS and not isinstance(value[0], str | numbers.Integral | Mapping)
