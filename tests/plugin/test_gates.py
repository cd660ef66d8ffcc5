import pytest

from project import NO_HEALTH, XDIST, case

GATE = "test_gate[expert-R@5]"
CASES = [case(f"e{n}", origin="expert", tags=["easy"] * (n < 2)) for n in range(4)]
CASES.append(case("m0", origin="manual_adversarial"))
RANKINGS = {"e0": ["a"], "e1": ["x", "a"], "e2": ["x"], "e3": [], "m0": ["y", "a"]}
SHUFFLE = """
import random
def pytest_collection_modifyitems(items):
    random.Random(3).shuffle(items)
"""


@pytest.mark.slow
@pytest.mark.parametrize(("bound", "code", "outcome"), [(0.5, 0, "passed"), (0.6, 1, "failure")])
@pytest.mark.parametrize("how", ["serial", "-n 2", "-k test_gate", "-m expert", "--lf", "-x", "shuffled"])
def test_a_gate_has_one_value_however_it_is_run(project, how, bound, code, outcome):
    project.suite(CASES, RANKINGS)
    if how == "shuffled":
        project.write("conftest.py", SHUFFLE)
    if how == "--lf":
        project.run("--rag-gate=expert: R@5 >= 0.9", "--rag-gate=R@5 >= 0.1")
    result = project.run(f"--rag-gate=expert: R@5 >= {bound}", *(how.split() if how.startswith("-") else ()))
    assert (result.code, result.items[GATE], result.check("expert-R@5")["value"]) == (code, outcome, 0.5)
    assert result.failed <= {GATE}
    assert not code or "R@5 = 0.500, under 0.6 (n=4)" in result.messages[GATE]
    assert how != "--lf" or list(result.items) == [GATE]


@pytest.mark.slow
@pytest.mark.parametrize(
    "how", [(), XDIST, pytest.param(("-n", "2", "--rag-concurrency=3"), marks=pytest.mark.slow)], ids=str
)
def test_each_query_is_retrieved_once(project, how):
    twin = {"id": "twin", "query": "e0", "gold": "a"}
    project.suite([*CASES, twin], RANKINGS, settings='gates = ["R@5 >= 0.1", "expert: R@1 >= 0.1"]')
    project.write("test_mine.py", "def test_it(rag_result, rag_run): assert rag_run.mean('R@5') == 4 / 6")
    result = project.run(*NO_HEALTH, *how, ".")
    assert result.code == 0
    assert sorted(project.calls()) == [(query, 10) for query in RANKINGS]


def test_an_exception_never_raises_a_mean(project):
    project.suite(CASES, RANKINGS | {"e2": "raise", "e3": "raise"})
    gates = ["expert: R@5 >= 0.1", "R@1 <= 0.9", "easy: R@5 >= 1"]
    result = project.run(*(f"--rag-gate={gate}" for gate in gates), "--rag-advisory=expert: R@1 >= 0", *NO_HEALTH)
    assert result.failed == {"test_case[e2]", "test_case[e3]", GATE, "test_gate[all-R@1]", "test_gate[expert-R@1]"}
    assert (result.mean("R@5", "expert"), result.report["cohorts"]["expert"]["n"]) == (0.5, 4)
    assert "ConnectionError: the service is down" in result.messages["test_case[e2]"]


def test_errors_fail_a_run_that_selected_only_health_checks(project):
    project.suite(CASES, {**dict.fromkeys(RANKINGS, "raise"), "e0": ["a"]})
    result = project.run("-m", "rag_health")
    assert result.code == 1
    assert "the retriever met an error on 4 cases" in result.text


def test_a_covered_miss_passes_and_is_shown(project):
    project.suite(CASES, RANKINGS)
    result = project.run("--rag-gate=expert: R@5 >= 0.5", "-v")
    assert (result.code, result.items["test_case[e2]"]) == (0, "passed")
    for part in ("test_case[e2] MISSED", "2 missed", "query: e2", "gold:  a", "got:   1. x", "got:   nothing"):
        assert part in result.text


@pytest.mark.parametrize(
    "args",
    [
        (),
        ("--rag-gate=expert: R@5 >= 0.5", "-k", "not test_gate"),
        ("--rag-gate=expert: R@5 >= 0.5", "--deselect", f"cases.jsonl::{GATE}"),
        ("--rag-gate=R@5 >= 0.5", "-m", "expert"),
        ("--rag-gate=expert: R@5 <= 0.9",),
        ("--rag-gate=easy: R@5 >= 0.5",),
    ],
    ids=["no gate", "-k", "--deselect", "-m", "upper bound", "another cohort"],
)
def test_only_a_selected_lower_bound_excuses_a_miss(project, args):
    project.suite(CASES, RANKINGS)
    result = project.run(*args)
    assert (result.code, result.failed) == (1, {"test_case[e2]", "test_case[e3]"})
    assert len(args) < 2 or "deselected  1 gate check" in result.text


def test_an_advisory_gate_warns_and_covers(project):
    project.suite(CASES, RANKINGS)
    result = project.run("--rag-advisory=expert: R@5 >= 0.9", "-W", "error")
    assert (result.code, result.check("expert-R@5")["status"]) == (0, "advisory")
    assert "AdvisoryWarning: expert: R@5 = 0.500" in result.text


def test_an_empty_cohort_fails_its_gate(project):
    project.suite([case("e0"), {"query": "e2", "unanswerable": True, "tags": ["none"]}], RANKINGS)
    result = project.run("--rag-gate=expert: R@5 >= 0", "--rag-gate=none: R@5 <= 1")
    assert result.failed == {GATE, "test_gate[none-R@5]"}


def test_an_unreachable_bound_is_explained(project):
    project.suite([case("e0", ["a", "b", "c"])], RANKINGS)
    message = project.run("--rag-gate=R@1 >= 0.9").messages["test_gate[all-R@1]"]
    assert "0.33 is the most that can be reached" in message
    assert "Success@1" in message


def test_a_bound_that_is_met_exactly_holds(project):
    project.suite([case(str(n), list("abcdefghij")) for n in range(3)], {"0": ["a"], "1": ["a", "b"], "2": []})
    assert project.run("--rag-gate=R@5 >= 0.1").code == 0


def test_two_gates_on_one_measure_have_their_own_items(project):
    project.suite(CASES, RANKINGS, settings='gates = ["expert: R@5 >= 0.1"]')
    result = project.run("--rag-gate=Expert: recall@5 >= 0.9")
    assert (result.items[GATE], result.items["test_gate[expert-R@5-2]"]) == ("passed", "failure")


def test_gates_only_carries_the_case_failures_in_one_item(project):
    project.suite([*CASES[:4], case("m0", origin="manual_adversarial", within=1)], RANKINGS)
    result = project.run("--rag-gates-only")
    assert result.failed == {"test_cases"}
    assert "3 of 5 cases failed" in result.messages["test_cases"]
    assert not any(name.startswith("test_case[") for name in result.items)
    gate = "--rag-gate=expert: R@5 >= 0.5"
    assert project.run("--rag-gates-only", gate, "-m", "expert").code == 0
    assert project.run("--rag-gates-only", gate, "-m", "manual_adversarial").code == 1


@pytest.mark.parametrize(
    "conftest",
    [
        "def pytest_runtest_setup(item):\n    if item.get_closest_marker('rag_gate'): pytest.skip('nightly only')",
        "@pytest.fixture(autouse=True, scope='session')\ndef database(): pytest.skip('no database')",
    ],
    ids=["hook", "fixture"],
)
def test_an_item_that_is_skipped_at_run_time_is_not_green(project, conftest):
    project.suite(CASES, RANKINGS)
    project.write("conftest.py", f"import pytest\n{conftest}")
    result = project.run("--rag-gate=expert: R@5 >= 0.9")
    assert (result.code, result.items[GATE]) == (1, "error")
