"""BM25 on SQLite's FTS5."""

import json
import sqlite3
from collections import Counter
from functools import cache

from pytest_ragcheck.features.health.findings import Cause

from . import ingests
from .common import keywords_of, with_scoped_cases, words_of
from .registry import ZOO
from .specimen import Built

PORTER = "porter unicode61"
UNSTEMMED = "unicode61"
# FTS5 scores every row that matches any term, so a long query is slow unless it is reduced to its rarest words.
MOST_TERMS = 24


def _connect(passages, tokenizer):
    """A table of passages, and a full-text index on it that is still empty."""
    db = sqlite3.connect(":memory:", check_same_thread=False, cached_statements=0)
    db.execute("CREATE TABLE passages (id TEXT, collection TEXT, body TEXT)")
    rows = [(passage.id, passage.collection, passage.content) for passage in passages]
    db.executemany("INSERT INTO passages VALUES (?, ?, ?)", rows)
    db.execute(f"CREATE VIRTUAL TABLE fts USING fts5(body, content='passages', tokenize='{tokenizer}')")
    return db


@cache
def database_of(data, ingest, tokenizer):
    db = _connect(ingest(data), tokenizer)
    db.execute("INSERT INTO fts(fts) VALUES ('rebuild')")
    return db


@cache
def unbuilt_database(data):
    return _connect(data.passages, PORTER)


def _stemmed(data):
    return database_of(data, ingests.whole, PORTER)


@cache
def _frequencies(data):
    counts = Counter()
    for passage in data.passages:
        counts.update(set(words_of(passage.content.lower())))
    return counts


def any_word(data, query):
    """An expression that matches any of the query's keywords."""
    words = keywords_of(query)
    if len(words) > MOST_TERMS:
        counts = _frequencies(data)
        words.sort(key=lambda word: counts.get(word, len(data.passages)))
    return " OR ".join(f'"{word}"' for word in words[:MOST_TERMS])


def matching(db, expression, k, order="DESC"):
    """Hits as mappings, with the text under its title. FTS5's own scores are negative, and lowest is best."""
    if not expression:
        return []
    statement = f"""
        SELECT id, score, body
        FROM (SELECT rowid AS row, -bm25(fts) AS score FROM fts WHERE fts MATCH ? ORDER BY score {order}, row LIMIT ?)
        JOIN passages ON passages.rowid = row ORDER BY score {order}, row
    """
    rows = db.execute(statement, (expression, k))
    return [{"id": passage_id, "score": score, "text": body} for passage_id, score, body in rows]


def search_over(data, db):
    def search(query, k):
        return matching(db, any_word(data, query), k)

    return search


def _scoped_search(data, condition):
    db = _stemmed(data)
    statement = f"""
        SELECT id, -bm25(fts) AS score FROM fts CROSS JOIN passages ON passages.rowid = fts.rowid
        WHERE fts MATCH :words AND (:scope = 'null' OR {condition}) ORDER BY score DESC, id LIMIT :k
    """

    def search(query, k, *, scope=None):
        expression = any_word(data, query)
        if not expression:
            return []
        return db.execute(statement, {"words": expression, "scope": json.dumps(scope), "k": k}).fetchall()

    return with_scoped_cases(data, search)


@ZOO.sound("fts5")
def fts5_porter(data):
    """BM25 with Porter stemming and stop words, whose hits hold the text with the title in front."""
    return search_over(data, _stemmed(data))


@ZOO.sound("fts5")
def fts5_unstemmed(data):
    """BM25 with the default tokenizer and stop words."""
    return search_over(data, database_of(data, ingests.whole, UNSTEMMED))


@ZOO.sound("fts5")
def fts5_scoped(data):
    """BM25 with the scope in the WHERE clause."""
    return _scoped_search(data, "collection IN (SELECT value FROM json_each(:scope))")


def _marked_search(data, function):
    db = _stemmed(data)
    statement = f"""
        SELECT (SELECT id FROM passages WHERE passages.rowid = fts.rowid), -rank, {function}
        FROM fts WHERE fts MATCH ? ORDER BY rank LIMIT ?
    """

    def search(query, k):
        expression = any_word(data, query)
        if not expression:
            return []
        rows = db.execute(statement, (expression, k))
        return [{"id": passage_id, "score": score, "text": text} for passage_id, score, text in rows]

    return search


@ZOO.sound("fts5")
def fts5_snippets(data):
    """The text of a hit is a snippet of 32 words around its matches."""
    return _marked_search(data, "snippet(fts, 0, '', '', '...', 32)")


@ZOO.sound("fts5")
def fts5_highlighted(data):
    """The text of a hit has its matches in <b> tags."""
    return _marked_search(data, "highlight(fts, 0, '<b>', '</b>')")


@ZOO.fault("fts5", Cause.ALL_WORDS, fts5_porter)
def fts5_implicit_and(data):
    """The words are joined by spaces, which FTS5 reads as AND."""
    db = _stemmed(data)

    def search(query, k):
        return matching(db, " ".join(f'"{word}"' for word in words_of(query)), k)

    return search


@ZOO.fault("fts5", Cause.ALL_WORDS, fts5_porter)
def fts5_exact_phrase(data):
    """The whole query is put in quotes to escape it, which makes it one phrase."""
    db = _stemmed(data)

    def search(query, k):
        return matching(db, '"' + " ".join(words_of(query)) + '"', k)

    return search


@ZOO.fault("fts5", Cause.QUERY_SYNTAX, fts5_porter)
def fts5_syntax_errors_swallowed(data):
    """Words reach MATCH unquoted, and the error that a hyphen or comma raises is turned into no hits."""
    db = _stemmed(data)

    def search(query, k):
        words = query.rstrip("?.! ").lower().split()
        keywords = set(keywords_of(query))
        kept = [word for word in dict.fromkeys(words) if word in keywords or not word.isalnum()]
        try:
            return matching(db, " OR ".join(kept), k)
        except sqlite3.OperationalError:
            return []

    return search


@ZOO.fault("fts5", Cause.REVERSED_ORDER, fts5_porter)
def fts5_worst_first(data):
    """Rows are ordered by falling bm25(), though FTS5 gives its best match the lowest value."""
    db = _stemmed(data)

    def search(query, k):
        hits = matching(db, any_word(data, query), k, order="ASC")
        return [{**hit, "score": -hit["score"]} for hit in hits]

    return search


@ZOO.fault("fts5", Cause.LOST_ORDER, fts5_porter)
def fts5_never_ordered(data):
    """The statement has a LIMIT and no ORDER BY, so the first rows that match are returned."""
    db = _stemmed(data)
    statement = """
        SELECT id, passages.body FROM fts CROSS JOIN passages ON passages.rowid = fts.rowid WHERE fts MATCH ? LIMIT ?
    """

    def search(query, k):
        expression = any_word(data, query)
        if not expression:
            return []
        return [{"id": passage_id, "text": body} for passage_id, body in db.execute(statement, (expression, k))]

    return search


@ZOO.fault("fts5", Cause.DEAD_INDEX, fts5_porter)
def fts5_never_built(data):
    """The index is declared on a content table and never rebuilt, so it covers no rows."""
    return search_over(data, unbuilt_database(data))


@ZOO.fault("fts5", Cause.PARTIAL_TEXT, fts5_porter)
def fts5_openings_indexed(data):
    """The index is filled from a preview of 255 characters, while hits hold the whole text."""
    db = _connect(data.passages, PORTER)
    previews = [(row, passage.content) for row, passage in enumerate(ingests.openings(data), start=1)]
    db.executemany("INSERT INTO fts(rowid, body) VALUES (?, ?)", previews)
    return search_over(data, db)


@ZOO.fault("fts5", Cause.DUPLICATES, fts5_porter)
def fts5_ingested_twice_new_ids(data):
    """The ingest ran twice and made new ids the second time."""
    return search_over(data, database_of(data, ingests.twice_with_new_ids, PORTER))


@ZOO.fault("fts5", Cause.MISSING_ROWS, fts5_porter)
def fts5_rows_lost(data):
    """One insert in twenty failed, and the error was passed over."""
    return search_over(data, database_of(data, ingests.less_scattered_rows, PORTER))


@ZOO.fault("fts5", Cause.STALE_TEXT, fts5_porter)
def fts5_edits_not_ingested(data):
    """A tenth of the passages were edited after the database was filled."""
    return Built(search_over(data, _stemmed(data)), ingests.after_edits(data))


@ZOO.fault("fts5", Cause.LEAK, fts5_scoped)
def fts5_shared_collection_leaks(data):
    """A clause left over from when c0 was shared lets its rows into every scope."""
    return _scoped_search(data, "collection IN (SELECT value FROM json_each(:scope)) OR collection = 'c0'")
