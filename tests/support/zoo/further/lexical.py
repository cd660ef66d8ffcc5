"""Full-text search on tantivy and FTS5."""

import sqlite3
import zlib
from collections import deque
from dataclasses import replace
from functools import cache
from itertools import pairwise

from pytest_ragcheck.features.health.findings import Cause

from .. import ingests, on_fts5
from ..common import STOP_WORDS, as_mappings, best_first, keywords_of, words_of
from ..on_tantivy import STEMMED, TantivyStore, stemmed_store, store_of, tantivy_plain, tantivy_stemmed
from ..specimen import Built
from .registry import FURTHER

CHUNK_WORDS = 120
OVERLAP = 20
MOST_PHRASES = 16
YEAR = 365
ERROR_PAGE = (
    "Access denied. You do not have permission to view this page. Please enable JavaScript and cookies, and sign in "
    "to continue. If the problem persists, contact the owner of the site. Reference {reference:08x}."
)


def _split(passage):
    words = passage.text.split()
    chunks = []
    for start in range(0, max(len(words) - OVERLAP, 1), CHUNK_WORDS - OVERLAP):
        chunks.append(replace(passage, text=" ".join(words[start : start + CHUNK_WORDS])))
    return chunks


def _all_chunks(data):
    chunks = {}
    for passage in data.passages:
        for number, chunk in enumerate(_split(passage)):
            chunks[f"{passage.id}#{number}"] = chunk
    return chunks


def _chunks_by_passage_id(data):
    chunks = {}
    for passage in data.passages:
        for chunk in _split(passage):
            chunks[passage.id] = chunk
    return chunks


@cache
def _best_chunk_search(data, ingest):
    chunks = ingest(data)
    store = TantivyStore([replace(chunk, id=key) for key, chunk in chunks.items()], STEMMED)

    def search(query, k):
        depth = 3 * k
        while True:
            pairs = store.search(query, depth)
            hits = {}
            for key, score in pairs:
                chunk = chunks[key]
                hits.setdefault(chunk.id, {"id": chunk.id, "score": score, "title": chunk.title, "text": chunk.text})
            if len(hits) >= k or len(pairs) < depth:
                return list(hits.values())[:k]
            depth *= 3

    return search


@FURTHER.sound("tantivy")
def tantivy_best_chunk(data):
    """Passages are indexed in overlapping chunks, and each hit has the score and text of its best chunk."""
    return _best_chunk_search(data, _all_chunks)


@FURTHER.fault("tantivy", Cause.PARTIAL_TEXT, tantivy_best_chunk)
def tantivy_chunks_overwrite_each_other(data):
    """Every chunk is upserted under its passage's id, so only the last chunk of a passage is kept."""
    return _best_chunk_search(data, _chunks_by_passage_id)


def _age_in_days(passage_id):
    return zlib.crc32(f"age:{passage_id}".encode()) % (5 * YEAR)


def _proximity_search(data, freshness):
    """BM25 with a bonus for neighboring words, multiplied by `freshness` of each hit's age."""
    from tantivy import Occur, Query

    store = stemmed_store(data)

    def search(query, k):
        clauses = [(Occur.Should, store.any_word(query))]
        for first, second in pairwise(words_of(query.lower())):
            if first in STOP_WORDS or second in STOP_WORDS:
                continue
            phrase, _ = store.index.parse_query_lenient(f'"{first} {second}"~2', ["body"])
            clauses.append((Occur.Should, Query.boost_query(phrase, 0.15)))
            if len(clauses) > MOST_PHRASES:
                break
        pairs = []
        for passage_id, score in store.top(Query.boolean_query(clauses), max(k, 200)):
            pairs.append((passage_id, score * freshness(_age_in_days(passage_id))))
        return best_first(pairs)[:k]

    return search


@FURTHER.sound("tantivy")
def tantivy_proximity_and_freshness(data):
    """BM25 with a bonus for query words that stand together, and up to 5% more for a recent passage."""
    return _proximity_search(data, lambda age: 1 + 0.05 * 0.5 ** (age / YEAR))


@FURTHER.fault("tantivy", Cause.WEAK_SCORING, tantivy_proximity_and_freshness)
def tantivy_age_outweighs_relevance(data):
    """The decay by age multiplies the whole score and has no floor, so a score halves every two years."""
    return _proximity_search(data, lambda age: 0.5 ** (age / (2 * YEAR)))


@cache
def _scraped(data):
    passages = []
    for passage in data.passages:
        if ingests.is_drawn(passage.unit, 15, "blocked"):
            text = ERROR_PAGE.format(reference=zlib.crc32(passage.id.encode()))
            passage = replace(passage, title="403 Forbidden", text=text)
        passages.append(passage)
    return tuple(passages)


@FURTHER.fault("tantivy", Cause.DAMAGED_TEXT, tantivy_stemmed)
def tantivy_error_pages_ingested(data):
    """The crawler ignores the status code, so 15% of documents are an error page, in the corpus as in the index."""
    store = store_of(data, _scraped, STEMMED)

    def search(query, k):
        return store.search(query, k)

    return Built(search, store.passages)


@FURTHER.fault("tantivy", Cause.UNSTABLE, tantivy_stemmed)
def tantivy_history_shared_by_all(data):
    """One chat memory serves every user, so the two queries before are searched along with each new one."""
    store = stemmed_store(data)
    turns = deque(maxlen=3)

    def search(query, k):
        turns.append(query)
        return store.search(" ".join(turns), k)

    return search


@cache
def _whitespace_index(data):
    import tantivy

    builder = tantivy.SchemaBuilder()
    builder.add_unsigned_field("row", fast=True)
    builder.add_text_field("body", tokenizer_name="whitespace")
    index = tantivy.Index(builder.build())
    writer = index.writer(num_threads=1)
    for row, passage in enumerate(data.passages):
        document = tantivy.Document(body=passage.content.lower())
        document.add_unsigned("row", row)
        writer.add_document(document)
    writer.commit()
    writer.wait_merging_threads()
    index.reload()
    return index


@FURTHER.fault("tantivy", Cause.TOKENIZER, tantivy_plain)
def tantivy_split_on_whitespace(data):
    """Text is tokenized by `lower().split()`, so a word keeps the punctuation that touches it."""
    from tantivy import Occur, Query

    index = _whitespace_index(data)
    schema = index.schema
    searcher = index.searcher()

    def search(query, k):
        clauses = []
        for term in dict.fromkeys(query.lower().split()):
            clauses.append((Occur.Should, Query.term_query(schema, "body", term, index_option="freq")))
        hits = searcher.search(Query.boolean_query(clauses), k, count=False).hits
        rows = searcher.fast_field_values("row", [address for _, address in hits])
        pairs = [(data.passages[row].id, score) for row, (score, _) in zip(rows, hits, strict=True)]
        return as_mappings(data, pairs)

    return search


@cache
def _fielded_database(data):
    db = sqlite3.connect(":memory:", check_same_thread=False, cached_statements=0)
    db.row_factory = sqlite3.Row
    db.execute(f"CREATE VIRTUAL TABLE fts USING fts5(id UNINDEXED, title, text, tokenize='{on_fts5.PORTER}')")
    rows = [(passage.id, passage.title, passage.text) for passage in data.passages]
    db.executemany("INSERT INTO fts VALUES (?, ?, ?)", rows)
    db.execute("INSERT INTO fts(fts, rank) VALUES ('rank', 'bm25(0, 2, 1)')")
    return db


@FURTHER.sound("fts5")
def fts5_strict_then_relaxed(data):
    """Passages with every keyword come first, and those with any fill the rest. Hits are rows with no score."""
    db = _fielded_database(data)
    statement = "SELECT id, title, text FROM fts WHERE fts MATCH ? ORDER BY rank LIMIT ?"

    def search(query, k):
        words = keywords_of(query)
        if not words:
            return []
        rows = db.execute(statement, (" AND ".join(f'"{word}"' for word in words), k)).fetchall()
        if len(rows) < k:
            seen = {row["id"] for row in rows}
            for row in db.execute(statement, (on_fts5.any_word(data, query), k)):
                if row["id"] not in seen:
                    rows.append(row)
        return rows[:k]

    return search


def _every_version(data):
    rows = {}
    for passage in data.passages + ingests.after_edits(data):
        rows[passage.id, passage.text] = passage
    return tuple(rows.values())


@FURTHER.fault("fts5", Cause.STALE_TEXT, on_fts5.fts5_porter)
def fts5_old_versions_kept(data):
    """Rows are keyed by a hash of their content, so an edit adds the new version and leaves the old one beside it."""
    db = on_fts5.database_of(data, _every_version, on_fts5.PORTER)
    return Built(on_fts5.search_over(data, db), ingests.after_edits(data))
