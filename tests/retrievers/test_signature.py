"""Which parameter gets k."""

from functools import cache, partial, wraps
from typing import Optional

import pytest

from pytest_ragcheck.core.errors import ConflictError, UserCodeError
from pytest_ragcheck.core.hits import Request
from pytest_ragcheck.properties import top_k_is_a_prefix
from pytest_ragcheck.retrievers.signature import SearchSignature

from project import NO_HEALTH, case

BY_POSITION = (["q", 10], {})


def having(parameters):
    names = {"Optional": Optional, "UNSET": object()}
    exec(f"def search({parameters}): ...", names)
    return names["search"]


def call_of(function, request=Request("q"), batches=False, **options):  # noqa: B008
    signature = SearchSignature(function, batches)
    signature.check(options, "app:search")
    return signature.arguments([request], 10, options)


@pytest.mark.parametrize(
    ("parameters", "name"),
    [
        ("query, filters=None, top_k=3", "top_k"),
        ("query, where=None, n_results=10", "n_results"),
        ("query, history=(), limit=None", "limit"),
        ("query, mode='hybrid', numResults=3", "numResults"),
        ("query, rerank=True, size=3", "size"),
        ("query, anything=None, n=3", "n"),
        ("query, fetch_k=20, top_k=4", "top_k"),
        ("query, rerank=None, max_items=3", "max_items"),
        ("query, offset=0, limit=20", "limit"),
        ("query, filters=None, limit=100, top_k=3", "top_k"),
        ("query, filters=None, count=False, rows=3", "rows"),
        ("query, *, similarity_top_k", "similarity_top_k"),
        ("*queries, top_k=3", "top_k"),
        ("query, top_k=3, k=5", "k"),
        ("query, filters=None, *, k, limit=3", "k"),
    ],
)
def test_k_goes_by_name_to_a_count(parameters, name):
    assert call_of(having(parameters)) == (["q"], {name: 10})


@pytest.mark.parametrize(
    "parameters",
    [
        "query, k",
        "query, k, /",
        "query, n=3, top_k=50",
        "query, hits=10, limit=1000",
        "query, top_k=None, limit=5",
        "query, limit=float('inf')",
        "query, wanted, limit=100",
        "query, wanted=5",
        "query, wanted=None",
        "query, wanted=UNSET",
        "query, wanted: 'Optional[int]' = None",
        "query, wanted: str | int = 'all'",
        "query, wanted=5, size=512",
        "query, per_page=20",
        "query, final_k=5, top_k=50",
        "query, rerank_top_n=5, similarity_top_k=50",
        "query, n_final=5, limit=100",
        "query, max_ids=20",
        "query, *args",
        "*args, **kwargs",
    ],
)
def test_a_second_parameter_that_is_a_count_keeps_k(parameters):
    assert call_of(having(parameters)) == BY_POSITION


@pytest.mark.parametrize(
    "second",
    [
        *("filters=None", "filters", "where=None", "scope=None", "chat_history=None", "user_id=0", "page=1"),
        *("x='a'", "x=True", "x=0.5", "x={}", "x=()", "x: str", "x: Optional[dict] = None", "x: 'list[int]' = None"),
        *("filters=None, **kwargs", "filters=None, count=True"),
    ],
)
def test_k_never_goes_to_what_is_plainly_no_count(second):
    with pytest.raises(UserCodeError, match=r"app:search .* not a count.*def search\(query, k\)"):
        call_of(having(f"query, {second}"))


def test_a_positional_only_count_is_reached_through_the_defaults():
    assert call_of(having("query, mode='fts', top_k=3, /")) == (["q", "fts", 10], {})
    with pytest.raises(UserCodeError, match="missing a required argument"):
        call_of(having("query, mode, top_k, /"))


def test_the_second_parameter_is_then_an_option_or_the_scope():
    assert call_of(having("query, filters=None, top_k=3"), filters="x") == (["q"], {"filters": "x", "top_k": 10})
    assert call_of(having("query, pool, top_k=3"), pool=50) == (["q"], {"pool": 50, "top_k": 10})
    scoped = call_of(having("query, scope=None, limit=3"), Request("q", ("hr",)))
    assert scoped == (["q"], {"scope": ["hr"], "limit": 10})


@pytest.mark.parametrize("parameters", ["query, k, limit=3", "query, n, limit=3", "query, wanted=5, limit=3"])
def test_a_count_that_the_options_set_stays_an_option(parameters):
    assert call_of(having(parameters), limit=50) == (["q", 10], {"limit": 50})


@pytest.mark.parametrize("parameters", ["query, top_k", "query, filters=None, top_k=3", "query, *, top_k, **more"])
def test_setting_the_parameter_of_k_is_refused(parameters):
    with pytest.raises(ConflictError, match=r"top_k .*--rag-k"):
        call_of(having(parameters), top_k=5)


def test_batches():
    assert call_of(having("queries, filters=None, top_k=3"), batches=True) == ([["q"]], {"top_k": 10})
    with pytest.raises(UserCodeError, match=r"def search_batch\(queries, k\)"):
        call_of(having("queries, filters=None"), batches=True)


def test_partials_methods_and_decorators_that_pass_everything_on():
    search = having("query, filters=None, top_k=3")

    class Store:
        def search(self, query, filters=None, top_k=3): ...

        __call__ = search

    passing_on = wraps(search)(lambda *args, **kwargs: None)
    partials = [partial(search, filters={}), partial(search, top_k=5), partial(Store.search, Store())]
    for function in (*partials, Store().search, Store(), passing_on, cache(search)):
        assert call_of(function) == (["q"], {"top_k": 10})
    assert call_of(partial(having("query, wanted=5, limit=3"), limit=50)) == BY_POSITION


def test_decorators_that_change_the_signature():
    assert call_of(wraps(having("query, filters=None, top_k=3"))(lambda query, k: None)) == BY_POSITION
    assert call_of(wraps(having("connection, query: str, limit=3"))(lambda *args: None)) == BY_POSITION


def test_a_run_gives_k_to_top_k(project):
    code = "def search(query, filters=None, top_k=3): return ['a', f'{filters} {top_k}']"
    project.suite([case("q")], code=code)
    assert project.run(*NO_HEALTH).report["cases"][0]["hits"] == ["a", "None 10"]


def test_the_properties_call_a_retriever_in_the_same_way():
    calls = set()

    def build(passages):
        def search(query, filters=None, top_k=3):
            calls.add((filters, top_k))
            return [passage.id for passage in passages][:top_k]

        return search

    top_k_is_a_prefix(build, examples=1)
    assert calls >= {(None, 1), (None, 4)}
    assert {filters for filters, _ in calls} == {None}
