"""Retrievers made of the parts of LangChain, LlamaIndex and Haystack."""

import os
import warnings

import numpy as np

from ..common import as_mappings, passage_of
from ..hybrids import DEPTH, hybrid_rrf, rrf
from ..on_faiss import build_index, exact_search, nearest
from ..on_tantivy import stemmed_store
from ..specimen import embed_query
from .registry import HELD_OUT


def _langchain_store(data, **settings):
    from langchain_core.embeddings import Embeddings

    with warnings.catch_warnings():
        warnings.simplefilter("ignore", DeprecationWarning)
        from langchain_community.vectorstores import FAISS

    class QueryEmbeddings(Embeddings):
        def embed_documents(self, texts):
            raise NotImplementedError

        def embed_query(self, text):
            return embed_query(text).tolist()

    texts = [passage.text for passage in data.passages]
    ids = [passage.id for passage in data.passages]
    return FAISS.from_embeddings(zip(texts, data.vectors, strict=True), QueryEmbeddings(), ids=ids, **settings)


def _above_relevance(store, least):
    def search(query, k):
        retriever = store.as_retriever(
            search_type="similarity_score_threshold", search_kwargs={"k": k, "score_threshold": least}
        )
        # A test run may turn warnings into errors, which an application does not.
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Relevance scores must be between")
            documents = retriever.invoke(query)
        return [{"id": document.id, "text": document.page_content} for document in documents]

    return search


@HELD_OUT.sound("langchain")
def langchain_relevance_floor(data):
    """Squared L2 distances are mapped to a relevance of 0 to 1, and a floor drops hits with a cosine under 0.2."""
    store = _langchain_store(data, relevance_score_fn=lambda distance: min(1.0, 1 - float(distance) / 4))
    return _above_relevance(store, 0.6)


@HELD_OUT.fault("langchain", "threshold", langchain_relevance_floor)
def langchain_floor_drops_nearest(data):
    """Relevance is 1 - inner product, so a floor drops the best: https://github.com/langchain-ai/langchain/issues/32045"""
    return _above_relevance(_langchain_store(data, distance_strategy="MAX_INNER_PRODUCT"), 0.3)


@HELD_OUT.fault("langchain", "dead_index", hybrid_rrf)
def langchain_fake_embeddings_deployed(data):
    """With no API key set, a hybrid falls back to the fake embeddings of its tests, for passages and queries alike."""
    from langchain_core.embeddings import DeterministicFakeEmbedding

    fake = DeterministicFakeEmbedding(size=data.vectors.shape[1])
    vectors = np.array(fake.embed_documents([passage.content for passage in data.passages]), dtype="float32")
    index = build_index(vectors / np.linalg.norm(vectors, axis=1, keepdims=True))
    lexical = stemmed_store(data).search

    def search(query, k):
        depth = max(k, DEPTH)
        by_vector = nearest(data, index, np.array(fake.embed_query(query), dtype="float32"), depth)
        return as_mappings(data, rrf(by_vector, lexical(query, depth))[:k])

    return search


def _llama_index_fusion(data, fusion_class, mode):
    from llama_index.core.llms import MockLLM
    from llama_index.core.retrievers import BaseRetriever
    from llama_index.core.schema import NodeWithScore, TextNode

    nodes = {passage.id: TextNode(id_=passage.id, text=passage.content) for passage in data.passages}
    branches = (stemmed_store(data).search, exact_search(data))
    # With one query there are no rewrites, so the model is never called.
    llm = MockLLM()

    class Branch(BaseRetriever):
        def __init__(self, branch, depth):
            super().__init__()
            self.branch = branch
            self.depth = depth

        def _retrieve(self, query_bundle):
            pairs = self.branch(query_bundle.query_str, self.depth)
            return [NodeWithScore(node=nodes[passage_id], score=score) for passage_id, score in pairs]

    def search(query, k):
        retrievers = [Branch(branch, max(k, 20)) for branch in branches]
        fusion = fusion_class(retrievers, llm=llm, mode=mode, similarity_top_k=k, num_queries=1, use_async=False)
        return [{"id": hit.node_id, "score": hit.score, "text": hit.text} for hit in fusion.retrieve(query)]

    return search


@HELD_OUT.sound("llama_index")
def llama_index_relative_scores(data):
    """Each branch gives only k hits, or 20, which are scaled and summed, so the order can change as k grows."""
    from llama_index.core.retrievers import QueryFusionRetriever

    return _llama_index_fusion(data, QueryFusionRetriever, "relative_score")


@HELD_OUT.fault("llama_index", "fusion", llama_index_relative_scores)
def llama_index_last_score_wins(data):
    """A hit of both branches keeps the later, lower score: https://github.com/run-llama/llama_index/issues/11538"""
    from llama_index.core.retrievers import QueryFusionRetriever

    class Overwriting(QueryFusionRetriever):
        def _simple_fusion(self, results):
            by_text = {hit.text: hit for branch in results.values() for hit in branch}
            return sorted(by_text.values(), key=lambda hit: -hit.score)

    return _llama_index_fusion(data, Overwriting, "simple")


@HELD_OUT.sound("haystack")
def haystack_distribution_fusion(data):
    """Each branch is scaled by its mean and deviation, and a passage gets the higher of its two scores, not a sum."""
    os.environ["HAYSTACK_TELEMETRY_ENABLED"] = "False"
    from haystack import Document
    from haystack.components.joiners import DocumentJoiner

    branches = (exact_search(data), stemmed_store(data).search)
    joiner = DocumentJoiner(join_mode="distribution_based_rank_fusion")

    def search(query, k, *, scope=None):
        rankings = []
        for branch in branches:
            pairs = branch(query, max(k, DEPTH), scope=scope)
            rankings.append([Document(id=key, content=passage_of(data, key).text, score=score) for key, score in pairs])
        documents = joiner.run(rankings, top_k=k)["documents"]
        return [{"id": document.id, "score": document.score, "text": document.content} for document in documents]

    return search
