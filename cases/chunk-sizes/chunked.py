"""Python's language reference, from the standard library, in chunks of any size under SQLite's full-text search."""

import re
import sqlite3
import textwrap
from functools import cache, partial
from pydoc_data.topics import topics

# These repeat other topics.
REPEATS = {"compound", "specialnames"}


def passages(size):
    """Chunks of at most `size` characters, cut between words and with no overlap."""
    for topic, text in topics.items():
        if topic not in REPEATS:
            for number, chunk in enumerate(textwrap.wrap(" ".join(text.split()), size, break_on_hyphens=False), 1):
                yield {"id": f"{topic}#{number}", "doc": topic, "text": chunk}


@cache
def index(size):
    db = sqlite3.connect(":memory:", check_same_thread=False)
    db.execute("CREATE VIRTUAL TABLE chunks USING fts5(id UNINDEXED, doc UNINDEXED, text, tokenize='porter')")
    db.executemany("INSERT INTO chunks VALUES (:id, :doc, :text)", passages(size))
    return db


def search(query, k, size=800):
    words = " OR ".join(f'"{word}"' for word in re.findall(r"\w+", query))
    statement = "SELECT id, doc, text, -rank AS score FROM chunks WHERE chunks MATCH ? ORDER BY rank, id LIMIT ?"
    return index(size).execute(statement, (words or '""', k))


small = partial(passages, 400)
medium = partial(passages, 800)
large = partial(passages, 3000)
