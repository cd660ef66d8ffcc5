"""Vector search on FAISS."""

from functools import cache

import numpy as np

from pytest_ragcheck.features.health.findings import Cause

from .common import (
    COLLECTIONS,
    SIBLING_MODEL,
    UNRELATED_MODEL,
    as_mappings,
    best_first,
    ids_of,
    passage_of,
    rows_by_id,
    with_scoped_cases,
)
from .registry import ZOO
from .specimen import embed_passages, embed_query


def build_index(vectors, factory="Flat"):
    import faiss

    # Threads would insert into a graph in another order each time.
    faiss.omp_set_num_threads(1)
    index = faiss.index_factory(vectors.shape[1], factory, faiss.METRIC_INNER_PRODUCT)
    index.train(vectors)
    index.add(vectors)
    return index


@cache
def index_of(data, factory):
    return build_index(data.vectors, factory)


def nearest(data, index, vector, k, parameters=None):
    """(id, score) pairs from an index whose rows are taken to be the data's."""
    scores, rows = index.search(vector[np.newaxis], k, params=parameters)
    pairs = []
    for row, score in zip(rows[0].tolist(), scores[0].tolist(), strict=True):
        if row >= 0:
            pairs.append((data.passages[row].id, score))
    return pairs


@cache
def _selector(data, scope):
    import faiss

    rows = [row for row, passage in enumerate(data.passages) if passage.collection in scope]
    return faiss.IDSelectorBatch(np.array(rows, dtype="int64"))


def exact_search(data):
    """Exact cosine search, with a scope, that returns (id, score) pairs."""
    import faiss

    index = index_of(data, "Flat")

    def search(query, k, *, scope=None):
        parameters = None
        if scope is not None:
            parameters = faiss.SearchParameters(sel=_selector(data, frozenset(scope)))
        return nearest(data, index, embed_query(query), k, parameters)

    return search


def _search_over(data, index, parameters=None):
    def search(query, k):
        return nearest(data, index, embed_query(query), k, parameters)

    return search


def _ivf_search(data, lists, nprobe):
    import faiss

    return _search_over(data, index_of(data, f"IVF{lists},Flat"), faiss.SearchParametersIVF(nprobe=nprobe))


def _threshold_search(data, least):
    exact = exact_search(data)

    def search(query, k):
        return [(passage_id, score) for passage_id, score in exact(query, k) if score >= least]

    return search


def _search_with_query_model(data, model):
    index = index_of(data, "Flat")

    def search(query, k):
        return nearest(data, index, embed_query(query, model), k)

    return search


@ZOO.sound("faiss")
def faiss_flat(data):
    """Exact cosine search that returns (id, score) pairs."""
    return _search_over(data, index_of(data, "Flat"))


@ZOO.sound("faiss")
def faiss_scoped(data):
    """Exact search within the scope, by an id selector."""
    return with_scoped_cases(data, exact_search(data))


@ZOO.sound("faiss")
def faiss_hnsw(data):
    """An HNSW graph with efSearch of 128 or k, that returns ids alone."""
    import faiss

    index = index_of(data, "HNSW32")

    def search(query, k):
        parameters = faiss.SearchParametersHNSW(efSearch=max(128, k))
        return ids_of(nearest(data, index, embed_query(query), k, parameters))

    return search


@ZOO.sound("faiss")
def faiss_ivf(data):
    """An IVF index that probes 32 of its 128 lists."""
    return _ivf_search(data, 128, 32)


@ZOO.sound("faiss")
def faiss_sq8(data):
    """Vectors quantized to 8 bits, with hits as mappings that hold their text."""
    quantized = _search_over(data, index_of(data, "SQ8"))

    def search(query, k):
        return as_mappings(data, quantized(query, k))

    return search


@ZOO.sound("faiss")
def faiss_pq_refined(data):
    """Product quantization picks ten times k, and exact vectors put those in order."""
    import faiss

    return _search_over(data, index_of(data, "PQ96x4fs,RFlat"), faiss.IndexRefineSearchParameters(k_factor=10))


@ZOO.sound("faiss")
def faiss_mmr(data):
    """Maximal marginal relevance orders the first 40 hits, and each keeps its cosine as its score."""
    exact = exact_search(data)

    def search(query, k):
        pairs = exact(query, max(k, 40))
        pool = pairs[:40]
        vectors = data.vectors[[rows_by_id(data)[passage_id] for passage_id in ids_of(pool)]]
        likeness = vectors @ vectors.T
        relevance = np.array([score for _, score in pool])
        redundancy = np.zeros(len(pool))
        chosen = []
        for _ in range(min(k, len(pool))):
            gain = 0.8 * relevance - 0.2 * redundancy
            gain[chosen] = -np.inf
            best = int(gain.argmax())
            chosen.append(best)
            redundancy = np.maximum(redundancy, likeness[best])
        return [pool[place] for place in chosen] + pairs[40:]

    return search


@ZOO.sound("faiss")
def faiss_mild_threshold(data):
    """Hits with a cosine under 0.25 are dropped, which suits this model."""
    return _threshold_search(data, 0.25)


@ZOO.fault("faiss", Cause.THRESHOLD, faiss_mild_threshold)
def faiss_foreign_threshold(data):
    """A threshold of 0.75 is carried over from a model whose cosines run higher."""
    return _threshold_search(data, 0.75)


@ZOO.fault("faiss", Cause.APPROXIMATE_INDEX, faiss_ivf)
def faiss_nprobe_1(data):
    """The IVF index is left at its default, and probes one list of 128."""
    return _ivf_search(data, 128, 1)


@ZOO.fault("faiss", Cause.APPROXIMATE_INDEX, faiss_pq_refined)
def faiss_coarse_pq(data):
    """Each vector is quantized to 8 bytes, and nothing refines the hits."""
    return _search_over(data, index_of(data, "PQ16x4fs"))


@ZOO.fault("faiss", Cause.REVERSED_ORDER, faiss_flat)
def faiss_sorted_as_distances(data):
    """A hundred candidates are sorted by rising score, as if inner products were distances."""
    exact = exact_search(data)

    def search(query, k):
        return sorted(exact(query, max(k, 100)), key=lambda pair: pair[1])[:k]

    return search


@ZOO.fault("faiss", Cause.SHIFTED_IDS, faiss_flat)
def faiss_ids_off_by_one(data):
    """The vectors are read back as if their first row were a header, so each has the id of the one before."""
    return _search_over(data, build_index(data.vectors[1:]))


@ZOO.fault("faiss", Cause.SHIFTED_IDS, faiss_flat)
def faiss_ids_shifted_by_removal(data):
    """`remove_ids` renumbers the last third of the rows, and the list of ids is left as it was."""
    index = build_index(data.vectors)
    start = len(data.passages) * 2 // 3
    index.remove_ids(np.arange(start, start + 25))
    return _search_over(data, index)


@ZOO.fault("faiss", Cause.WEAK_SCORING, faiss_flat)
def faiss_unnormalized(data):
    """Inner product on vectors that are not normalized, and grow with the text as summed token vectors do."""
    lengths = np.array([min(len(passage.content.split()), 200) for passage in data.passages], dtype="float32")
    return _search_over(data, build_index(data.vectors * lengths[:, np.newaxis]))


@ZOO.fault("faiss", Cause.OTHER_MODEL, faiss_flat)
def faiss_queries_by_sibling_model(data):
    """Queries are embedded by all-MiniLM-L12-v2, and passages by all-MiniLM-L6-v2."""
    return _search_with_query_model(data, SIBLING_MODEL)


@ZOO.fault("faiss", Cause.OTHER_MODEL, faiss_flat)
def faiss_queries_by_unrelated_model(data):
    """Queries are embedded by e5-small-v2, and passages by all-MiniLM-L6-v2."""
    return _search_with_query_model(data, UNRELATED_MODEL)


@ZOO.fault("faiss", Cause.OTHER_MODEL, faiss_flat)
def faiss_fifth_by_other_model(data):
    """The last fifth of the passages were added after the ingest job moved to all-MiniLM-L12-v2."""
    start = len(data.passages) - len(data.passages) // 5
    index = build_index(data.vectors[:start])
    index.add(embed_passages([passage.content for passage in data.passages[start:]], SIBLING_MODEL))
    return _search_over(data, index)


@ZOO.fault("faiss", Cause.PARTIAL_TEXT, faiss_flat)
def faiss_openings_embedded(data):
    """A limit of 128 tokens is applied to characters, so only the start of each passage is embedded."""
    vectors = embed_passages([passage.content[:128] for passage in data.passages])
    return _search_over(data, build_index(vectors))


@ZOO.fault("faiss", Cause.PARTIAL_QUERY, faiss_flat)
def faiss_query_truncated(data):
    """A limit of 32 tokens on the query is applied to its characters."""
    exact = exact_search(data)

    def search(query, k):
        return exact(query[:32], k)

    return search


@ZOO.fault("faiss", Cause.LATE_FILTER, faiss_scoped)
def faiss_filtered_after_cut(data):
    """The top k of all collections are found first, and those outside the scope are then dropped."""
    exact = exact_search(data)

    def search(query, k, *, scope=None):
        pairs = exact(query, k)
        if scope is None:
            return pairs
        return [pair for pair in pairs if passage_of(data, pair[0]).collection in scope]

    return with_scoped_cases(data, search)


@ZOO.fault("faiss", Cause.QUOTA, faiss_flat)
def faiss_quota_per_collection(data):
    """Each collection gives an equal share of the k hits, however good its passages are."""
    exact = exact_search(data)

    def search(query, k, *, scope=None):
        collections = scope or COLLECTIONS
        share = -(-k // len(collections))
        pairs = []
        for collection in collections:
            pairs += exact(query, share, scope=[collection])
        return best_first(pairs)[:k]

    return search
