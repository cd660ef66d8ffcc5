"""Faults of every cause and unusual sound designs, many of them inside hybrids and reranked pipelines."""

import base64
import heapq
import random
import re
import uuid
import zlib
from collections import Counter, defaultdict
from dataclasses import replace
from functools import cache

import numpy as np

from .. import ingests
from ..common import (
    COLLECTIONS,
    UNRELATED_MODEL,
    as_mappings,
    best_first,
    ids_of,
    keywords_of,
    passage_of,
    rows_by_id,
    with_scoped_cases,
    words_of,
)
from ..hybrids import hybrid_min_max, hybrid_rrf, hybrid_scoped, min_max, rrf
from ..ingests import is_drawn
from ..on_faiss import exact_search, faiss_flat, faiss_scoped, index_of, nearest
from ..on_tantivy import STEMMED, TantivyStore, stemmed_store, tantivy_stemmed
from ..specimen import Built, embed_query
from .registry import FURTHER

# Shared parts


def top(data, scores, k, positive=False):
    rows = np.argsort(-scores, kind="stable")[:k].tolist()
    return [(data.passages[row].id, float(scores[row])) for row in rows if not positive or scores[row] > 0]


def over(data, vectors):
    return lambda query, k: top(data, vectors @ embed_query(query), k)


def fused(fuse, vector, lexical, depth=50):
    return lambda query, k: fuse(vector(query, max(k, depth)), lexical(query, max(k, depth)))[:k]


def plain_hybrid(data, fuse=rrf):
    return fused(fuse, exact_search(data), stemmed_store(data).search)


def with_text(passages, pairs):
    return [{"id": key, "score": score, "text": passages[key].text} for key, score in pairs]


def by_id(passages):
    return {passage.id: passage for passage in passages}


def as_distances(pairs):
    return [{"id": key, "distance": max(0.0, 1 - score)} for key, score in pairs]


def as_distance_pairs(pairs):
    return [(key, max(0.0, 1 - score)) for key, score in pairs]


def as_closeness(pairs):
    """1 / (1 + squared L2), from cosines."""
    return [(key, 1 / (1 + max(0.0, 2 - 2 * score))) for key, score in pairs]


@cache
def stem(word):
    return _stemmer().stemWord(word)


@cache
def _stemmer():
    import Stemmer

    return Stemmer.Stemmer("english", 0)


def terms_of(text):
    return [stem(word) for word in re.findall(r"[^\W_]+", text.lower())]


def query_terms(query):
    return list(dict.fromkeys(stem(word) for word in keywords_of(query)))


@cache
def postings(data):
    """For each stem, its rows and its counts in them."""
    found = defaultdict(list)
    for row, passage in enumerate(data.passages):
        for term, count in Counter(terms_of(passage.content)).items():
            found[term].append((row, count))
    return {term: tuple(np.array(pairs).T) for term, pairs in found.items()}


def idf(data, term):
    return float(np.log(1 + len(data.passages) / len(postings(data)[term][0])))


def rerank(data, query, ids):
    """Stands in for a cross-encoder: a sigmoid of the cosine and of the share of the query's IDF that is matched."""
    if not ids:
        return []
    index = postings(data)
    matched, total = np.zeros(len(data.passages)), 1e-9
    for term in query_terms(query):
        if term in index:
            matched[index[term][0]] += idf(data, term)
            total += idf(data, term)
    rows = [rows_by_id(data)[key] for key in ids]
    logits = 6 * (data.vectors[rows] @ embed_query(query)) + 4 * matched[rows] / total - 5
    return best_first(zip(ids, (1 / (1 + np.exp(-logits))).tolist(), strict=True))


def reranked(data, first):
    postings(data)
    return lambda query, k: rerank(data, query, ids_of(first(query, 4 * k)))[:k]


def unit_of(key, purpose):
    return zlib.crc32(f"{purpose}:{key}".encode()) % 1000 / 999


# Sound


@FURTHER.sound("tantivy")
def mixed_reranker_over_4k(data):
    """Four times k candidates of an RRF hybrid are reranked. Hits are mappings with a sigmoid score."""
    search = reranked(data, plain_hybrid(data))
    return lambda query, k: as_mappings(data, search(query, k))


@FURTHER.sound("tantivy")
def mixed_rrf_depth_k(data):
    """RRF over just k hits of each branch, so the top hits change with k."""
    return fused(rrf, exact_search(data), stemmed_store(data).search, depth=1)


@FURTHER.sound("faiss")
def mixed_query_prefix(data):
    """Queries get the prefix "search_query: ". Hits are (id, cosine distance) pairs."""
    exact = exact_search(data)
    return lambda query, k: as_distance_pairs(exact(f"search_query: {query}", k))


@FURTHER.sound("tantivy")
def mixed_rrf_recency(data):
    """RRF scores are raised by up to 10% for recent passages."""

    def fuse(vector, lexical):
        return best_first((key, score * (1 + 0.1 * unit_of(key, "age"))) for key, score in rrf(vector, lexical))

    return plain_hybrid(data, fuse)


@FURTHER.sound("tantivy")
def mixed_min_max_popularity(data):
    """Min-max scores are raised by 10% for the fifth of passages that are popular. Hits are mappings."""

    def fuse(vector, lexical):
        return best_first(
            (key, score * (1 + 0.1 * is_drawn(key, 20, "liked"))) for key, score in min_max(vector, lexical)
        )

    search = plain_hybrid(data, fuse)
    return lambda query, k: as_mappings(data, search(query, k))


@FURTHER.sound("faiss")
def mixed_hnsw_ef_64(data):
    """HNSW with 16 links and efSearch of 64 or k, scored as 1 / (1 + squared L2)."""
    import faiss

    index = index_of(data, "HNSW16")

    def search(query, k):
        return as_closeness(
            nearest(data, index, embed_query(query), k, faiss.SearchParametersHNSW(efSearch=max(64, k)))
        )

    return search


@FURTHER.sound("faiss")
def mixed_near_duplicates_removed(data):
    """A hit with a cosine over 0.95 to a better one is dropped, and the next takes its place. Ids alone."""
    exact = exact_search(data)

    def search(query, k):
        ids = ids_of(exact(query, 2 * k + 10))
        vectors = data.vectors[[rows_by_id(data)[key] for key in ids]]
        repeats = np.tril(vectors @ vectors.T > 0.95, -1).any(axis=1)
        return [key for key, repeat in zip(ids, repeats, strict=True) if not repeat][:k]

    return search


@FURTHER.sound("numpy")
def mixed_tf_idf(data):
    """Cosine of sublinear TF-IDF vectors, so lexical scores lie between 0 and 1."""
    index = postings(data)
    norms = np.full(len(data.passages), 1e-9)
    for term, (rows, counts) in index.items():
        norms[rows] += ((1 + np.log(counts)) * idf(data, term)) ** 2
    norms = np.sqrt(norms)

    def search(query, k):
        scores, length = np.zeros(len(norms)), 1e-9
        for term, count in Counter(terms_of(query)).items():
            if term in index:
                rows, counts = index[term]
                weight = (1 + np.log(count)) * idf(data, term)
                scores[rows] += weight * (1 + np.log(counts)) * idf(data, term)
                length += weight**2
        return top(data, scores / norms / length**0.5, k, positive=True)

    return search


@cache
def _grams(word):
    word = f"0{word}0"
    return " ".join(word[start : start + 5] for start in range(max(1, len(word) - 4)))


@FURTHER.sound("tantivy")
def mixed_character_grams(data):
    """BM25 on the character 5-grams of each keyword, in passages and in queries."""

    def grams(text):
        return " ".join(_grams(word) for word in words_of(text.lower()))

    store = TantivyStore([replace(p, title="", text=grams(p.content)) for p in data.passages], ())
    return lambda query, k: store.search(grams(" ".join(keywords_of(query))), k)


SYNONYMS = [
    {"cancer", "tumor", "carcinoma"},
    {"mice", "mouse", "murine"},
    {"heart", "cardiac"},
    {"kidney", "renal"},
    {"liver", "hepatic"},
    {"increases", "raises"},
    {"reduces", "decreases", "lowers"},
    {"death", "mortality"},
    {"film", "movie"},
    {"song", "track"},
    {"usa", "america"},
    {"children", "kids"},
    {"treatment", "therapy"},
]


@FURTHER.sound("tantivy")
def mixed_stop_words_and_synonyms(data):
    """Stop words are dropped, and synonyms join the query at a weight of 0.3. Hits have text and no score."""
    from tantivy import Occur, Query

    store = stemmed_store(data)

    def search(query, k):
        words = keywords_of(query)
        extra = sorted({word for group in SYNONYMS if group & set(words) for word in group} - set(words))
        clauses = [store.any_word(" ".join(words)), Query.boost_query(store.any_word(" ".join(extra)), 0.3)]
        pairs = store.top(Query.boolean_query([(Occur.Should, clause) for clause in clauses]), k)
        return [{"id": key, "text": passage_of(data, key).text} for key, _ in pairs]

    return search


@FURTHER.sound("tantivy")
def mixed_routed_by_length(data):
    """Queries of up to three words go to BM25, and longer ones to a min-max hybrid, so scores have two scales."""
    lexical, hybrid = stemmed_store(data).search, plain_hybrid(data, min_max)

    def search(query, k):
        if len(query.split()) <= 3:
            return lexical(query, k) or hybrid(query, k)
        return hybrid(query, k)

    return search


@FURTHER.sound("faiss")
def mixed_softmax_scores(data):
    """Exact search whose scores are a softmax over the hits returned, so they depend on k."""
    exact = exact_search(data)

    def search(query, k):
        pairs = exact(query, k)
        weights = np.exp(10 * np.array([score for _, score in pairs]))
        return list(zip(ids_of(pairs), (weights / weights.sum()).tolist(), strict=True))

    return search


@FURTHER.sound("faiss")
def mixed_scope_by_growing_fetch(data):
    """The scope is applied after the search, which is made deeper until k hits are left."""
    exact = exact_search(data)

    def search(query, k, *, scope=None):
        depth = k
        while True:
            pairs = [
                pair for pair in exact(query, depth) if scope is None or passage_of(data, pair[0]).collection in scope
            ]
            if len(pairs) >= k or depth >= len(data.passages):
                return as_mappings(data, pairs[:k])
            depth *= 4

    return with_scoped_cases(data, search)


@FURTHER.sound("tantivy")
def mixed_scores_are_inverse_ranks(data):
    """The reranked top k is returned best first, with scores that are only 1 / rank."""
    search = reranked(data, plain_hybrid(data, min_max))
    return lambda query, k: [(key, 1 / rank) for rank, key in enumerate(ids_of(search(query, k)), start=1)]


# What is stored


def _damaged(data, percent, damage):
    passages = []
    for passage in data.passages:
        if is_drawn(passage.unit, percent, damage.__name__):
            passage = replace(passage, text=damage(passage.text), title=damage(passage.title))
        passages.append(passage)
    store, found = TantivyStore(passages, STEMMED), by_id(passages)
    return Built(lambda query, k: with_text(found, store.search(query, k)), corpus=tuple(passages))


@FURTHER.fault("tantivy", "damaged_text", tantivy_stemmed)
def mixed_letters_spaced_out(data):
    """A PDF extractor put a space after every letter in a fifth of the documents, in the corpus as in the index."""

    def spaced(text):
        return " ".join(text)

    return _damaged(data, 20, spaced)


@FURTHER.fault("tantivy", "damaged_text", tantivy_stemmed)
def mixed_base64_not_decoded(data):
    """A connector gives a fifth of the files in base64, which is their text in the corpus and the index."""

    def encoded(text):
        return base64.encodebytes(text.encode()).decode()

    return _damaged(data, 20, encoded)


def _both_branches_over(data, passages, fuse):
    rows = [rows_by_id(data)[passage.id] for passage in passages]
    vectors = data.vectors[rows]

    def vector(query, k):
        scores = vectors @ embed_query(query)
        return [(passages[row].id, float(scores[row])) for row in np.argsort(-scores)[:k]]

    return fused(fuse, vector, TantivyStore(passages, STEMMED).search)


@FURTHER.fault("tantivy", "missing_rows", hybrid_rrf)
def mixed_hybrid_point_ids_collide(data):
    """A point's id is a hash modulo a small number, so passages that collide overwrite each other. Ids alone."""
    points = {zlib.crc32(passage.id.encode()) % (3 * len(data.passages)): passage for passage in data.passages}
    search = _both_branches_over(data, list(points.values()), rrf)
    return lambda query, k: ids_of(search(query, k))


@FURTHER.fault("numpy", "missing_rows", faiss_flat)
def mixed_long_passages_refused(data):
    """The embedding service refuses the longest 15% of passages, and the ingest logs that and goes on. Distances."""
    lengths = np.array([len(passage.content) for passage in data.passages])
    refused = lengths > np.percentile(lengths, 85)
    return lambda query, k: as_distance_pairs(top(data, np.where(refused, -9, data.vectors @ embed_query(query)), k))


@FURTHER.fault("tantivy", "deleted_rows", hybrid_rrf)
def mixed_hybrid_bm25_keeps_deleted(data):
    """Deletes reach the vector store, and not the BM25 index that was built in memory at startup."""
    corpus = ingests.after_deletions(data)
    live = by_id(corpus)
    gone = np.array([passage.id not in live for passage in data.passages])

    def vector(query, k):
        return top(data, np.where(gone, -9, data.vectors @ embed_query(query)), k)

    return Built(fused(rrf, vector, stemmed_store(data).search), corpus=corpus)


@FURTHER.fault("tantivy", "stale_text", mixed_reranker_over_4k)
def mixed_refresh_compares_openings(data):
    """The refresh hashes only a passage's start, so one whose last third was rewritten keeps its old text."""
    corpus = []
    for row, passage in enumerate(data.passages):
        if is_drawn(passage.id, 15, "revised"):
            words = passage.text.split(" ")
            ending = f"These conclusions no longer apply, and are replaced by those of bulletin {row}."
            passage = replace(passage, text=" ".join([*words[: len(words) * 2 // 3], ending]))
        corpus.append(passage)
    return Built(mixed_reranker_over_4k(data), corpus=tuple(corpus))


@FURTHER.fault("tantivy", "duplicates", mixed_reranker_over_4k)
def mixed_branches_concatenated_then_reranked(data):
    """The branches' hits are concatenated for the reranker, so a passage that both find takes two slots. No scores."""
    vector, lexical = exact_search(data), stemmed_store(data).search
    search = reranked(data, lambda query, k: vector(query, k) + lexical(query, k))
    return lambda query, k: [{"id": key, "text": passage_of(data, key).text} for key, _ in search(query, k)]


@FURTHER.fault("faiss", "duplicates", faiss_flat)
def mixed_retried_batches_get_new_ids(data):
    """A third of the batches timed out after being written, and were sent twice more with new UUIDs. 1 / (1 + d)."""
    exact = exact_search(data)

    def search(query, k):
        hits = []
        for key, score in as_closeness(exact(query, k)):
            keys = [key]
            if rows_by_id(data)[key] // 64 % 3 == 1:
                keys += [str(uuid.uuid5(uuid.NAMESPACE_OID, f"{key}:{attempt}")) for attempt in (1, 2)]
            hits += [{"id": one, "score": score, "text": passage_of(data, key).text} for one in keys]
        return hits[:k]

    return search


@FURTHER.fault("numpy", "shifted_ids", faiss_flat)
def mixed_batch_sorted_by_length(data):
    """Each batch of four is sorted by length for the model, and its vectors are not put back in order."""
    order = []
    for start in range(0, len(data.passages), 4):
        rows = range(start, min(start + 4, len(data.passages)))
        order += sorted(rows, key=lambda row: -len(data.passages[row].content))
    search = over(data, data.vectors[order])
    return lambda query, k: as_mappings(data, search(query, k))


@FURTHER.fault("tantivy", "shifted_ids", hybrid_min_max)
def mixed_hybrid_blank_text_skipped(data):
    """A blank text, 40% of the way in, was dropped from the texts and not from the ids, in both branches."""
    search, start = plain_hybrid(data, min_max), len(data.passages) * 2 // 5

    def named(key):
        row = rows_by_id(data)[key]
        return data.passages[row - (row > start)].id

    return lambda query, k: [
        (named(key), score) for key, score in search(query, k + 1) if key != data.passages[start].id
    ][:k]


# How it is indexed


@FURTHER.fault("tantivy", "dead_index", hybrid_rrf)
def mixed_hybrid_mock_embedder(data):
    """With no API key the library fell back to a mock embedder, so the vector branch has random vectors. Ids alone."""
    vectors = np.random.default_rng(0).normal(size=data.vectors.shape).astype("float32") / 384**0.5

    def vector(query, k):
        return top(
            data,
            vectors @ np.random.default_rng(zlib.crc32(query.encode())).normal(size=384).astype("float32") / 384**0.5,
            k,
        )

    search = fused(rrf, vector, stemmed_store(data).search)
    return lambda query, k: ids_of(search(query, k))


@FURTHER.fault("tantivy", "dead_index", hybrid_rrf)
def mixed_hybrid_bm25_on_absent_field(data):
    """BM25 indexes a key that the rows lack, and like rank_bm25 then gives the last rows at a score of 0."""

    def lexical(query, k):
        return [(passage.id, 0.0) for passage in data.passages[: -k - 1 : -1]]

    search = fused(rrf, exact_search(data), lexical)
    return lambda query, k: as_mappings(data, search(query, k))


@FURTHER.fault("faiss", "approximate_index", mixed_reranker_over_4k)
def mixed_short_hashes_then_reranked(data):
    """Candidates come from 48-bit locality-sensitive hashes, and a good reranker hides how few are right."""
    planes = np.random.default_rng(0).normal(size=(384, 48)).astype("float32")
    codes = np.sign(data.vectors @ planes)
    return reranked(data, lambda query, k: top(data, codes @ np.sign(embed_query(query) @ planes), k))


@FURTHER.fault("tantivy", "other_model", hybrid_rrf)
def mixed_hybrid_default_query_model(data):
    """The collection was reopened without its embedding function, so the vector branch's queries use another model."""
    index = index_of(data, "Flat")
    return fused(
        rrf, lambda query, k: nearest(data, index, embed_query(query, UNRELATED_MODEL), k), stemmed_store(data).search
    )


@FURTHER.fault("numpy", "other_model", faiss_flat)
def mixed_reindex_stopped_halfway(data):
    """A change of model stopped partway, so two collections keep vectors of another space (a rotation). 1 / (1 + d)."""
    rotation = np.linalg.qr(np.random.default_rng(1).normal(size=(384, 384)))[0].astype("float32")
    vectors = data.vectors.copy()
    old = np.array([passage.collection in ("c2", "c3") for passage in data.passages])
    vectors[old] = vectors[old] @ rotation
    search = over(data, vectors)
    return lambda query, k: as_closeness(search(query, k))


@FURTHER.fault("tantivy", "partial_text", tantivy_stemmed)
def mixed_summary_indexed_for_text(data):
    """The searchable field is a summary of the first and last sentence, without the title. Hits hold the whole text."""
    summaries = []
    for passage in data.passages:
        sentences = re.split(r"(?<=[.?!])\s+", passage.text.strip())
        summaries.append(replace(passage, title="", text=" ".join(dict.fromkeys([sentences[0], sentences[-1]]))))
    store = TantivyStore(summaries, STEMMED)
    return lambda query, k: as_mappings(data, store.search(query, k))


@FURTHER.fault("bm25s", "tokenizer", tantivy_stemmed)
def mixed_query_stemmer_of_other_language(data):
    """The index is stemmed as English, and queries as German, from the server's locale. Hits with no match fill k."""
    import bm25s
    import Stemmer

    german, index = Stemmer.Stemmer("german", 0), bm25s.BM25()
    index.index([terms_of(passage.content) for passage in data.passages], show_progress=False)

    def search(query, k):
        terms = [term for term in german.stemWords(keywords_of(query)) if term in index.vocab_dict]
        return top(data, index.get_scores(terms) if terms else np.zeros(len(data.passages)), k)

    return search


@FURTHER.fault("tantivy", "tokenizer", mixed_reranker_over_4k)
def mixed_query_not_lowercased_then_reranked(data):
    """The index is in lower case and the query is not, so names and acronyms match nothing before the reranker."""
    store = stemmed_store(data)
    search = reranked(data, lambda query, k: store.top(store.any_word(query, steps=("ascii", "stop", "stem")), k))
    return lambda query, k: ids_of(search(query, k))


# How the query is read


@FURTHER.fault("numpy", "all_words", hybrid_min_max)
def mixed_hybrid_minimum_should_match(data):
    """The text match, with minimum_should_match of 80%, is also the filter of the vector search."""
    index = postings(data)

    def search(query, k):
        terms, matched = query_terms(query), np.zeros(len(data.passages))
        for term in terms:
            if term in index:
                matched[index[term][0]] += 1 / len(terms)
        scores = 0.7 * matched + 0.3 * (data.vectors @ embed_query(query))
        return as_mappings(data, top(data, np.where(matched >= 0.799, scores, 0), k, positive=True))

    return search


@FURTHER.fault("tantivy", "partial_query", hybrid_rrf)
def mixed_hybrid_query_cut_from_left(data):
    """A history trimmer keeps the last five words of the message, and both branches get only those."""
    search = plain_hybrid(data)
    return lambda query, k: search(" ".join(query.split()[-5:]), k)


@FURTHER.fault("tantivy", "query_syntax", tantivy_stemmed)
def mixed_hyphen_read_as_not(data):
    """Punctuation is padded with a space before parsing, so "anti-tumor" becomes `anti -tumor`, which excludes."""
    store = stemmed_store(data)

    def search(query, k):
        cleaned = re.sub(r"[^\w-]+", " ", query.lower()).replace("-", " -")
        return ids_of(store.top(store.index.parse_query_lenient(cleaned, ["body"])[0], k))

    return search


# How hits are ranked and cut


@FURTHER.fault("numpy", "weak_scoring", tantivy_stemmed)
def mixed_sparse_vectors_without_idf(data):
    """The sparse collection was made without the IDF modifier, so a score is the sum of raw term counts."""
    index = postings(data)

    def search(query, k):
        scores = np.zeros(len(data.passages))
        for term in query_terms(query):
            if term in index:
                scores[index[term][0]] += index[term][1]
        return top(data, scores, k, positive=True)

    return search


@FURTHER.fault("tantivy", "fusion", hybrid_min_max)
def mixed_hybrid_alpha_as_percent(data):
    """An alpha of 0.7 is given as 70, so the weight of the text branch, 1 - alpha, is negative."""

    def fuse(vector, lexical):
        scores = defaultdict(float)
        for branch, weight in ((vector, 70), (lexical, -69)):
            for key, score in min_max(branch, []):
                scores[key] += weight * score / 0.6
        return best_first(scores.items())

    return plain_hybrid(data, fuse)


@FURTHER.fault("tantivy", "fusion", hybrid_rrf)
def mixed_rrf_assigns_and_does_not_add(data):
    """Fusion assigns where it should add, so a poor rank in the second branch erases a good one in the first."""

    def fuse(vector, lexical):
        scores = {}
        for branch in (lexical, vector):
            for rank, key in enumerate(ids_of(branch), start=1):
                scores[key] = 1 / (60 + rank)
        return best_first(scores.items())

    return plain_hybrid(data, fuse)


@FURTHER.fault("numpy", "reversed_order", faiss_flat)
def mixed_argsort_tail_not_flipped(data):
    """`argsort()[-k:]` gives the right k hits with the best last. Ids alone."""
    return lambda query, k: [data.passages[row].id for row in np.argsort(data.vectors @ embed_query(query))[-k:]]


@FURTHER.fault("tantivy", "reversed_order", mixed_reranker_over_4k)
def mixed_reranker_reads_wrong_class(data):
    """The reranker's score is the probability of "not relevant", so scores fall while the worst candidates lead."""
    first = plain_hybrid(data)
    postings(data)

    def search(query, k):
        pairs = [(key, 1 - score) for key, score in rerank(data, query, ids_of(first(query, 3 * k)))]
        return as_mappings(data, heapq.nlargest(k, pairs, key=lambda pair: pair[1]))

    return search


@FURTHER.fault("tantivy", "lost_order", hybrid_rrf)
def mixed_hybrid_grouped_by_file_then_cut(data):
    """Twice k fused hits are sorted by title to group the citations, and then cut to k. Text, and no scores."""
    hybrid = plain_hybrid(data)

    def search(query, k):
        passages = sorted((passage_of(data, key) for key in ids_of(hybrid(query, 2 * k))), key=lambda p: p.title)
        return [{"id": passage.id, "text": passage.text} for passage in passages[:k]]

    return search


@FURTHER.fault("tantivy", "threshold", mixed_reranker_over_4k)
def mixed_threshold_before_reranker(data):
    """A threshold of 0.6 meant for the reranker's scores is applied to the cosines of its candidates."""
    exact = exact_search(data)
    search = reranked(data, lambda query, k: [pair for pair in exact(query, k) if pair[1] >= 0.6])
    return lambda query, k: as_mappings(data, search(query, k))


@FURTHER.fault("tantivy", "threshold", tantivy_stemmed)
def mixed_min_score_on_bm25(data):
    """A fixed min_score of 22, tuned on long queries, leaves short ones with nothing. Ids alone."""
    store = stemmed_store(data)
    return lambda query, k: [key for key, score in store.search(query, k) if score >= 22]


@FURTHER.fault("tantivy", "limit", hybrid_rrf)
def mixed_branches_keep_default_top_k(data):
    """k reaches the fusion and not its branches, which keep their default of 2, so there are two to four hits."""
    vector, lexical = exact_search(data), stemmed_store(data).search
    return lambda query, k: rrf(vector(query, 2), lexical(query, 2))[:k]


@FURTHER.fault("faiss", "limit", faiss_flat)
def mixed_token_budget_in_characters(data):
    """A budget of 2,000 tokens is counted in characters, so hits stop after the first few. Distances."""
    exact = exact_search(data)

    def search(query, k):
        pairs, used = [], 0
        for key, score in exact(query, k):
            used += len(passage_of(data, key).content)
            if pairs and used > 2000:
                break
            pairs.append((key, score))
        return as_distances(pairs)

    return search


@FURTHER.fault("tantivy", "quota", hybrid_rrf)
def mixed_hybrid_per_knowledge_base(data):
    """Each collection is searched by its own hybrid, and their RRF scores, which only tell rank, are merged."""
    vector, lexical = exact_search(data), stemmed_store(data).search

    def search(query, k):
        pairs = []
        for collection in COLLECTIONS:
            pairs += rrf(vector(query, k, scope=[collection]), lexical(query, k, scope=[collection]))
        return as_mappings(data, best_first(pairs)[:k])

    return search


# How they are filtered, and the rest


@FURTHER.fault("tantivy", "late_filter", hybrid_scoped)
def mixed_scope_after_reranker(data):
    """Permissions are checked on the reranker's top k, so a scoped search is left with about a quarter. Ids alone."""
    ranked = reranked(data, plain_hybrid(data))

    def search(query, k, *, scope=None):
        return [key for key, _ in ranked(query, k) if scope is None or passage_of(data, key).collection in scope]

    return with_scoped_cases(data, search)


@FURTHER.fault("faiss", "leak", faiss_scoped)
def mixed_weak_hits_retried_unscoped(data):
    """When the best hit in scope has a cosine under 0.5, the search is retried without the filter. Distances."""
    exact = exact_search(data)

    def search(query, k, *, scope=None):
        pairs = exact(query, k, scope=scope)
        if not pairs or pairs[0][1] < 0.5:
            pairs = exact(query, k)
        return as_distances(pairs)

    return with_scoped_cases(data, search)


@FURTHER.fault("tantivy", "leak", hybrid_scoped)
def mixed_related_passages_unscoped(data):
    """The best hit's two nearest neighbours join the reranker's candidates, and are looked up without the scope."""
    vector, lexical, index = exact_search(data), stemmed_store(data).search, index_of(data, "Flat")
    postings(data)

    def search(query, k, *, scope=None):
        ids = ids_of(rrf(vector(query, 2 * k, scope=scope), lexical(query, 2 * k, scope=scope)))
        for key in ids[:1]:
            ids += ids_of(nearest(data, index, data.vectors[rows_by_id(data)[key]], 3))
        return rerank(data, query, list(dict.fromkeys(ids)))[:k]

    return with_scoped_cases(data, search)


@FURTHER.fault("tantivy", "unstable", hybrid_rrf)
def mixed_shards_time_out(data):
    """Each of six shards misses its deadline in one search of six, and partial results are returned as if whole."""
    hybrid, chance = plain_hybrid(data), random.Random(0)

    def search(query, k):
        late = {shard for shard in range(6) if chance.random() < 1 / 6}
        return [pair for pair in hybrid(query, 4 * k) if zlib.crc32(pair[0].encode()) % 6 not in late][:k]

    return search
