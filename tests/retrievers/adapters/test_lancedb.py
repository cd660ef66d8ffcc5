"""LanceDB's tables: sync, async, and those that LangChain made."""

import asyncio

import pytest
from libraries import CASES, PASSAGES, QUERIES, SIZE, check_of, embed, langchain_embeddings, run, scored, scored_ids

from pytest_ragcheck import evaluate
from pytest_ragcheck.retrievers.adapters.lancedb import TableView

lancedb = pytest.importorskip("lancedb")
pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore::DeprecationWarning")]

SOME = QUERIES[:6]


def indexed(table, column="text"):
    table.create_index(column, config=lancedb.index.FTS())
    return table


def opened_async(folder):
    async def open_table():
        return await (await lancedb.connect_async(folder)).open_table("chunks")

    return asyncio.run(open_table())


@pytest.fixture
def hybrid(tmp_path):
    from lancedb.embeddings import TextEmbeddingFunction, register
    from lancedb.pydantic import LanceModel, Vector

    @register(f"hashed-words-{tmp_path.name}")
    class Words(TextEmbeddingFunction):
        def ndims(self):
            return SIZE

        def generate_embeddings(self, texts):
            return list(map(embed, texts))

    model = Words.create()

    class Row(LanceModel):
        id: str
        team: str
        body: str = model.SourceField()
        vector: Vector(SIZE) = model.VectorField()

    table = lancedb.connect(tmp_path).create_table("chunks", schema=Row)
    table.add([{"id": p["id"], "team": p["collection"], "body": p["text"]} for p in PASSAGES])
    return indexed(table, "body")


@pytest.mark.parametrize("mode", ["hybrid", "vector", "fts"])
def test_the_hits_are_those_of_the_users_own_call(hybrid, tmp_path, mode):
    where = "team = 'billing'"
    own = [hybrid.search(query, query_type=mode).where(where).limit(4).to_list() for query in SOME]
    assert scored_ids(hybrid, 4, SOME, mode=mode, where=where) == [[row["id"] for row in rows] for rows in own]
    table = opened_async(tmp_path)

    async def search(query):
        return await (await table.search(query, query_type=mode)).where(where).limit(4).to_list()

    own = [asyncio.run(search(query)) for query in SOME]
    assert scored_ids(table, 4, SOME, mode=mode, where=where) == [[row["id"] for row in rows] for rows in own]
    hit = scored(table, 4, SOME, mode=mode, where=where)[0][0]
    assert (hit.text, hit.metadata["team"], "vector" in hit.metadata) == (own[0][0]["body"], "billing", False)


def test_a_sound_table_supplies_its_corpus_and_passes(tmp_path):
    indexed(lancedb.connect(tmp_path).create_table("chunks", PASSAGES))
    report = evaluate(CASES[:10], opened_async(tmp_path))
    assert [check.message for check in report.checks if check.status == "failed"] == []
    for name in ("index_coverage", "self_retrieval", "gold_present"):
        assert check_of(report, name).status == "passed"


def test_the_rows_are_read_without_vectors_and_only_if_no_corpus_is_given(hybrid, monkeypatch):
    read = []
    rows = TableView.rows
    monkeypatch.setattr(TableView, "rows", lambda self, *args: read.append(args[0]) or rows(self, *args))
    cases = [{"query": "invoice", "gold": "elsewhere"}]
    given = run(hybrid, cases, ["gold_present"], corpus=[{"id": "elsewhere", "text": "invoice"}])
    assert (read, given.cases[0].stale) == ([], ())
    assert "stale labels" in check_of(run(hybrid, cases, ["gold_present"]), "gold_present").message
    assert read == [["id", "team", "body"]]


@pytest.mark.parametrize(
    ("column", "id"), [("title", "id"), ("text", "doc")], ids=["titles are searched", "ids repeat"]
)
def test_rows_that_would_mislead_the_checks_are_no_corpus(tmp_path, column, id):
    rows = [passage | {"id": passage[id]} for passage in PASSAGES]
    table = indexed(lancedb.connect(tmp_path).create_table("chunks", rows), column)
    report = run(table, CASES[:2], ["self_retrieval", "stale_rows"])
    assert check_of(report, "stale_rows").message == "needs the passages; give --rag-corpus"
    # The hits may stand in for a corpus, and it then says so.
    assert check_of(report, "self_retrieval").status != "failed"
    assert "give --rag-corpus" in check_of(report, "self_retrieval").message


def test_langchains_table_keeps_its_sources(tmp_path):
    from langchain_community.vectorstores import LanceDB

    store = LanceDB(lancedb.connect(tmp_path), langchain_embeddings(), table_name="chunks")
    metadata = [{"source": "kb/a/index.pdf", "page": 0}, {"source": "kb/b/index.pdf", "page": 3}]
    store.add_texts(["apples are red", "pears are green"], metadata)
    cases = [{"id": name, "query": "pears", "gold": {"doc": f"{name}/index.pdf", "page": 3}} for name in "ab"]
    report = run(indexed(store.get_table()), cases)
    assert [case.rank for case in report.cases] == [None, 1]


def test_a_fixtures_corpus_reaches_xdists_controller(project):
    indexed(lancedb.connect(project.path / "db").create_table("chunks", PASSAGES))
    project.write("cases.jsonl", [{"query": "invoice", "gold": "gone#1"}])
    fixture = "@pytest.fixture\ndef rag_retriever():\n    return lancedb.connect('db').open_table('chunks')"
    project.write("conftest.py", f"import lancedb, pytest\n{fixture}")
    result = project.run("-n", "1", "-k", "test_case or gold_present")
    assert (result.code, result.report["cases"][0]["stale"]) == (1, ["gone#1"])
