"""Search on the databases: pgvector, Chroma and LanceDB."""

import uuid
from functools import cache

from pytest_ragcheck.features.health.findings import Cause

from .. import ingests, on_lancedb, on_pgvector
from ..common import COLLECTIONS, keywords_of, vectors_of, with_scoped_cases
from ..specimen import embed_query
from .registry import FURTHER

BATCH = 5000
NOT_ARCHIVED = "archived IS NOT TRUE"
HAS_GRANT = "EXISTS (SELECT FROM grants WHERE passage = id AND role = ANY(%(roles)s))"
ROLES = ("staff", "editors")


@cache
def _articles(data):
    """A connection with a table of passages, and one of the roles that may read each."""
    db = on_pgvector._connection(data)
    source = on_pgvector._table(data, ingests.whole)
    db.execute(f"""
        CREATE TEMPORARY TABLE articles AS
        SELECT id, collection, embedding::halfvec({data.vectors.shape[1]}) AS embedding, body, false AS archived
        FROM {source}
    """)
    # The oldest rows were there before the column was.
    oldest = [passage.id for passage in data.passages[: len(data.passages) // 4]]
    db.execute("UPDATE articles SET archived = NULL WHERE id = ANY(%s)", (oldest,))
    db.execute("CREATE INDEX ON articles USING hnsw (embedding halfvec_cosine_ops)")
    edited = [passage.id for passage in data.passages if ingests.is_drawn(passage.unit, 35, "editors")]
    db.execute("CREATE TEMPORARY TABLE grants AS SELECT id AS passage, 'staff' AS role FROM articles")
    db.execute("INSERT INTO grants SELECT unnest(%s::text[]), 'editors'", (edited,))
    db.execute("CREATE INDEX ON grants (passage, role)")
    db.execute("ANALYZE articles, grants")
    return db


def _articles_search(data, tables, condition):
    from psycopg import ClientCursor
    from psycopg.rows import namedtuple_row

    db = _articles(data)
    statement = f"""
        SET LOCAL hnsw.ef_search = 150; SET LOCAL hnsw.iterative_scan = relaxed_order; SET LOCAL enable_seqscan = off;
        SET LOCAL hnsw.scan_mem_multiplier = 8;
        WITH nearest AS MATERIALIZED (
            SELECT id, collection, body, embedding <=> %(vector)s::halfvec AS distance FROM {tables}
            WHERE {condition} AND collection = ANY(%(scope)s) ORDER BY distance LIMIT %(k)s
        )
        SELECT id, 1 - distance AS score, body AS text, collection FROM nearest ORDER BY score DESC, id
    """

    def search(query, k, *, scope=None):
        if scope is None:
            scope = COLLECTIONS
        values = {"vector": on_pgvector._literal(query), "k": k, "scope": list(scope), "roles": list(ROLES)}
        with ClientCursor(db, row_factory=namedtuple_row) as cursor:
            cursor.execute(statement, values)
            while cursor.description is None:
                cursor.nextset()
            return cursor.fetchall()

    return search


@FURTHER.sound("pgvector")
def pgvector_halfvec_with_grants(data):
    """An iterative HNSW scan of half-precision vectors, held to the rows a user may read. Hits are named tuples."""
    return _articles_search(data, "articles", f"{NOT_ARCHIVED} AND {HAS_GRANT}")


@FURTHER.fault("pgvector", Cause.MISSING_ROWS, pgvector_halfvec_with_grants)
def pgvector_filter_drops_nulls(data):
    """The filter is `archived <> true`, which also drops the rows from before that column, where it is NULL."""
    return _articles_search(data, "articles", f"archived <> true AND {HAS_GRANT}")


@FURTHER.fault("pgvector", Cause.DUPLICATES, pgvector_halfvec_with_grants)
def pgvector_join_fans_out(data):
    """Grants are checked by a join, so a passage is returned once for each of the user's roles that may read it."""
    return _articles_search(data, "articles JOIN grants ON passage = id", f"{NOT_ARCHIVED} AND role = ANY(%(roles)s)")


@cache
def _shard(data, name, space):
    import chromadb

    client = chromadb.EphemeralClient(chromadb.Settings(anonymized_telemetry=False))
    # Chroma takes no seed for its graph, and a wide search keeps builds alike.
    graph = {"space": space, "ef_search": 400, "num_threads": 1}
    # Clients in one process share their collections.
    unique_name = f"{name}-{uuid.uuid4().hex}"
    shard = client.create_collection(unique_name, configuration={"hnsw": graph}, embedding_function=None)
    members = [passage for passage in data.passages if passage.collection == name]
    for start in range(0, len(members), BATCH):
        batch = members[start : start + BATCH]
        shard.add(ids=[passage.id for passage in batch], embeddings=vectors_of(data, batch))
    return shard


def _sharded_search(data, spaces):
    from langchain_core.documents import Document

    shards = {name: _shard(data, name, space) for name, space in spaces.items()}
    passages = {passage.id: passage for passage in data.passages}

    def search(query, k, *, scope=None):
        found = []
        for name, shard in shards.items():
            if scope is None or name in scope:
                reply = shard.query(embed_query(query), n_results=k, include=["distances"])
                found.extend(zip(reply["distances"][0], reply["ids"][0], strict=True))
        hits = []
        for distance, passage_id in sorted(found)[:k]:
            passage = passages[passage_id]
            metadata = {"title": passage.title, "collection": passage.collection}
            hits.append((Document(passage.text, id=passage_id, metadata=metadata), 1 - distance))
        return hits

    return search


@FURTHER.sound("chroma")
def chroma_shard_per_collection(data):
    """Each collection has its own store, and their hits are merged by distance into (Document, score) pairs."""
    return _sharded_search(data, dict.fromkeys(COLLECTIONS, "cosine"))


@FURTHER.fault("chroma", Cause.FUSION, chroma_shard_per_collection)
def chroma_shards_differ_in_metric(data):
    """One store was created with the default metric, squared L2, so its distances are twice the others' in a merge."""
    spaces = dict.fromkeys(COLLECTIONS, "cosine")
    spaces["c2"] = "l2"
    return _sharded_search(data, spaces)


@FURTHER.sound("lancedb")
def lancedb_native_hybrid(data):
    """LanceDB's own hybrid query and reranker, with the scope as a prefilter. Its rows are returned as they come."""
    from lancedb.rerankers import RRFReranker

    table = on_lancedb._indexed_table(data)
    reranker = RRFReranker(K=20)

    def search(query, k, *, scope=None):
        words = keywords_of(query)
        if not words or (scope is not None and not scope):
            return []
        builder = table.search(query_type="hybrid").vector(embed_query(query)).text(" ".join(words))
        builder = builder.distance_type("cosine").limit(max(k, 30)).rerank(reranker)
        if scope is not None:
            names = ", ".join("'" + name.replace("'", "''") + "'" for name in scope)
            builder = builder.where(f"collection IN ({names})", prefilter=True)
        return builder.to_arrow().drop_columns("vector").slice(0, k).to_pylist()

    return with_scoped_cases(data, search)
