import threading
import uuid
from collections import namedtuple
from functools import partial
from types import SimpleNamespace

import numpy as np
import pytest

from pytest_ragcheck.core.errors import UserCodeError
from pytest_ragcheck.core.hits import Hit, Request
from pytest_ragcheck.retrievers.responses import read_response
from pytest_ragcheck.retrievers.searcher import Searcher

from project import NO_HEALTH, XDIST, case


def arrow_table(**columns):
    import pyarrow as pa

    return pa.table(columns)


@pytest.mark.parametrize(
    ("returned", "hits"),
    [
        ([7, "007", np.int64(8), np.str_("x")], [Hit("7"), Hit("007"), Hit("8")]),
        (np.array([1, 2]), [Hit("1"), Hit("2")]),
        (zip(np.array([1]), np.array([0.5], np.float32), strict=True), [Hit("1", 0.5)]),
        ([{"id": 1, "score": 2, "text": "t", "doc": 3, "collection": "c"}], [Hit("1", 2, "t", "3", "c")]),
        ([SimpleNamespace(id="a", text="t"), namedtuple("Row", "score id")(1, "b")], [Hit("a", text="t"), Hit("b", 1)]),
        ([({"id": "a"}, 0.5)], [Hit("a", 0.5)]),
        ([uuid.UUID(int=1)], [Hit(str(uuid.UUID(int=1)))]),
        pytest.param(partial(arrow_table, id=["a"]), [Hit("a")], marks=pytest.mark.extras),
        ({"a": 2.0}.items(), [Hit("a", 2)]),
        ((str(n) for n in range(10**12)), [Hit("0"), Hit("1"), Hit("2")]),
        ([], []),
    ],
)
def test_forms_of_hits(returned, hits):
    response = read_response(returned() if callable(returned) else returned, 3)
    assert (list(response.hits), response.error) == (hits, None)


@pytest.mark.parametrize(
    "returned",
    [None, "abc", {"a", "b"}, {"rows": []}, {"hits": {"hits": []}}, [None], [{"_key": 1}], [("a", "high")], [0.5]],
)
def test_what_is_not_a_ranking_is_an_error(returned):
    response = read_response(returned, 3)
    assert response.error
    assert not response.hits


def ask(retriever, *requests, **options):
    searcher = Searcher(retriever, options)
    searcher.check(options)
    return [[hit.id for hit in each.hits] or each.error for each in searcher.ask(requests, 2, options)]


def test_scope_goes_only_to_a_retriever_that_takes_it():
    request = Request("q", ("hr",))
    assert ask(lambda query, k: [query], request) == [["q"]]
    assert ask(lambda query, k, scope=None: scope, request) == [["hr"]]
    assert ask(lambda query, *, scope, k: [str(scope), k], Request("q")) == [["None", "2"]]


def test_async_forms():
    async def generator(query, k):
        yield query

    class Batch:
        async def search_batch(self, queries, k, *, scopes=None, **options):
            return [[query, options["x"]] for query in queries]

    assert ask(generator, Request("q")) == [["q"]]
    assert ask(Batch(), Request("q"), Request("r"), x="y") == [["q", "y"], ["r", "y"]]


def batch(function):
    return SimpleNamespace(search_batch=function)


def test_a_failed_batch_fails_only_the_query_that_causes_it():
    first, second = ask(batch(lambda queries, k: [[1 // int(each)] for each in queries]), Request("1"), Request("0"))
    assert first == ["1"]
    assert "ZeroDivisionError" in second


def test_a_batch_error_that_no_single_query_shows_is_not_swallowed():
    responses = ask(batch(lambda queries, k: [["a"]] * (1 // (2 - len(queries)))), Request("a"), Request("b"))
    assert all("ZeroDivisionError" in each for each in responses)


def test_a_batch_of_the_wrong_length_fails_whole():
    assert "1 ranking for 2 queries" in ask(batch(lambda queries, k: [["a"]]), Request("a"), Request("b"))[0]


@pytest.mark.parametrize("retriever", [lambda query: [], lambda query, k, client: []])
def test_a_function_of_another_form_is_refused(retriever):
    with pytest.raises(UserCodeError, match=r"def search\(query"):
        ask(retriever)


def test_a_class_is_created_and_asked_for_the_selected_cases_in_one_batch(project):
    code = """
        class search:
            def search(self, query, k):
                raise NotImplementedError
            def search_batch(self, queries, k, *, scopes=None):
                return [["a", len(queries)] for query in queries]
    """
    project.suite([case("q1"), case("q2"), case("other")], code=code)
    assert [each["hits"] for each in project.run("-k", "q1 or q2", *NO_HEALTH).report["cases"]] == [["a", "2"]] * 2


def test_a_batch_that_times_out_keeps_its_single_answers():
    def search_batch(queries, k):
        threading.Event().wait(600 * (len(queries) > 1))
        return [["a"]]

    responses = Searcher(batch(search_batch), {}, timeout=1).ask([Request("a"), Request("b")], 1, {})
    assert [each.hits for each in responses] == [(Hit("a"),)] * 2


def test_a_timeout_of_the_retrievers_own_is_no_excuse_for_a_batch():
    def search_batch(queries, k):
        if len(queries) > 1:
            raise TimeoutError("no answer in 1 s (--rag-timeout)")
        return [["a"]]

    assert all("TimeoutError" in each for each in ask(batch(search_batch), Request("a"), Request("b")))


def test_the_fields_of_a_request_are_keyword_arguments():
    requests = (Request("q", fields=(("filters", '{"year": 2024}'),)), Request("r"))
    assert ask(lambda query, k, filters=None: [str(filters)], *requests) == [["{'year': 2024}"], ["None"]]
    together = batch(lambda queries, k, filters=None: [[str(each)] for each in filters])
    assert ask(together, *requests) == [["{'year': 2024}"], ["None"]]


@pytest.mark.parametrize("how", [(), XDIST], ids=str)
def test_branches_and_stages_reach_a_users_test_and_only_the_hits_are_scored(project, how):
    code = """
        def search(query, k):
            stages = {"fused": ["a", "x", "y"], "reranked": ["x", "a"]}
            return {"hits": ["x", "a"], "branches": {"bm25": [("a", 2)]}, "stages": stages}
    """
    test = """
        def test_it(rag_result):
            assert (rag_result.rank, rag_result.branches["bm25"][0].score) == (2, 2)
            assert [(name, len(hits)) for name, hits in rag_result.stages.items()] == [("fused", 3), ("reranked", 2)]
    """
    project.suite([case("q")], code=code)
    project.write("test_it.py", test)
    assert project.run("--rag-k=2", "test_it.py", *NO_HEALTH, *how).items["test_it[q]"] == "passed"


def test_a_bad_branch_is_named():
    error = read_response({"hits": ["a"], "branches": {"bm25": [None]}}, 3).error
    assert error.startswith("bm25 of the branches: hit 1 is None")
