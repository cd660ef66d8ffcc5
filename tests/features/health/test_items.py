"""Health checks as test items."""

import pytest

from pytest_ragcheck.features.health.feature import CHECKS

from project import case

CASES = [case(f"q{n}", f"d{n}") for n in range(8)]


def rankings(hits):
    return {f"q{n}": hits(n) for n in range(8)}


def test_a_check_that_lacks_its_input_is_a_skip_that_says_what_it_needs(project):
    project.suite(CASES, rankings(lambda n: [f"d{n}"]))
    result = project.run("-v")
    assert result.code == 0
    assert [each["name"] for each in result.report["checks"]] == list(CHECKS)
    for name, need in {"index_coverage": "--rag-lancedb", "self_retrieval": "--rag-corpus", "ties": "scores"}.items():
        assert (result.items[f"test_health[{name}]"], result.check(name)["status"]) == ("skipped", "not_checked")
        assert need in result.check(name)["message"]
    assert f"health checks made {len(project.calls()) - 8} probes" in result.text


def test_probes_are_bounded_and_seeded(project):
    project.suite([case(f"q{n}") for n in range(1000)], {f"q{n}": ["a", f"x{n}"] for n in range(1000)})
    asked = [(project.run("-m", "rag_health").report["probes"], project.calls()) for _ in range(2)]
    assert asked[0] == asked[1]
    assert asked[0][0] == len(asked[0][1]) - 1000 == 30 + 16


@pytest.mark.parametrize(
    ("settings", "outcome"), [("", "failed"), ('advisory = ["ties"]', "advisory"), ('off = ["ties"]', None)]
)
def test_constant_scores_fail_unless_the_settings_say_otherwise(project, settings, outcome):
    project.suite([case("q")], {"q": [["a", 1], ["b", 1]]}, settings=f"[health]\n{settings}")
    result = project.run()
    assert {each["name"]: each["status"] for each in result.report["checks"]}.get("ties") == outcome
    assert result.code == (outcome == "failed")


def test_gold_that_only_a_tie_keeps_in_the_top_k(project):
    project.suite([case("q")], {"q": [["x", 2], ["a", 1], ["b", 1]]})
    assert "only by a tie in 1 case: q" in project.run("--rag-k=2").check("ties")["message"]
    assert project.run("--rag-k=3").check("ties")["status"] == "passed"


@pytest.mark.parametrize(
    ("hits", "status"),
    [
        (lambda n: [[f"d{n}", 0.1], ["x", 0.2], ["y", 0.3]], "advisory"),
        (lambda n: [["x", 0.1], ["y", 0.2], [f"d{n}", 0.3]], "failed"),
        (lambda n: [[f"d{n}", 0.3], ["x", 0.1], ["y", 0.2]], "failed"),
    ],
    ids=["distances", "worst first", "unsorted"],
)
def test_rising_scores(project, hits, status):
    project.suite(CASES, rankings(hits))
    assert project.run().check("score_order")["status"] == status


@pytest.mark.parametrize("returned", [4, 30])
def test_a_retriever_that_ignores_k_is_advised(project, returned):
    project.suite(
        CASES, code=f"def search(query, k): return ['d' + query[1]] + [query + str(n) for n in range({returned})]"
    )
    result = project.run()
    assert (result.code, result.check("depth")["status"]) == (0, "advisory")
    assert "ignores k" in result.text


def test_a_pool_without_distractors_is_advised(project):
    project.suite(CASES, rankings(lambda n: [f"d{n}"]), settings='[health]\noff = ["self_retrieval"]')
    project.write("corpus.jsonl", [{"id": f"d{n}", "text": "some words of a passage here"} for n in range(8)])
    result = project.run("--rag-corpus=corpus.jsonl")
    assert (result.code, result.check("distractors")["status"]) == (0, "advisory")
    assert "no distractors" in result.text
    assert "hardly larger than k" in result.text


def test_a_branch_that_raises_is_not_alive(project):
    code = "def search(query, k, mode=None): return 1 / 0 if mode == 'fts' else ['d' + query[1]]"
    project.suite(CASES, code=code)
    assert project.run("--rag-branch=text:mode=fts").failed == {"test_health[branch_alive]", "test_health[fusion_loss]"}


def test_the_last_of_three_branches_may_be_the_one_that_raises(project):
    code = "def search(query, k, mode=None): return 1 / 0 if mode == 'c' else ['d' + query[1:]]"
    project.suite([case(f"q{n}", f"d{n}") for n in range(12)], code=code)
    result = project.run(*(f"--rag-branch={name}:mode={name}" for name in "abc"))
    assert "the c branch fails when it runs alone" in result.check("branch_alive")["message"]


def test_a_hit_called_nothing_is_told_from_no_hit(project):
    code = "calls = []\ndef search(query, k):\n    calls.append(k)\n    return ['a', 'nothing'][: len(calls)]"
    project.suite([case("q")], code=code)
    assert "1 of 1 query got another answer" in project.run().check("repeatable")["message"]
