"""Ablations and sweeps."""

import pytest

from pytest_ragcheck import evaluate
from pytest_ragcheck.features.health.feature import CHECKS

from plain import check_of, evaluate_alone
from project import NO_HEALTH, XDIST, case

CASES = [case(f"q{n}", origin="expert") for n in range(8)]
# Without the boost, q0 to q3 lose their gold and q7 finds its own.
SEARCH = """
    def search(query, k, boost=1, margin=1, name=""):
        found = query != "q7" if boost else query > "q3"
        return (["a"] if found else []) + [query + str(k)]
"""
GATE = 'gates = ["R@5 >= 0.5"]\n'


def test_an_ablation_is_set_beside_the_full_system(project):
    project.suite(CASES, code=SEARCH, settings=GATE)
    result = project.run("--rag-ablate=no_boost", "--rag-ablate=both:boost=0,name=x", "-v", *NO_HEALTH)
    cohort = result.report["variants"]["no_boost"]["cohorts"]["expert"]
    assert (result.code, cohort["measures"]["R@5"], cohort["change"]["mean"]) == (0, 0.5, -0.375)
    assert (cohort["won"], cohort["lost"]) == (["q7"], ["q0", "q1", "q2", "q3"])
    assert cohort["change"]["p_corrected"] == 2 * cohort["change"]["p"] == 0.75
    assert "no_boost lost 4: q0, q1, q2 and 1 more" in result.text


def test_an_ablation_that_changes_no_ranking_fails(project):
    project.suite(CASES, code=SEARCH, settings=GATE)
    result = project.run("--rag-ablate=zero_margin", *NO_HEALTH)
    assert result.failed == {"test_ablation[zero_margin]"}
    assert "changed no ranking" in result.text


def ablate(answer):
    """The verdict of no_boost, and how many calls it took. `answer` gets the call's number, from 0, and the boost."""
    calls = []

    def search(query, k, boost=1):
        calls.append(query)
        return answer(len(calls) - 1, boost)

    (check,) = evaluate(CASES, search, ablations={"no_boost": {}}, health={"off": list(CHECKS)}).checks
    return check, len(calls)


@pytest.mark.parametrize("erratic", [0, 7, 8, 15])
def test_one_erratic_answer_does_not_pass_an_idle_ablation(erratic):
    check, calls = ablate(lambda call, boost: ["a"] if call == erratic else ["a", "b"])
    assert (check.status, calls) == ("failed", 16 + 2)
    assert f"when asked again, q{erratic % 8} had the same ranking with and without it" in check.message


def test_nor_does_a_retriever_that_gets_worse_between_the_runs():
    check, calls = ablate(lambda call, boost: ["a"] if call >= 8 else ["a", "b"])
    assert (check.status, calls) == ("failed", 16 + 10)


def test_a_real_change_is_confirmed_by_two_calls():
    check, calls = ablate(lambda call, boost: ["a", "b"] if boost else ["a"])
    assert (check.status, calls) == ("passed", 16 + 2)


def test_an_erratic_answer_does_not_hide_a_real_change():
    # The fourth case alone depends on the boost. Its ablated call is number 11, and 19 when it is asked again.
    check, calls = ablate(lambda call, boost: ["a"] if call == 0 or (call in (11, 19) and not boost) else ["a", "b"])
    assert (check.status, calls) == ("passed", 16 + 4)


@pytest.mark.parametrize("broken", [16, 17])
def test_an_error_confirms_no_change(broken):
    def answer(call, boost):
        if call == broken:
            raise ValueError("the service is down")
        return ["a", "b"] if boost else ["a"]

    check, _ = ablate(answer)
    assert check.status == "failed"
    assert "could not be confirmed" in check.message
    assert "the service is down" in check.message


@pytest.mark.parametrize(
    ("expect", "holds"),
    [
        ("expert: R@5 drops >= 0.375", True),
        ("expert: R@5 drops >= 0.4", False),
        ("R@5 rises >= 0.01", False),
        ("R@5 within 0.4", True),
        ("R@5 within <= 0.3", False),
        ("manual_adversarial: R@5 within 1", False),
    ],
)
def test_expectations(project, expect, holds):
    project.suite(CASES, code=SEARCH, settings=f'[ablations.no_boost]\nexpect = "{expect}"')
    assert project.run("--rag-ablate=no_boost", "-m", "rag_ablation").code == (not holds)


def test_a_cohort_too_small_for_the_effect_is_said_to_be(project):
    project.suite(CASES, code=SEARCH, settings='[ablations.no_boost]\nexpect = "R@5 drops >= 0.02"')
    assert "too small to show a change of 0.02" in project.run("-v", "-m", "rag_ablation").text


@pytest.mark.parametrize("lost", range(1, 14))
def test_too_small_never_stands_under_a_significant_p(tmp_path, lost):
    """A change of 0.02 is beyond 20 cases however many of them move, but from six on they have shown a larger one."""

    def search(query, k, boost=1):
        return ["a"] if boost or int(query) >= lost else ["x"]

    cases = [case(str(n)) for n in range(20)]
    settings = {"baseline": tmp_path / "b.jsonl", "tolerance": {"drop": 0.02}}
    ablations = {"no_boost": {"expect": "R@5 drops >= 0.02"}}
    ablation = check_of(
        evaluate_alone(cases, search, ablations=ablations, update_baseline=True, **settings), "ablation"
    )
    baseline = check_of(evaluate_alone(cases, search, options={"boost": 0}, **settings), "baseline")
    assert (baseline.data["p"] < 0.05) == (lost >= 6)
    for check in (ablation, baseline):
        assert ("too small" in check.message) == (lost < 6)


def test_errors_cannot_satisfy_an_expected_drop(project):
    code = "def search(query, k, boost=1): return ['a'] * int(1 / boost)"
    project.suite(CASES, code=code, settings='[ablations.no_boost]\nexpect = "R@5 drops >= 0.1"')
    assert project.run(*NO_HEALTH).failed == {"test_ablation[no_boost]"}


@pytest.mark.parametrize("how", [(), XDIST], ids=str)
def test_a_sweep_really_requests_each_depth(project, how):
    project.suite(CASES, {each["id"]: list("wxyza") for each in CASES})
    result = project.run("--rag-sweep=k=3,5,20", "-m", "expert", *how)
    recall = {
        name: each["cohorts"]["expert"]["measures"].get("R@5") for name, each in result.report["variants"].items()
    }
    assert (result.code, recall) == (0, {"k=3": None, "k=5": 1, "k=20": 1})
    confirming_a_change = [("q0", 3), ("q0", 10)]
    assert sorted(project.calls()) == sorted(
        [(each["id"], k) for each in CASES for k in (3, 5, 10, 20)] + confirming_a_change
    )
    assert "sweeps on expert (n=8)" in result.text
