"""Applications on an SQLite FTS5 table with external content."""

import sqlite3

from .common import Replacing, windows, words

TABLES = """
CREATE TABLE chunks (n INTEGER PRIMARY KEY, doc, part, collection, title, text, removed DEFAULT 0);
CREATE VIRTUAL TABLE terms USING fts5(title, text, content=chunks, content_rowid=n, tokenize=porter);
CREATE TRIGGER added AFTER INSERT ON chunks BEGIN
    INSERT INTO terms (rowid, title, text) VALUES (new.n, new.title, new.text);
END;
"""
ON_DELETE = """
CREATE TRIGGER deleted AFTER DELETE ON chunks BEGIN
    INSERT INTO terms (terms, rowid, title, text) VALUES ('delete', old.n, old.title, old.text);
END;
"""


class Records(Replacing):
    """Has overlapping chunks, and marks removed ones, which count in BM25's statistics until they are compacted."""

    schema = TABLES + ON_DELETE

    def __init__(self, folder):
        self.file = folder / "index.sqlite"
        self.open()
        self.db.executescript(self.schema)

    def open(self):
        self.db = sqlite3.connect(self.file, check_same_thread=False)
        self.db.row_factory = sqlite3.Row

    def reopen(self):
        self.db.close()
        self.open()

    def add(self, documents):
        rows = [(d.id, n, d.collection, d.title, text) for d in documents for n, text in enumerate(windows(d.text))]
        with self.db:
            self.db.executemany("INSERT INTO chunks (doc, part, collection, title, text) VALUES (?, ?, ?, ?, ?)", rows)

    def delete(self, ids):
        with self.db:
            self.db.executemany("UPDATE chunks SET removed = 1 WHERE doc = ?", [(key,) for key in ids])
            if self.db.execute("SELECT total(removed) > 0.4 * count(*) FROM chunks").fetchone()[0]:
                self.db.execute("DELETE FROM chunks WHERE removed")

    def search(self, query, k, scope=None):
        match = " OR ".join(f'"{word}"' for word in words(query))
        within = "" if scope is None else f"AND collection IN ({', '.join('?' * len(scope))})"
        select = f"""
            SELECT doc || '#' || part AS id, doc, collection, chunks.text, -bm25(terms) AS score
            FROM terms JOIN chunks ON n = terms.rowid
            WHERE terms MATCH ? AND NOT removed {within} ORDER BY score DESC, id LIMIT ?
        """
        return [dict(row) for row in self.db.execute(select, (match, *(scope or ()), k))] if match else []


class MailArchive(Records):
    schema = TABLES

    def delete(self, ids):
        with self.db:
            self.db.executemany("DELETE FROM chunks WHERE doc = ?", [(key,) for key in ids])
