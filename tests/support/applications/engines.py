"""Sound applications on real engines and a real model, each of a kind that could draw a false alarm."""

import json
import os
import re
import shutil
import uuid
from functools import cache

from applications.small import windows

os.environ["ANONYMIZED_TELEMETRY"] = "False"


@cache
def _embedder():
    from ragcheck_retriever.embedding import DEFAULT_MODEL, Embedder

    return Embedder(DEFAULT_MODEL)


_vectors = {}


def embed_all(texts):
    new = [text for text in dict.fromkeys(texts) if text not in _vectors]
    if new:
        _vectors.update(zip(new, _embedder().embed(new, "document").tolist(), strict=True))
    return [_vectors[text] for text in texts]


def embed(text):
    return embed_all([text])[0]


def rows_of(documents, split=windows):
    return [
        {"id": f"{document.id}#{number}", "doc": document.id, "collection": document.collection, "text": text}
        for document in documents
        for number, text in enumerate(split(document.text))
    ]


class Tantivy:
    """Counts deleted rows in BM25 until its segments merge."""

    def __init__(self, folder):
        import tantivy

        builder = tantivy.SchemaBuilder()
        for name in ("id", "doc"):
            builder.add_text_field(name, stored=True, tokenizer_name="raw")
        builder.add_text_field("text", stored=True, tokenizer_name="en_stem")
        self.index = tantivy.Index(builder.build(), path=str(folder))

    def write(self, ids, rows):
        import tantivy

        writer = self.index.writer(15_000_000, 1)
        for id in ids:
            writer.delete_documents_by_term("doc", id)
        for row in rows:
            writer.add_document(tantivy.Document(id=row["id"], doc=row["doc"], text=row["text"]))
        writer.commit()
        writer.wait_merging_threads()

    def upsert(self, documents):
        self.write([document.id for document in documents], rows_of(documents))

    def delete(self, ids):
        self.write(ids, [])

    def settle(self):
        self.index.reload()

    def search(self, query, k):
        searcher = self.index.searcher()
        parsed = self.index.parse_query(" ".join(re.findall(r"\w+", query.lower())), ["text"])
        found = [(score, searcher.doc(address)) for score, address in searcher.search(parsed, k).hits]
        return [{name: row[name][0] for name in ("id", "doc", "text")} | {"score": score} for score, row in found]


class Chroma:
    """An HNSW graph, in which deleted nodes stay."""

    split = staticmethod(windows)

    def __init__(self, folder):
        import chromadb

        self.client = chromadb.EphemeralClient()
        self.chunks = self.client.create_collection(folder.name, embedding_function=None)

    def close(self):
        self.client.delete_collection(self.chunks.name)

    def upsert(self, documents):
        self.delete([document.id for document in documents])
        rows = rows_of(documents, self.split)
        texts = [row["text"] for row in rows]
        metadata = [{"doc": row["doc"], "collection": row["collection"]} for row in rows]
        self.chunks.add([uuid.uuid4().hex for _ in rows], embed_all(texts), metadata, texts)

    def delete(self, ids):
        self.chunks.delete(where={"doc": {"$in": ids}})

    def search(self, query, k, scope=None):
        return self.chunks.query([embed(query)], n_results=k, where=scope and {"collection": {"$in": scope}})


class Faiss:
    """Keeps each document whole, so the model reads only its start. Its vectors have 8 bits."""

    def __init__(self, folder):
        import faiss

        self.index = faiss.IndexIDMap2(faiss.index_factory(384, "SQ8", faiss.METRIC_INNER_PRODUCT))
        self.documents = []

    def upsert(self, documents):
        import numpy as np

        self.delete([document.id for document in documents])
        vectors = np.array(embed_all([document.text for document in documents]), dtype="float32")
        if not self.index.is_trained:
            self.index.train(np.array([[-0.3] * 384, [0.3] * 384, *vectors], dtype="float32"))
        self.index.add_with_ids(vectors, np.arange(len(documents)) + len(self.documents))
        self.documents += documents

    def delete(self, ids):
        import numpy as np

        self.index.remove_ids(np.array([row for row, each in enumerate(self.documents) if each.id in ids], "int64"))

    def search(self, query, k):
        import numpy as np

        if not self.index.ntotal:
            return []
        (scores,), (rows,) = self.index.search(np.array([embed(query)], dtype="float32"), k)
        return [(self.documents[row].id, float(score)) for score, row in zip(scores, rows, strict=True) if row >= 0]


class RankBm25:
    """Builds BM25 again after each write. A word that half of the chunks have counts for nothing, or less."""

    def __init__(self, folder):
        self.rows = []

    def upsert(self, documents):
        self.rows = [row for row in self.rows if row["doc"] not in {each.id for each in documents}] + rows_of(documents)

    def delete(self, ids):
        self.rows = [row for row in self.rows if row["doc"] not in ids]

    def settle(self):
        from rank_bm25 import BM25Okapi

        self.bm25 = self.rows and BM25Okapi([re.findall(r"\w+", row["text"].lower()) for row in self.rows])

    def search(self, query, k):
        scores = self.bm25.get_scores(re.findall(r"\w+", query.lower())) if self.rows else []
        hits = [row | {"score": score} for row, score in zip(self.rows, scores, strict=True) if score > 0]
        return sorted(hits, key=lambda hit: -hit["score"])[:k]


class LanceHybrid:
    """LanceDB's own fusion. Rows that came after the first batch are in no index, and are searched by a scan."""

    def __init__(self, folder):
        import lancedb

        self.db = lancedb.connect(folder)
        self.table = None

    def upsert(self, documents):
        rows = rows_of(documents)
        for row, vector in zip(rows, embed_all([row["text"] for row in rows]), strict=True):
            row["vector"] = vector
        if self.table is None:
            self.table = self.db.create_table("chunks", rows)
            self.table.create_fts_index("text")
        else:
            self.delete([document.id for document in documents])
            self.table.add(rows)

    def delete(self, ids):
        self.table.delete(f"doc in ({', '.join(map(repr, ids))})")

    def reopen(self):
        self.table = self.db.open_table("chunks")

    def search(self, query, k, scope=None):
        from lancedb.query import MatchQuery

        if self.table is None:
            return []
        search = self.table.search(query_type="hybrid").vector(embed(query)).text(MatchQuery(query, "text"))
        if scope:
            search = search.where(f"collection in ({', '.join(map(repr, scope))})")
        return search.limit(k).to_arrow().drop_columns("vector").to_pylist()


class Reference:
    """The hybrid reference retriever, with a collection for each scope, written to by the commands of rag-index."""

    def __init__(self, folder):
        self.file, self.index, self.ids, self.retriever = folder / "batch.jsonl", folder / "index", set(), None

    def run(self, *arguments):
        from ragcheck_retriever.cli import main

        assert main(list(map(str, arguments))) == 0

    def upsert(self, documents):
        self.delete(self.ids.intersection(document.id for document in documents))
        rows = rows_of(documents, lambda text: text.split("\n\n"))
        self.file.write_text("\n".join(map(json.dumps, rows)))
        self.run(*(("add", self.index, self.file) if self.ids else ("build", self.file, "--out", self.index)))
        self.ids.update(document.id for document in documents)

    def delete(self, ids):
        self.ids.difference_update(ids)
        if ids and self.ids:
            self.run("remove", self.index, *ids)
        elif ids:
            shutil.rmtree(self.index)

    def reopen(self):
        from ragcheck_retriever import Retriever

        self.retriever = Retriever.from_index(self.index) if self.ids else None
        self.collections = json.loads((self.index / "index.json").read_text())["collections"] if self.ids else {}

    settle = reopen

    def search(self, query, k, scope=None):
        scope = scope and self.retriever and [name for name in scope if name in self.collections]
        return self.retriever.search(query, k, scope=scope) if self.retriever and scope != [] else []


SOUND = [Tantivy, Chroma, Faiss, RankBm25, LanceHybrid]
