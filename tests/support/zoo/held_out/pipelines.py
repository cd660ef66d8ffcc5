"""Routing, fusion and other steps around a search."""

import re

from .. import ingests
from ..common import as_mappings, keywords_of
from ..hybrids import DEPTH, hybrid_rrf, rrf
from ..on_faiss import build_index, exact_search
from ..on_tantivy import stemmed_store
from ..specimen import Built, embed_query
from .registry import HELD_OUT


@HELD_OUT.sound("tantivy")
def routed_by_form_of_query(data):
    """Short queries and those with a code go to BM25, and others to vectors, as does one that BM25 cannot match."""
    vector = exact_search(data)
    lexical = stemmed_store(data).search

    def search(query, k, *, scope=None):
        pairs = []
        if len(keywords_of(query)) <= 2 or re.search(r"[A-Za-z]-?\d", query):
            pairs = lexical(query, k, scope=scope)
        return as_mappings(data, pairs or vector(query, k, scope=scope))

    return search


@HELD_OUT.fault("tantivy", "deleted_rows", hybrid_rrf)
def hybrid_deletes_reach_one_branch(data):
    """A delete removes a passage's vector, and leaves its row in the full-text index, which holds its own text."""
    corpus = ingests.after_deletions(data)
    kept = {passage.id for passage in corpus}
    rows = [row for row, passage in enumerate(data.passages) if passage.id in kept]
    index = build_index(data.vectors[rows])
    lexical = stemmed_store(data).search

    def search(query, k):
        depth = max(k, DEPTH)
        scores, found = index.search(embed_query(query)[None], depth)
        by_vector = [(corpus[row].id, score) for row, score in zip(found[0], scores[0], strict=True) if row >= 0]
        return as_mappings(data, rrf(by_vector, lexical(query, depth))[:k])

    return Built(search, corpus=corpus)


@HELD_OUT.fault("tantivy", "limit", hybrid_rrf)
def hybrid_token_budget_in_characters(data):
    """A context budget of 4,000 tokens is counted in characters, so the hits stop after the first few."""
    hybrid = hybrid_rrf(data)

    def search(query, k):
        hits = []
        used = 0
        for hit in as_mappings(data, hybrid(query, k)):
            used += len(hit["text"])
            if hits and used > 4000:
                break
            hits.append(hit)
        return hits

    return search
