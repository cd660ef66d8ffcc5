"""Vector search on Chroma. A collection is slow to fill, so all of these share one for each data set."""

import uuid
from functools import cache

from pytest_ragcheck.features.health.findings import Cause

from . import ingests
from .common import ids_of, with_scoped_cases
from .registry import ZOO
from .specimen import Built, embed_query

BATCH = 5000


@cache
def _collection(data):
    import chromadb

    client = chromadb.EphemeralClient(chromadb.Settings(anonymized_telemetry=False))
    # Chroma takes no seed for its graph. A search this wide finds the same hits in nearly every build.
    graph = {"space": "cosine", "ef_construction": 100, "ef_search": 1500, "max_neighbors": 24, "num_threads": 1}
    # Clients in one process share their collections.
    name = f"{data.name}-{uuid.uuid4().hex}"
    collection = client.create_collection(name, configuration={"hnsw": graph}, embedding_function=None)
    for start in range(0, len(data.passages), BATCH):
        passages = data.passages[start : start + BATCH]
        collection.add(
            ids=[passage.id for passage in passages],
            embeddings=data.vectors[start : start + BATCH],
            metadatas=[{"collection": passage.collection, "body": passage.text} for passage in passages],
        )
    return collection


def _query(collection, query, k, where=None):
    reply = collection.query(embed_query(query), n_results=k, where=where, include=["metadatas", "distances"])
    hits = []
    for passage_id, distance, fields in zip(reply["ids"][0], reply["distances"][0], reply["metadatas"][0], strict=True):
        hits.append({"id": passage_id, "score": 1 - distance, "text": fields["body"]})
    return hits


def _distances(collection, query, k):
    reply = collection.query(embed_query(query), n_results=k, include=["distances"])
    return list(zip(reply["ids"][0], reply["distances"][0], strict=True))


@ZOO.sound("chroma")
def chroma_cosine(data):
    """An HNSW collection, with hits as mappings that hold their text and cosine."""
    collection = _collection(data)

    def search(query, k):
        return _query(collection, query, k)

    return search


@ZOO.sound("chroma")
def chroma_ids_only(data):
    """An HNSW collection that returns ids alone."""
    collection = _collection(data)

    def search(query, k):
        return ids_of(_distances(collection, query, k))

    return search


@ZOO.sound("chroma")
def chroma_scoped(data):
    """The scope is a `where` filter."""
    collection = _collection(data)

    def search(query, k, *, scope=None):
        if scope is None:
            return _query(collection, query, k)
        if not scope:
            return []
        return _query(collection, query, k, {"collection": {"$in": list(scope)}})

    return with_scoped_cases(data, search)


@ZOO.fault("chroma", Cause.REVERSED_ORDER, chroma_cosine)
def chroma_distance_as_score(data):
    """Distances are taken for scores, and the best k of three times k are picked by falling score."""
    collection = _collection(data)

    def search(query, k):
        return sorted(_distances(collection, query, 3 * k), key=lambda pair: pair[1], reverse=True)[:k]

    return search


@ZOO.fault("chroma", Cause.LOST_ORDER, chroma_cosine)
def chroma_fetched_again_by_id(data):
    """The text of the hits is fetched with `get`, which returns them in storage order."""
    collection = _collection(data)

    def search(query, k):
        reply = collection.get(ids=ids_of(_distances(collection, query, k)), include=["metadatas"])
        hits = []
        for passage_id, fields in zip(reply["ids"], reply["metadatas"], strict=True):
            hits.append({"id": passage_id, "text": fields["body"]})
        return hits

    return search


@ZOO.fault("chroma", Cause.LIMIT, chroma_cosine)
def chroma_k_not_passed(data):
    """`n_results` is fixed at 3, whatever k is."""
    collection = _collection(data)

    def search(query, k):
        return _query(collection, query, 3)[:k]

    return search


@ZOO.fault("chroma", Cause.THRESHOLD, chroma_cosine)
def chroma_threshold_on_distance(data):
    """A least cosine of 0.35 is applied as a greatest distance, which asks for a cosine of 0.65."""
    collection = _collection(data)

    def search(query, k):
        return [hit for hit in _query(collection, query, k) if 1 - hit["score"] <= 0.35]

    return search


@ZOO.fault("chroma", Cause.STALE_TEXT, chroma_cosine)
def chroma_edits_ignored(data):
    """Edited passages are sent with `add`, which passes over ids that it has, where `upsert` was needed."""
    collection = _collection(data)
    corpus = ingests.after_edits(data)
    rows = [row for row, passage in enumerate(corpus) if passage != data.passages[row]]
    collection.add(
        ids=[corpus[row].id for row in rows],
        embeddings=data.vectors[rows],
        metadatas=[{"collection": corpus[row].collection, "body": corpus[row].text} for row in rows],
    )
    return Built(chroma_cosine(data), corpus)


@ZOO.fault("chroma", Cause.DELETED_ROWS, chroma_ids_only)
def chroma_deletes_not_synced(data):
    """The sync job adds and updates, and never deletes the passages that have left the corpus."""
    return Built(chroma_ids_only(data), ingests.after_deletions(data))
