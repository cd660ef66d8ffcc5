"""LangChain's objects, as people wrap them."""

import uuid

import pytest
from libraries import CASES, PASSAGES, QUERIES, check_of, langchain_embeddings, limits_of, run, scored, scored_ids

from pytest_ragcheck import evaluate
from pytest_ragcheck.core.errors import UnknownNameError, UserCodeError

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore::DeprecationWarning")]


@pytest.fixture(scope="module")
def documents():
    from langchain_core.documents import Document

    return [Document(p["text"], id=p["id"], metadata={"source": p["doc"], "team": p["collection"]}) for p in PASSAGES]


@pytest.fixture(scope="module")
def store(documents):
    from langchain_community.vectorstores import FAISS

    return FAISS.from_documents(documents, langchain_embeddings())


def reranked(retriever, top_n):
    from langchain_classic.retrievers import ContextualCompressionRetriever
    from langchain_classic.retrievers.document_compressors import CrossEncoderReranker, DocumentCompressorPipeline
    from langchain_core.cross_encoders import BaseCrossEncoder

    class Shortest(BaseCrossEncoder):
        def score(self, text_pairs):
            return [-len(text) for _, text in text_pairs]

    compressor = DocumentCompressorPipeline(transformers=[CrossEncoderReranker(model=Shortest(), top_n=top_n)])
    return ContextualCompressionRetriever(base_compressor=compressor, base_retriever=retriever)


def wrapped(store, documents, n):
    """Objects whose lowest limit is n."""
    from langchain_classic.retrievers import EnsembleRetriever, MultiVectorRetriever
    from langchain_community.retrievers import BM25Retriever
    from langchain_core.runnables import ConfigurableField, RunnableBranch, RunnableLambda
    from langchain_core.stores import InMemoryStore

    plain = store.as_retriever(search_kwargs={"k": n})
    pool = store.as_retriever(search_kwargs={"k": 30})
    bm25 = BM25Retriever.from_documents(documents, k=n)
    configurable = pool.configurable_fields(search_kwargs=ConfigurableField(id="search"))
    parents = InMemoryStore()
    parents.mset([(document.metadata["source"], document) for document in documents])
    return {
        "plain": plain,
        "mmr": store.as_retriever(search_type="mmr", search_kwargs={"k": n}),
        "with_config": plain.with_config(run_name="search"),
        "with_retry": plain.with_retry(),
        "with_fallbacks": plain.with_fallbacks([bm25]),
        "configurable_fields": plain.configurable_fields(search_kwargs=ConfigurableField(id="search")),
        "configured": configurable.with_config(configurable={"search": {"k": n}}),
        "configured outside": configurable.with_retry().with_config(configurable={"search": {"k": n}}),
        "alternative": pool.configurable_alternatives(ConfigurableField(id="by"), words=bm25).with_config(
            configurable={"by": "words"}
        ),
        "bind": pool.bind(k=n),
        "chain": RunnableLambda(str.lower) | plain | RunnableLambda(lambda found: found[::-1]),
        "branch": RunnableBranch((lambda query: "?" in query, plain), bm25),
        "bm25": bm25,
        "ensemble": EnsembleRetriever(retrievers=[bm25, plain.with_config(tags=["dense"])]),
        "reranker": reranked(pool, n),
        "pool": reranked(plain, 30),
        "parents": MultiVectorRetriever(vectorstore=store, docstore=parents, id_key="source", search_kwargs={"k": n}),
    }


def own_ids(retriever, k, queries=QUERIES, **arguments):
    return [[document.id for document in retriever.invoke(query, **arguments)[:k]] for query in queries]


def test_the_hits_are_those_of_the_users_own_call(store, documents):
    for name, retriever in wrapped(store, documents, 6).items():
        assert scored_ids(retriever, 4, QUERIES[:20]) == own_ids(retriever, 4, QUERIES[:20]), name


def test_a_limit_under_k_is_found_and_raised_on_a_copy(store, documents):
    queries = QUERIES[:5]
    wide = wrapped(store, documents, 8)
    for name, retriever in wrapped(store, documents, 2).items():
        before = own_ids(retriever, 100, queries)
        assert limits_of(retriever)[0] == 2, name
        assert scored_ids(retriever, 8, queries) == own_ids(wide[name], 8, queries), name
        assert own_ids(retriever, 100, queries) == before, name


def test_mmr_is_scored_as_production_ranks_it(documents):
    """Chroma returns what MMR chose in order of similarity, so its top 4 of 10 are not its top 4."""
    import chromadb
    from langchain_community.vectorstores import Chroma

    client = chromadb.EphemeralClient(chromadb.Settings(anonymized_telemetry=False))
    store = Chroma.from_documents(documents, langchain_embeddings(), client=client, collection_name="mmr-test")
    retriever = store.as_retriever(search_type="mmr", search_kwargs={"k": 10})
    own = [[document.page_content for document in retriever.invoke(query)[:4]] for query in QUERIES]
    overridden = [[document.page_content for document in retriever.invoke(query, k=4)] for query in QUERIES]
    assert (len(own), own != overridden) == (107, True)
    assert [[hit.text for hit in hits] for hits in scored(retriever, 4)] == own


def test_own_limit_gives_the_recall_of_production(store):
    retriever = store.as_retriever()
    # The check asks at most 100 cases again.
    report = run(retriever, CASES[:100], ["own_limit"])
    at_four = run(retriever, CASES[:100], ["own_limit", "depth"], k=4)
    message = check_of(report, "own_limit").message
    assert (report.passed, check_of(at_four, "own_limit").status) == (False, "passed")
    assert 'search_kwargs["k"] of VectorStoreRetriever is 4, which is under k=10' in message
    assert f"R@4 {at_four.mean('R@4'):.3f}; this run has R@10 {report.mean('R@10'):.3f}" in message
    assert "--rag-k=4" in message


def test_a_large_pool_is_no_finding(store):
    retriever = reranked(store.as_retriever(search_kwargs={"k": 50}), 8)
    report = run(retriever, CASES[:12], ["own_limit", "depth"], k=5)
    assert check_of(report, "own_limit").status == "passed"
    assert "ignores k" not in check_of(report, "depth").message


def test_too_few_candidates_for_mmr_are_found_and_left(store):
    retriever = store.as_retriever(search_type="mmr", search_kwargs={"k": 10, "fetch_k": 3})
    report = run(retriever, CASES[:2], ["own_limit"])
    assert 'search_kwargs["fetch_k"] of VectorStoreRetriever is 3' in check_of(report, "own_limit").message
    assert [case.ids for case in report.cases] == own_ids(retriever, 10, QUERIES[:2])


def test_a_users_retriever_that_gives_its_part_k_has_only_its_own_limit(store):
    from langchain_core.retrievers import BaseRetriever

    class Mine(BaseRetriever):
        inner: BaseRetriever

        def _get_relevant_documents(self, query, *, run_manager, k=7):
            return self.inner.invoke(query, k=k)

    mine = Mine(inner=store.as_retriever())
    assert (limits_of(mine), limits_of(mine.bind(k=2))) == ([7], [2])
    for retriever in (mine, mine.bind(k=2)):
        assert scored_ids(retriever, 9, QUERIES[:2]) == own_ids(mine.bind(k=9), 9, QUERIES[:2])


def test_parent_documents_are_those_of_the_users_own_call(documents):
    from langchain_classic.retrievers import ParentDocumentRetriever
    from langchain_core.stores import InMemoryStore
    from langchain_core.vectorstores import InMemoryVectorStore
    from langchain_text_splitters import RecursiveCharacterTextSplitter

    splitter = RecursiveCharacterTextSplitter(chunk_size=80, chunk_overlap=0)
    children = InMemoryVectorStore(langchain_embeddings())
    retriever = ParentDocumentRetriever(vectorstore=children, docstore=InMemoryStore(), child_splitter=splitter)
    retriever.add_documents(documents[:40])
    assert (limits_of(retriever), scored_ids(retriever, 3, QUERIES[:9])) == ([4], own_ids(retriever, 3, QUERIES[:9]))


def test_a_limit_behind_a_property_is_not_written_to(documents):
    from langchain_core.retrievers import BaseRetriever

    shared = {"k": 2}

    class Shared(BaseRetriever):
        k = property(lambda self: shared["k"], lambda self, k: shared.update(k=k))

        def _get_relevant_documents(self, query, *, run_manager):
            return documents[: self.k]

    report = run(Shared(), CASES[:8], ["own_limit", "depth"])
    assert "k of Shared cannot be overridden" in check_of(report, "own_limit").message
    assert "ranks past 2" in check_of(report, "depth").message
    assert shared == {"k": 2}


def test_a_filter_is_passed_where_it_reaches_the_store_and_refused_elsewhere(store, documents):
    objects = wrapped(store, documents, 6)
    cases = [case | {"filter": {"team": "billing"}} for case in CASES[:5]]
    for name in ("plain", "with_config", "with_retry", "configured", "bind", "reranker"):
        report = run(objects[name], cases, k=4, pass_=["filter"])
        assert [case.ids for case in report.cases] == own_ids(objects[name], 4, QUERIES[:5], filter={"team": "billing"})
    assert {hit.metadata["team"] for hit in scored(store, 3, QUERIES[:1], filter={"team": "billing"})[0]} == {"billing"}
    for name in ("bm25", "ensemble", "with_fallbacks", "chain", "parents"):
        with pytest.raises(UnknownNameError, match="passed field 'filter'"):
            run(objects[name], cases, pass_=["filter"])


@pytest.mark.parametrize(
    ("own", "configured", "status"),
    [(20, {"k": 2}, "failed"), (20, {"filter": None}, "failed"), (2, {"k": 10}, "passed")],
)
def test_limits_are_those_under_each_cases_config(store, documents, own, configured, status):
    retriever = wrapped(store, documents, own)["configurable_fields"]
    case = CASES[0] | {"config": {"configurable": {"search": configured}}}
    assert check_of(run(retriever, [case], ["own_limit"], pass_=["config"]), "own_limit").status == status


def test_a_limit_that_cannot_be_seen_shows_in_the_hits(store):
    chain = store.as_retriever(search_kwargs={"k": 20}) | (lambda found: found[:2])
    check = check_of(run(chain, CASES[:6], ["own_limit"]), "own_limit")
    assert (check.status, "queries got exactly 2 hits" in check.message) == ("failed", True)


def test_a_history_aware_retriever_gets_the_conversation(store):
    from langchain_classic.chains import create_history_aware_retriever
    from langchain_core.language_models import FakeListLLM
    from langchain_core.prompts import PromptTemplate

    plain = store.as_retriever(search_kwargs={"k": 10})
    prompt = PromptTemplate.from_template("{chat_history} {input}")
    chain = create_history_aware_retriever(FakeListLLM(responses=[QUERIES[5]]), plain, prompt)
    report = run(chain, [CASES[0], CASES[1] | {"chat_history": ["earlier"]}], pass_=["chat_history"])
    assert [case.ids for case in report.cases] == scored_ids(plain, 10, [QUERIES[0], QUERIES[5]])


def test_a_chain_that_writes_an_answer_is_refused(store):
    from langchain_core.language_models import FakeListLLM

    with pytest.raises(UserCodeError, match=r"RunnableSequence .* answer"):
        run(store.as_retriever() | str | FakeListLLM(responses=["an answer"]))


def test_a_uuid_and_a_metadata_id_both_name_a_hit():
    from langchain_core.documents import Document
    from langchain_core.vectorstores import InMemoryVectorStore

    first, second = str(uuid.uuid4()), str(uuid.uuid4())
    documents = [Document("apples", id=first, metadata={"id": "a"}), Document("pears", id=second, metadata={"id": "b"})]
    store = InMemoryVectorStore.from_documents(documents, langchain_embeddings())
    cases = [
        {"id": "uuid", "query": "apples", "gold": first},
        {"id": "metadata", "query": "apples", "gold": "a"},
        {"id": "other", "query": "apples", "gold": second},
        {"id": "forbidden", "query": "apples", "gold": "a", "forbidden": [first]},
    ]
    report = run(store, cases, k=1)
    assert [(case.ids, case.rank) for case in report.cases[:3]] == [([first], 1), (["a"], 1), ([first], None)]
    assert "forbidden hits were returned" in report.cases[3].fails
    corpus = [{"id": first, "text": "apples"}, {"id": second, "text": "pears"}]
    by_quote = run(store, [{"query": "pears", "gold": {"quote": "pears"}}], k=2, corpus=corpus)
    assert by_quote.cases[0].ids == [second, first]


def test_mmr_under_a_filter_says_that_its_candidates_were_not_checked():
    from langchain_community.vectorstores import FAISS

    metadatas = [{"team": "rare" if n % 20 == 0 else "common"} for n in range(200)]
    store = FAISS.from_texts([f"laptop return {n}" for n in range(200)], langchain_embeddings(), metadatas)
    retriever = store.as_retriever(search_type="mmr", search_kwargs={"k": 5, "filter": {"team": "rare"}})
    report = evaluate([{"query": "laptop return", "gold": {"quote": "laptop return"}}], retriever, k=5)
    message = next(check for check in report.checks if check.name == "own_limit").message
    assert "which comes before the filter, cut the 1 case with fewer than 5 hits" in message


@pytest.mark.parametrize("form", ["retriever", "bound", "passed", "store"])
def test_candidates_that_are_counted_before_a_filter_limit_the_hits(form):
    from langchain_community.vectorstores import FAISS

    texts = [f"laptop return {n}" for n in range(200)]
    metadatas = [{"team": "rare" if n % 20 == 0 else "common"} for n in range(200)]
    store = FAISS.from_texts(texts, langchain_embeddings(), metadatas, ids=[str(n) for n in range(200)])

    def own_limit(team, **limits):
        where = {"filter": {"team": team}}
        plain = store.as_retriever(search_kwargs={"k": 5, **limits})
        retriever = {
            "retriever": store.as_retriever(search_kwargs={"k": 5, **where, **limits}),
            "bound": plain.bind(**where),
            "passed": plain,
            "store": store,
        }[form]
        passed = ["filter"] if form in ("passed", "store") else []
        case = {"query": "laptop return", "gold": ["0"], **(where if passed else {})}
        report = evaluate([case], retriever, k=5, pass_=passed)
        return next(check for check in report.checks if check.name == "own_limit")

    assert own_limit("rare").status == "failed"
    assert "and gets 5 with more candidates" in own_limit("rare").message
    assert own_limit("common").status == "passed"
    if form != "store":
        assert own_limit("rare", fetch_k=200).status == "passed"
