"""A suite under pytest-split."""

import pytest

from project import NO_HEALTH, case

GATE = "--rag-gate=R@5 >= 0.5"


@pytest.fixture
def suite(project):
    project.suite(
        [case("missed", "a"), case("one", "a"), case("two", "a")], {"missed": ["b"], "one": ["a"], "two": ["a"]}
    )
    project.write("test_own.py", "def test_case_of_ours(rag_result): assert rag_result.ids\ndef test_other(): assert 1")
    return project


def shard(number):
    return "--splits=2", f"--group={number}"


def test_a_shard_without_the_gate_fails_and_says_how_to_shard(suite):
    whole = suite.run(GATE, *NO_HEALTH)
    assert whole.code == 0
    first = suite.run(GATE, *NO_HEALTH, *shard(1))
    assert first.failed == {"test_case[missed]"}
    assert "pytest-split parts cases from their gates" in first.messages["test_case[missed]"]
    assert "pytest-split" not in suite.run(*NO_HEALTH).messages["test_case[missed]"]


def test_shards_without_the_cases_file_pass_and_run_all_the_projects_tests(suite):
    shards = [suite.run(GATE, "test_own.py", "--deselect=cases.jsonl", *shard(number)) for number in (1, 2)]
    assert [each.code for each in shards] == [0, 0]
    assert len(shards[0].items | shards[1].items) == 4
