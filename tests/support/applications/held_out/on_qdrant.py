"""Applications on Qdrant's local mode."""

from hashlib import sha256
from uuid import NAMESPACE_URL, uuid4, uuid5

from qdrant_client import QdrantClient, models

from .common import DIMENSIONS, Replacing, embed, latest, paragraphs, windows


def _any(key, values):
    return models.Filter(must=[models.FieldCondition(key=key, match=models.MatchAny(any=list(values)))])


class OnQdrant:
    def __init__(self, folder):
        self.path = str(folder / "qdrant")
        self.open()
        self.client.create_collection("chunks", models.VectorParams(size=DIMENSIONS, distance=models.Distance.COSINE))

    def open(self):
        self.client = QdrantClient(path=self.path, force_disable_check_same_thread=True)

    def reopen(self):
        self.client.close()
        self.open()

    def put(self, payloads):
        if payloads:
            vectors = embed([payload["text"] for payload in payloads.values()])
            self.client.upsert("chunks", models.Batch(ids=[*payloads], vectors=vectors, payloads=[*payloads.values()]))

    def where(self, key, values):
        return self.client.scroll("chunks", _any(key, values), limit=1_000_000)[0]

    def nearest(self, query, k, key, scope):
        within = None if scope is None else _any(key, scope)
        return self.client.query_points("chunks", embed([query])[0], query_filter=within, limit=k).points


class Workspaces(OnQdrant):
    def upsert(self, documents):
        for each in latest(documents):
            digest = sha256(each.content.encode()).hexdigest()
            if any(point.payload["digest"] == digest for point in self.where("doc_id", [each.id])):
                continue
            self.delete([each.id])
            fields = {"doc_id": each.id, "workspace": each.collection, "digest": digest}
            self.put({str(uuid4()): fields | {"text": text} for text in windows(each.text)})

    def delete(self, ids):
        self.client.delete("chunks", _any("doc_id", ids))

    def search(self, query, k, scope=None):
        return self.nearest(query, k, "workspace", scope)


class Policies(Replacing, OnQdrant):
    """Stores each distinct paragraph once, under its hash, with a list of the documents that have it."""

    def add(self, documents):
        for each in documents:
            texts = {str(uuid5(NAMESPACE_URL, text)): text for text in paragraphs(each.text)}
            known = {point.id: point.payload["owners"] for point in self.client.retrieve("chunks", list(texts))}
            owner = {"doc": each.id, "collection": each.collection}
            self.put({key: {"text": text, "owners": [*known.get(key, ()), owner]} for key, text in texts.items()})

    def delete(self, ids):
        for point in self.where("owners[].doc", ids):
            if owners := [owner for owner in point.payload["owners"] if owner["doc"] not in ids]:
                self.client.set_payload("chunks", {"owners": owners}, [point.id])
            else:
                self.client.delete("chunks", [point.id])

    def search(self, query, k, scope=None):
        return [
            {"text": point.payload["text"], "score": point.score, **owner}
            for point in self.nearest(query, k, "owners[].collection", scope)
            for owner in sorted(point.payload["owners"], key=lambda owner: owner["doc"])
            if scope is None or owner["collection"] in scope
        ][:k]


class Contracts(Policies):
    def delete(self, ids):
        self.client.delete("chunks", _any("owners[].doc", ids))
