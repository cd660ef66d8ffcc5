import json

import pytest

from project import NO_HEALTH, case

CASES = [case(f"q{n}", origin="expert") for n in range(10)]
BEFORE = {f"q{n}": [f"x{n}", "a"] if n < 9 else ["z"] for n in range(10)}
ITEM = "test_baseline[expert]"
UPDATE = "--rag-update-baseline"


@pytest.fixture
def recorded(project):
    project.suite(CASES, BEFORE, settings='baseline = "baseline.jsonl"\n')
    assert project.run(UPDATE).code == 0
    return project


def stored(project):
    return (project.path / "baseline.jsonl").read_bytes()


@pytest.mark.slow
def test_the_file_is_sorted_and_the_same_under_xdist(recorded):
    first = stored(recorded)
    (recorded.path / "baseline.jsonl").unlink()
    recorded.write("cases.jsonl", CASES[::-1])
    assert recorded.run(UPDATE, "-n", "2").code == 0
    assert stored(recorded) == first
    assert [json.loads(line).get("id") for line in first.splitlines()] == [None, *BEFORE]


def test_format_1_is_read(project):
    project.suite([case("q")], {"q": ["x"]})
    record = {"id": "q", "origin": "unspecified", "ranks": {"a": 3}, "label": "e0bb3ca44d", "file": "cases.jsonl"}
    project.write("b.jsonl", [{"format": 1, "k": 10}, record])
    assert "a: rank 3 -> not in the top 10" in project.run("--rag-baseline=b.jsonl").text


def test_a_recorded_miss_is_covered_only_while_the_check_is_selected(recorded):
    assert recorded.run().code == 0
    assert recorded.run("-m", "not rag_baseline").failed == {"test_case[q9]"}


def test_a_loss_fails_though_the_mean_is_level(recorded):
    recorded.rankings(BEFORE | {"q0": ["new", "x0"], "q9": ["a"]})
    result = recorded.run()
    assert result.failed == {ITEM}
    for part in ("0.900 -> 0.900", "a: rank 2 -> not in the top 10", "now above it: new, x0", "gained: q9"):
        assert part in result.messages[ITEM]


def test_significance_excuses_nothing(recorded):
    recorded.rankings(BEFORE | {f"q{n}": [f"x{n}"] for n in range(5)})
    assert "p = 0.062" in recorded.run().messages[ITEM]


@pytest.mark.parametrize(
    ("tolerance", "code"),
    [("lost = 2", 0), ("lost = 1", 1), ("drop = 0.2", 0), ("drop = 0.1", 1), ("lost = 2\ndrop = 0.1", 1)],
)
def test_tolerance(recorded, tolerance, code):
    recorded.suite(
        CASES, BEFORE | {"q0": [], "q1": []}, settings=f'baseline = "baseline.jsonl"\n[tolerance]\n{tolerance}'
    )
    assert recorded.run().code == code


def test_gains_come_with_the_command_that_locks_them_in(recorded):
    recorded.rankings(BEFORE | {"q9": ["a"]})
    result = recorded.run()
    assert (result.code, result.check("expert")["gained"]) == (0, ["q9"])
    assert UPDATE in result.text


def test_changed_cases_are_told_from_regressions(recorded):
    recorded.suite(
        [case("q1", "x1", origin="expert"), *CASES[2:], case("new", origin="expert"), case("hard", origin="expert")],
        BEFORE | {"new": ["a"], "hard": []},
        settings='baseline = "baseline.jsonl"',
    )
    result = recorded.run()
    check = result.check("expert")
    assert (check["added"], check["removed"], check["relabelled"], check["lost"]) == (
        ["new", "hard"],
        ["q0"],
        ["q1"],
        [],
    )
    assert result.failed == {"test_case[hard]", "test_baseline[expert]"}
    assert "the suite no longer has 1 recorded case" in result.messages["test_baseline[expert]"]
    recorded.run(UPDATE)
    assert recorded.run().code == 0
    assert b'"q0"' not in stored(recorded)


def test_a_partial_or_failed_update_loses_nothing(recorded):
    first = stored(recorded).splitlines()
    recorded.rankings({query: ["a"] for query in BEFORE} | {"q2": "raise"})
    recorded.run(UPDATE, "-k", "q1")
    assert [n for n, line in enumerate(stored(recorded).splitlines()) if line != first[n]] == [2]
    assert recorded.run(UPDATE).code == 1
    assert [n for n, line in enumerate(stored(recorded).splitlines()) if line == first[n]] == [0, 3]


def test_updating_from_one_cases_file_keeps_the_others_records(recorded):
    recorded.write("more.jsonl", [case("q0") | {"id": "more"}])
    recorded.run(UPDATE, *NO_HEALTH, cases="more.jsonl")
    recorded.run(UPDATE, cases="more.jsonl")
    assert len(stored(recorded).splitlines()) == 12


def test_a_baseline_that_cannot_be_used_is_a_clear_error(recorded):
    first = stored(recorded)
    recorded.run("--rag-baseline=none.jsonl").assert_usage_error("no baseline yet", UPDATE)
    recorded.run("--rag-k=5").assert_usage_error("made at k=10")
    recorded.run("--rag-k=5", UPDATE, "-k", "q1").assert_usage_error("left as it was")
    recorded.run("--rag-baseline=cases.jsonl", UPDATE).assert_usage_error("this is not a baseline")
    assert stored(recorded) == first
    recorded.write("baseline.jsonl", first.replace(b'"format": 2', b'"format": 3'))
    recorded.run().assert_usage_error("the format is 3")


def test_a_run_that_fails_its_gate_records_nothing(recorded):
    first = stored(recorded)
    recorded.rankings({query: [] for query in BEFORE})
    result = recorded.run(UPDATE, "--rag-gate=R@5 >= 0.5")
    assert (result.code, stored(recorded)) == (1, first)
    assert "left as it was" in result.text
