"""Vector search on FAISS, Qdrant and NumPy."""

import heapq
import random
from collections import defaultdict
from dataclasses import replace
from functools import cache

import numpy as np

from .. import ingests
from ..common import as_mappings, best_first, rows_by_id, vectors_of, with_scoped_cases
from ..on_faiss import build_index, exact_search, faiss_flat, faiss_scoped, nearest
from ..specimen import Built, embed_query
from .registry import HELD_OUT

NOTEBOOK = "notebook"


def _with_notebook(data):
    """The corpus once the gold of a few cases, six passages or so, has moved to a collection of its own."""
    moved = set()
    for case in data.cases[::10]:
        if len(moved) < 6 and len(case.relevant) <= 2:
            moved.update(entry.id for entry in case.relevant)
    passages = [replace(each, collection=NOTEBOOK) if each.id in moved else each for each in data.passages]
    return tuple(passages)


def _index_per_collection(data, skips_padding):
    corpus = _with_notebook(data)
    members = defaultdict(list)
    for passage in corpus:
        members[passage.collection].append(passage)
    indexes = {name: build_index(vectors_of(data, passages)) for name, passages in members.items()}

    def search(query, k, *, scope=None):
        hits = []
        for name, index in indexes.items():
            if scope is None or name in scope:
                scores, rows = index.search(embed_query(query)[np.newaxis], k)
                for row, score in zip(rows[0].tolist(), scores[0].tolist(), strict=True):
                    if row >= 0 or not skips_padding:
                        hits.append((score, members[name][row]))
        hits.sort(key=lambda hit: -hit[0])
        return [{"id": passage.id, "text": passage.text, "collection": passage.collection} for _, passage in hits[:k]]

    cases = []
    for case in data.cases:
        scope = {corpus[rows_by_id(data)[entry.id]].collection for entry in case.relevant}
        cases.append(replace(case, scope=tuple(sorted(scope))))
    return Built(search, corpus=corpus, cases=tuple(cases))


@HELD_OUT.sound("faiss")
def faiss_uneven_collections(data):
    """Each collection has an index, and one holds a handful of passages, so its scope rightly gives fewer than k."""
    return _index_per_collection(data, skips_padding=True)


@HELD_OUT.fault("faiss", "duplicates", faiss_uneven_collections)
def faiss_unfilled_slots_wrap_around(data):
    """A small index pads with row -1, which is read as its last passage: https://github.com/OpenBMB/UltraRAG/issues/517"""
    return _index_per_collection(data, skips_padding=False)


def _qdrant_search(data, batches):
    """Search on a collection that was filled from batches of (first point id, passages)."""
    from qdrant_client import QdrantClient, models

    client = QdrantClient(":memory:")
    space = models.VectorParams(size=data.vectors.shape[1], distance=models.Distance.DOT)
    client.create_collection("passages", vectors_config=space)
    for first, passages in batches:
        client.upload_collection(
            "passages",
            vectors=vectors_of(data, passages),
            payload=[{"key": passage.id, "text": passage.text} for passage in passages],
            ids=range(first, first + len(passages)),
        )

    def search(query, k, *, offset=0):
        points = client.query_points("passages", embed_query(query).tolist(), limit=k, offset=offset).points
        return [
            {"id": point.payload["key"], "score": (1 + point.score) / 2, "text": point.payload["text"]}
            for point in points
        ]

    return search


@HELD_OUT.sound("qdrant")
def qdrant_certainty(data):
    """Points have serial numbers and keep their ids in the payload. Scores are (1 + cosine) / 2, so all are high."""
    return _qdrant_search(data, [(1, data.passages)])


@HELD_OUT.fault("qdrant", "missing_rows", qdrant_certainty)
def qdrant_numbering_restarts(data):
    """Each source numbers its chunks from 1, and so overwrites others: https://github.com/codegraph-ai/CodeGraph/issues/16"""
    split = len(data.passages) * 7 // 8
    return _qdrant_search(data, [(1, data.passages[:split]), (1, data.passages[split:])])


@HELD_OUT.fault("faiss", "shifted_ids", faiss_flat)
def faiss_blank_inputs_filtered(data):
    """Blanks get no vector, so the rest of a batch shifts: https://github.com/SystemSculpt/obsidian-systemsculpt-ai/pull/279"""
    # None stands for a chunk of white space, such as an empty page.
    chunks = []
    for row, passage in enumerate(data.passages):
        if ingests.is_drawn(passage.id, 1, "blank page"):
            chunks.append(None)
        chunks.append(row)
    owners = []
    embedded = []
    for start in range(0, len(chunks), 32):
        batch = chunks[start : start + 32]
        for owner, row in zip(batch, [row for row in batch if row is not None], strict=False):
            if owner is not None:
                owners.append(data.passages[owner].id)
                embedded.append(row)
    index = build_index(data.vectors[embedded])

    def search(query, k):
        scores, rows = index.search(embed_query(query)[np.newaxis], k)
        pairs = zip(rows[0].tolist(), scores[0].tolist(), strict=True)
        return as_mappings(data, [(owners[row], score) for row, score in pairs if row >= 0])

    return search


@HELD_OUT.fault("faiss", "late_filter", faiss_flat)
def faiss_tombstones_use_slots(data):
    """Rows flagged as deleted are dropped only from the top k: https://github.com/tteon/seocho/issues/122"""
    # Each sync deletes a document and adds it again. Documents have been synced from one to five times.
    rows = []
    for percent in (100, 80, 60, 40, 20):
        rows.extend(row for row, each in enumerate(data.passages) if ingests.is_drawn(each.unit, percent, "synced"))
    live = set({row: position for position, row in enumerate(rows)}.values())
    index = build_index(data.vectors[rows])

    def search(query, k):
        scores, positions = index.search(embed_query(query)[np.newaxis], k)
        pairs = zip(positions[0].tolist(), scores[0].tolist(), strict=True)
        return as_mappings(data, [(data.passages[rows[at]].id, score) for at, score in pairs if at in live])

    return search


@HELD_OUT.fault("faiss", "leak", faiss_scoped)
def faiss_weak_results_retried_unfiltered(data):
    """When the best hit in the scope has a cosine under 0.45, the search is tried again with no filter at all."""
    exact = exact_search(data)

    def search(query, k, *, scope=None):
        pairs = exact(query, k, scope=scope)
        if not pairs or pairs[0][1] < 0.45:
            pairs = exact(query, k)
        return as_mappings(data, pairs)

    return with_scoped_cases(data, search)


def _projection(vectors):
    from sklearn.decomposition import PCA

    return PCA(256, svd_solver="covariance_eigh").fit(vectors).components_.T.astype("float32")


def _unit(vectors):
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)


@HELD_OUT.fault("faiss", "other_model", faiss_flat)
def faiss_projection_fitted_again(data):
    """The PCA that reduced the passages was not saved, so the query service fits its own on what is now the corpus."""
    index = build_index(_unit(data.vectors @ _projection(data.vectors[: len(data.vectors) * 97 // 100])))
    refitted = _projection(data.vectors)

    def search(query, k):
        return as_mappings(data, nearest(data, index, _unit(embed_query(query) @ refitted), k))

    return search


@HELD_OUT.fault("numpy", "lost_order", faiss_flat)
def numpy_heap_returned_as_it_lies(data):
    """A scan keeps its best k in a heap, and the heap's list is returned as if it were sorted."""
    vectors = data.vectors

    def search(query, k):
        heap = []
        for row, score in enumerate((vectors @ embed_query(query)).tolist()):
            if len(heap) < k:
                heapq.heappush(heap, (score, row))
            elif score > heap[0][0]:
                heapq.heapreplace(heap, (score, row))
        return [{"id": data.passages[row].id, "text": data.passages[row].text} for _, row in reversed(heap)]

    return search


@cache
def _shards(data):
    return [(first, build_index(np.ascontiguousarray(data.vectors[first::6]))) for first in range(6)]


@HELD_OUT.fault("faiss", "unstable", faiss_flat)
def faiss_slow_shards_left_out(data):
    """Each of six shards misses the deadline one time in eight, and the partial result is returned as if whole."""
    shards = _shards(data)
    delays = random.Random(0)

    def search(query, k):
        pairs = []
        for first, index in shards:
            if delays.random() < 1 / 8:
                continue
            scores, rows = index.search(embed_query(query)[np.newaxis], k)
            for row, score in zip(rows[0].tolist(), scores[0].tolist(), strict=True):
                if row >= 0:
                    pairs.append((data.passages[first + row * len(shards)].id, score))
        return as_mappings(data, best_first(pairs)[:k])

    return search
