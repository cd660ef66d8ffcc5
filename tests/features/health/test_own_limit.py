"""Limits that a user's own retriever states."""

import json

import pytest
from libraries import check_of, run

from pytest_ragcheck import Description
from pytest_ragcheck.core.errors import BadValueError
from pytest_ragcheck.retrievers.searcher import Searcher
from pytest_ragcheck.retrievers.systems import Profile

from project import case

pytestmark = pytest.mark.slow


class Mine:
    def __init__(self, limit=3, heeds_k=False):
        self.limit, self.heeds_k = limit, heeds_k

    def search(self, query, k):
        return list("abcdefghijklmnop")[: k if self.heeds_k else self.limit]

    def rag_describe(self, options):
        return Description(limits={"TOP_K in config.py": self.limit})


def test_a_function_is_skipped():
    assert check_of(run(lambda query, k: ["a"], [case("q")], ["own_limit"]), "own_limit").status == "not_checked"


def test_a_limit_of_k_or_more_passes_and_is_not_said_to_ignore_k():
    report = run(Mine(12), [case(f"q{n}") for n in range(8)], ["own_limit", "depth"])
    assert [check.status for check in report.checks] == ["passed", "passed"]


def test_a_retriever_that_heeds_k_past_its_limit_is_not_production():
    report = run(Mine(3, True), [case("q")], ["own_limit"])
    assert not report.passed
    assert "not those of production" in check_of(report, "own_limit").message


def test_a_limit_must_be_a_count():
    with pytest.raises(BadValueError, match="limits"):
        run(Mine("3"), [case("q")])


def test_a_limit_under_k_fails():
    finding = check_of(run(Mine(), [case("q")], ["own_limit"]), "own_limit")
    assert finding.status == "failed"
    assert "TOP_K in config.py is 3, which is under k=10" in finding.message


def test_limits_cross_to_another_process():
    profile = Searcher(Mine(), {}).profile
    (limit,) = Profile.from_json(json.loads(json.dumps(profile.to_json()))).limits
    assert (limit, limit.value) == (profile.limits[0], 3)
