"""The children of LangChain's, LlamaIndex's and Haystack's fusions as branches."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from libraries import (
    CASES,
    PASSAGES,
    QUERIES,
    check_of,
    embed,
    langchain_embeddings,
    llama_embedding,
    run,
    scored,
    scored_ids,
)

from pytest_ragcheck.core.errors import UnknownNameError
from pytest_ragcheck.core.hits import Request
from pytest_ragcheck.retrievers.searcher import Searcher

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore::DeprecationWarning")]

SOME = QUERIES[:4]
BOTH = {"bm25": "fts", "vector": "vector"}
BILLING = {"field": "meta.team", "operator": "==", "value": "billing"}


def kinds(retriever, **options):
    return {name: branch.kind for name, branch in Searcher(retriever, options).profile.branches.items()}


def ranked(retriever, k, **options):
    return [[(hit.id, hit.doc, hit.score) for hit in hits] for hits in scored(retriever, k, SOME, **options)]


def assert_runs_alone(whole, children, label="", **options):
    """Each branch gives what its child gives as a lone retriever, under its own limit and far over it."""
    branches = Searcher(whole, {}).profile.branches
    assert list(branches) == list(children), label
    for name, child in children.items():
        for k in (2, 25):
            assert ranked(whole, k, **branches[name].options, **options) == ranked(child, k, **options), (label, name)


class LangChain:
    def __init__(self):
        from langchain_community.retrievers import BM25Retriever
        from langchain_community.vectorstores import FAISS
        from langchain_core.documents import Document

        documents = [
            Document(p["text"], id=p["id"], metadata={"source": p["doc"], "team": p["collection"]}) for p in PASSAGES
        ]
        self.store = FAISS.from_documents(documents, langchain_embeddings())
        self.bm25 = BM25Retriever.from_documents(documents, k=3, preprocess_func=lambda text: text.lower().split())
        self.vector = self.store.as_retriever(search_kwargs={"k": 3})
        self.children = {"bm25": self.bm25, "vector": self.vector}
        self.whole = self.fused(self.bm25, self.vector)

    def fused(self, *retrievers):
        from langchain_classic.retrievers import EnsembleRetriever

        return EnsembleRetriever(retrievers=list(retrievers))

    def own(self):
        return [[document.id for document in self.whole.invoke(query)] for query in SOME]

    def with_dead_vectors(self):
        return self.fused(self.bm25, self.store.as_retriever(search_kwargs={"k": 10, "filter": {"team": "nobody"}}))


class LlamaIndex:
    def __init__(self):
        from llama_index.core import VectorStoreIndex
        from llama_index.core.schema import TextNode
        from llama_index.retrievers.bm25 import BM25Retriever

        nodes = [TextNode(text=passage["text"], id_=passage["id"]) for passage in PASSAGES]
        self.index = VectorStoreIndex(nodes, embed_model=llama_embedding())
        self.bm25 = BM25Retriever(nodes, similarity_top_k=3)
        self.vector = self.index.as_retriever(similarity_top_k=3)
        self.children = {"bm25": self.bm25, "vector": self.vector}
        self.whole = self.fused(self.bm25, self.vector)

    def fused(self, *retrievers, **more):
        from llama_index.core.llms import MockLLM
        from llama_index.core.retrievers import QueryFusionRetriever

        more = {"llm": MockLLM(), "mode": "reciprocal_rerank", "num_queries": 1, "use_async": False} | more
        return QueryFusionRetriever(list(retrievers), similarity_top_k=3, **more)

    def own(self):
        return [[(node.node_id, node.score) for node in self.whole.retrieve(query)] for query in SOME]

    def with_dead_vectors(self):
        from llama_index.core import VectorStoreIndex

        return self.fused(self.bm25, VectorStoreIndex([], embed_model=llama_embedding()).as_retriever())


class Haystack:
    def __init__(self):
        from haystack import Document
        from haystack.document_stores.in_memory import InMemoryDocumentStore

        self.store = InMemoryDocumentStore()
        for p in PASSAGES:
            meta = {"team": p["collection"]}
            self.store.write_documents([Document(id=p["id"], content=p["text"], meta=meta, embedding=embed(p["text"]))])
        self.children = self.retrievers()
        self.whole = self.fused()

    def retrievers(self, store=None):
        from haystack.components.embedders import MockTextEmbedder
        from haystack.components.retrievers import TextEmbeddingRetriever
        from haystack.components.retrievers.in_memory import InMemoryBM25Retriever, InMemoryEmbeddingRetriever

        dense = InMemoryEmbeddingRetriever(store or self.store, top_k=3)
        return {
            "bm25": InMemoryBM25Retriever(self.store, top_k=3),
            "vector": TextEmbeddingRetriever(retriever=dense, text_embedder=MockTextEmbedder(embedding_fn=embed)),
        }

    def fused(self, joiner=None, store=None):
        from haystack.components.joiners import DocumentJoiner

        bm25, vector = self.retrievers(store).values()
        joiner = joiner or DocumentJoiner("reciprocal_rank_fusion", top_k=3)
        pipeline = self.pipeline(bm25=bm25, embedder=vector.text_embedder, vector=vector.retriever, joiner=joiner)
        pipeline.connect("embedder.embedding", "vector.query_embedding")
        pipeline.connect("bm25.documents", "joiner.documents")
        pipeline.connect("vector.documents", "joiner.documents")
        return pipeline

    def pipeline(self, **components):
        from haystack import Pipeline

        pipeline = Pipeline()
        for name, component in components.items():
            pipeline.add_component(name, component)
        return pipeline

    def then(self, pipeline, sender, component):
        pipeline.add_component("next", component)
        pipeline.connect(f"{sender}.documents", "next")
        return pipeline

    def own(self):
        return [self.whole.run({"query": query, "text": query})["joiner"]["documents"] for query in SOME]

    def with_dead_vectors(self):
        from haystack.document_stores.in_memory import InMemoryDocumentStore

        return self.fused(store=InMemoryDocumentStore())


@pytest.fixture(scope="module")
def langchain():
    return LangChain()


@pytest.fixture(scope="module")
def llamaindex():
    return LlamaIndex()


@pytest.fixture(scope="module")
def haystack():
    return Haystack()


@pytest.fixture(params=["langchain", "llamaindex", "haystack"])
def library(request):
    return request.getfixturevalue(request.param)


def test_each_child_is_a_branch_that_runs_alone(library):
    assert kinds(library.whole) == BOTH
    assert_runs_alone(library.whole, library.children)
    assert kinds(library.whole, rag_branch="bm25") == kinds(library.children["bm25"]) == {}


def test_branches_run_side_by_side_and_the_users_object_stays_as_it_is(library):
    searcher = Searcher(library.whole, {})
    calls = [(k, options) for k in (2, 20) for options in ({}, {"rag_branch": "bm25"}, {"rag_branch": "vector"})]

    def ask(call):
        responses = searcher.ask([Request(query) for query in SOME], *call)
        return [[hit.id for hit in response.hits] for response in responses], library.own()

    before = library.own()
    expected = [(scored_ids(library.whole, k, SOME, **options), before) for k, options in calls]
    with ThreadPoolExecutor(6) as pool:
        assert list(pool.map(ask, calls * 3)) == expected * 3


def test_a_dead_child_is_named_with_no_setting(library):
    sound = check_of(run(library.whole, CASES[:30], ["branch_alive"], corpus=PASSAGES), "branch_alive")
    dead = check_of(run(library.with_dead_vectors(), CASES[:30], ["branch_alive"], corpus=PASSAGES), "branch_alive")
    assert (sound.status, dead.status) == ("passed", "failed")
    assert "vector" in dead.message


def test_an_unknown_branch_is_refused_and_a_users_own_wins(langchain):
    with pytest.raises(UnknownNameError, match="did you mean 'vector'"):
        run(langchain.whole, branches={"dense": {"rag_branch": "vectr"}})
    own = {"vector": {"kind": "other", "set": {"rag_branch": "bm25"}}}
    report = run(langchain.with_dead_vectors(), CASES[:30], ["branch_alive"], branches=own, corpus=PASSAGES)
    # The dead child is no longer asked, and the two branches are now alike.
    assert check_of(report, "branch_alive").status == "advisory"


def test_langchains_wrappers_are_seen_through(langchain):
    from langchain_classic.chains import create_history_aware_retriever
    from langchain_classic.retrievers import ContextualCompressionRetriever, MergerRetriever
    from langchain_core.documents import BaseDocumentCompressor
    from langchain_core.language_models import FakeListLLM
    from langchain_core.prompts import PromptTemplate
    from langchain_core.runnables import ConfigurableField

    class Last(BaseDocumentCompressor):
        def compress_documents(self, documents, query, callbacks=None):
            return documents[-1:]

    whole = langchain.whole
    compressed = ContextualCompressionRetriever(base_compressor=Last(), base_retriever=whole)
    weighted = whole.configurable_fields(weights=ConfigurableField(id="weights"))
    forms = {
        "merger": MergerRetriever(retrievers=[langchain.bm25, langchain.vector]),
        "compression": compressed,
        "retry": compressed.with_retry().with_config(run_name="search"),
        "fallbacks": whole.with_fallbacks([langchain.bm25]),
        "weights": weighted.with_config(configurable={"weights": [0, 1]}),
        "history": create_history_aware_retriever(
            FakeListLLM(responses=[]), whole, PromptTemplate.from_template("{input}")
        ),
        "wrapped children": langchain.fused(langchain.bm25.with_retry(), langchain.vector.with_config(tags=["a"])),
    }
    for label, retriever in forms.items():
        assert kinds(retriever) == BOTH, label
        assert_runs_alone(retriever, langchain.children, label)


def test_the_steps_of_a_chain_and_a_users_own_wrapper_still_run(langchain):
    from langchain_core.documents import Document
    from langchain_core.retrievers import BaseRetriever
    from langchain_core.runnables import RunnableLambda

    class Parents(BaseRetriever):
        inner: BaseRetriever

        def _get_relevant_documents(self, query, *, run_manager):
            return [Document("", id=each.metadata["source"]) for each in self.inner.invoke(query)]

    last_word = RunnableLambda(lambda query: query.split()[-1])
    assert_runs_alone(last_word | langchain.whole, {name: last_word | c for name, c in langchain.children.items()})
    assert_runs_alone(
        Parents(inner=langchain.whole), {name: Parents(inner=c) for name, c in langchain.children.items()}
    )
    assert kinds(Parents(inner=langchain.whole)) == {"bm25": None, "vector": None}


def test_a_passed_config_reaches_a_langchain_child(langchain):
    from langchain_core.runnables import ConfigurableField

    vector = langchain.vector.configurable_fields(search_kwargs=ConfigurableField(id="search"))
    whole = langchain.fused(langchain.bm25, vector)
    config = {"configurable": {"search": {"filter": {"team": "billing"}}}}
    assert kinds(whole) == BOTH
    assert_runs_alone(whole, {"bm25": langchain.bm25, "vector": vector}, config=config)
    (hits,) = scored(whole, 5, ["invoice"], rag_branch="vector", config=config)
    assert {hit.metadata["team"] for hit in hits} == {"billing"}


def test_langchains_names_and_kinds(langchain):
    from langchain_core.runnables import RunnableBranch, RunnableLambda

    mmr = langchain.store.as_retriever(search_type="mmr")
    nested = langchain.fused(langchain.whole, mmr, RunnableLambda(lambda query: ["a text"]))
    assert kinds(nested) == {"bm25": "fts", "vector_1": "vector", "vector_2": None, "RunnableLambda": None}
    assert ranked(nested, 8, rag_branch="vector_2") == ranked(mmr, 8)
    assert scored(nested, 8, ["q"], rag_branch="RunnableLambda")[0][0].text == "a text"
    assert kinds(RunnableBranch((str.isupper, langchain.whole), mmr)) == kinds(langchain.fused(mmr)) == {}


def test_a_llamaindex_branch_calls_no_llm_and_no_postprocessor(llamaindex):
    from llama_index.core.llms import MockLLM
    from llama_index.core.postprocessor import SimilarityPostprocessor
    from llama_index.core.query_engine import RetrieverQueryEngine

    class Unused(MockLLM):
        def complete(self, *args, **kwargs):
            raise AssertionError

    fusion = llamaindex.fused(*llamaindex.children.values(), llm=Unused(), num_queries=4, use_async=True)
    nothing_passes = [SimilarityPostprocessor(similarity_cutoff=1000)]
    engine = RetrieverQueryEngine.from_args(fusion, llm=Unused(), node_postprocessors=nothing_passes)
    assert kinds(engine) == BOTH
    assert_runs_alone(engine, llamaindex.children)
    assert len(scored(engine, 1000, ["invoice"], rag_branch="bm25")[0]) == len(PASSAGES)


def test_llamaindexs_names_and_kinds(llamaindex):
    mmr = llamaindex.index.as_retriever(vector_store_query_mode="mmr")
    assert kinds(llamaindex.fused(llamaindex.whole, mmr)) == BOTH | {"mmr": None}
    assert kinds(llamaindex.fused(llamaindex.vector, num_queries=4)) == {}


@pytest.mark.filterwarnings("ignore:.*experimental component")
def test_haystacks_forms(haystack):
    from haystack import SuperComponent
    from haystack.components.builders import ChatPromptBuilder
    from haystack.components.generators.chat import MockChatGenerator
    from haystack.components.rankers import LostInTheMiddleRanker
    from haystack.components.retrievers import MultiRetriever
    from haystack.dataclasses import ChatMessage

    prompt = ChatPromptBuilder([ChatMessage.from_user("{{ documents }}")], required_variables="*")
    answering = haystack.fused()
    answering.add_component("prompt", prompt)
    answering.add_component("llm", MockChatGenerator("an answer"))
    answering.connect("joiner.documents", "prompt.documents")
    answering.connect("prompt", "llm")

    def reranked(pipeline, sender):
        return haystack.then(pipeline, sender, LostInTheMiddleRanker(top_k=2))

    mapping = {"query": ["bm25.query", "embedder.text"], "filters": ["bm25.filters", "vector.filters"]}
    forms = {
        "ranker": reranked(haystack.fused(), "joiner"),
        "generator inside": SuperComponent(answering),
        "no joiner": haystack.fused(LostInTheMiddleRanker()),
        "super component": SuperComponent(reranked(haystack.fused(), "joiner")),
        "mapped": SuperComponent(haystack.fused(), mapping, {"joiner.documents": "found"}),
        "super component inside": reranked(haystack.pipeline(both=SuperComponent(haystack.fused(), mapping)), "both"),
        "multi": MultiRetriever(retrievers=haystack.retrievers(), top_k=3),
        "multi inside": reranked(haystack.pipeline(both=MultiRetriever(retrievers=haystack.retrievers())), "both"),
    }
    for label, retriever in forms.items():
        assert kinds(retriever) == BOTH, label
        assert_runs_alone(retriever, haystack.children, label)
        assert_runs_alone(retriever, haystack.children, label, filters=BILLING)


@pytest.mark.filterwarnings("ignore:.*experimental component")
def test_a_multi_retrievers_own_filters_apply_to_a_branch(haystack):
    from haystack.components.retrievers import MultiRetriever

    multi = MultiRetriever(retrievers=haystack.retrievers(), filters=BILLING)
    alone = ranked(multi, 8, rag_branch="bm25", active_retrievers=["bm25", "vector"])
    assert alone == ranked(haystack.children["bm25"], 8, filters=BILLING)


def test_what_cannot_be_run_alone_in_a_pipeline_is_no_branch(haystack):
    from haystack.components.retrievers import FilterRetriever, SentenceWindowRetriever
    from haystack.components.routers import ConditionalRouter

    pinned = haystack.fused()
    pinned.add_component("pinned", FilterRetriever(haystack.store, BILLING))
    pinned.connect("pinned", "joiner")
    assert kinds(pinned) == BOTH

    routes = [
        {"condition": condition, "output": "{{ query }}", "output_name": name, "output_type": str}
        for name, condition in [("short", "{{ query | length < 20 }}"), ("long", "{{ True }}")]
    ]
    routed = haystack.fused()
    routed.add_component("router", ConditionalRouter(routes))
    routed.connect("router.short", "bm25.query")
    routed.connect("router.long", "embedder.text")
    windows = haystack.then(haystack.fused(), "joiner", SentenceWindowRetriever(haystack.store))
    assert kinds(routed) == kinds(windows) == {}
