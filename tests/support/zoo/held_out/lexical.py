"""Search by words, on tantivy, bm25s and sparse matrices."""

import re
from dataclasses import replace
from functools import cache

import numpy as np

from .. import ingests
from ..common import STOP_WORDS, as_mappings, keywords_of, words_of
from ..on_fts5 import PORTER, database_of, fts5_porter, search_over
from ..on_tantivy import STEMMED, TantivyStore, stemmed_store, tantivy_stemmed
from ..specimen import Built
from .registry import HELD_OUT

K1 = 1.2
B = 0.75


def stems_of(text):
    """The stems of the words that are not stop words. The caller folds the case."""
    import Stemmer

    # A stemmer must not be shared between threads.
    return Stemmer.Stemmer("english").stemWords([word for word in words_of(text) if word not in STOP_WORDS])


@cache
def _passage_stems(data):
    return [stems_of(passage.content.lower()) for passage in data.passages]


def _best_rows(scores, k):
    """The rows of the k highest scores above zero, best first."""
    rows = np.flatnonzero(scores > 0)
    return rows[np.argsort(-scores[rows], kind="stable")[:k]]


def _pairs(data, scores, rows):
    return [(data.passages[row].id, float(scores[row])) for row in rows]


@cache
def _bm25s_index(data):
    import bm25s

    index = bm25s.BM25(method="atire", k1=K1, b=B)
    index.index(_passage_stems(data), show_progress=False)
    return index


def _bm25s_scores(data, index, stems):
    if not stems:
        return np.zeros(len(data.passages))
    return index.get_scores(stems)


@HELD_OUT.sound("bm25s")
def bm25s_masked_and_paged(data):
    """ATIRE's BM25 scores every row, the scope is a mask, and rows that score zero are left out. It takes an offset."""
    index = _bm25s_index(data)
    collections = np.array([passage.collection for passage in data.passages])

    def search(query, k, *, scope=None, offset=0):
        scores = _bm25s_scores(data, index, stems_of(query.lower()))
        if scope is not None:
            scores = scores * np.isin(collections, list(scope))
        return _pairs(data, scores, _best_rows(scores, offset + k)[offset:])

    return search


@HELD_OUT.fault("bm25s", "tokenizer", bm25s_masked_and_paged)
def bm25s_only_passages_lowercased(data):
    """The ingest's cleaner lowercases text and queries never pass through it, so a word with a capital is unknown."""
    index = _bm25s_index(data)

    def search(query, k):
        scores = _bm25s_scores(data, index, stems_of(query))
        return as_mappings(data, _pairs(data, scores, _best_rows(scores, k)))

    return search


@HELD_OUT.fault("bm25s", "reversed_order", bm25s_masked_and_paged)
def bm25s_tail_of_argsort(data):
    """The hits are `argsort(scores)[-k:]` with no reversal, so they are the best k with the best one last."""
    index = _bm25s_index(data)

    def search(query, k):
        scores = _bm25s_scores(data, index, stems_of(query.lower()))
        passages = [data.passages[row] for row in np.argsort(scores, kind="stable")[-k:] if scores[row] > 0]
        return [{"id": passage.id, "text": passage.text} for passage in passages]

    return search


@cache
def _term_counts(data):
    """A function that hashes lists of stems to counts, the passages' counts by column, and their lengths."""
    from sklearn.feature_extraction.text import HashingVectorizer

    hasher = HashingVectorizer(analyzer=list, n_features=2**22, alternate_sign=False, norm=None)
    counts = hasher.transform(_passage_stems(data)).tocsc()
    return hasher.transform, counts, np.asarray(counts.sum(axis=1)).ravel()


def _sparse_vector_search(data, with_idf):
    """Stored vectors hold BM25's weight for a term's count, and the store multiplies by IDF if it is told to."""
    encode, counts, lengths = _term_counts(data)
    weights = counts.copy()
    weights.data = counts.data * (K1 + 1) / (counts.data + K1 * (1 - B + B * lengths[counts.indices] / lengths.mean()))

    def search(query, k):
        columns = weights[:, encode([stems_of(query.lower())]).indices]
        query_weights = np.ones(columns.shape[1])
        if with_idf:
            frequencies = np.diff(columns.indptr)
            query_weights = np.log(1 + (len(lengths) - frequencies + 0.5) / (frequencies + 0.5))
        scores = columns @ query_weights
        return as_mappings(data, _pairs(data, scores, _best_rows(scores, k)))

    return search


@HELD_OUT.sound("scipy")
def sparse_hashed_terms(data):
    """BM25 as a dot product of sparse vectors whose dimensions are hashes of stems, with IDF applied at query time."""
    return _sparse_vector_search(data, with_idf=True)


@HELD_OUT.fault("scipy", "weak_scoring", sparse_hashed_terms)
def sparse_idf_modifier_unset(data):
    """BM25 vectors leave IDF to a store that is not set to apply it: https://github.com/run-llama/llama_index/pull/15538"""
    return _sparse_vector_search(data, with_idf=False)


@HELD_OUT.sound("scipy")
def sparse_query_likelihood(data):
    """A language model with Dirichlet smoothing ranks the passages that match, so scores are negative logarithms."""
    encode, counts, lengths = _term_counts(data)
    prior = 2 * lengths.mean()

    def search(query, k):
        columns = counts[:, encode([stems_of(query.lower())]).indices]
        columns = columns[:, np.diff(columns.indptr) > 0]
        rows = np.unique(columns.indices)
        background = np.asarray(columns.sum(axis=0)).ravel() / lengths.sum()
        chances = (columns.tocsr()[rows].toarray() + prior * background) / (lengths[rows, np.newaxis] + prior)
        scores = np.log(chances).sum(axis=1)
        return [(data.passages[rows[at]].id, float(scores[at])) for at in np.argsort(-scores, kind="stable")[:k]]

    return search


def _character_grams(text):
    grams = []
    for word in words_of(text.lower()):
        if word not in STOP_WORDS:
            padded = f" {word} "
            grams.extend(padded[start : start + 5] for start in range(max(len(padded) - 4, 1)))
    return grams


@HELD_OUT.sound("bm25s")
def bm25s_character_grams(data):
    """BM25 on runs of five characters within words, which needs no stemmer and forgives typing errors."""
    import bm25s

    index = bm25s.BM25(k1=K1, b=B)
    index.index([_character_grams(passage.content) for passage in data.passages], show_progress=False)

    def search(query, k):
        scores = _bm25s_scores(data, index, _character_grams(query))
        return as_mappings(data, _pairs(data, scores, _best_rows(scores, k)))

    return search


@HELD_OUT.fault("tantivy", "query_syntax", tantivy_stemmed)
def tantivy_question_mark_is_wildcard(data):
    """Queries are read in Lucene's syntax, so the last word of a question is a pattern that needs one more letter."""
    from tantivy import Occur, Query

    store = stemmed_store(data)

    def search(query, k):
        plain = []
        clauses = []
        for token in query.split():
            if "?" in token or "*" in token:
                pattern = re.sub(r"[^\w?*]", "", token.lower()).replace("?", ".").replace("*", ".*")
                clauses.append((Occur.Should, Query.regex_query(store.schema, "body", pattern)))
            else:
                plain.append(token)
        clauses.append((Occur.Should, store.any_word(" ".join(plain))))
        return as_mappings(data, store.top(Query.boolean_query(clauses), k))

    return search


@HELD_OUT.fault("fts5", "partial_query", fts5_porter)
def fts5_three_longest_keywords(data):
    """A keyword extractor takes length for importance, and only its three longest words are searched."""
    full_text = search_over(data, database_of(data, ingests.whole, PORTER))

    def search(query, k):
        return full_text(" ".join(sorted(keywords_of(query), key=len, reverse=True)[:3]), k)

    return search


def _shortened(data):
    """The corpus once a tenth of its passages, none of them gold, have had their second half removed."""
    gold = {entry.id for case in data.cases for entry in case.gold}
    passages = []
    for passage in data.passages:
        if passage.id not in gold and ingests.is_drawn(passage.id, 10, "shortened"):
            words = passage.text.split(" ")
            passage = replace(passage, text=" ".join(words[: len(words) // 2 + 1]))
        passages.append(passage)
    return tuple(passages)


@HELD_OUT.fault("tantivy", "stale_text", tantivy_stemmed)
def tantivy_orphan_chunks(data):
    """Chunks are upserted by number, so a shortened text keeps its old end: https://github.com/spiceai/spiceai/issues/13717"""
    corpus = _shortened(data)
    chunks = {}
    for passage in data.passages + corpus:
        words = passage.text.split(" ")
        for number, start in enumerate(range(0, len(words), 100)):
            chunks[passage.id, number] = replace(passage, id=(passage.id, number), text=" ".join(words[start:][:100]))
    store = TantivyStore(tuple(chunks.values()), STEMMED)
    most_chunks = 1 + max(number for _, number in chunks)

    def search(query, k):
        hits = {}
        for key, score in store.search(query, k * most_chunks):
            hits.setdefault(key[0], {"id": key[0], "score": score, "text": chunks[key].text})
        return list(hits.values())[:k]

    return Built(search, corpus=corpus)


def _misread(text):
    return f"\ufeff{text}".encode("utf-16-le").decode("latin-1")


@HELD_OUT.fault("tantivy", "damaged_text", tantivy_stemmed)
def tantivy_utf16_read_as_latin1(data):
    """An eighth of the files are UTF-16 and the loader falls back to Latin-1, so a NUL follows each stored letter."""
    stored = {}
    for passage in data.passages:
        if ingests.is_drawn(passage.unit, 12, "utf-16"):
            passage = replace(passage, text=_misread(passage.content), title="")
        stored[passage.id] = passage
    store = TantivyStore(tuple(stored.values()), STEMMED)

    def search(query, k):
        return [{"id": key, "score": score, "text": stored[key].content} for key, score in store.search(query, k)]

    return search
