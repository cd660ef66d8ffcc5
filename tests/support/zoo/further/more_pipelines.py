"""Fusion and caching over more than one search."""

from itertools import zip_longest

from pytest_ragcheck.features.health.findings import Cause

from .. import ingests
from ..common import ids_of, passage_of
from ..hybrids import hybrid_rrf, rrf
from ..on_faiss import exact_search
from ..on_fts5 import PORTER, database_of, fts5_porter, search_over
from ..on_tantivy import stemmed_store
from ..specimen import Built
from .registry import FURTHER


@FURTHER.sound("tantivy")
def hybrid_taking_turns(data):
    """The branches take turns to give their best hit not yet taken. Hits name their branch and have no score."""
    vector = exact_search(data)
    lexical = stemmed_store(data).search

    def search(query, k, *, scope=None):
        hits = {}
        for turn in zip_longest(ids_of(vector(query, k, scope=scope)), ids_of(lexical(query, k, scope=scope))):
            for branch, passage_id in zip(("vector", "lexical"), turn, strict=True):
                if passage_id is not None and passage_id not in hits:
                    hits[passage_id] = {"id": passage_id, "text": passage_of(data, passage_id).text, "branch": branch}
        return list(hits.values())[:k]

    return search


@FURTHER.fault("tantivy", Cause.FUSION, hybrid_rrf)
def hybrid_inner_join(data):
    """The branches' k hits are combined by an inner join, so a passage that only one of them finds is dropped."""
    vector = exact_search(data)
    lexical = stemmed_store(data).search

    def search(query, k):
        by_vector = vector(query, k)
        by_words = lexical(query, k)
        shared = set(ids_of(by_vector)) & set(ids_of(by_words))
        return [(passage_id, score) for passage_id, score in rrf(by_vector, by_words) if passage_id in shared]

    return search


@FURTHER.fault("fts5", Cause.STALE_TEXT, fts5_porter)
def fts5_text_cache_never_invalidated(data):
    """Edits reach the index, and the text of hits comes from a cache by id that nothing expires."""
    full_text = search_over(data, database_of(data, ingests.after_edits, PORTER))
    cached_text = {passage.id: passage.content for passage in data.passages}

    def search(query, k):
        hits = full_text(query, k)
        for hit in hits:
            hit["text"] = cached_text[hit["id"]]
        return hits

    return Built(search, corpus=ingests.after_edits(data))
