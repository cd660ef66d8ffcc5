"""For each bug that needs a write, the class that a user of its package would give to --rag-lifecycle.

A function takes whether to apply the bug's remedy, if it has one, and returns the class.
"""

import sys
from types import SimpleNamespace

from applications.engines import embed, embed_all


def paragraphs(documents):
    return [(document.id, text) for document in documents for text in document.text.split("\n\n")]


def lancedb_index_never_optimized(remedy):
    import lancedb
    import pyarrow as pa
    from lancedb.query import MatchQuery

    class Index:
        def __init__(self, folder):
            schema = pa.schema({"doc": pa.string(), "text": pa.string()})
            self.table = lancedb.connect(folder).create_table("chunks", schema=schema)
            self.table.create_fts_index("text")

        def upsert(self, documents):
            self.delete([document.id for document in documents])
            self.table.add([{"doc": doc, "text": text} for doc, text in paragraphs(documents)])
            if remedy:
                self.table.optimize()

        def delete(self, ids):
            self.table.delete(f"doc in ({', '.join(map(repr, ids))})")

        def search(self, query, k):
            return self.table.search(MatchQuery(query, "text"), query_type="fts").limit(k).to_list()

    return Index


def langchain_model():
    from langchain_core.embeddings import Embeddings

    class Model(Embeddings):
        embed_query = staticmethod(embed)
        embed_documents = staticmethod(embed_all)

    return Model()


def langchain_keeps_removed_chunk(remedy):
    from langchain_core.documents import Document
    from langchain_core.indexing import InMemoryRecordManager, index
    from langchain_core.vectorstores import InMemoryVectorStore

    class Index:
        def __init__(self, folder):
            self.store = InMemoryVectorStore(langchain_model())
            self.records = InMemoryRecordManager("chunks")

        def upsert(self, documents):
            chunks = [Document(text, metadata={"source": doc}) for doc, text in paragraphs(documents)]
            index(chunks, self.records, self.store, cleanup="incremental", source_id_key="source")

        def delete(self, ids):
            keys = self.records.list_keys(group_ids=ids)
            self.store.delete(keys)
            self.records.delete_keys(keys)

        def search(self, query, k):
            return self.store.similarity_search_with_score(query, k)

    return Index


def mem0_shifts_vectors(remedy):
    # Where spaCy is installed, mem0 downloads a model for it.
    sys.modules["spacy"] = None
    from mem0 import Memory

    class Index:
        def __init__(self, folder):
            store = {"provider": "faiss", "config": {"path": str(folder / "faiss"), "embedding_model_dims": 384}}
            unused = {"config": {"api_key": "unused"}}
            config = {"vector_store": store, "embedder": unused, "llm": unused, "history_db_path": ":memory:"}
            self.memory = Memory.from_config(config)
            self.memory.embedding_model = SimpleNamespace(embed=lambda text, action: embed(text))
            self.memory.llm = None
            self.ids = {}

        def upsert(self, documents):
            self.delete([document.id for document in documents])
            for doc, text in paragraphs(documents):
                (added,) = self.memory.add(text, user_id="reader", metadata={"doc": doc}, infer=False)["results"]
                self.ids.setdefault(doc, []).append(added["id"])

        def delete(self, ids):
            for doc in ids:
                for id in self.ids.pop(doc, []):
                    self.memory.delete(id)

        def search(self, query, k):
            found = self.memory.search(query, limit=k, user_id="reader")["results"]
            return [{"id": hit["id"], "doc": hit["metadata"]["doc"], "text": hit["memory"]} for hit in found]

    return Index


def langchain_lancedb_replaces_table(remedy):
    from langchain_community.vectorstores import LanceDB

    class Index:
        def __init__(self, folder):
            mode = {"mode": "append"} if remedy else {}
            self.store = LanceDB(embedding=langchain_model(), uri=str(folder), **mode)
            self.ids = {}

        def upsert(self, documents):
            self.delete([document.id for document in documents])
            docs, texts = zip(*paragraphs(documents), strict=True)
            for doc, id in zip(docs, self.store.add_texts(texts, [{"source": doc} for doc in docs]), strict=True):
                self.ids.setdefault(doc, []).append(id)

        def delete(self, ids):
            if known := [id for doc in ids for id in self.ids.pop(doc, [])]:
                self.store.delete(known)

        def search(self, query, k):
            return self.store.similarity_search(query, k) if self.store.get_table() is not None else []

    return Index


def bm25_forgets_skip_stemming(remedy):
    from llama_index.core.schema import TextNode
    from llama_index.retrievers.bm25 import BM25Retriever

    class Index:
        def __init__(self, folder):
            self.folder = str(folder)
            self.nodes = []
            self.retriever = None

        def upsert(self, documents):
            added = [TextNode(text=text, metadata={"doc": doc}) for doc, text in paragraphs(documents)]
            self.build({document.id for document in documents}, added)

        def delete(self, ids):
            self.build(ids, [])

        def build(self, ids, added):
            self.nodes = [node for node in self.nodes if node.metadata["doc"] not in ids] + added
            self.retriever = self.nodes and BM25Retriever.from_defaults(nodes=self.nodes, skip_stemming=True)

        def reopen(self):
            if self.retriever:
                self.retriever.persist(self.folder)
                self.retriever = BM25Retriever.from_persist_dir(self.folder)
                if remedy:
                    self.retriever.skip_stemming = True

        def search(self, query, k):
            if not self.retriever:
                return []
            self.retriever.similarity_top_k = min(k, len(self.nodes))
            return self.retriever.retrieve(query)

    return Index
