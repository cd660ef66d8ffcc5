"""What is put around a search: caches, rewrites, fusion, reranking and error handling."""

import random
import re
from collections import defaultdict
from functools import lru_cache

import numpy as np

from pytest_ragcheck.features.health.findings import Cause

from ..common import (
    best_first,
    ids_of,
    keywords_of,
    passage_of,
    rows_by_id,
    with_scoped_cases,
    words_of,
)
from ..hybrids import DEPTH, hybrid_rrf, reranked_by_cosine
from ..on_faiss import exact_search, faiss_flat, index_of
from ..on_tantivy import stemmed_store
from ..specimen import embed_query
from .registry import FURTHER

SENTENCES = 3
LEAST_LIKENESS = 0.65


def _standard_score_hybrid(data):
    branches = (exact_search(data), stemmed_store(data).search)

    def search(query, k, scope):
        totals = defaultdict(float)
        for branch in branches:
            pairs = branch(query, max(k, DEPTH), scope=scope)
            if not pairs:
                continue
            scores = np.array([score for _, score in pairs])
            # A passage that a branch lacks counts as that branch's last.
            gains = (scores - scores.min()) / (scores.std() or 1)
            for passage_id, gain in zip(ids_of(pairs), gains.tolist(), strict=True):
                totals[passage_id] += gain
        return tuple(best_first(totals.items())[:k])

    return search


def _normalized(query):
    return " ".join(query.lower().split())


@FURTHER.sound("faiss")
def hybrid_cached(data):
    """Branches are fused by standard score, behind a cache whose key is the normalized query, k and the scope."""
    cached = lru_cache(maxsize=4096)(_standard_score_hybrid(data))

    def search(query, k, *, scope=None):
        if scope is not None:
            scope = frozenset(scope)
        return cached(_normalized(query), k, scope)

    return with_scoped_cases(data, search)


@FURTHER.fault("faiss", Cause.LEAK, hybrid_cached)
def hybrid_cache_key_lacks_scope(data):
    """The cache's key is the query and k, so a caller gets the hits of whichever scope asked first."""
    hybrid = _standard_score_hybrid(data)
    replies = {}

    def search(query, k, *, scope=None):
        key = (_normalized(query), k)
        if key not in replies:
            replies[key] = hybrid(_normalized(query), k, scope)
        return replies[key]

    return with_scoped_cases(data, search)


@FURTHER.fault("faiss", Cause.UNSTABLE, faiss_flat)
def faiss_semantic_cache_too_loose(data):
    """A semantic cache with a loose threshold answers a query with the hits of an earlier one on the same topic."""
    import faiss

    exact = exact_search(data)
    asked = faiss.IndexFlatIP(data.vectors.shape[1])
    replies = []

    def search(query, k):
        vector = embed_query(query)[np.newaxis]
        likeness, places = asked.search(vector, 8)
        for cosine, place in zip(likeness[0], places[0], strict=True):
            if cosine >= LEAST_LIKENESS and len(replies[place]) >= k:
                return replies[place][:k]
        hits = exact(query, k)
        replies.append(hits)
        asked.add(vector)
        return list(hits)

    return search


@FURTHER.fault("faiss", Cause.UNSTABLE, faiss_flat)
def faiss_rate_limit_swallowed(data):
    """The embedding service turns away about one call in seven, and the handler returns no hits with no retry."""
    exact = exact_search(data)
    chance = random.Random(0)

    def search(query, k):
        if chance.random() < 0.15:
            return []
        return exact(query, k)

    return search


@FURTHER.fault("faiss", Cause.DUPLICATES, hybrid_rrf)
def hybrid_keys_differ_in_type(data):
    """One branch gives its keys as integers and the other as strings, so fusion never merges a passage's two hits."""
    index = index_of(data, "Flat")
    store = stemmed_store(data)
    rows = rows_by_id(data)

    def search(query, k):
        depth = max(k, DEPTH)
        _, found = index.search(embed_query(query)[np.newaxis], min(depth, index.ntotal))
        lexical = [str(rows[passage_id]) for passage_id in ids_of(store.search(query, depth))]
        scores = defaultdict(float)
        for keys in (found[0].tolist(), lexical):
            for rank, key in enumerate(keys, start=1):
                scores[key] += 1 / (60 + rank)
        ranking = sorted(scores, key=scores.get, reverse=True)
        return [(data.passages[int(key)].id, scores[key]) for key in ranking[:k]]

    return search


@FURTHER.fault("tantivy", Cause.SHIFTED_IDS, reranked_by_cosine)
def reranker_given_rows_in_other_order(data):
    """The reranker scores rows as the database returns them, and its indexes are applied to the list as it was."""
    store = stemmed_store(data)

    def search(query, k):
        ids = ids_of(store.search(query, max(k, 50)))
        fetched = sorted(rows_by_id(data)[passage_id] for passage_id in ids)
        scores = data.vectors[fetched] @ embed_query(query)
        return [(ids[place], float(scores[place])) for place in np.argsort(-scores, kind="stable")[:k]]

    return search


def _extract(text, keywords):
    """The sentences that hold the most keywords, in their own order."""
    sentences = re.split(r"(?<=[.?!])\s+", text)
    matches = [len(keywords.intersection(words_of(sentence.lower()))) for sentence in sentences]
    places = sorted(range(len(sentences)), key=lambda place: -matches[place])[:SENTENCES]
    return " [...] ".join(sentences[place] for place in sorted(places))


def _multi_query_search(data, merge):
    exact = exact_search(data)

    def search(query, k):
        keywords = keywords_of(query)
        pairs = []
        for wording in (query, " ".join(keywords)):
            pairs += exact(wording, max(k, 20))
        hits = []
        for passage_id in merge(pairs)[:k]:
            hits.append({"id": passage_id, "text": _extract(passage_of(data, passage_id).text, set(keywords))})
        return hits

    return search


@FURTHER.sound("faiss")
def faiss_multi_query_compressed(data):
    """The query and its keywords are both searched, and each hit's text is cut to its three best sentences."""

    def merge(pairs):
        return list(dict.fromkeys(ids_of(best_first(pairs))))

    return _multi_query_search(data, merge)


@FURTHER.fault("faiss", Cause.LOST_ORDER, faiss_multi_query_compressed)
def faiss_deduplicated_by_set(data):
    """The hits of the rewrites are made distinct by a `set` of row numbers, and the first k of that are kept."""
    rows = rows_by_id(data)

    def merge(pairs):
        distinct = {rows[passage_id] for passage_id in ids_of(pairs)}
        return [data.passages[row].id for row in distinct]

    return _multi_query_search(data, merge)
