"""LangChain applications on FAISS."""

import pickle

import faiss
import numpy as np

from .common import MiniLM, Replacing, paragraphs
from .stores import FolderStore, as_document


class FaissStore(FolderStore):
    def open(self):
        self.file = self.folder / "store.pickle"
        self.index, self.rows = pickle.loads(self.file.read_bytes()) if self.file.exists() else (None, {})

    def save(self):
        self.file.write_bytes(pickle.dumps((self.index, self.rows)))

    def next_label(self):
        return max(self.rows, default=-1) + 1

    def write(self, documents, vectors):
        if self.index is None:
            self.index = faiss.index_factory(len(vectors[0]), "IDMap,Flat")
        self.drop([each.id for each in documents])
        labels = self.next_label() + np.arange(len(documents))
        self.index.add_with_ids(np.float32(vectors), labels)
        self.rows.update(zip(labels.tolist(), documents, strict=True))
        self.save()

    def drop(self, ids):
        if labels := [label for label, row in self.rows.items() if row.id in ids]:
            self.index.remove_ids(np.int64(labels))
            self.rows = {label: row for label, row in self.rows.items() if label not in labels}

    def delete(self, ids=None, **kwargs):
        self.drop(ids or ())
        self.save()

    def get_by_ids(self, ids):
        return [row for row in self.rows.values() if row.id in ids]

    def similarity_search_with_score(self, query, k=4, tenants=None):
        if not self.rows:
            return []
        distances, labels = self.index.search(np.float32([self.embedding.embed_query(query)]), self.index.ntotal)
        found = [(self.rows[label], float(distance)) for label, distance in zip(labels[0], distances[0], strict=True)]
        return [pair for pair in found if tenants is None or pair[0].metadata["tenant"] in tenants][:k]


class CountingStore(FaissStore):
    def next_label(self):
        return self.index.ntotal


class SeldomSavedStore(FaissStore):
    def delete(self, ids=None, **kwargs):
        self.drop(ids or ())


class Manuals(Replacing):
    """Gives chunks new random ids at every ingest, and uses the labels of removed chunks again."""

    Store = FaissStore

    def __init__(self, folder):
        self.store = self.Store(folder, MiniLM())

    def add(self, documents):
        self.store.add_documents([as_document(each, text) for each in documents for text in paragraphs(each.text)])

    def delete(self, ids):
        self.store.delete([row.id for row in self.store.rows.values() if row.metadata["source"] in ids])

    def search(self, query, k, scope=None):
        return self.store.similarity_search(query, k, tenants=scope)

    def reopen(self):
        self.store = self.Store(self.store.folder, MiniLM())


class Papers(Manuals):
    Store = CountingStore

    def search(self, query, k):
        return self.store.similarity_search(query, k)


class Notebook(Manuals):
    Store = SeldomSavedStore
