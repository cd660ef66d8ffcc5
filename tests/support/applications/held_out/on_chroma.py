"""LangChain applications on Chroma."""

import weakref

from langchain_core.documents import Document
from langchain_core.indexing import InMemoryRecordManager, index

from .common import MiniLM, latest, paragraphs, windows
from .stores import FolderStore, as_document


class ChromaStore(FolderStore):
    def open(self):
        import chromadb

        client = chromadb.PersistentClient(self.folder / "chroma", chromadb.Settings(anonymized_telemetry=False))
        self.close = weakref.finalize(self, client.close)
        self.rows = client.get_or_create_collection("rows", metadata={"hnsw:space": "cosine"}, embedding_function=None)

    def write(self, documents, vectors):
        self.put(
            ids=[each.id for each in documents],
            embeddings=vectors,
            documents=[each.page_content for each in documents],
            metadatas=[each.metadata or None for each in documents],
        )

    def put(self, **columns):
        self.rows.upsert(**columns)

    def delete(self, ids=None, sources=None, **kwargs):
        if ids:
            self.rows.delete(ids=list(ids))
        if sources:
            self.rows.delete(where={"source": {"$in": list(sources)}})

    def get_by_ids(self, ids):
        found = self.rows.get(ids=list(ids))
        return _documents(found["ids"], found["documents"], found["metadatas"])

    def similarity_search_with_score(self, query, k=4, tenants=None):
        if tenants is not None and not tenants:
            return []
        where = {"tenant": {"$in": list(tenants)}} if tenants else None
        found = self.rows.query([self.embedding.embed_query(query)], n_results=k, where=where)
        documents = _documents(found["ids"][0], found["documents"][0], found["metadatas"][0])
        return [(each, 1 - distance) for each, distance in zip(documents, found["distances"][0], strict=True)]


def _documents(*columns):
    return [Document(text, id=key, metadata=metadata or {}) for key, text, metadata in zip(*columns, strict=True)]


class AddingStore(ChromaStore):
    def put(self, **columns):
        self.rows.add(**columns)


class OnChroma:
    Store = ChromaStore

    def __init__(self, folder):
        self.store = self.Store(folder, MiniLM())

    def delete(self, ids):
        self.store.delete(sources=ids)

    def search(self, query, k, scope=None):
        return self.store.similarity_search(query, k, tenants=scope)


class Handbook(OnChroma):
    def upsert(self, documents):
        for each in documents:
            chunks = enumerate(windows(each.text))
            self.store.add_documents([as_document(each, text, f"{each.id}:{n}") for n, text in chunks])

    def reopen(self):
        self.store.close()
        self.store.open()


class Faq(OnChroma):
    Store = AddingStore

    def upsert(self, documents):
        self.store.add_documents([as_document(each, each.text, each.id) for each in latest(documents)])


class WikiSync(OnChroma):
    """Skips unchanged chunks through LangChain's indexing API, and leaves out weak matches of an approximate index."""

    def __init__(self, folder):
        super().__init__(folder)
        self.records = InMemoryRecordManager("wiki")

    def upsert(self, documents):
        chunks = [as_document(each, text) for each in latest(documents) for text in paragraphs(each.text)]
        index(chunks, self.records, self.store, cleanup="scoped_full", source_id_key="source", key_encoder="sha256")
        self.delete([each.id for each in latest(documents) if not each.text.strip()])

    def delete(self, ids):
        if ids:
            keys = self.records.list_keys(group_ids=ids)
            self.store.delete(keys)
            self.records.delete_keys(keys)

    def search(self, query, k, scope=None):
        return [hit for hit, score in self.store.similarity_search_with_score(query, k, scope) if score >= 0.2]


class DriveSync(WikiSync):
    delete = OnChroma.delete
    search = OnChroma.search
