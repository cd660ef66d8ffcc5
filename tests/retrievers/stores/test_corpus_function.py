"""A corpus that a function reads from the user's store."""

import json
import sqlite3
from pathlib import Path

import pytest

from pytest_ragcheck import InputError, evaluate
from pytest_ragcheck.core.corpus import Passage
from pytest_ragcheck.retrievers.hit_reading import to_hit
from pytest_ragcheck.retrievers.loading import corpus_of
from pytest_ragcheck.tools.main import main as rag_cases

from project import NO_HEALTH, XDIST, case

OPENSEARCH = json.loads(Path(__file__).with_name("opensearch.json").read_text())
A = {"id": "a", "text": "one"}
B = {"id": "b", "text": "two"}
STORE = """
    import pathlib

    def passages():
        pathlib.Path(__file__).with_name("called").touch()
        yield {"id": "a", "content": "A laptop can be returned.", "source": "returns.md"}
        yield {"id": "b", "content": "Reset your password.", "source": "login.md"}
        yield {"id": "c", "content": "Invoices are kept.", "source": "invoices.md"}
"""
CASES = [case("laptop", [{"doc": "returns.md"}])]


def arrow_table():
    import pyarrow as pa

    return pa.Table.from_pylist([A, B])


async def coroutine():
    return [A, B]


async def async_pages():
    yield [A]
    yield [B]


@pytest.mark.parametrize(
    "function",
    [
        lambda: [Passage("a", "one"), Passage("b", "two")],
        lambda: [("a", "one"), ["b", "two"]],
        lambda: [{"_id": "a", "page_content": "one"}, {"id": "b", "text": "two", "error": "E42", "score": "high"}],
        lambda: {"ids": ["a", "b"], "documents": ["one", "two"]},
        lambda: {"results": [A, B], "total": 2},
        lambda: [{"chunk_id": "a", "text": "one", "points": []}, {"id": b"b", "text": b"two"}],
        lambda: {"a": "one", "b": "two"}.items(),
        pytest.param(lambda: arrow_table(), marks=pytest.mark.extras),
        pytest.param(lambda: arrow_table().to_batches(1), marks=pytest.mark.extras),
        lambda: sqlite3.connect(":memory:").execute("SELECT 'one' AS body, 'a' AS id UNION SELECT 'two', 'b'"),
        coroutine,
        async_pages,
    ],
)
def test_forms(function):
    assert list(corpus_of(function)) == [Passage("a", "one"), Passage("b", "two")]


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda: None, "it returned None, which is not a list of passages"),
        (lambda: [], "no passages"),
        (lambda: ["a"], "passage 1: it is 'a'; give a cursor"),
        (lambda: [A, ("b", "two", "b.md")], "passage 2: it is ('b', 'two', 'b.md')"),
        (lambda: [A, A], "passage 2: duplicate id 'a', first at passage 1"),
        (lambda: [{"id": "a", "words": "one"}], "has no text. Its fields are:\n  id: str 'a'\n  words: str 'one'"),
        (lambda: {"ids": ["a"], "documents": [None]}, "every text is empty"),
        (lambda: OPENSEARCH["first_page"], "the store has 3 passages, and it gave 2"),
        (lambda: {"hits": [A], "limit": 1, "estimatedTotalHits": 1000}, "the store has 1,000 passages, and it gave 1"),
        (lambda: {"results": [A], "next": "http://127.0.0.1/2"}, "a page has next, which may say that there are more"),
        (lambda: {"results": [A], "total_count": 9}, "a page has total_count"),
        (lambda: {"hits": [A], "next_page": 2}, "a page has next_page"),
        (lambda: {"ids": ["a"], "documents": ["one"], "next": "b"}, "may be one page of many"),
        (lambda: {"response": {"numFound": 1203, "docs": [A]}}, "may be one page of many"),
        (lambda: [OPENSEARCH["failed_shard"]], "shards failed"),
        (lambda client: [], "it is called with no arguments"),
        (lambda: (A | {"n": 1 / n} for n in (1, 0)), "ZeroDivisionError: division by zero; see "),
    ],
)
def test_errors_name_the_function_and_the_remedy(function, message):
    with pytest.raises(InputError, match=r"^the corpus <lambda>: ") as raised:
        corpus_of(function)
    assert message in str(raised.value)


@pytest.mark.slow
def test_the_documents_of_frameworks_get_the_ids_of_their_hits():
    from haystack import Document as HaystackDocument
    from langchain_core.documents import Document
    from llama_index.core.schema import NodeWithScore, TextNode

    meta = {"source": "a.md", "page": 2}
    documents = [Document("one", metadata=meta), HaystackDocument(content="two", meta=meta)]
    node = TextNode(text="three", metadata=meta)
    hits = map(to_hit, [*documents, NodeWithScore(node=node)])
    corpus = corpus_of(lambda: [*documents, node])
    assert list(corpus) == [Passage(hit.id, hit.text, None, "a.md", None, 2) for hit in hits]


@pytest.fixture
def suite(project):
    project.suite(CASES, {"laptop": ["b", "a"]})
    project.write("kb/store.py", STORE)
    return project


@pytest.mark.parametrize("how", [(), XDIST], ids=str)
def test_the_flag(suite, how):
    outcome = suite.run("--rag-corpus=kb.store:passages", *NO_HEALTH, *how)
    assert (outcome.code, outcome.mean("R@10")) == (0, 1)


@pytest.mark.extras
def test_the_key_is_looked_up_beside_the_settings(project):
    project.write("rag/cases.jsonl", CASES)
    project.write("rag/beside.py", STORE)
    project.write("rag/ragcheck.toml", 'corpus = "beside:passages"\n[options]\nmode = "bm25"')
    assert project.run(*NO_HEALTH, cases="rag").mean("R@1") == 1


def test_evaluate_and_the_commands(suite, capsys):
    assert evaluate(CASES, lambda query, k: ["a"], corpus="kb/store.py:passages").mean("R@1") == 1
    corpus = "--corpus=kb.store:passages"
    suite.write("run.trec", "laptop Q0 a 1 1 mine\n")
    assert rag_cases(["check", "cases.jsonl", corpus]) == 0
    assert rag_cases(["score", "cases.jsonl", "run.trec", "-m", "R@1", corpus]) == 0
    assert rag_cases(["export", "cases.jsonl", "--format=trec", "--out=out", corpus]) == 0
    said = capsys.readouterr().out
    assert "among the 3 passages" in said
    assert "1.0000" in said
    assert (suite.path / "out/qrels.txt").read_text().split() == ["laptop", "0", "a", "1"]


def test_a_module_may_be_named_by_a_path_of_windows(suite):
    assert evaluate(CASES, lambda query, k: ["a"], corpus=r".\kb\store.py:passages").mean("R@1") == 1


def test_it_is_not_called_for_help_or_when_a_file_has_its_name(suite):
    assert suite.run("--rag-corpus=kb.store:passages", "--help").code == 0
    suite.write("kb.store:passages", [{"id": "b", "text": "two", "doc": "returns.md"}])
    assert suite.run("--rag-corpus=kb.store:passages", *NO_HEALTH).mean("R@1") == 1
    assert not (suite.path / "kb/called").exists()


def test_usage_errors(suite):
    suite.run("--rag-corpus=kb.store:pasages").assert_usage_error("kb.store:pasages", "did you mean 'passages'?")
    suite.run("--rag-corpus=absent:passages").assert_usage_error("No module named 'absent'", "no file of that name")
    suite.run("--rag-corpus=kb.store:pathlib").assert_usage_error("name a function that yields passages")


@pytest.mark.slow
def test_dask_workers_read_it_afresh_for_the_reference_retriever(project):
    from distributed import LocalCluster

    loopback = {
        "host": "127.0.0.1",
        "dashboard_address": None,
        "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"},
    }
    project.write("cases.jsonl", CASES)
    with LocalCluster(n_workers=1, threads_per_worker=1, **loopback) as cluster:
        flags = ("--rag-corpus=store:passages", "--rag-set=mode=bm25", f"--rag-scheduler={cluster.scheduler_address}")
        for id in ("a", "renamed"):
            project.write("store.py", STORE.replace('"a"', repr(id)))
            outcome = project.run(*flags, *NO_HEALTH, apart=True)
            assert (outcome.code, outcome.report["cases"][0]["hits"][0]) == (0, id)


def test_the_corpus_names_the_document_of_a_hit_that_only_has_a_source():
    def search(query, k):
        return [{"id": "a", "source": "https://example.com/1"}]

    corpus = [A | {"doc": "returns.md"}]
    assert evaluate(CASES, search, corpus=corpus).mean("R@1") == 1
