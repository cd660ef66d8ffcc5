"""Search on Chroma, LanceDB and pgvector."""

import tempfile
from dataclasses import dataclass
from functools import cache

from pytest_ragcheck.features.health.findings import Cause

from .. import ingests, on_lancedb, on_pgvector
from ..common import COLLECTIONS, passage_of, rows_by_id, with_scoped_cases
from ..on_chroma import chroma_cosine, chroma_scoped
from ..on_lancedb import lancedb_vector
from ..on_pgvector import pgvector_exact
from ..specimen import Built, embed_query
from .registry import FURTHER

PAGE = 250


@dataclass(frozen=True)
class Window:
    """A hit whose text takes in the edges of the passages around it."""

    id: str
    score: float
    text: str


@FURTHER.sound("chroma")
def chroma_neighbor_windows(data):
    """The text of each hit is widened by 30 words of the passage on either side, within its document."""
    vector = chroma_cosine(data)

    def words_at(row, unit):
        if 0 <= row < len(data.passages) and data.passages[row].unit == unit:
            return data.passages[row].text.split()
        return []

    def search(query, k):
        windows = []
        for hit in vector(query, k):
            row = rows_by_id(data)[hit["id"]]
            unit = data.passages[row].unit
            parts = [*words_at(row - 1, unit)[-30:], hit["text"], *words_at(row + 1, unit)[:30]]
            windows.append(Window(hit["id"], hit["score"], " ".join(parts)))
        return windows

    return search


@FURTHER.fault("chroma", Cause.LOST_ORDER, chroma_cosine)
def chroma_reordered_before_cut(data):
    """Twice k hits are reordered to put the best at both ends of a prompt, and only then cut to the first k."""
    vector = chroma_cosine(data)

    def search(query, k):
        hits = vector(query, 2 * k)
        reordered = hits[1::2] + hits[0::2][::-1]
        return reordered[:k]

    return search


@FURTHER.fault("chroma", Cause.LEAK, chroma_scoped)
def chroma_filter_shared_between_calls(data):
    """Each scope is added to a list of default filters that is never copied, so callers inherit earlier scopes."""
    scoped = chroma_scoped(data).search
    default_collections = []

    def search(query, k, *, scope=None):
        if scope is None:
            return scoped(query, k)
        collections = default_collections
        for name in scope:
            if name not in collections:
                collections.append(name)
        return scoped(query, k, scope=tuple(collections))

    return with_scoped_cases(data, search)


@cache
def _lancedb_upserted(data):
    rows = on_lancedb._rows(data, data.passages)
    table = on_lancedb._create(data, rows.slice(0, len(rows) // 2))
    table.merge_insert("id").when_matched_update_all().when_not_matched_insert_all().execute(rows)
    on_lancedb._index_vectors(table)
    return table


@FURTHER.sound("lancedb")
def lancedb_upserted_and_paged(data):
    """An interrupted ingest was run again with `merge_insert`. Hits are read a page at a time, and hold a distance."""
    table = _lancedb_upserted(data)

    def search(query, k):
        hits = {}
        for offset in range(0, k, PAGE):
            builder = table.search(embed_query(query)).distance_type("cosine").select(["id", "text", "_distance"])
            for row in builder.offset(offset).limit(min(PAGE, k - offset)).to_list():
                hits.setdefault(row["id"], {"id": row["id"], "distance": row["_distance"], "text": row["text"]})
        return list(hits.values())

    return search


@cache
def _lancedb_overwritten(data):
    import lancedb

    db = lancedb.connect(tempfile.mkdtemp(prefix="lancedb-", dir=data.folder))
    for collection in COLLECTIONS:
        passages = [passage for passage in data.passages if passage.collection == collection]
        table = db.create_table("passages", on_lancedb._rows(data, passages), mode="overwrite")
    on_lancedb._index_vectors(table)
    return table


@FURTHER.fault("lancedb", Cause.MISSING_ROWS, lancedb_vector)
def lancedb_each_source_overwrites(data):
    """The ingest writes each source with `mode="overwrite"`, so the table holds only the last one."""
    return on_lancedb._search_over(_lancedb_overwritten(data))


@FURTHER.fault("lancedb", Cause.QUOTA, lancedb_vector)
def lancedb_deduplicated_by_source(data):
    """Hits are made distinct by their source, which names a whole collection and not one passage."""
    vector = lancedb_vector(data)

    def search(query, k):
        by_source = {}
        for hit in vector(query, k):
            by_source.setdefault(passage_of(data, hit["id"]).collection, hit)
        return list(by_source.values())

    return search


@cache
def _flagged_table(data):
    """The name of a table whose rows may be marked as featured, or as deleted."""
    name = "flagged"
    db = on_pgvector._connection(data)
    on_pgvector._create(data, name)
    on_pgvector._fill(data, name, data.passages)
    db.execute(f"ALTER TABLE {name} ADD published boolean DEFAULT true, ADD featured boolean DEFAULT false")
    db.execute(f"ALTER TABLE {name} ADD deleted_at date")
    featured = [passage.id for passage in data.passages if ingests.is_drawn(passage.id, 5, "featured")]
    db.execute(f"UPDATE {name} SET featured = true WHERE id = ANY(%s)", (featured,))
    deleted = set(rows_by_id(data)) - {passage.id for passage in ingests.after_deletions(data)}
    db.execute(f"UPDATE {name} SET deleted_at = '2024-01-01' WHERE id = ANY(%s)", (sorted(deleted),))
    return name


def _flagged_search(data, condition):
    """Search of the rows that are not deleted, under a condition in which {in_scope} stands for the scope."""
    table = f"(SELECT * FROM {_flagged_table(data)} WHERE deleted_at IS NULL) AS live"

    def search(query, k, *, scope=None):
        in_scope = "true"
        if scope is not None:
            in_scope = "collection = ANY(%(scope)s::text[])"
            scope = list(scope)
        return on_pgvector._nearest(data, table, query, k, condition.format(in_scope=in_scope), scope)

    return Built(search, ingests.after_deletions(data), with_scoped_cases(data, search).cases)


@FURTHER.sound("pgvector")
def pgvector_live_rows(data):
    """Deleted rows stay in the table with a date, and search reads only those that are live, visible and in scope."""
    return _flagged_search(data, "{in_scope} AND (published OR featured)")


@FURTHER.fault("pgvector", Cause.LEAK, pgvector_live_rows)
def pgvector_or_without_parentheses(data):
    """The filter reads `in scope AND published OR featured`, so featured rows pass whatever their collection."""
    return _flagged_search(data, "{in_scope} AND published OR featured")


@FURTHER.fault("pgvector", Cause.DELETED_ROWS, pgvector_exact)
def pgvector_soft_deletes_ignored(data):
    """The application deletes a row by setting `deleted_at`, and the raw SQL of the search does not test it."""
    return Built(on_pgvector._search_over(data, _flagged_table(data)), corpus=ingests.after_deletions(data))


@FURTHER.sound("pgvector")
def pgvector_euclidean_with_citations(data):
    """Unit vectors are ranked by L2 distance, scored as 1 / (1 + distance), and each text has a citation in front."""
    db = on_pgvector._connection(data)
    table = on_pgvector._table(data, ingests.whole)
    statement = f"SELECT id, embedding <-> %s::vector AS distance, body FROM {table} ORDER BY distance, id LIMIT %s"

    def search(query, k):
        hits = []
        rows = db.execute(statement, (on_pgvector._literal(query), k))
        for number, (passage_id, distance, body) in enumerate(rows, start=1):
            text = f"[{number}] Source: {passage_of(data, passage_id).title}\n{body}"
            hits.append({"id": passage_id, "score": 1 / (1 + distance), "text": text})
        return hits

    return search
