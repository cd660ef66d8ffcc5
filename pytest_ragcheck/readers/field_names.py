"""The names under which stores, frameworks and people keep a passage's id, text, document, page and score."""

import json
import numbers
from collections.abc import Iterable, Mapping
from typing import Any

from .pages import page_or_none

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

# In a hybrid retriever, `source` often says which branch found the hit. LlamaIndex writes "None" for no document.
_NOT_DOCUMENTS = frozenset(
    {"bm25", "both", "dense", "fts", "hybrid", "keyword", "lexical", "none", "semantic", "sparse", "vector"}
)
_FEWEST_WORDS_OF_A_DOCUMENT = 8


def first_named(fields: Mapping[str, Any], names: Iterable[str]) -> str | None:
    """The first of the names that has a value."""
    for name in names:
        if fields.get(name) is not None:
            return name
    return None


def take_text(metadata: dict[str, Any]) -> str | None:
    """Remove and return the passage's text, if these fields hold it."""
    for name in TEXT_NAMES:
        # A field such as `chunk` may hold the chunk's number.
        if isinstance(metadata.get(name), str) and not metadata[name].isdigit():
            return str(metadata.pop(name))
    # This is the text in some stores, and the name of a document in others.
    document = metadata.get("document")
    if isinstance(document, str) and len(document.split()) >= _FEWEST_WORDS_OF_A_DOCUMENT:
        return str(metadata.pop("document"))
    # LlamaIndex stores its whole node as JSON.
    node = json_object(metadata.get("_node_content"))
    if node is not None and node.get("text"):
        del metadata["_node_content"]
        return str(node["text"])
    return None


def doc_in(metadata: Mapping[str, Any]) -> object:
    """The document that these fields name, or None."""
    for name in DOC_NAMES:
        value = metadata.get(name)
        if value is not None and str(value).lower() not in _NOT_DOCUMENTS:
            return value
    return None


def page_in(metadata: Mapping[str, Any]) -> int | None:
    """The page that these fields name, or None."""
    for name in PAGE_NAMES:
        page = page_or_none(metadata.get(name))
        if page is not None:
            return page
    return None


def score_in(fields: Mapping[str, Any]) -> float | None:
    """A score, of which more is better, from a field whose name says which way it runs. None if there is none."""
    for name in SIMILARITY_NAMES:
        if _is_number(fields.get(name)):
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


def json_object(value: object) -> dict[str, Any] | None:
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
