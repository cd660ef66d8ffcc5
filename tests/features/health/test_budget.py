"""What the health checks cost: [health] calls and set, stopping early, and branches that come with the hits."""

import random

import pytest

from pytest_ragcheck import InputError
from pytest_ragcheck.features.health.feature import CHECKS

from library import CASES, CORPUS, engine, examined, leads, sound

pytestmark = pytest.mark.slow

lossy = engine(CORPUS[:200])


class Counted:
    def __init__(self, search=sound):
        self.calls = []
        self._search = search

    def search(self, query, k, scope=None, mode=None, rerank=True):
        self.calls.append((query, k, scope, mode, rerank))
        return [hit for hit in self._search(query, 300) if not scope or hit["collection"] in scope][:k]


@pytest.mark.parametrize("calls", [0, 1, 30, 100, 400])
@pytest.mark.parametrize("search", [sound, lossy], ids=["sound", "lossy"])
def test_no_more_probes_are_sent_than_calls_allows(search, calls):
    retriever = Counted(search)
    branches = {"fts": {"mode": "fts"}, "vector": {"mode": "vector"}}
    report, checks = examined(retriever, k=5, branches=branches, health={"calls": calls})
    assert len(retriever.calls) - len(CASES) == report.probes <= calls
    if calls < 30:
        assert checks["self_retrieval"].status == "not_checked"
        assert "raise [health] calls" in checks["self_retrieval"].message
    if search is sound:
        assert report.passed, str(report)


def test_a_small_budget_finds_a_large_fault_and_says_what_it_can_find():
    assert leads(examined(lossy, health={"calls": 100})[1]) == {"self_retrieval": "missing_rows"}
    shares = []
    for calls in (100, 1000):
        report, checks = examined(sound, health={"calls": calls})
        shares.append(checks["self_retrieval"].data["smallest_loss"])
        assert f"can find a loss of {shares[-1]:.0%} of the passages" in report.summary(verbose=True)
    assert shares[0] > 3 * shares[1]


def test_the_loss_that_the_summary_names_is_found():
    off = {"off": [name for name in CHECKS if name != "self_retrieval"], "calls": 300}
    share = examined(sound, None, health=off)[1]["self_retrieval"].data["smallest_loss"]
    found = 0
    for seed in range(20):
        lost = {each["id"] for each in random.Random(seed).sample(CORPUS, round(share * len(CORPUS)))}

        def search(query, k, lost=lost):
            return [hit for hit in sound(query, 2 * k) if hit["id"] not in lost][:k]

        found += not examined(search, None, health=off | {"seed": seed})[0].passed
    assert found >= 18


def test_a_clear_result_ends_the_probes_early():
    assert examined(sound)[0].probes < 320
    assert examined(lambda query, k: CORPUS[:k])[0].probes < 130


def test_a_verdict_does_not_depend_on_which_other_checks_run():
    _, together = examined(lossy, health={"calls": 200})
    for name in ("self_retrieval", "passage_end", "duplicates"):
        others = [other for other in CHECKS if other not in (name, "self_retrieval", "depth")]
        _, alone = examined(lossy, health={"calls": 200, "off": others})
        assert alone[name].message.split("\n")[0] == together[name].message.split("\n")[0]


def test_set_gives_its_options_to_every_probe_and_to_no_case():
    retriever = Counted()
    report, _ = examined(retriever, branches={"fts": {"mode": "fts"}}, health={"set": {"rerank": False}})
    assert report.passed
    assert sorted(query for query, *_, rerank in retriever.calls if rerank) == sorted(case["query"] for case in CASES)
    assert "health checks probed with rerank=false" in str(report)


def test_probes_under_set_are_not_compared_with_the_cases():
    def search(query, k, rerank=True):
        return [hit["id"] for hit in sound(query, k + 1)][rerank:][:k]

    _, checks = examined(search, health={"set": {"rerank": False}})
    assert [checks[name].status for name in ("depth", "repeatable", "control")] == ["passed", "passed", "failed"]


@pytest.mark.parametrize(
    ("health", "message"),
    [
        ({"calls": -1}, "calls"),
        ({"set": "rerank"}, "must be a table"),
        ({"set": {"k": 3}}, "k cannot be set for probes"),
        ({"set": {"rernk": False}}, r"\[health\] set: .*did you mean 'rerank'"),
    ],
)
def test_bad_settings(health, message):
    with pytest.raises(InputError, match=message):
        examined(Counted(), health=health)


def carrying(other):
    def search(query, k, mode=None):
        assert mode is None
        return {"hits": sound(query, k), "branches": {"bm25": sound(query, 50), "other": other(query, 50)}}

    return search


@pytest.mark.parametrize("cases", [CASES, None], ids=["cases", "no cases"])
def test_branches_that_come_with_the_hits_need_no_flag_and_no_call(cases):
    report, checks = examined(carrying(lambda query, k: sound(query, 5)), cases, branches={"bm25": {"mode": "bm25"}})
    assert checks["branch_alive"].message.startswith("the bm25 branch is alive; the other branch is alive")
    assert report.probes == examined(sound, cases)[0].probes

    _, checks = examined(carrying(lambda query, k: []), cases)
    assert leads(checks) == {"branch_alive": "dead_index"}
    assert checks["branch_alive"].message.startswith("the other branch returns nothing")


def test_a_stage_that_was_better_than_the_final_hits():
    def search(query, k):
        fused = [hit["id"] for hit in sound(query, 10)]
        final = fused
        if query.startswith("about"):
            final = fused[::-1]
        return {"hits": final[:k], "stages": {"fused": fused, "reranked": final}}

    _, checks = examined(search)
    assert checks["fusion_loss"].message.startswith("the stage fused has R@5 1.000, and the final hits 0.")


def test_a_declared_branch_that_only_some_responses_carry_is_run_alone():
    def search(query, k, mode=None):
        if mode:
            return []
        carried = {"bm25": sound(query, k), "vector": sound(query, 3)} if query == CASES[0]["query"] else {}
        return {"hits": sound(query, k), "branches": carried}

    _, checks = examined(search, branches={"bm25": {"mode": "bm25"}})
    assert checks["branch_alive"].message.startswith("the bm25 branch returns nothing")
    assert checks["branch_alive"].data["missing"][0].startswith("the vector branch in 39 of 40 responses")


def test_a_passage_is_not_lost_for_want_of_room_for_its_second_try():
    def needs_a_long_query(query, k):
        return sound(query, k)[::-1] if len(query.split()) == 30 else sound(query, k)

    _, checks = examined(carrying(needs_a_long_query))
    assert "by their first words alone" in checks["self_retrieval"].message
    assert "passages from their own words" not in checks["self_retrieval"].message


def test_a_branch_that_was_never_asked_is_not_called_alive():
    _, checks = examined(Counted(), branches={"fts": {"mode": "fts"}}, health={"calls": 0})
    assert checks["branch_alive"].status == "not_checked"
