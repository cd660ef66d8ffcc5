"""The documents of RAG frameworks as hits. All have a text and metadata, and make up an id if the user gave none."""

import hashlib
import re
from collections.abc import Mapping
from typing import Any

from ..formats.pages import page_or_none

# A random UUID, or a hash of the content.
_MADE_UP = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}|[0-9a-f]{64}")


def document_hit(
    id: str | None, text: str | None, meta: Mapping[str, Any], score: object = None, source: object = None
) -> dict[str, Any]:
    """A hit, with the id and document that the user chose where there are such."""
    doc = _document_name(meta, source)
    if id is None or _MADE_UP.fullmatch(str(id)):
        id = meta.get("id", id)
    if id is None:
        digest = hashlib.sha256((text or "").encode("utf-8", "replace")).hexdigest()
        id = f"{doc or ''}#{digest[:10]}"
    return {
        "id": id,
        "score": score,
        "text": text,
        "doc": doc,
        "collection": meta.get("collection"),
        "page": _page(meta),
        "metadata": meta,
    }


def _page(meta: Mapping[str, Any]) -> int | None:
    # As LangChain, Haystack and LlamaIndex name it.
    for key in ("page", "page_number", "page_label"):
        page = page_or_none(meta.get(key))
        if page is not None:
            return page
    return None


def _document_name(meta: Mapping[str, Any], source: object) -> object:
    if meta.get("doc") is not None:
        return meta["doc"]
    if source is not None and not _MADE_UP.fullmatch(str(source)):
        return source
    for key in ("source", "file_name", "file_path"):
        if meta.get(key) is not None:
            return meta[key]
    return source
