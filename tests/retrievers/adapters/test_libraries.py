"""The real libraries' in-memory stores."""

import uuid

import lancedb
import pytest
from haystack import Document as HaystackDocument
from haystack.components.retrievers.in_memory import InMemoryBM25Retriever, InMemoryEmbeddingRetriever
from haystack.document_stores.in_memory import InMemoryDocumentStore
from lancedb.embeddings import get_registry
from lancedb.index import FTS
from lancedb.pydantic import LanceModel, Vector
from langchain_core.documents import Document
from langchain_core.embeddings import Embeddings
from langchain_core.retrievers import BaseRetriever
from langchain_core.vectorstores import InMemoryVectorStore
from llama_index.core import Document as LlamaDocument
from llama_index.core import VectorStoreIndex
from llama_index.core.embeddings import BaseEmbedding

from pytest_ragcheck.core.errors import UserCodeError
from pytest_ragcheck.core.hits import Request
from pytest_ragcheck.evaluation.results import Result
from pytest_ragcheck.readers.cases import parse_case
from pytest_ragcheck.readers.corpus import read_corpus
from pytest_ragcheck.retrievers.searcher import Searcher
from ragcheck_retriever.embedding import DEFAULT_MODEL, Embedder

pytestmark = pytest.mark.model

QUERY = 'Is the "purchase order number" printed on the invoice?'


def embed(text):
    return Embedder(DEFAULT_MODEL).embed([text], "query")[0].tolist()


class LangChainModel(Embeddings):
    def embed_documents(self, texts):
        return list(map(embed, texts))

    def embed_query(self, text):
        return embed(text)


class LlamaModel(BaseEmbedding):
    def _get_text_embedding(self, text):
        return embed(text)

    _get_query_embedding = _aget_query_embedding = _get_text_embedding


@pytest.fixture(scope="module")
def passages(handbook):
    return read_corpus(handbook / "corpus.jsonl").passages[:12]


def langchain_store(passages):
    documents = [Document(each.text, metadata={"id": each.id, "source": each.doc}) for each in passages]
    return InMemoryVectorStore.from_documents(documents, LangChainModel())


def llama_index(passages):
    documents = [LlamaDocument(text=each.text, metadata={"file_name": each.doc}) for each in passages]
    return VectorStoreIndex.from_documents(documents, embed_model=LlamaModel())


def haystack(passages):
    store = InMemoryDocumentStore()
    store.write_documents([HaystackDocument(id=e.id, content=e.text, meta={"file_path": e.doc}) for e in passages])
    return InMemoryBM25Retriever(store, top_k=1)


def lance_table(passages, folder):
    rows = [{"id": each.id, "text": each.text, "doc": each.doc} for each in passages]
    table = lancedb.connect(folder).create_table("chunks", rows)
    table.create_index("text", config=FTS())
    return table


MAKERS = {
    "langchain store": lambda passages, _: langchain_store(passages),
    "langchain retriever": lambda passages, _: langchain_store(passages).as_retriever(search_kwargs={"k": 1}),
    "llamaindex index": lambda passages, _: llama_index(passages),
    "llamaindex retriever": lambda passages, _: llama_index(passages).as_retriever(similarity_top_k=1),
    "haystack": lambda passages, _: haystack(passages),
    "lancedb": lance_table,
}


def result_of(retriever, gold, k=3, **options):
    (response,) = Searcher(retriever, options).ask([Request(QUERY)], k, options)
    assert response.error is None
    return Result.of(parse_case({"query": QUERY, "gold": gold}), response, k)


@pytest.mark.parametrize("kind", MAKERS)
def test_k_is_honoured_and_every_kind_of_gold_works(passages, tmp_path, kind):
    by_id = [] if "llamaindex" in kind else ["invoices#4"]
    result = result_of(
        MAKERS[kind](passages, tmp_path), [*by_id, {"doc": "invoices"}, {"quote": "entered at checkout"}]
    )
    assert (len(result.hits), result.measure("R@1")) == (3, 1)
    scores = [hit.score for hit in result.hits if hit.score is not None]
    assert scores == sorted(scores, reverse=True)


def test_the_users_retriever_keeps_its_own_k(passages):
    retriever = llama_index(passages).as_retriever(similarity_top_k=1)
    result_of(retriever, "a")
    assert len(retriever.retrieve(QUERY)) == 1


def test_a_llamaindex_documents_own_id_is_the_doc(passages):
    index = VectorStoreIndex.from_documents(
        [LlamaDocument(text=passages[3].text, id_="mine")], embed_model=LlamaModel()
    )
    result = result_of(index, {"doc": "mine"})
    assert (result.rank, uuid.UUID(result.ids[0]).version) == (1, 4)


def test_a_langchain_retriever_without_ids_or_k():
    class Fixed(BaseRetriever):
        def _get_relevant_documents(self, query, *, run_manager):
            return [Document(text, metadata={"source": "a.md"}) for text in ("one", "two")]

    result = result_of(Fixed(), {"doc": "a.md", "quote": "two"})
    assert (result.rank, result.repeats, result.ids) == (2, [], result_of(Fixed(), "a").ids)
    assert "k cannot be passed to Fixed" in Searcher(Fixed(), {}).description.notes[0]


def test_a_haystack_retriever_that_needs_an_embedding_is_told_how():
    with pytest.raises(UserCodeError, match=r"InMemoryEmbeddingRetriever.* def search\("):
        Searcher(InMemoryEmbeddingRetriever(InMemoryDocumentStore()), {})


def test_a_lancedb_table_with_an_embedding_function_is_a_hybrid(passages, tmp_path):
    model = get_registry().get("sentence-transformers").create(name=DEFAULT_MODEL, trust_remote_code=False)

    class Row(LanceModel):
        id: str
        text: str = model.SourceField()
        vector: Vector(384) = model.VectorField()

    table = lancedb.connect(tmp_path).create_table("chunks", schema=Row)
    table.add([{"id": each.id, "text": each.text} for each in passages])
    table.create_index("text", config=FTS())
    description = Searcher(table, {}).description
    assert (list(description.branches), list(description.databases)) == (["vector", "fts"], ["chunks"])
    for options in ({}, *(branch.options for branch in description.branches.values())):
        assert result_of(table, "invoices#4", **options).rank == 1
