"""LlamaIndex's retrievers and query engines."""

import pytest
from libraries import CASES, PASSAGES, QUERIES, check_of, limits_of, llama_embedding, run, scored_ids

from pytest_ragcheck.core.errors import UserCodeError

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def nodes():
    from llama_index.core.schema import TextNode

    return [TextNode(text=passage["text"], id_=passage["id"]) for passage in PASSAGES[:60]]


@pytest.fixture(scope="module")
def index(nodes):
    from llama_index.core import VectorStoreIndex

    return VectorStoreIndex(nodes, embed_model=llama_embedding())


@pytest.fixture
def llm():
    from llama_index.core.llms import MockLLM

    class Counting(MockLLM):
        def complete(self, prompt, formatted=False, **kwargs):
            prompts.append(prompt)
            return super().complete(prompt, formatted, **kwargs)

    prompts = []
    return Counting(), prompts


def engine_of(index, llm, top_n):
    from llama_index.core.postprocessor.types import BaseNodePostprocessor

    class ClosestInLength(BaseNodePostprocessor):
        top_n: int

        def _postprocess_nodes(self, nodes, query_bundle=None):
            return sorted(nodes, key=lambda node: abs(len(node.text) - len(query_bundle.query_str)))[: self.top_n]

    return index.as_query_engine(llm=llm, similarity_top_k=20, node_postprocessors=[ClosestInLength(top_n=top_n)])


def fusion_of(index, nodes, llm, each):
    from llama_index.core.retrievers import QueryFusionRetriever
    from llama_index.retrievers.bm25 import BM25Retriever

    children = [index.as_retriever(similarity_top_k=each), BM25Retriever(nodes, similarity_top_k=each)]
    return QueryFusionRetriever(children, llm=llm, mode="reciprocal_rerank", similarity_top_k=10, num_queries=1)


def ids(nodes):
    return [node.node_id for node in nodes]


def test_a_query_engine_runs_its_postprocessors_and_no_llm(index, llm):
    model, prompts = llm
    engine = engine_of(index, model, 5)
    ours = scored_ids(engine, 4, QUERIES[:15])
    raised = scored_ids(engine_of(index, model, 2), 4, QUERIES[:15])
    assert (prompts, limits_of(engine)) == ([], [5, 20])
    assert ours == raised == [ids(engine.query(query).source_nodes[:4]) for query in QUERIES[:15]]
    assert prompts


def test_an_engine_that_cannot_retrieve_alone_is_refused():
    from llama_index.core.query_engine import CustomQueryEngine

    class Answers(CustomQueryEngine):
        def custom_query(self, query_str):
            return "an answer"

    with pytest.raises(UserCodeError, match=r"Answers .*\.source_nodes"):
        run(Answers())


def test_fusion_is_called_as_it_is_and_its_children_are_looked_at(index, nodes, llm):
    wide = fusion_of(index, nodes, llm[0], 10)
    narrow = fusion_of(index, nodes, llm[0], 2)
    own = [ids(wide.retrieve(query)) for query in QUERIES[:15]]
    assert scored_ids(wide, 4, QUERIES[:15]) == [ranking[:4] for ranking in own]
    assert scored_ids(narrow, 10, QUERIES[:15]) == own
    message = check_of(run(narrow, CASES[:5], ["own_limit"]), "own_limit").message
    assert "similarity_top_k of BM25Retriever (at retrievers[1]) is 2" in message
    assert len(narrow.retrieve(QUERIES[0])) <= 4


def test_the_default_limit_is_found(index):
    assert (limits_of(index.as_retriever()), limits_of(index)) == ([2], [])


def test_bm25_on_a_small_corpus_is_never_asked_for_more_than_it_has(nodes):
    from llama_index.retrievers.bm25 import BM25Retriever

    report = run(BM25Retriever(nodes[:20], similarity_top_k=10), CASES[:8], ["own_limit", "depth"])
    assert [check.status for check in report.checks] == ["passed", "passed"]
    # The library lowers the limit to the number of nodes, and that hides nothing.
    tiny = run(BM25Retriever(nodes[:4], similarity_top_k=10), CASES[:8], ["own_limit", "depth"])
    assert [check.status for check in tiny.checks] == ["passed", "passed"]
