"""pytest-rerunfailures beside a run."""

import xml.etree.ElementTree as ET

import pytest

from project import NO_HEALTH, XDIST, case

RERUNS = ("-p", "rerunfailures")
FAILS_ONCE = """
    import pathlib
    def search(query, k):
        asked = pathlib.Path(__file__).with_name("asked")
        if not asked.exists():
            asked.touch()
            raise ConnectionError
        return ["a"]
"""
FLAKY_TEST = "tries = []\ndef test_own(rag_run):\n    tries.append(1)\n    assert len(tries) == 2"


def test_a_typed_flag_that_would_rerun_nothing_is_refused(project):
    project.suite([case("q")], code=FAILS_ONCE)
    project.run(*RERUNS, "--reruns", "2").assert_usage_error("--reruns repeats no retrieval case", "--rag-retries=N")


@pytest.mark.parametrize("how", [(), XDIST], ids=str)
@pytest.mark.parametrize("setting", ["addopts = --reruns=2", "reruns = 2", "addopts = --force-reruns=2"])
def test_a_stored_error_is_not_replayed(project, setting, how):
    project.suite([case("q")], code=FAILS_ONCE)
    project.write("pytest.ini", f"[pytest]\n{setting}")
    result = project.run(*RERUNS, *NO_HEALTH, *how)
    assert (result.code, result.report["passed"], result.items) == (1, False, {"test_case[q]": "failure"})
    assert len(list(ET.parse(project.path / "junit.xml").iter("testcase"))) == 1
    assert " rerun in " not in result.text
    assert "give --rag-retries=N" in result.text


def test_the_cure_works_and_the_users_own_tests_are_still_rerun(project):
    project.suite([case("q")], code=FAILS_ONCE)
    project.write("test_own.py", FLAKY_TEST)
    result = project.run(*RERUNS, "--reruns=2", "--rag-retries=1", "test_own.py", *NO_HEALTH)
    assert (result.code, result.report["passed"], result.failed) == (0, True, set())
    assert "2 passed, " in result.text
    assert "1 rerun" in result.text


def test_a_check_is_not_tried_until_it_passes(project):
    code = """
        calls = []
        def search(query, k):
            calls.append(query)
            return ["x"] if len(calls) == 2 else ["a"]
    """
    project.suite([case("q")], code=code)
    project.write("pytest.ini", "[pytest]\naddopts = --reruns=2")
    result = project.run(*RERUNS, "-k", "test_case or repeatable")
    assert (result.code, result.report["passed"], result.failed) == (1, False, {"test_health[repeatable]"})
