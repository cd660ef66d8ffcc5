import threading
import uuid
from collections import namedtuple
from types import SimpleNamespace

import numpy as np
import pyarrow as pa
import pytest

from pytest_ragcheck.errors import InputError
from pytest_ragcheck.model.hits import Hit
from pytest_ragcheck.model.requests import Request
from pytest_ragcheck.running.responses import read_response
from pytest_ragcheck.running.searcher import Searcher

from project import NO_HEALTH, case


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
        (pa.table({"id": ["a"]}), [Hit("a")]),
        ({"a": 2.0}.items(), [Hit("a", 2)]),
        ((str(n) for n in range(10**12)), [Hit("0"), Hit("1"), Hit("2")]),
        ([], []),
    ],
)
def test_forms_of_hits(returned, hits):
    response = read_response(returned, 3)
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
    return [[hit.id for hit in each.hits] or each.error for each in searcher.ask(requests, 2, options, None)]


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
    with pytest.raises(InputError, match="cannot be called"):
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

    responses = Searcher(batch(search_batch), {}).ask([Request("a"), Request("b")], 1, {}, 1)
    assert [each.hits for each in responses] == [(Hit("a"),)] * 2
