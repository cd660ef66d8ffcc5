"""A retriever that answers nothing stops the run with one message. One that answers anything does not."""

import pytest

from pytest_ragcheck import evaluate

from project import NO_HEALTH, XDIST, case

CASES = [case(f"q{n}") for n in range(60)]
DOWN = {each["id"]: "raise" for each in CASES}
ERROR = "ConnectionError: the service is down"
GATE = "--rag-gate=R@5 >= 0.5"


def assert_stopped(result, error=ERROR):
    assert (result.code, result.report["passed"], result.report["outage"]) == (1, False, True), result.text
    assert error in result.report["failures"][0]
    assert result.text.count(error) == 1
    assert 1 <= len(result.failed) <= 4


@pytest.mark.parametrize(
    "how",
    [(), ("--rag-gates-only",), ("-m", "rag_gate"), ("-m", "rag_health"), ("--rag-concurrency=4",), XDIST],
    ids=str,
)
def test_a_dead_service_stops_the_run(project, how):
    project.suite(CASES, DOWN)
    result = project.run(GATE, "--rag-report=report.md", *how)
    assert_stopped(result)
    assert len(result.report["failures"]) == 1
    assert len(project.calls()) <= 10
    assert (project.path / "report.md").read_text().count(ERROR) == 1


def test_a_run_with_no_cases_stops_too(project):
    project.suite([], code="def search(query, k):\n    raise ConnectionError('the service' + ' is down')")
    project.write("corpus.jsonl", [{"id": f"p{n}", "text": f"the passage with the number {n}"} for n in range(40)])
    assert_stopped(
        project.run("--rag-corpus=corpus.jsonl", "--rag-retriever=app:search", "--rag-report=report.json", cases=None)
    )


@pytest.mark.parametrize("failure", ["raise ConnectionError(WHY)", "pytest.skip(WHY)"])
def test_a_fixture_that_gives_no_retriever_stops_the_run(project, failure):
    project.write("cases.jsonl", CASES)
    conftest = f"""
        import pytest
        WHY = "no route to the store"

        @pytest.fixture(scope="session")
        def rag_retriever():
            {failure}
    """
    project.write("conftest.py", conftest)
    assert_stopped(project.run(GATE), "no route to the store")


def test_a_users_own_test_can_meet_the_outage(project):
    project.suite(CASES, DOWN)
    project.write("test_own.py", "def test_a(rag_run):\n    list(rag_run)\n\ndef test_b(rag_run):\n    list(rag_run)")
    result = project.run("test_own.py", "-k", "test_a or test_b")
    assert_stopped(result)
    assert result.items == {"test_a": "failure"}


def test_no_baseline_is_written(project):
    project.suite(CASES, DOWN)
    assert_stopped(project.run("--rag-baseline=baseline.jsonl", "--rag-update-baseline"))
    assert not (project.path / "baseline.jsonl").exists()


@pytest.mark.parametrize("how", [(), ("--rag-concurrency=4",), ("--rag-gates-only",), XDIST], ids=str)
@pytest.mark.parametrize("bad", [range(30), range(0, 60, 2), range(3, 60)], ids=["first half", "every other", "later"])
def test_a_retriever_that_answers_some_queries_is_asked_each_once(project, bad, how):
    project.suite(CASES, {each["id"]: "raise" if n in bad else ["a"] for n, each in enumerate(CASES)})
    result = project.run(*NO_HEALTH, *how)
    assert (result.code, result.report["outage"]) == (1, False)
    assert result.report["cohorts"]["all"]["errors"] == len(bad)
    assert sorted(query for query, _ in project.calls()) == sorted(DOWN)


@pytest.mark.slow
def test_a_worker_that_fails_first_stops_no_run_whose_first_case_is_answered(project):
    code = """
        import time

        def search(query, k):
            if query != "q0":
                raise ConnectionError
            time.sleep(1)
            return ["a"]
    """
    project.suite(CASES, code=code)
    report = project.run(*NO_HEALTH, "-n", "2").report
    assert (report["outage"], report["cohorts"]["all"]["errors"]) == (False, len(CASES) - 1)


def test_one_selected_case_is_no_evidence_and_no_other_is_asked(project):
    project.suite(CASES, DOWN)
    result = project.run("-k", "q59")
    assert (result.failed, result.report["outage"], project.calls()) == ({"test_case[q59]"}, False, [("q59", 10)])


def test_evaluate_stops_as_well():
    calls = []

    def search(query, k):
        calls.append(query)
        raise ConnectionError("the service" + " is down")

    report = evaluate(CASES, search, gates=["R@5 >= 0.5"])
    assert (report.passed, report.partial, report.outage, len(calls)) == (False, True, True, 6)
    assert str(report).count(ERROR) == 1
