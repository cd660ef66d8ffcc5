"""The documents of RAG frameworks as hits.

LangChain, LlamaIndex and Haystack each return a text with metadata, and make up an id if the user gave none. The
metadata may name the source document in several ways. A hit keeps them all, so that a case can use any.
"""

import hashlib
import os
import re
from collections.abc import Mapping
from typing import Any

from ...core.hits import ALL_DOCS, ALL_IDS
from ...gold.documents import looks_made_up
from ...gold.names import is_same_document
from ...readers.field_paths import page_in

# Matches the ids that `made_id` returns.
MADE_ID = re.compile(r"#[0-9a-f]{10}$")


def document_hit(
    id: str | None, text: str | None, meta: Mapping[str, Any], score: object = None, source: object = None
) -> dict[str, Any]:
    """The fields of a hit. Of several ids or document names, the cases and the corpus choose one later."""
    names = _given_names(meta, source)
    metadata = dict(meta)
    if id is None:
        id = meta.get("id")
    elif looks_made_up(str(id)) and meta.get("id") is not None:
        # Nothing shows whether the library made up a UUID or the user chose it.
        metadata[ALL_IDS] = [str(meta["id"]), str(id)]
        id = meta["id"]
    if id is None:
        id = made_id(next(iter(names), None), text or "")
    docs = document_names(meta, source)
    if len(docs) > 1:
        metadata[ALL_DOCS] = docs
    return {
        "id": id,
        "score": score,
        "text": text,
        "doc": next(iter(docs), None),
        "collection": meta.get("collection"),
        "page": page_in(meta),
        "metadata": metadata,
    }


def made_id(doc: str | None, text: str) -> str:
    """The id of a hit or a passage that has none, from its document and a hash of its text."""
    digest = hashlib.sha256(text.encode("utf-8", "replace")).hexdigest()
    return f"{doc or ''}#{digest[:10]}"


def document_names(meta: Mapping[str, Any], source: object = None) -> list[str]:
    """The names of a hit's document, the likeliest first. One that is only the end of another is left out."""
    given = _given_names(meta, source)
    path = _as_name(meta.get("file_path"))
    if path and given[0].startswith(f"{path}_part_"):
        # LlamaIndex's filename_as_id names each page or section, not the file.
        given.insert(0, path)
    names = []
    for name in given:
        fullest = max((other for other in given if is_same_document(name, other)), key=len)
        if fullest not in names:
            names.append(fullest)
    if meta.get("doc") is not None and given and given[0] != names[0]:
        # The user wrote this one for us.
        names.insert(0, given[0])
    return names


def _given_names(meta: Mapping[str, Any], source: object) -> list[str]:
    chosen = None
    if source is not None and not looks_made_up(str(source)):
        chosen = source
    names = []
    for value in (meta.get("doc"), chosen, meta.get("source"), meta.get("file_name"), meta.get("file_path"), source):
        name = _as_name(value)
        if name:
            names.append(name)
    return names


def _as_name(value: object) -> str | None:
    if isinstance(value, os.PathLike):
        return os.fsdecode(value)
    if value is None or isinstance(value, bool | list | tuple | Mapping):
        return None
    if isinstance(value, float):
        if not value.is_integer():
            return None
        value = int(value)
    return str(value)
