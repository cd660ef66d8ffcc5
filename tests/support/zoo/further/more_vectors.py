"""Vector search on FAISS."""

from functools import cache
from itertools import cycle

import numpy as np

from pytest_ragcheck.features.health.findings import Cause

from .. import ingests
from ..common import as_mappings, best_first, rows_by_id
from ..on_faiss import build_index, faiss_flat, faiss_hnsw, faiss_mmr, index_of, nearest
from ..specimen import embed_query
from .registry import FURTHER

SHARDS = 12
MMR_CANDIDATES = 40


def _search_over(data, index):
    def search(query, k):
        return nearest(data, index, embed_query(query), k)

    return search


def _index_with_rows(data, rows):
    """An exact index of some passages, which names each by its row in the data."""
    import faiss

    index = faiss.IndexIDMap(faiss.IndexFlatIP(data.vectors.shape[1]))
    index.add_with_ids(data.vectors[rows], np.array(rows, dtype="int64"))
    return index


@cache
def _projected(data):
    _, directions = np.linalg.eigh(data.vectors.T @ data.vectors)
    projection = np.ascontiguousarray(directions[:, -256:])
    return projection, build_index(data.vectors @ projection)


@FURTHER.sound("faiss")
def faiss_principal_components(data):
    """Passages and queries are projected on 256 principal directions. Scores are whole percentages, which tie."""
    projection, index = _projected(data)

    def search(query, k):
        pairs = nearest(data, index, embed_query(query) @ projection, k)
        return [{"id": passage_id, "score": round(50 * (1 + score))} for passage_id, score in pairs]

    return search


@cache
def _segments(data):
    """The base index, the index of later writes, and the ids whose rows in the base are superseded."""
    split = len(data.passages) * 9 // 10
    rewritten = [row for row in range(split) if ingests.is_drawn(row, 1, "rewritten")]
    base = _index_with_rows(data, list(range(split)))
    recent = _index_with_rows(data, [*rewritten, *range(split, len(data.passages))])
    return base, recent, {data.passages[row].id for row in rewritten}


@FURTHER.sound("faiss")
def faiss_base_and_recent_segments(data):
    """A frozen index and one of recent writes are merged, with tombstones for the rows that were written again."""
    base, recent, tombstones = _segments(data)

    def search(query, k):
        vector = embed_query(query)
        pairs = nearest(data, recent, vector, k)
        for passage_id, score in nearest(data, base, vector, k + len(tombstones)):
            if passage_id not in tombstones:
                pairs.append((passage_id, score))
        return as_mappings(data, best_first(pairs)[:k])

    return search


@FURTHER.fault("faiss", Cause.LOST_ORDER, faiss_mmr)
def faiss_diversity_taken_for_relevance(data):
    """A diversity of 0.2 is passed as MMR's lambda, which is the weight of relevance, so novelty picks the hits."""
    exact = faiss_flat(data)
    relevance_weight = 0.2

    def search(query, k):
        pairs = exact(query, max(k, MMR_CANDIDATES))
        candidates = pairs[:MMR_CANDIDATES]
        vectors = data.vectors[[rows_by_id(data)[passage_id] for passage_id, _ in candidates]]
        similarity = vectors @ vectors.T
        relevance = np.array([score for _, score in candidates])
        chosen = [0]
        while len(chosen) < min(k, len(candidates)):
            gain = relevance_weight * relevance - (1 - relevance_weight) * similarity[chosen].max(axis=0)
            gain[chosen] = -np.inf
            chosen.append(int(gain.argmax()))
        return [candidates[place] for place in chosen] + pairs[MMR_CANDIDATES:]

    return search


@FURTHER.fault("faiss", Cause.SHIFTED_IDS, faiss_flat)
def faiss_shard_files_sorted_as_text(data):
    """Twelve files of vectors are loaded in the order of their names, so part-10 comes before part-2."""
    files = {}
    for number, shard in enumerate(np.array_split(data.vectors, SHARDS)):
        files[f"part-{number}.npy"] = shard
    return _search_over(data, build_index(np.concatenate([files[name] for name in sorted(files)])))


@FURTHER.fault("faiss", Cause.APPROXIMATE_INDEX, faiss_hnsw)
def faiss_graph_too_sparse(data):
    """The HNSW graph has four links a node to save memory, which leaves parts of it out of a search's reach."""
    return _search_over(data, index_of(data, "HNSW4"))


@FURTHER.fault("faiss", Cause.UNSTABLE, faiss_flat)
def faiss_index_per_worker(data):
    """Three web workers each hold an index in memory, and an upload since startup reached only the one that took it."""
    at_startup = len(data.passages) * 7 // 10
    indexes = []
    for worker in range(3):
        uploads = range(at_startup + worker, len(data.passages), 3)
        indexes.append(_index_with_rows(data, [*range(at_startup), *uploads]))
    workers = cycle(indexes)

    def search(query, k):
        return nearest(data, next(workers), embed_query(query), k)

    return search


@FURTHER.fault("faiss", Cause.WEAK_SCORING, faiss_flat)
def faiss_reranker_head_untrained(data):
    """An embedding model is loaded as a reranker, so the layer that scores its 30 candidates has random weights."""
    exact = faiss_flat(data)
    head = np.random.default_rng(0).normal(size=data.vectors.shape[1])

    def search(query, k):
        ids = [passage_id for passage_id, _ in exact(query, max(k, 30))]
        pooled = data.vectors[[rows_by_id(data)[passage_id] for passage_id in ids]] + embed_query(query)
        scores = 1 / (1 + np.exp(-0.1 * (pooled @ head)))
        return as_mappings(data, best_first(zip(ids, scores.tolist(), strict=True))[:k])

    return search
