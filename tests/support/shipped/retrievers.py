"""Each bug's retriever, as a user of its package would write it.

A function takes the passages, a scratch folder, and whether to apply the bug's remedy, if it has one. It imports its
package itself, since only the pinned release of one package is on the path.
"""

import sys
from functools import cache
from types import SimpleNamespace

from zoo.specimen import embed_passages, embed_query


def vectors_of(passages):
    return embed_passages([passage.content for passage in passages]).tolist()


def mem0_distance_as_similarity(passages, folder, remedy):
    # Where spaCy is installed, mem0 downloads a model for it.
    sys.modules["spacy"] = None
    from mem0 import Memory

    vectors = dict(zip([passage.content for passage in passages], vectors_of(passages), strict=True))

    def embed(text, memory_action):
        return vectors[text] if memory_action == "add" else embed_query(text).tolist()

    store = {"provider": "faiss", "config": {"path": str(folder / "faiss"), "embedding_model_dims": 384}}
    unused = {"config": {"api_key": "unused"}}
    memory = Memory.from_config(
        {"vector_store": store, "embedder": unused, "llm": unused, "history_db_path": ":memory:"}
    )
    memory.embedding_model = SimpleNamespace(embed=embed)
    memory.llm = None
    # With a path, each add writes the whole store again.
    memory.vector_store.path = None
    for passage in passages:
        memory.add(passage.content, user_id="reader", metadata={"passage": passage.id}, infer=False)

    def search(query, k):
        found = memory.search(query, top_k=k, filters={"user_id": "reader"})["results"]
        return [{"id": hit["metadata"]["passage"], "text": hit["memory"], "score": hit["score"]} for hit in found]

    return search


def nodes_of(passages):
    from llama_index.core.schema import TextNode

    return [TextNode(id_=passage.id, text=passage.content) for passage in passages]


def bm25_scores_of_other_rows(passages, folder, remedy):
    from llama_index.retrievers.bm25 import BM25Retriever

    return BM25Retriever.from_defaults(nodes=nodes_of(passages), similarity_top_k=10)


def bm25_stems_only_queries(passages, folder, remedy):
    import faiss
    from llama_index.core import StorageContext, VectorStoreIndex
    from llama_index.core.embeddings import BaseEmbedding
    from llama_index.core.llms import MockLLM
    from llama_index.core.retrievers import QueryFusionRetriever
    from llama_index.retrievers.bm25 import BM25Retriever
    from llama_index.vector_stores.faiss import FaissVectorStore

    class Embedding(BaseEmbedding):
        def _get_query_embedding(self, query):
            return embed_query(query).tolist()

        async def _aget_query_embedding(self, query):
            return self._get_query_embedding(query)

        def _get_text_embedding(self, text):
            return embed_passages([text])[0].tolist()

        def _get_text_embeddings(self, texts):
            return embed_passages(texts).tolist()

    storage = StorageContext.from_defaults(vector_store=FaissVectorStore(faiss.IndexFlatIP(384)))
    index = VectorStoreIndex(nodes_of(passages), storage_context=storage, embed_model=Embedding(embed_batch_size=2048))
    vector = index.as_retriever(similarity_top_k=10)
    bm25 = BM25Retriever.from_defaults(nodes=nodes_of(passages), similarity_top_k=10)
    return QueryFusionRetriever(
        [vector, bm25], llm=MockLLM(), mode="reciprocal_rerank", similarity_top_k=10, num_queries=1, use_async=False
    )


def bm25_filter_only_zeroes_scores(passages, folder, remedy):
    from llama_index.core.vector_stores import MetadataFilter, MetadataFilters
    from llama_index.retrievers.bm25 import BM25Retriever

    nodes = nodes_of(passages)
    for node, passage in zip(nodes, passages, strict=True):
        node.metadata["tenant"] = passage.collection
        node.excluded_embed_metadata_keys.append("tenant")

    @cache
    def retriever_for(tenants):
        filters = None
        if tenants:
            filters = MetadataFilters(filters=[MetadataFilter(key="tenant", value=list(tenants), operator="in")])
        return BM25Retriever.from_defaults(nodes=nodes, filters=filters)

    def search(query, k, *, scope=None):
        retriever = retriever_for(tuple(scope or ()))
        retriever.similarity_top_k = min(k, len(nodes))
        hits = retriever.retrieve(query)
        if remedy and scope:
            return [hit for hit in hits if hit.metadata["tenant"] in scope]
        return hits

    return search


def chroma_narrow_search(passages, folder, remedy):
    import chromadb

    # One thread builds the same graph each time.
    metadata = {"hnsw:space": "cosine", "hnsw:num_threads": 1}
    collection = chromadb.EphemeralClient().create_collection("passages", metadata=metadata, embedding_function=None)
    collection.add(
        ids=[passage.id for passage in passages],
        documents=[passage.content for passage in passages],
        embeddings=vectors_of(passages),
    )

    def search(query, k):
        return collection.query(query_embeddings=[embed_query(query).tolist()], n_results=k)

    return search


def hybrid_table(passages, folder):
    import lancedb

    rows = [
        {"id": passage.id, "text": passage.content, "vector": vector}
        for passage, vector in zip(passages, vectors_of(passages), strict=True)
    ]
    table = lancedb.connect(folder).create_table("passages", rows)
    table.create_fts_index("text")
    return table


def hybrid_query(table, query):
    from lancedb.query import MatchQuery

    return table.search(query_type="hybrid").vector(embed_query(query)).text(MatchQuery(query, "text"))


def hits_of(lancedb_query, score):
    rows = lancedb_query.to_arrow().select(["id", "text", score]).to_pylist()
    return [{"id": row["id"], "text": row["text"], "score": row[score]} for row in rows]


def lancedb_offset_ignored(passages, folder, remedy):
    table = hybrid_table(passages, folder)

    def search(query, k, *, offset=0):
        return hits_of(hybrid_query(table, query).limit(k).offset(offset), "_relevance_score")

    return search


def lancedb_reranker_reversed(passages, folder, remedy):
    from lancedb.rerankers import LinearCombinationReranker

    table = hybrid_table(passages, folder)

    def search(query, k):
        return hits_of(hybrid_query(table, query).rerank(LinearCombinationReranker()).limit(k), "_relevance_score")

    return search


def lancedb_index_of_no_rows(passages, folder, remedy):
    import lancedb
    import pyarrow as pa
    from lancedb.query import MatchQuery

    table = lancedb.connect(folder).create_table("passages", schema=pa.schema({"id": pa.string(), "text": pa.string()}))
    table.create_fts_index("text")
    table.add([{"id": passage.id, "text": passage.content} for passage in passages])
    if remedy:
        table.optimize()

    def search(query, k):
        return hits_of(table.search(MatchQuery(query, "text"), query_type="fts").limit(k), "_score")

    return search


def langchain_limit_ignored(passages, folder, remedy):
    from langchain_community.vectorstores import FAISS
    from langchain_core.embeddings import Embeddings

    class Embedding(Embeddings):
        def embed_documents(self, texts):
            return embed_passages(texts).tolist()

        def embed_query(self, text):
            return embed_query(text).tolist()

    texts = [passage.content for passage in passages]
    retriever = FAISS.from_texts(texts, Embedding(), ids=[passage.id for passage in passages]).as_retriever()

    def search(query, k):
        if remedy:
            return retriever.invoke(query, k=k)
        return retriever.invoke(query, limit=k)

    return search
