"""Two branches fused, and candidates reranked. A specimen's engine is that of the part which sets it apart."""

import hashlib
import sqlite3
from collections import defaultdict
from contextlib import closing
from functools import cache

import numpy as np

from pytest_ragcheck.core.files import cache_dir
from pytest_ragcheck.features.health.findings import Cause

from . import ingests, on_fts5
from .common import as_mappings, best_first, ids_of, passage_of, rows_by_id, with_scoped_cases, words_of
from .on_faiss import build_index, exact_search, nearest
from .on_tantivy import STEMMED, stemmed_store, store_of
from .registry import ZOO
from .specimen import embed_query

DEPTH = 100
CROSS_ENCODER = "cross-encoder/ms-marco-TinyBERT-L2-v2"
CANDIDATES = 20
MOST_TOKENS = 128


def rrf(vector, lexical):
    scores = defaultdict(float)
    for branch in (vector, lexical):
        for rank, passage_id in enumerate(ids_of(branch), start=1):
            scores[passage_id] += 1 / (60 + rank)
    return best_first(scores.items())


def min_max(vector, lexical):
    scores = defaultdict(float)
    for branch, weight in ((vector, 0.6), (lexical, 0.4)):
        if not branch:
            continue
        low = min(score for _, score in branch)
        high = max(score for _, score in branch)
        for passage_id, score in branch:
            if high == low:
                scores[passage_id] += weight
            else:
                scores[passage_id] += weight * (score - low) / (high - low)
    return best_first(scores.items())


def _hybrid(fuse, vector, lexical):
    def search(query, k):
        depth = max(k, DEPTH)
        return fuse(vector(query, depth), lexical(query, depth))[:k]

    return search


def _fts5_branch(data, db):
    full_text = on_fts5.search_over(data, db)

    def search(query, k):
        return [(hit["id"], hit["score"]) for hit in full_text(query, k)]

    return search


@ZOO.sound("tantivy")
def hybrid_rrf(data):
    """FAISS and tantivy, fused by reciprocal rank."""
    return _hybrid(rrf, exact_search(data), stemmed_store(data).search)


@ZOO.sound("tantivy")
def hybrid_min_max(data):
    """FAISS and tantivy, fused by scores scaled to the range of each branch."""
    return _hybrid(min_max, exact_search(data), stemmed_store(data).search)


@ZOO.sound("fts5")
def hybrid_fts5(data):
    """FAISS and FTS5, fused by reciprocal rank."""
    db = on_fts5.database_of(data, ingests.whole, on_fts5.PORTER)
    return _hybrid(rrf, exact_search(data), _fts5_branch(data, db))


@ZOO.sound("tantivy")
def hybrid_scoped(data):
    """A hybrid that gives the scope to both branches."""
    vector = exact_search(data)
    lexical = stemmed_store(data).search

    def search(query, k, *, scope=None):
        depth = max(k, DEPTH)
        return rrf(vector(query, depth, scope=scope), lexical(query, depth, scope=scope))[:k]

    return with_scoped_cases(data, search)


@ZOO.fault("tantivy", Cause.LEAK, hybrid_scoped)
def hybrid_branch_ignores_scope(data):
    """The scope is given to the vector branch, and not to the full-text branch."""
    vector = exact_search(data)
    lexical = stemmed_store(data).search

    def search(query, k, *, scope=None):
        depth = max(k, DEPTH)
        return rrf(vector(query, depth, scope=scope), lexical(query, depth))[:k]

    return with_scoped_cases(data, search)


@ZOO.fault("fts5", Cause.DEAD_INDEX, hybrid_fts5)
def hybrid_rrf_text_index_empty(data):
    """The full-text index of a reciprocal-rank hybrid covers no rows."""
    return _hybrid(rrf, exact_search(data), _fts5_branch(data, on_fts5.unbuilt_database(data)))


@ZOO.fault("tantivy", Cause.DEAD_INDEX, hybrid_min_max)
def hybrid_min_max_text_index_empty(data):
    """The full-text branch of a min-max hybrid opens a new, empty index."""
    return _hybrid(min_max, exact_search(data), store_of(data, ingests.nothing, STEMMED).search)


def _zero_vector_branch(data):
    index = build_index(data.vectors * 0)

    def search(query, k):
        return nearest(data, index, embed_query(query), k)

    return search


@ZOO.fault("faiss", Cause.DEAD_INDEX, hybrid_rrf)
def hybrid_rrf_vectors_zero(data):
    """The ingest stored zeros when embedding failed, so the vector branch gives the same rows to every query."""
    return _hybrid(rrf, _zero_vector_branch(data), stemmed_store(data).search)


@ZOO.fault("faiss", Cause.DEAD_INDEX, hybrid_min_max)
def hybrid_min_max_vectors_zero(data):
    """Every stored vector is zero, and min-max fusion gives the rows that tie the branch's full weight."""
    return _hybrid(min_max, _zero_vector_branch(data), stemmed_store(data).search)


@ZOO.fault("fts5", Cause.ALL_WORDS, hybrid_fts5)
def hybrid_branch_needs_all_words(data):
    """The full-text branch requires every word, and the vector branch hides how little it finds."""
    db = on_fts5.database_of(data, ingests.whole, on_fts5.PORTER)

    def lexical(query, k):
        hits = on_fts5.matching(db, " ".join(f'"{word}"' for word in words_of(query)), k)
        return [(hit["id"], hit["score"]) for hit in hits]

    return _hybrid(rrf, exact_search(data), lexical)


@ZOO.fault("tantivy", Cause.FUSION, hybrid_min_max)
def hybrid_raw_scores_added(data):
    """Cosines and BM25 scores are added unscaled, so the vector branch counts for next to nothing."""

    def add(vector, lexical):
        scores = defaultdict(float)
        for passage_id, score in vector + lexical:
            scores[passage_id] += score
        return best_first(scores.items())

    return _hybrid(add, exact_search(data), stemmed_store(data).search)


@ZOO.fault("fts5", Cause.FUSION, hybrid_min_max)
def hybrid_branch_scaled_upside_down(data):
    """Min-max fusion takes FTS5's bm25() as it comes, so that branch's best hit gets the least weight."""
    branch = _fts5_branch(data, on_fts5.database_of(data, ingests.whole, on_fts5.PORTER))

    def lexical(query, k):
        return [(passage_id, -score) for passage_id, score in branch(query, k)]

    return _hybrid(min_max, exact_search(data), lexical)


@cache
def _cross_encoder():
    from sentence_transformers import CrossEncoder
    from transformers.utils.logging import disable_progress_bar

    disable_progress_bar()
    try:
        return CrossEncoder(CROSS_ENCODER, max_length=MOST_TOKENS, local_files_only=True)
    except OSError:
        return CrossEncoder(CROSS_ENCODER, max_length=MOST_TOKENS)


@cache
def _cross_scores(query, texts):
    """The cross-encoder's score for each text. A query's candidates are cached on disk as one entry."""
    key = hashlib.sha256(repr((CROSS_ENCODER, MOST_TOKENS, query, texts)).encode()).digest()
    path = cache_dir() / "zoo" / "cross-scores.sqlite"
    path.parent.mkdir(parents=True, exist_ok=True)
    with closing(sqlite3.connect(path, timeout=120)) as db:
        db.execute("CREATE TABLE IF NOT EXISTS scores (key BLOB PRIMARY KEY, scores BLOB NOT NULL)")
        row = db.execute("SELECT scores FROM scores WHERE key = ?", (key,)).fetchone()
        if row:
            return np.frombuffer(row[0], dtype="<f4").tolist()
        scores = _cross_encoder().predict([(query, text) for text in texts], show_progress_bar=False).astype("<f4")
        with db:
            db.execute("INSERT OR IGNORE INTO scores VALUES (?, ?)", (key, scores.tobytes()))
    return scores.tolist()


def _cross_encoder_search(data, sign):
    store = stemmed_store(data)

    def search(query, k):
        ids = ids_of(store.search(query, max(k, CANDIDATES)))
        if not ids:
            return []
        candidates = ids[:CANDIDATES]
        scores = _cross_scores(query, tuple(passage_of(data, passage_id).content for passage_id in candidates))
        pairs = best_first(zip(candidates, [sign * score for score in scores], strict=True))
        # Hits past the candidates keep their order, with scores under every reranked one.
        lowest = pairs[-1][1]
        for place, passage_id in enumerate(ids[CANDIDATES:], start=1):
            pairs.append((passage_id, lowest - place))
        return as_mappings(data, pairs[:k])

    return search


def _cosine_reranked_search(data, as_distance):
    store = stemmed_store(data)

    def search(query, k):
        ids = ids_of(store.search(query, max(k, 50)))
        scores = data.vectors[[rows_by_id(data)[passage_id] for passage_id in ids]] @ embed_query(query)
        if as_distance:
            scores = 1 - scores
        return best_first(zip(ids, scores.tolist(), strict=True))[:k]

    return search


@ZOO.sound("tantivy")
def reranked_by_cross_encoder(data):
    """A small cross-encoder reorders the first 20 hits of BM25."""
    return _cross_encoder_search(data, sign=1)


@ZOO.sound("tantivy")
def reranked_by_cosine(data):
    """The first 50 hits of BM25, or k if that is more, are reordered by cosine."""
    return _cosine_reranked_search(data, as_distance=False)


@ZOO.fault("tantivy", Cause.REVERSED_ORDER, reranked_by_cross_encoder)
def reranker_scores_negated(data):
    """The cross-encoder's scores are negated for a rising sort, and then sorted falling."""
    return _cross_encoder_search(data, sign=-1)


@ZOO.fault("tantivy", Cause.REVERSED_ORDER, reranked_by_cosine)
def reranker_takes_distance_for_score(data):
    """Candidates are reordered by falling cosine distance."""
    return _cosine_reranked_search(data, as_distance=True)
