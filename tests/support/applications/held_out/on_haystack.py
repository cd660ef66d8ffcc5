"""An application on Haystack's in-memory BM25."""

from .common import latest, paragraphs


class Newsroom:
    def __init__(self, folder):
        from haystack.document_stores.in_memory import InMemoryDocumentStore

        self.store = InMemoryDocumentStore()

    def upsert(self, documents):
        from haystack import Document
        from haystack.document_stores.types import DuplicatePolicy

        chunks, outdated = [], []
        for each in latest(documents):
            outdated = self.chunks_of([each.id])
            meta = {"file_path": each.id, "collection": each.collection}
            chunks += [Document(content=text, meta=meta | {"part": n}) for n, text in enumerate(paragraphs(each.text))]
        self.store.delete_documents(outdated)
        self.store.write_documents(chunks, DuplicatePolicy.OVERWRITE)

    def chunks_of(self, ids):
        found = self.store.filter_documents({"field": "meta.file_path", "operator": "in", "value": list(ids)})
        return [chunk.id for chunk in found]

    def delete(self, ids):
        self.store.delete_documents(self.chunks_of(ids))

    def search(self, query, k, scope=None):
        within = None if scope is None else {"field": "meta.collection", "operator": "in", "value": list(scope)}
        return self.store.bm25_retrieval(query, within, k) if query.strip() else []
