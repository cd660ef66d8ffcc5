"""What the LangChain vector stores share."""

from uuid import uuid4

from langchain_core.documents import Document
from langchain_core.vectorstores import VectorStore


class FolderStore(VectorStore):
    """A store that lives in a folder. A subclass has `write`, which gets documents with ids and their vectors."""

    def __init__(self, folder, embedding):
        self.folder, self.embedding = folder, embedding
        self.open()

    @classmethod
    def from_texts(cls, texts, embedding, metadatas=None, *, folder, ids=None):
        store = cls(folder, embedding)
        store.add_texts(texts, metadatas, ids=ids)
        return store

    def add_documents(self, documents, ids=None, **kwargs):
        ids = [key or str(uuid4()) for key in ids or [document.id for document in documents]]
        if documents:
            named = [each.model_copy(update={"id": key}) for key, each in zip(ids, documents, strict=True)]
            self.write(named, self.embedding.embed_documents([each.page_content for each in named]))
        return ids

    def similarity_search(self, query, k=4, **kwargs):
        return [document for document, _ in self.similarity_search_with_score(query, k, **kwargs)]


def as_document(passage, text, key=None):
    return Document(text, id=key, metadata={"source": passage.id, "tenant": passage.collection or ""})
