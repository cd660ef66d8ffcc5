"""On each real store, the hits that are scored are those of the user's own call, and the health checks pass."""

import json
import re
import sqlite3
import zlib
from types import SimpleNamespace

import numpy as np
import pytest

from pytest_ragcheck import InputError, evaluate
from pytest_ragcheck.core.errors import ReplyError
from pytest_ragcheck.retrievers.loading import corpus_of
from pytest_ragcheck.retrievers.replies import rankings_of
from pytest_ragcheck.retrievers.responses import read_response

pytestmark = pytest.mark.slow

K = 5
SIZE = 512
SOUND = ("passed", "not_checked")


def embed(text):
    vector = np.zeros(SIZE, np.float32)
    for word in re.findall(r"\w{3,}", text.lower()):
        vector[zlib.crc32(word.encode()) % SIZE] += 1
    # A little of every dimension, so that passages which share no word with a query do not tie.
    vector += np.random.default_rng(zlib.crc32(text.encode())).random(SIZE, np.float32) / 1000
    return vector / np.linalg.norm(vector)


@pytest.fixture(scope="module")
def passages(handbook):
    lines = (handbook / "corpus.jsonl").read_text().splitlines()
    rows = []
    for number, record in enumerate(map(json.loads, lines)):
        meta = {"source": f"{record['doc']}.md", "page": number % 3 + 1, "tenant": "acme"}
        rows.append(SimpleNamespace(number=number, id=record["id"], text=record["text"], meta=meta))
    return rows


@pytest.fixture
def holds(passages, tmp_path):
    """Evaluates a store, and compares the result with `own_ids`, which reads the same call by hand."""

    def check(retriever, corpus, own_ids, key="id"):
        by_id = {str(getattr(passage, key)): passage for passage in passages}
        read = {each.id: (each.text, each.doc, each.page, each.metadata["tenant"]) for each in corpus_of(corpus)}
        assert read == {id: (each.text, each.meta["source"], each.meta["page"], "acme") for id, each in by_id.items()}
        cases = []
        for id, passage in list(by_id.items())[::8]:
            words = passage.text.split()
            gold = [id, {"doc": passage.meta["source"], "page": passage.meta["page"]}, {"quote": " ".join(words[:9])}]
            query = " ".join(words[::2])
            cases.append({"id": id, "query": query, "gold": [gold[len(cases) % 3]], "every_hit": {"tenant": "acme"}})
        report = evaluate(cases, retriever, corpus=corpus, k=K, gates=["R@5 >= 0.9"])
        report.write(tmp_path / "report.json")
        written = json.loads((tmp_path / "report.json").read_text())
        assert [case["hits"] for case in written["cases"]] == [list(map(str, own_ids(case["query"]))) for case in cases]
        checks = {check["name"]: check for check in written["checks"]}
        assert [check["message"] for check in checks.values() if check["status"] not in SOUND] == []
        assert {checks[name]["status"] for name in ("score_order", "self_retrieval", "gold_present")} == {"passed"}
        assert report.passed

    return check


def batched(search_batch):
    return SimpleNamespace(search_batch=search_batch)


def assert_whole(returned, passage):
    """The best hit has all of the passage, with no corpus to supply it."""
    response = read_response(returned, K)
    assert response.error is None
    best, second, *_ = response.hits
    assert (best.text, best.doc, best.page) == (passage.text, passage.meta["source"], passage.meta["page"])
    assert best.metadata["tenant"] == "acme"
    assert "embedding" not in best.metadata
    assert best.score > second.score


def test_chroma(passages, holds, tmp_path):
    import chromadb

    client = chromadb.PersistentClient(tmp_path / "chroma", chromadb.Settings(anonymized_telemetry=False))
    collection = client.create_collection("chunks", embedding_function=None)
    collection.add(
        ids=[each.id for each in passages],
        embeddings=[embed(each.text) for each in passages],
        documents=[each.text for each in passages],
        metadatas=[each.meta for each in passages],
    )

    def search(query, k):
        return collection.query(query_embeddings=[embed(query)], n_results=k)

    def search_batch(queries, k):
        return collection.query(query_embeddings=list(map(embed, queries)), n_results=k)

    def pages():
        for offset in range(0, collection.count(), 64):
            yield collection.get(limit=64, offset=offset)

    holds(search, collection.get, lambda query: search(query, K)["ids"][0])
    holds(batched(search_batch), pages, lambda query: search(query, K)["ids"][0])
    assert_whole(search(passages[7].text, K), passages[7])
    nothing = collection.query(query_embeddings=[embed("a")], where={"tenant": "other"})
    assert (read_response(nothing, K).hits, read_response(nothing, K).error) == ((), None)
    assert "hits of 2 queries" in read_response(search_batch(["a", "b"], K), K).error
    with pytest.raises(InputError, match="has no text"):
        corpus_of(lambda: collection.get(include=["metadatas"]))


@pytest.mark.parametrize("metric", ["Cosine", "Euclid"])
def test_qdrant(passages, holds, metric):
    from qdrant_client import QdrantClient, models

    client = QdrantClient(":memory:")
    client.create_collection("chunks", models.VectorParams(size=SIZE, distance=metric))
    points = []
    for each in passages:
        payload = {"page_content": each.text, "metadata": each.meta}
        points.append(models.PointStruct(id=each.number, vector=embed(each.text).tolist(), payload=payload))
    client.upsert("chunks", points)

    def search(query, k):
        return client.query_points("chunks", embed(query).tolist(), limit=k)

    def search_batch(queries, k):
        requests = [models.QueryRequest(query=embed(each).tolist(), limit=k, with_payload=True) for each in queries]
        return client.query_batch_points("chunks", requests)

    def pages():
        page = client.scroll("chunks", limit=64)
        yield page
        while page[1] is not None:
            page = client.scroll("chunks", limit=64, offset=page[1])
            yield page

    def own_ids(query):
        return [point.id for point in search(query, K).points]

    holds(search, pages, own_ids, "number")
    assert_whole(search(passages[7].text, K), passages[7])
    assert_whole(search(passages[7].text, K).model_dump(), passages[7])
    if metric == "Euclid":
        return
    holds(batched(search_batch), lambda: client.scroll("chunks", limit=999)[0], own_ids, "number")
    assert_whole(search(passages[7].text, K).points, passages[7])
    assert_whole(client.query_points_groups("chunks", "metadata.source", embed(passages[7].text)), passages[7])
    with pytest.raises(ReplyError, match="page after 10 passages"):
        corpus_of(lambda: client.scroll("chunks"))


@pytest.mark.parametrize("kind", ["IndexFlatL2", "IndexFlatIP"])
def test_faiss(passages, holds, kind):
    import faiss

    index = getattr(faiss, kind)(SIZE)
    index.add(np.array([embed(each.text) for each in passages]))

    def search_batch(queries, k):
        return index.search(np.array(list(map(embed, queries))), k)

    def search(query, k):
        return search_batch([query], k)

    def corpus():
        return [{"id": each.number, "text": each.text, **each.meta} for each in passages]

    for retriever in (search, batched(search_batch)):
        holds(retriever, corpus, lambda query: search(query, K)[1][0], "number")
    distances, indices = search(passages[7].text, 200)
    assert indices[0][-1] == -1
    forms = [(distances, indices), (distances[0], indices[0]), indices[0], zip(indices[0], distances[0], strict=True)]
    for returned in forms:
        assert [hit.id for hit in read_response(returned, 200).hits] == list(map(str, indices[0][: len(passages)]))
    assert len(rankings_of(search_batch(["a", "b", "c"], K))) == 3


@pytest.mark.parametrize("row_factory", [None, sqlite3.Row])
def test_sqlite(passages, holds, row_factory):
    db = sqlite3.connect(":memory:")
    db.row_factory = row_factory
    db.execute("CREATE VIRTUAL TABLE chunks USING fts5(id UNINDEXED, content, metadata UNINDEXED)")
    db.executemany("INSERT INTO chunks VALUES (?, ?, ?)", [(p.id, p.text, json.dumps(p.meta)) for p in passages])

    def search(query, k, columns="*, rank"):
        words = " OR ".join(f'"{word}"' for word in re.findall(r"\w+", query))
        return db.execute(f"SELECT {columns} FROM chunks WHERE chunks MATCH ? ORDER BY rank, id LIMIT ?", (words, k))

    holds(search, lambda: db.execute("SELECT * FROM chunks"), lambda query: [row[0] for row in search(query, K)])
    query = passages[7].text
    assert_whole(search(query, K), passages[7])
    assert_whole(search(query, K, "*, bm25(chunks)"), passages[7])
    if row_factory:
        assert_whole(search(query, K).fetchall(), passages[7])
    else:
        assert "return the cursor itself" in read_response(search(query, K).fetchall(), K).error
    db.close()


@pytest.fixture(scope="module")
def database(postgres, passages):
    import psycopg

    with psycopg.connect(postgres, autocommit=True) as db:
        db.execute("CREATE EXTENSION IF NOT EXISTS vector")
        db.execute(
            f"CREATE TABLE handbook (id text PRIMARY KEY, content text, metadata jsonb, embedding vector({SIZE}))"
        )
        rows = [(each.id, each.text, json.dumps(each.meta), str(embed(each.text).tolist())) for each in passages]
        db.cursor().executemany("INSERT INTO handbook VALUES (%s, %s, %s, %s)", rows)
        db.execute("CREATE INDEX ON handbook USING hnsw (embedding vector_cosine_ops)")
        yield db


NEAREST = "SELECT *, embedding <=> %s::vector AS distance FROM handbook ORDER BY distance LIMIT %s"


@pytest.mark.parametrize("factory", ["tuple_row", "dict_row", "namedtuple_row"])
def test_postgres(database, passages, holds, factory):
    from psycopg import rows

    def cursor():
        return database.cursor(row_factory=getattr(rows, factory))

    def search(query, k):
        found = cursor().execute(NEAREST, (str(embed(query).tolist()), k))
        if factory == "tuple_row":
            return found
        return found.fetchall()

    def own_ids(query):
        return [row[0] for row in database.execute(NEAREST, (str(embed(query).tolist()), K))]

    holds(search, lambda: cursor().execute("SELECT * FROM handbook"), own_ids)
    assert_whole(search(passages[7].text, K), passages[7])


def test_postgres_with_async_cursors(database, postgres, holds):
    import psycopg

    from pytest_ragcheck.retrievers.loop import resolve

    db = resolve(psycopg.AsyncConnection.connect(postgres, autocommit=True))

    async def search(query, k):
        return await db.execute(NEAREST, (str(embed(query).tolist()), k))

    async def corpus():
        return await db.execute("SELECT * FROM handbook")

    holds(search, corpus, lambda query: [row[0] for row in database.execute(NEAREST, (str(embed(query).tolist()), K))])
    resolve(db.close())


def test_a_postgres_cursor_without_a_result_is_an_error(database):
    assert "holds no result" in read_response(database.cursor(), K).error
    with database.cursor() as closed:
        closed.execute("SELECT id FROM handbook")
    assert "leave it open" in read_response(closed, K).error
