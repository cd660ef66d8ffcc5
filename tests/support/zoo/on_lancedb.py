"""Vector, full-text and hybrid search on LanceDB."""

import tempfile
from functools import cache

from pytest_ragcheck.features.health.findings import Cause

from . import ingests
from .common import keywords_of, vectors_of, with_scoped_cases, words_of
from .hybrids import DEPTH, rrf
from .registry import ZOO
from .specimen import embed_query


def _rows(data, passages):
    import pyarrow as pa

    vectors = vectors_of(data, passages)
    return pa.table(
        {
            "id": [passage.id for passage in passages],
            "collection": [passage.collection for passage in passages],
            "text": [passage.content for passage in passages],
            "vector": pa.FixedSizeListArray.from_arrays(vectors.ravel(), vectors.shape[1]),
        }
    )


def _create(data, rows=None, schema=None):
    import lancedb

    db = lancedb.connect(tempfile.mkdtemp(prefix="lancedb-", dir=data.folder))
    return db.create_table("passages", rows, schema=schema)


def _index_vectors(table):
    from lancedb.index import IvfFlat

    # One partition keeps the search exact. Unlike a scan of the table, it stays in memory between queries.
    table.create_index("vector", config=IvfFlat(distance_type="cosine", num_partitions=1))


def _index_text(table):
    from lancedb.index import FTS

    table.create_index("text", config=FTS())


@cache
def _table(data, ingest):
    table = _create(data, _rows(data, ingest(data)))
    _index_vectors(table)
    return table


@cache
def _indexed_table(data):
    table = _table(data, ingests.whole)
    _index_text(table)
    return table


@cache
def _table_indexed_while_empty(data):
    rows = _rows(data, data.passages)
    table = _create(data, schema=rows.schema)
    _index_text(table)
    table.add(rows)
    _index_vectors(table)
    return table


def _nearest(table, query, k):
    return table.search(embed_query(query)).distance_type("cosine").select(["id", "text", "_distance"]).limit(k)


def _hits(builder):
    hits = []
    for row in builder.to_list():
        hits.append({"id": row["id"], "score": 1 - row["_distance"], "text": row["text"]})
    return hits


def _matching(table, query, k, operator="OR", indexed_only=False):
    """(id, score) pairs from the full-text index."""
    from lancedb.query import FullTextOperator, MatchQuery

    if not words_of(query):
        return []
    match = MatchQuery(" ".join(keywords_of(query)), "text", operator=FullTextOperator(operator))
    builder = table.search(match, query_type="fts").select(["id", "_score"]).limit(k)
    if indexed_only:
        builder = builder.fast_search()
    return [(row["id"], row["_score"]) for row in builder.to_list()]


def _search_over(table):
    def search(query, k):
        return _hits(_nearest(table, query, k))

    return search


def _scoped_search(data, table, prefilter):
    def search(query, k, *, scope=None):
        builder = _nearest(table, query, k)
        if scope is None:
            return _hits(builder)
        if not scope:
            return []
        names = ", ".join("'" + name.replace("'", "''") + "'" for name in scope)
        return _hits(builder.where(f"collection IN ({names})", prefilter=prefilter))

    return with_scoped_cases(data, search)


def _hybrid_over(table):
    def search(query, k):
        depth = max(k, DEPTH)
        rows = _nearest(table, query, depth).select(["id", "_distance"]).to_list()
        vector = [(row["id"], 1 - row["_distance"]) for row in rows]
        return rrf(vector, _matching(table, query, depth, indexed_only=True))[:k]

    return search


@ZOO.sound("lancedb")
def lancedb_vector(data):
    """Exact cosine search, whose hits hold the text with the title in front."""
    return _search_over(_table(data, ingests.whole))


@ZOO.sound("lancedb")
def lancedb_full_text(data):
    """The native full-text index, at its defaults."""
    table = _indexed_table(data)

    def search(query, k):
        return _matching(table, query, k)

    return search


@ZOO.sound("lancedb")
def lancedb_hybrid(data):
    """Vector search and `fast_search` on the full-text index of one table, fused by reciprocal rank."""
    return _hybrid_over(_indexed_table(data))


@ZOO.sound("lancedb")
def lancedb_scoped(data):
    """The scope is a filter that is applied before the search."""
    return _scoped_search(data, _table(data, ingests.whole), prefilter=True)


@ZOO.sound("lancedb")
def lancedb_empty_scalar_index(data):
    """The index on the scope's column was made before any row was added, which costs only time."""
    from lancedb.index import BTree

    rows = _rows(data, data.passages)
    table = _create(data, schema=rows.schema)
    table.create_index("collection", config=BTree())
    table.add(rows)
    _index_vectors(table)
    return _scoped_search(data, table, prefilter=True)


@ZOO.fault("lancedb", Cause.DEAD_INDEX, lancedb_hybrid)
def lancedb_hybrid_index_over_no_rows(data):
    """The full-text index was made on the empty table and never optimized, so `fast_search` finds nothing in it."""
    return _hybrid_over(_table_indexed_while_empty(data))


@ZOO.fault("lancedb", Cause.ALL_WORDS, lancedb_full_text)
def lancedb_and_operator(data):
    """The match query has the AND operator."""
    table = _indexed_table(data)

    def search(query, k):
        return _matching(table, query, k, operator="AND")

    return search


@ZOO.fault("lancedb", Cause.LATE_FILTER, lancedb_scoped)
def lancedb_postfilter(data):
    """With `prefilter=False`, the scope is applied to the k hits that were already chosen."""
    return _scoped_search(data, _table(data, ingests.whole), prefilter=False)


@ZOO.fault("lancedb", Cause.DUPLICATES, lancedb_vector)
def lancedb_added_twice(data):
    """A second ingest used `add` where `merge_insert` was needed, so each id has two rows."""
    return _search_over(_table(data, ingests.twice))


@ZOO.fault("lancedb", Cause.MISSING_ROWS, lancedb_vector)
def lancedb_batches_lost(data):
    """One batch in twenty failed to be written, and the ingest went on."""
    return _search_over(_table(data, ingests.less_whole_batches))


@ZOO.fault("lancedb", Cause.LIMIT, lancedb_vector)
def lancedb_first_hit_skipped(data):
    """The number of the first page, 1, is given as the offset, so the best hit is never returned."""
    table = _table(data, ingests.whole)

    def search(query, k):
        return _hits(_nearest(table, query, k).offset(1))

    return search
