"""What clients return, as hits. The forms that need a library or a server are in test_real_stores.py."""

import json
import sqlite3
from collections import namedtuple
from contextlib import closing
from decimal import Decimal
from pathlib import Path

import numpy as np
import pytest

from pytest_ragcheck.core.errors import ReplyError
from pytest_ragcheck.core.hits import Hit
from pytest_ragcheck.retrievers.adapters.documents import made_id
from pytest_ragcheck.retrievers.replies import rankings_of
from pytest_ragcheck.retrievers.responses import read_response

OPENSEARCH = json.loads(Path(__file__).with_name("opensearch.json").read_text())
FOUND = OPENSEARCH["search"]
CHROMA = {
    "ids": [["a", "b"]],
    "documents": [["one", None]],
    "metadatas": [[{"source": "a.md", "id": "other"}, None]],
    "distances": [[0.25, 0.5]],
    "embeddings": None,
}


def hits_of(returned, k=10):
    response = read_response(returned, k)
    assert response.error is None
    return list(response.hits)


@pytest.fixture
def db():
    with closing(sqlite3.connect(":memory:")) as connection:
        yield connection


@pytest.mark.parametrize("returned", [FOUND, FOUND["hits"], FOUND["hits"]["hits"], {"hits": FOUND}])
def test_opensearch(returned):
    hits = hits_of(returned)
    own = FOUND["hits"]["hits"]
    assert [(hit.id, hit.score, hit.text) for hit in hits] == [
        (hit["_id"], hit["_score"], hit["_source"]["content"]) for hit in own
    ]
    assert [(hit.doc, hit.page, hit.collection) for hit in hits] == [("billing/returns.md", n, None) for n in (1, 2)]
    assert hits[0].metadata["tenant"] == "acme"


def test_opensearch_with_no_hits_with_fields_and_with_many_queries():
    assert hits_of(OPENSEARCH["nothing"]) == []
    assert hits_of(OPENSEARCH["fields"])[0].text.startswith("A laptop")
    found, failed = rankings_of(OPENSEARCH["msearch"])
    assert hits_of(found)[0].id == "password"
    assert "no such index" in read_response(failed, 10).error


def test_the_response_object_of_elasticsearch():
    response = type("ApiResponse", (), {"__module__": "elastic_transport._response", "body": FOUND})()
    assert hits_of(response) == hits_of(FOUND)


@pytest.mark.parametrize(
    ("returned", "hits"),
    [
        (CHROMA, [Hit("a", -0.25, "one", "a.md"), Hit("b", -0.5)]),
        ({"ids": [[]], "distances": [[]]}, []),
        ({"hits": [{"id": 1, "body": "t", "_rankingScore": 0.5}], "processingTimeMs": 1}, [Hit("1", 0.5, "t")]),
        ({"hits": ["a"], "error": None, "timed_out": False}, [Hit("a")]),
        (
            {"status": "ok", "result": {"points": [{"id": 1, "score": 0.5, "payload": {"text": "t", "score": 9}}]}},
            [Hit("1", 0.5, "t")],
        ),
        ((np.array([[1, 2, 3.4e38]]), np.array([[7, 8, -1]])), [Hit("7", -1), Hit("8", -2)]),
        ((np.array([[2, 1, -3.4e38]]), np.array([[7, 8, -1]])), [Hit("7", 2), Hit("8", 1)]),
        ((np.array([[7, 8]], np.uint64), np.array([[1.0, 2]])), [Hit("7", -1), Hit("8", -2)]),
        ((np.array([[0.5]]), np.array([[7]])), [Hit("7")]),
        ([{"id": "a", "_distance": float("nan")}], [Hit("a")]),
        ([-1, 2], [Hit("-1"), Hit("2")]),
        ([("a",), ["b"]], [Hit("a"), Hit("b")]),
        (
            [("a", "some text"), ("b", "2024"), ("c", None)],
            [Hit("a", text="some text"), Hit("b", text="2024"), Hit("c")],
        ),
        ([("a", "0.5"), ("b", Decimal("0.25"))], [Hit("a", 0.5), Hit("b", 0.25)]),
        ([namedtuple("Pair", "key value")("a", 2)], [Hit("a", 2)]),
        ([namedtuple("Pair", "key value")("a", "2")], [Hit("a")]),
        ([namedtuple("Row", "id year")("a", 2024)], [Hit("a")]),
        ([namedtuple("Pair", "doc score")({"id": "a"}, 2)], [Hit("a", 2)]),
        (
            [{"chunk_id": 1, "content": "t", "file_name": "a.md", "page_number": 2}],
            [Hit("1", None, "t", "a.md", page=2)],
        ),
        ([{"id": 1, "text": "t", "content": "u", "doc": "d", "source": "s"}], [Hit("1", None, "t", "d")]),
        ([{"id": 1, "source": "bm25", "document": "a.md", "rank": 1}], [Hit("1")]),
        ([{"id": 1, "document": "t", "cmetadata": {"collection": "c"}}], [Hit("1", text="t", collection="c")]),
        ([{"id": 1, "payload": {"_node_content": '{"text": "t"}', "doc_id": "None"}}], [Hit("1", text="t")]),
        ([{"id": 1, "distance": 0.9, "entity": {"text": "t"}}], [Hit("1", text="t")]),
    ],
)
def test_forms(returned, hits):
    assert hits_of(returned) == hits


@pytest.mark.parametrize(
    ("returned", "message"),
    [
        (OPENSEARCH["failed_shard"], "1 of 2 shards failed"),
        ({"hits": OPENSEARCH["failed_shard"]}, "1 of 2 shards failed"),
        (FOUND | {"_shards": {"total": 3, "successful": 2, "failed": 0}}, "1 of 3 shards failed"),
        (FOUND | {"_shards": {"total": 4, "successful": 3, "skipped": 2, "failed": 0}}, "1 of 4 shards failed"),
        (FOUND | {"terminated_early": True}, "terminated_early"),
        ({"responses": [FOUND | {"timed_out": True}]}, "timed_out"),
        (FOUND | {"_clusters": {"total": 2, "partial": 1}}, "_clusters.partial"),
        (FOUND | {"timed_out": True}, "timed_out"),
        (FOUND | {"_clusters": {"total": 2, "skipped": 1}}, "clusters"),
        (OPENSEARCH["msearch"], "hits of 2 queries"),
        ({"hits": [], "error": "overloaded"}, "overloaded"),
        ({"hits": ["a"], "remoteErrors": {"b": {}}}, "remoteErrors"),
        ({"status": {"error": "no collection"}}, "no collection"),
        (CHROMA | {"distances": [[0.25]]}, "2 ids and 1 distances"),
        ((np.zeros((2, 3)), np.zeros((2, 3), int)), "hits of 2 queries"),
        ([("a", "some text", 0.5)], "3 values have no names; return the cursor itself"),
        ([("a", "a.md")], "return the cursor itself"),
        ([("some text", "a")], "return the cursor itself"),
        ([{"key": "a", "words": "t"}], "has no id, text or doc"),
    ],
)
def test_what_failed_or_cannot_be_told_is_an_error(returned, message):
    assert message in read_response(returned, 10).error


@pytest.mark.parametrize("row_factory", [None, sqlite3.Row])
@pytest.mark.parametrize(
    ("columns", "expected"),
    [
        ("'a' AS slug", Hit("a")),
        ("'a' AS slug, 0.5 AS s", Hit("a", 0.5)),
        ("'a' AS doc_id, 0.5 AS score", Hit("a", 0.5, doc="a")),
        ("'a' AS passage, 0.5 AS score", Hit("a", 0.5)),
        ("'some text' AS passage, 0.5 AS score", Hit(made_id(None, "some text"), 0.5, "some text")),
        ("'a' AS id, 0.5 AS distance", Hit("a", -0.5)),
        ("'a' AS id, 3 AS page", Hit("a", page=3)),
        ("'a' AS id, 3 AS rank", Hit("a")),
        ("'a' AS id, 'a.md' AS source", Hit("a", doc="a.md")),
        ("'t' AS Content, 'a' AS ID", Hit("a", text="t")),
        ("'a' AS slug, 't' AS text, 1 AS score", Hit(made_id(None, "t"), 1, "t")),
        ("'t' AS text, 1 AS score", Hit(made_id(None, "t"), 1, "t")),
        ("1 AS id, 2 AS id, 't' AS text", "two columns named id"),
    ],
)
def test_columns_are_read_by_name(db, row_factory, columns, expected):
    db.row_factory = row_factory
    response = read_response(db.execute(f"SELECT {columns}"), 10)
    if isinstance(expected, str):
        assert expected in response.error
    else:
        assert response.hits == (expected,)


def test_a_cursor_with_no_result_is_not_one_with_no_rows(db):
    assert hits_of(db.execute("SELECT 1 AS id WHERE 0")) == []
    assert "holds no result" in read_response(db.cursor(), 10).error


def test_one_cursor_cannot_hold_a_batch(db):
    cursor = db.cursor()
    with pytest.raises(ReplyError, match="one cursor"):
        rankings_of([cursor.execute("SELECT 1"), cursor.execute("SELECT 2")])


def test_batches():
    two = {"ids": [["a"], ["b"]], "distances": [[1], [2]]}
    assert [hits_of(each) for each in rankings_of(two)] == [[Hit("a", -1)], [Hit("b", -2)]]
    meilisearch = {"results": [{"hits": [{"id": "a"}]}, {"hits": []}]}
    assert [hits_of(each) for each in rankings_of(meilisearch)] == [[Hit("a")], []]
    assert rankings_of(FOUND) == [FOUND]
    ids = (np.array([1, 2]), np.array([3, 4]))
    assert [hits_of(each) for each in rankings_of(ids)] == [[Hit("1"), Hit("2")], [Hit("3"), Hit("4")]]


@pytest.mark.parametrize(
    ("distances", "scores"),
    [([1, 2, 3], [-1, -2, -3]), ([2, 1, 3], [None] * 3), ([5, 4, 3, 2, 1], [-5, -4, -3, -2, -1])],
    ids=["in order", "reranked", "worst first"],
)
def test_a_distance_is_no_score_once_something_else_has_decided_the_order(distances, scores):
    assert [hit.score for hit in hits_of([{"id": each, "distance": each} for each in distances])] == scores
