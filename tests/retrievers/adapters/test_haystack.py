"""Haystack's components, pipelines and super components."""

import pytest
from libraries import CASES, PASSAGES, QUERIES, check_of, embed, limits_of, run, scored, scored_ids

from pytest_ragcheck.core.errors import AmbiguousError, UnknownNameError, UserCodeError

pytestmark = pytest.mark.slow

SOME = QUERIES[:10]
BILLING = {"field": "meta.team", "operator": "==", "value": "billing"}


@pytest.fixture(scope="module")
def store():
    from haystack import Document
    from haystack.document_stores.in_memory import InMemoryDocumentStore

    store = InMemoryDocumentStore()
    for p in PASSAGES[:60]:
        meta = {"team": p["collection"]}
        store.write_documents([Document(id=p["id"], content=p["text"], meta=meta, embedding=embed(p["text"]))])
    return store


def hybrid(store, each, joined=True):
    from haystack import Pipeline
    from haystack.components.embedders import MockTextEmbedder
    from haystack.components.joiners import DocumentJoiner
    from haystack.components.retrievers.in_memory import InMemoryBM25Retriever, InMemoryEmbeddingRetriever

    pipeline = Pipeline()
    pipeline.add_component("embedder", MockTextEmbedder(embedding_fn=embed))
    pipeline.add_component("dense", InMemoryEmbeddingRetriever(store, top_k=each))
    pipeline.add_component("words", InMemoryBM25Retriever(store, top_k=each))
    pipeline.connect("embedder.embedding", "dense.query_embedding")
    if joined:
        pipeline.add_component("joiner", DocumentJoiner(join_mode="reciprocal_rank_fusion", top_k=each))
        pipeline.connect("dense", "joiner")
        pipeline.connect("words", "joiner")
    return pipeline


def with_generator(pipeline, calls):
    from haystack.components.builders import ChatPromptBuilder
    from haystack.components.generators.chat import MockChatGenerator
    from haystack.dataclasses import ChatMessage

    template = [ChatMessage.from_user("{{ documents }} {{ question }} {{ tone }}")]
    pipeline.add_component("prompt", ChatPromptBuilder(template, required_variables="*"))
    pipeline.add_component("llm", MockChatGenerator(response_fn=lambda *args: calls.append(args) or "an answer"))
    pipeline.connect("joiner.documents", "prompt.documents")
    pipeline.connect("prompt", "llm")
    return pipeline


def own_ids(pipeline, k, **more):
    outputs = [pipeline.run({"query": query, "text": query, **more}) for query in SOME]
    return [[document.id for document in output["joiner"]["documents"][:k]] for output in outputs]


def forms(store, each, calls):
    from haystack import SuperComponent

    mapping = {"query": ["words.query", "embedder.text"]}
    return {
        "pipeline": hybrid(store, each),
        "super component": SuperComponent(hybrid(store, each)),
        "mapped": SuperComponent(hybrid(store, each), mapping, {"joiner.documents": "found"}),
        "generator": with_generator(hybrid(store, each), calls),
        "generator inside": SuperComponent(with_generator(hybrid(store, each), calls)),
    }


def test_the_hits_are_those_of_the_users_own_call_and_no_generator_runs(store):
    calls = []
    own = own_ids(hybrid(store, 8), 4)
    for name, retriever in forms(store, 8, calls).items():
        assert scored_ids(retriever, 4, SOME) == own, name
    assert calls == []


def test_limits_under_k_are_found_and_raised_on_a_copy(store):
    calls = []
    own = own_ids(hybrid(store, 8), 8)
    narrow = forms(store, 2, calls)
    for name, retriever in narrow.items():
        assert limits_of(retriever) == [2, 2, 2], name
        assert scored_ids(retriever, 8, SOME) == own, name
    assert own_ids(narrow["pipeline"], 8) == own_ids(hybrid(store, 2), 8)
    message = check_of(run(narrow["generator"], CASES[:3], ["own_limit"]), "own_limit").message
    assert "top_k of InMemoryBM25Retriever (at words) is 2" in message
    whole = narrow["generator"].run({"query": "invoice", "text": "invoice", "question": "?", "tone": "dry"})
    assert (whole["llm"]["replies"][0].text, len(calls)) == ("an answer", 1)


def test_filters_are_passed_and_other_fields_refused(store):
    from haystack.components.retrievers.in_memory import InMemoryBM25Retriever

    pipeline = hybrid(store, 8)
    assert scored_ids(pipeline, 4, SOME, filters=BILLING) == own_ids(pipeline, 4, filters=BILLING)
    (hits,) = scored(InMemoryBM25Retriever(store), 10, ["the order"], filters=BILLING)
    assert {hit.metadata["team"] for hit in hits} == {"billing"}
    with pytest.raises(UnknownNameError, match="passed field 'where'"):
        run(pipeline, [CASES[0] | {"where": "x"}], pass_=["where"])


def test_what_is_ambiguous_is_named(store):
    with pytest.raises(AmbiguousError, match=r"dense or words.*DocumentJoiner"):
        run(hybrid(store, 8, joined=False))


def test_documents_that_depend_on_a_generator_are_refused(store):
    from haystack.components.generators.chat import MockChatGenerator
    from haystack.components.rankers import LLMRanker

    pipeline = hybrid(store, 8)
    pipeline.add_component("ranker", LLMRanker(chat_generator=MockChatGenerator("{}")))
    pipeline.connect("joiner.documents", "ranker.documents")
    with pytest.raises(UserCodeError, match=r"generator in ranker.* def search\("):
        run(pipeline)


@pytest.mark.parametrize("filtered", [["words"], ["words", "dense"]], ids=["one forgotten", "both"])
def test_a_super_component_with_a_generator_keeps_its_own_mapping(store, filtered):
    from haystack import SuperComponent

    mapping = {"query": ["words.query", "embedder.text"], "acl": [f"{name}.filters" for name in filtered]}
    own = SuperComponent(hybrid(store, 8), mapping)
    whole = SuperComponent(with_generator(hybrid(store, 8), []), mapping)
    expected = [[document.id for document in own.run(query=query, acl=BILLING)["documents"]] for query in SOME]
    assert scored_ids(whole, 8, SOME, acl=BILLING) == expected
