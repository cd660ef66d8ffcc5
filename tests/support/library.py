"""A made-up corpus with cases, and SQLite's full-text search over it. It is quick, and needs no model or data."""

import random
import re
import sqlite3
from functools import cache

from pytest_ragcheck import evaluate

_rng = random.Random(0)
_SYLLABLES = [consonant + vowel for consonant in "bdfgklmnprtvz" for vowel in "aiou"]
_VOCABULARY = sorted({"".join(_rng.choices(_SYLLABLES, k=4)) for _ in range(12_000)})
_rng.shuffle(_VOCABULARY)


def _text():
    """Common words and rare ones, a third of them plurals."""
    drawn = []
    for _ in range(60):
        number = _rng.randrange(_rng.choice([40, 600, len(_VOCABULARY)]))
        drawn.append(_VOCABULARY[number] + "s" * (number % 3 == 0))
    return " ".join(drawn) + "."


CORPUS = [{"id": f"p{n}", "text": _text(), "collection": f"c{n % 3}"} for n in range(300)]
# Each query has five words of its gold, and one that no passage has.
CASES = [
    {"id": f"q{n}", "query": " ".join(["about", *CORPUS[n * 7]["text"].split()[35:40]]), "gold": f"p{n * 7}"}
    for n in range(40)
]


def engine(corpus=CORPUS, tokenizer="unicode61", joiner=" OR ", indexed=lambda text: text):
    """A search that returns hits with their text."""
    db = sqlite3.connect(":memory:", check_same_thread=False)
    columns = "id UNINDEXED, text UNINDEXED, collection UNINDEXED, body"
    db.execute(f"CREATE VIRTUAL TABLE passages USING fts5({columns}, tokenize='{tokenizer}')")
    rows = [(each["id"], each["text"], each.get("collection"), indexed(each["text"])) for each in corpus]
    db.executemany("INSERT INTO passages VALUES (?, ?, ?, ?)", rows)

    @cache
    def ranked(query):
        match = joiner.join(f'"{word}"' for word in re.findall(r"\w+", query))
        statement = "SELECT id, -rank, text, collection FROM passages WHERE passages MATCH ? ORDER BY rank, rowid"
        return db.execute(statement, (match,)).fetchall()

    def search(query, k):
        return [dict(zip(("id", "score", "text", "collection"), row, strict=True)) for row in ranked(query)[:k]]

    return search


sound = engine()


def passage_words_in(text):
    """The corpus's words in a text, also in capitals or as plurals. None of them is a word of any language."""
    return set(_VOCABULARY).intersection(re.findall(r"\b([a-z]{8})s?\b", text.lower()))


def examined(search, cases=CASES, corpus=CORPUS, **settings):
    """The report, and its health checks by name."""
    report = evaluate(cases, search, corpus=corpus, **settings)
    return report, {check.name: check for check in report.checks if check.kind == "health"}


def leads(checks):
    """The likeliest cause of each failure that is no effect of another."""
    found = {}
    for name, check in checks.items():
        if check.status == "failed" and not check.effect_of:
            found[name] = next(iter(check.data.get("causes", ())), None)
    return found
