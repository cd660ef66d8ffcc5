"""A rival's `set` and a sweep's key fail if they change no ranking, as an ablation does."""

import itertools

import pytest

from plain import check_of, evaluate_alone
from project import case

CASES = [case(f"q{n}", origin="easy" if n < 20 else "hard") for n in range(24)]


def search(query, k, rerank=False, **ignored):
    """Reranking changes the last case alone."""
    return ["b", "a"] if rerank and query == "q23" else ["a", "b"]


def other(query, k, rerank=False, **ignored):
    return [*search(query, k, rerank), "c"]


def rival(retriever, its_set, **settings):
    systems = {"r": {"set": its_set, "expect": "R@1 within 0.1"} | ({"retriever": retriever} if retriever else {})}
    return check_of(evaluate_alone(CASES, search, systems=systems, **settings), "system")


@pytest.mark.parametrize("retriever", [None, search, other], ids=["unnamed", "the same", "another"])
def test_a_rivals_set_must_change_a_ranking(retriever):
    check = rival(retriever, {"re_rank": True})
    assert (check.status, check.message.split("\n")[0]) == ("failed", "re_rank=true changed no ranking of 24")
    assert rival(retriever, {"re_rank": True, "k": 1}, k=5).status == "failed"
    assert rival(retriever, {"rerank": True}).status == "passed"


def test_a_rival_may_go_back_to_a_default_or_repeat_an_option():
    assert rival(search, {"rerank": False}, options={"rerank": True}).status == "passed"
    assert rival(other, {"rerank": False, "k": 3}).status == "passed"
    assert rival(other, {"rerank": True}, options={"rerank": True}).status == "passed"


def test_an_option_that_a_rival_cannot_do_without_is_not_idle():
    def required(query, k, *, region):
        return ["a"]

    def checked(query, k, region=None):
        if region is None:
            raise PermissionError("no region")
        return ["a"]

    assert [rival(each, {"region": "eu"}).status for each in (required, checked)] == ["passed", "passed"]


@pytest.mark.parametrize("lapse", [lambda: ["x"], lambda: 1 / 0], ids=["another answer", "an error"])
def test_one_lapse_is_not_taken_for_a_change(lapse):
    calls_without = itertools.count()

    def erratic(query, k, **options):
        return lapse() if not options and next(calls_without) == 0 else ["a"]

    check = rival(erratic, {"rerank": True})
    assert (check.status, "vary by themselves" in check.message) == ("failed", True)


@pytest.mark.parametrize(("key", "status"), [("re_rank", "failed"), ("rerank", "passed")])
def test_a_sweep_must_change_a_ranking_of_some_origin(key, status):
    report = evaluate_alone(CASES, search, sweeps={key: [False, True]})
    assert [(each.name, each.status) for each in report.measurements] == [
        (f"{key}-easy", status),
        (f"{key}-hard", status),
    ]
    assert report.passed == (status == "passed")


def test_an_early_lapse_does_not_hide_a_later_change():
    calls_with = itertools.count()

    def erratic(query, k, rerank=False):
        return ["x"] if rerank and next(calls_with) == 0 else search(query, k, rerank)

    report = evaluate_alone(CASES, erratic, ablations={"reranked": {"set": {"rerank": True}}})
    assert check_of(report, "ablation").status == "passed"
