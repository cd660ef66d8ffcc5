"""rag_describe."""

from unittest.mock import Mock

import pytest

from pytest_ragcheck import Branch, Description, InputError, evaluate
from pytest_ragcheck.core.errors import BadValueError, ReplyError
from pytest_ragcheck.core.hits import Request
from pytest_ragcheck.retrievers.cache import ResponseCache, SharedCache
from pytest_ragcheck.retrievers.live import LiveSystem
from pytest_ragcheck.retrievers.searcher import Searcher
from pytest_ragcheck.retrievers.systems import Profile, Variant

from project import case


def describing(description):
    def search(query, k, mode="both"):
        return ["a"]

    search.rag_describe = lambda options: description
    return search


def test_a_description_reaches_the_report_and_its_functions_are_called():
    calls = []
    description = Description(
        name="ours",
        corpus=({"id": id, "text": f"text of {id}"} for id in "ab"),
        branches={"one": Branch({"mode": "x"}, kind="other"), "two": {"mode": "y"}},
        notes=["a remark"],
        check=lambda options: calls.append(("check", options.get("mode"))),
        prepare=lambda options: calls.append(("prepare", options.get("mode"))),
        forget=lambda timed: calls.append(("forget", timed)),
    )
    report = evaluate([case("q")], describing(description))
    assert (report.retriever, report.notes, report.cases[0].hits[0].text) == ("ours", ("a remark",), "text of a")
    modes = (None, "x", "y")
    assert calls == [*(("check", mode) for mode in modes), *(("prepare", mode) for mode in modes), ("forget", False)]


@pytest.mark.extras
def test_a_database_that_it_names_is_checked(tmp_path):
    report = evaluate([case("q")], describing(Description(databases={"main": str(tmp_path)})))
    assert (report.checks[0].name, report.checks[0].status) == ("index_coverage", "failed")
    assert "main has no LanceDB table" in report.checks[0].message


@pytest.mark.parametrize(
    ("description", "kind", "message"),
    [
        ({"name": "ours"}, ReplyError, "pytest_ragcheck.Description"),
        (Description(corpus="corpus.jsonl"), InputError, "give a list of passages"),
        (Description(branches=["fts"]), BadValueError, "branches .* mapping"),
        (Description(branches={"fts": "mode=fts"}), InputError, "needs its options as a mapping"),
        (Description(branches={"fts": {"mod": "fts"}}), InputError, "the branch fts: .* did you mean 'mode'"),
        (Description(databases=["data"]), BadValueError, "databases .* mapping"),
        (Description(databases={"main": 3}), BadValueError, "main is 3"),
        (Description(corpus=map(int, "x")), InputError, "its corpus cannot be read: ValueError"),
        (Description(forget=lambda timed: 1 / 0), InputError, "cannot forget its results"),
        (Description(prepare=lambda options: 1 / 0), InputError, "cannot prepare .*ZeroDivisionError"),
    ],
)
def test_a_bad_description_is_a_clear_error(description, kind, message):
    with pytest.raises(kind, match=message):
        evaluate([case("q")], describing(description))


def test_an_object_that_answers_to_any_name_describes_nothing():
    assert evaluate([case("q")], Mock(search_batch=None, search=lambda query, k: ["a"])).passed


@pytest.mark.parametrize(
    ("search", "passed", "takes_offset"),
    [
        (lambda query, k, offset=0: [], [], True),
        (lambda query, offset=0, limit=10: [], [], True),
        (lambda query, k, **options: [], [], False),
        (lambda query, k, offset=0, /: [], [], False),
        (lambda query, k, offset=0: [], ["offset"], False),
    ],
)
def test_only_a_parameter_named_offset_takes_an_offset(search, passed, takes_offset):
    profile = Searcher(search, {}, passed=passed).profile
    assert profile.takes_offset is Profile.from_json(profile.to_json()).takes_offset is takes_offset


@pytest.mark.parametrize("shared", [False, True])
def test_each_page_is_retrieved_once_and_kept_apart(tmp_path, shared):
    offsets = []

    def search(query, offset=0, limit=10):
        offsets.append(offset)
        return [str(number) for number in range(offset, offset + limit)]

    cache = SharedCache(tmp_path) if shared else ResponseCache()
    system = LiveSystem(Searcher(search, {}), cache, None, 1, None)
    pages = []
    for options in ({}, {"offset": 10}, {}, {"offset": 10}):
        variant = Variant("full", system, 2, {}).changed("a page", options)
        system.check(variant.options)
        pages.append([hit.id for hit in system.search([Request("q")], variant)[0].hits])
    if shared:
        cache.close()
    assert (pages, offsets) == ([["0", "1"], ["10", "11"]] * 2, [0, 10])
