"""Full-text search on tantivy and FTS5."""

import difflib
import sqlite3
from collections import Counter, defaultdict
from dataclasses import replace
from functools import cache
from types import SimpleNamespace

from pytest_ragcheck.features.health.findings import Cause

from .. import ingests
from ..common import as_mappings, keywords_of, passage_of, words_of
from ..on_fts5 import PORTER, any_word, database_of, fts5_porter, matching
from ..on_tantivy import STEMMED, stemmed_store, store_of, tantivy_stemmed
from ..specimen import Built
from .registry import FURTHER

CHILD_WORDS = 60


@cache
def _passage_counts(data):
    """The number of passages that hold each word."""
    counts = Counter()
    for passage in data.passages:
        counts.update(keywords_of(passage.content))
    return counts


def _correcting_search(data, dictionary):
    """BM25 that first replaces each word that the dictionary lacks by a near one, if there is one."""
    store = stemmed_store(data)
    known = set(dictionary)
    by_opening = defaultdict(list)
    for word in dictionary:
        by_opening[word[:2]].append(word)

    @cache
    def corrected(word):
        if word in known:
            return word
        matches = difflib.get_close_matches(word, by_opening.get(word[:2], []), n=1)
        if matches:
            return matches[0]
        return word

    def search(query, k):
        return store.search(" ".join(corrected(word) for word in keywords_of(query)), k)

    return search


@FURTHER.sound("tantivy")
def tantivy_spelling_from_index(data):
    """Only words that no passage holds are corrected, to a word of the corpus. Hits are objects with a payload."""
    correcting = _correcting_search(data, list(_passage_counts(data)))

    def search(query, k):
        hits = []
        for passage_id, score in correcting(query, k):
            passage = passage_of(data, passage_id)
            hits.append(SimpleNamespace(id=passage_id, score=score, payload={"title": passage.title}))
        return hits

    return search


@FURTHER.fault("tantivy", Cause.PARTIAL_QUERY, tantivy_spelling_from_index)
def tantivy_rare_words_autocorrected(data):
    """The spelling dictionary has only common words, so names and terms of art are corrected into other words."""
    return _correcting_search(data, [word for word, _ in _passage_counts(data).most_common(5000)])


@FURTHER.sound("tantivy")
def tantivy_relevance_feedback(data):
    """Eight telling words of the first three hits join the query at a low weight. Hits are a tuple of mappings."""
    from tantivy import Occur, Query

    store = stemmed_store(data)
    counts = _passage_counts(data)

    def search(query, k):
        found = Counter()
        for passage_id, _ in store.search(query, 3):
            found.update(keywords_of(passage_of(data, passage_id).content))
        shared = [word for word, count in found.items() if count > 1]
        shared.sort(key=lambda word: (counts[word] / found[word], word))
        expansion = Query.boost_query(store.any_word(" ".join(shared[:8])), 0.1)
        expanded = Query.boolean_query([(Occur.Must, store.any_word(query)), (Occur.Should, expansion)])
        return tuple(as_mappings(data, store.top(expanded, k)))

    return search


def _children(data):
    children = []
    for passage in data.passages:
        words = passage.text.split()
        for start in range(0, len(words), CHILD_WORDS):
            children.append(replace(passage, text=" ".join(words[start : start + CHILD_WORDS])))
    return tuple(children)


@FURTHER.fault("tantivy", Cause.DUPLICATES, tantivy_stemmed)
def tantivy_parent_once_per_child(data):
    """Small chunks are searched and each is swapped for its parent, which so comes back once for each chunk."""
    store = store_of(data, _children, STEMMED)

    def search(query, k):
        return as_mappings(data, store.search(query, k))

    return search


@cache
def _fonts_unmapped(data):
    passages = []
    for passage in data.passages:
        if ingests.is_drawn(passage.unit, 15, "font"):
            words = []
            for word in passage.text.split():
                words.append("".join(f"(cid:{ord(letter) % 256})" for letter in word))
            passage = replace(passage, text=" ".join(words), title="")
        passages.append(passage)
    return tuple(passages)


@FURTHER.fault("tantivy", Cause.DAMAGED_TEXT, tantivy_stemmed)
def tantivy_glyph_codes_ingested(data):
    """The fonts of 15% of PDFs have no Unicode map, so their text is (cid:n) codes, in the corpus as in the index."""
    store = store_of(data, _fonts_unmapped, STEMMED)

    def search(query, k):
        return store.search(query, k)

    return Built(search, corpus=_fonts_unmapped(data))


@FURTHER.fault("tantivy", Cause.THRESHOLD, tantivy_stemmed)
def tantivy_cut_relative_to_best(data):
    """Scores are divided by the best one, so a threshold of 0.85 meant for cosines keeps only its near ties."""
    store = stemmed_store(data)

    def search(query, k):
        pairs = store.search(query, k)
        kept = []
        for passage_id, score in pairs:
            similarity = score / pairs[0][1]
            if similarity >= 0.85:
                kept.append((passage_id, similarity))
        return kept

    return search


@cache
def _contentless_database(data):
    db = sqlite3.connect(":memory:", check_same_thread=False, cached_statements=0)
    db.execute(f"CREATE VIRTUAL TABLE fts USING fts5(title, body, content='', tokenize='{PORTER}')")
    rows = [(row, passage.title or "", passage.text) for row, passage in enumerate(data.passages)]
    db.executemany("INSERT INTO fts(rowid, title, body) VALUES (?, ?, ?)", rows)
    return db


@FURTHER.sound("fts5")
def fts5_contentless_weighted(data):
    """A contentless index with weighted columns, and text from a store beside it. Hits have a rank and no score."""
    db = _contentless_database(data)
    statement = "SELECT rowid FROM fts WHERE fts MATCH ? ORDER BY bm25(fts, 2.0, 1.0), rowid LIMIT ?"

    def search(query, k):
        expression = any_word(data, query)
        if not expression:
            return []
        hits = []
        for rank, (row,) in enumerate(db.execute(statement, (expression, k)), start=1):
            passage = data.passages[row]
            hits.append({"id": passage.id, "rank": rank, "title": passage.title, "content": passage.text})
        return hits

    return search


@FURTHER.fault("fts5", Cause.TOKENIZER, fts5_porter)
def fts5_query_iterated_as_letters(data):
    """The query is passed as a string where a list of tokens is expected, so its letters are the search terms."""
    db = database_of(data, ingests.whole, PORTER)

    def search_tokens(tokens, k):
        terms = [f'"{token}"' for token in dict.fromkeys(tokens) if token.isalnum()]
        return matching(db, " OR ".join(terms), k)

    def search(query, k):
        return search_tokens(query.lower(), k)

    return search


@FURTHER.fault("fts5", Cause.TOKENIZER, fts5_porter)
def fts5_short_words_and_codes_dropped(data):
    """The cleaner keeps only alphabetic words of four letters or more, which loses acronyms, numbers and codes."""
    full_text = fts5_porter(data)

    def search(query, k):
        words = [word for word in words_of(query) if word.isalpha() and len(word) > 3]
        return full_text(" ".join(words), k)

    return search


@FURTHER.fault("fts5", Cause.LOST_ORDER, fts5_porter)
def fts5_scores_sorted_as_text(data):
    """Scores are formatted for the reply before the last sort, so "9.8" comes ahead of "21.4"."""
    full_text = fts5_porter(data)

    def search(query, k):
        hits = full_text(query, max(k, 30))
        hits.sort(key=lambda hit: f"{hit['score']:.4f}", reverse=True)
        return hits[:k]

    return search
