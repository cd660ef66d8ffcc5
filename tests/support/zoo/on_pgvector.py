"""Vector search on PostgreSQL with pgvector."""

import struct
from functools import cache

from pytest_ragcheck.features.health.findings import Cause

from . import ingests
from .common import best_first, vectors_of, with_scoped_cases
from .registry import ZOO
from .specimen import Built, embed_query

PAGE = 50


@cache
def _connection(data):
    """A connection whose tables are temporary, and so its own."""
    import psycopg

    db = psycopg.connect(data.postgres(), autocommit=True, prepare_threshold=None)
    with db.transaction():
        # Processes that share the server would race to create the extension.
        db.execute("SELECT pg_advisory_xact_lock(1)")
        db.execute("CREATE EXTENSION IF NOT EXISTS vector")
    db.execute("SET temp_buffers = '512MB'")
    db.execute("SET jit = off")
    return db


def _create(data, name):
    columns = f"id text, collection text, embedding vector({data.vectors.shape[1]}) STORAGE PLAIN, body text"
    # With room for a row of any length, no text is compressed or moved out of line.
    _connection(data).execute(f"CREATE TEMPORARY TABLE {name} ({columns}) WITH (toast_tuple_target = 8160)")


def _fill(data, name, passages):
    db = _connection(data)
    with db.cursor().copy(f"COPY {name} FROM STDIN (FORMAT binary)") as copy:
        copy.set_types(["text", "text", "bytea", "text"])
        for passage, vector in zip(passages, vectors_of(data, passages), strict=True):
            # pgvector's binary form: the length, two unused bytes, and the numbers.
            packed = struct.pack(">HH", len(vector), 0) + vector.astype(">f4").tobytes()
            copy.write_row((passage.id, passage.collection, packed, passage.text))
    db.execute(f"ANALYZE {name}")


@cache
def _table(data, ingest):
    _create(data, ingest.__name__)
    _fill(data, ingest.__name__, ingest(data))
    return ingest.__name__


@cache
def _ivfflat_table(data, while_empty):
    """A table with an ivfflat index. pgvector takes no seed for its centroids, so they differ from build to build."""
    name = "indexed_first" if while_empty else "indexed_last"
    create_index = f"CREATE INDEX ON {name} USING ivfflat (embedding vector_cosine_ops) WITH (lists = 100)"
    _create(data, name)
    if while_empty:
        _connection(data).execute(create_index)
        _fill(data, name, data.passages)
    else:
        _fill(data, name, data.passages)
        _connection(data).execute(create_index)
    return name


def _literal(query):
    return "[" + ",".join(f"{number:.7g}" for number in embed_query(query).tolist()) + "]"


def _nearest(data, table, query, k, condition="true", scope=None, settings=""):
    """Hits as mappings. Any settings are sent with the query, and last only for its transaction."""
    from psycopg import ClientCursor

    statement = f"""
        {settings}
        SELECT id, embedding <=> %(vector)s::vector AS distance, body FROM {table} WHERE {condition}
        ORDER BY distance LIMIT %(k)s
    """
    with ClientCursor(_connection(data)) as cursor:
        cursor.execute(statement, {"vector": _literal(query), "k": k, "scope": scope})
        while cursor.description is None:
            cursor.nextset()
        return [{"id": passage_id, "score": 1 - distance, "text": body} for passage_id, distance, body in cursor]


def _search_over(data, table):
    def search(query, k):
        return _nearest(data, table, query, k)

    return search


def _ivfflat_search(data, while_empty, probes):
    table = _ivfflat_table(data, while_empty)
    # A table this small would often be scanned, where one of production's size would use the index.
    settings = f"SET LOCAL ivfflat.probes = {probes}; SET LOCAL enable_seqscan = off;"

    def search(query, k):
        return _nearest(data, table, query, k, settings=settings)

    return search


@ZOO.sound("pgvector")
def pgvector_exact(data):
    """Exact cosine search, with hits as mappings that hold their text."""
    return _search_over(data, _table(data, ingests.whole))


@ZOO.sound("pgvector")
def pgvector_ivfflat(data):
    """An ivfflat index, built on the full table, that probes 30 of its 100 lists."""
    return _ivfflat_search(data, while_empty=False, probes=30)


@ZOO.sound("pgvector")
def pgvector_scope_required(data):
    """Each search is held to its scope, and one without a scope rightly returns nothing."""
    table = _table(data, ingests.whole)

    def search(query, k, *, scope=None):
        if not scope:
            return []
        return _nearest(data, table, query, k, "collection = ANY(%(scope)s)", list(scope))

    return with_scoped_cases(data, search)


@ZOO.fault("pgvector", Cause.APPROXIMATE_INDEX, pgvector_ivfflat)
def pgvector_ivfflat_on_empty_table(data):
    """A migration built the ivfflat index before there were rows, so its lists are random; 10 of 100 are probed."""
    return _ivfflat_search(data, while_empty=True, probes=10)


@ZOO.fault("pgvector", Cause.LATE_FILTER, pgvector_scope_required)
def pgvector_filtered_outside_subquery(data):
    """The scope is applied to a subquery that already has the LIMIT."""
    table = _table(data, ingests.whole)
    nearest_of_all = f"(SELECT * FROM {table} ORDER BY embedding <=> %(vector)s::vector LIMIT %(k)s) AS nearest"

    def search(query, k, *, scope=None):
        if not scope:
            return []
        return _nearest(data, nearest_of_all, query, k, "collection = ANY(%(scope)s)", list(scope))

    return with_scoped_cases(data, search)


@ZOO.fault("pgvector", Cause.REVERSED_ORDER, pgvector_exact)
def pgvector_inner_product_descending(data):
    """Rows are ordered by `<#>` descending, though that operator gives the negative inner product."""
    table = _table(data, ingests.whole)
    statement = f"SELECT id, embedding <#> %s::vector AS score FROM {table} ORDER BY score DESC LIMIT %s"

    def search(query, k):
        return _connection(data).execute(statement, (_literal(query), k)).fetchall()

    return search


@ZOO.fault("pgvector", Cause.LIMIT, pgvector_exact)
def pgvector_one_page_fetched(data):
    """The hits are fetched by id through a helper that gives one page of 50 rows, so recall falls as k passes 50."""
    table = _table(data, ingests.whole)
    db = _connection(data)
    db.execute(f"CREATE INDEX IF NOT EXISTS {table}_id ON {table} (id)")
    ranking = f"SELECT id, embedding <=> %s::vector AS distance FROM {table} ORDER BY distance LIMIT %s"
    one_page = f"SELECT id FROM {table} WHERE id = ANY(%s) ORDER BY id LIMIT {PAGE}"

    def search(query, k):
        distances = dict(db.execute(ranking, (_literal(query), k)).fetchall())
        rows = db.execute(one_page, (list(distances),))
        return best_first((passage_id, 1 - distances[passage_id]) for (passage_id,) in rows)

    return search


@ZOO.fault("pgvector", Cause.MISSING_ROWS, pgvector_exact)
def pgvector_rows_lost(data):
    """One row in twenty was dropped when its call to the embedding service failed."""
    return _search_over(data, _table(data, ingests.less_scattered_rows))


@ZOO.fault("pgvector", Cause.STALE_TEXT, pgvector_exact)
def pgvector_edits_not_ingested(data):
    """The ingest passes over ids that the table has, so edited passages keep their old text."""
    return Built(pgvector_exact(data), ingests.after_edits(data))
