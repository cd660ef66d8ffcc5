"""LlamaIndex's retrieval data set, which keeps its queries, passages and gold by id."""

import re
from collections.abc import Mapping
from typing import Any

from ..errors import InputError
from ..model.corpus import Corpus
from .corpus import parse_passage
from .samples import Records
from .values import as_ids

_RANDOM_ID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")


def llama_index_records(dataset: Mapping[str, Any]) -> tuple[Records, Corpus | None]:
    """Its cases, and its corpus if it has one."""
    queries = dataset.get("queries") or {}
    texts = dataset.get("corpus") or {}
    relevant = dataset.get("relevant_docs") or {}
    for part in (queries, texts, relevant):
        if not isinstance(part, dict):
            raise InputError("queries, corpus and relevant_docs must each be an object, as LlamaIndex saves them")

    records = []
    for id, query in queries.items():
        gold = []
        for node in as_ids(relevant.get(id), "a node id"):
            gold.append(_node_gold(node, texts))
        records.append({"id": id, "query": query, "gold": gold})
    if not texts:
        return enumerate(records, 1), None
    passages = []
    for id, text in texts.items():
        passages.append(parse_passage({"id": id, "text": text}))
    return enumerate(records, 1), Corpus(passages)


def _node_gold(id: str, texts: Mapping[str, Any]) -> object:
    # A node's id is new on each ingest, so its text stands beside it.
    if _RANDOM_ID.fullmatch(id) and texts.get(id):
        return {"any": [id, {"quote": texts[id]}]}
    return id
