"""pytest-forked and pytest-timeout, which change how an item is run."""

from importlib.util import find_spec

import pytest

from project import NO_HEALTH, XDIST, case

pytestmark = pytest.mark.slow
# It breaks every test on pytest 9.2, so only .ci/older installs it.
with_forked = pytest.mark.skipif(not find_spec("pytest_forked"), reason="needs pytest-forked")

CASES = [case(f"q{n}", f"d{n}") for n in range(6)]
RANKINGS = {f"q{n}": [f"d{n}"] for n in range(5)} | {"q5": ["x"]}
UPDATE = ("--rag-baseline=b.jsonl", "--rag-update-baseline")
HUNG = {
    "plain": "import time\ndef search(query, k): time.sleep(600)",
    "async": "import asyncio\nasync def search(query, k): await asyncio.sleep(600)",
    "batch": "import time\nclass search:\n    def search_batch(self, queries, k): time.sleep(600)",
    "on probes": "import time\ndef search(query, k): return time.sleep(600) if k > 10 else ['d' + query[1]]",
}


@with_forked
@pytest.mark.parametrize("how", [(), XDIST], ids=str)
@pytest.mark.parametrize("by_fixture", [False, True])
def test_forked_gives_the_same_report_and_records(project, how, by_fixture):
    project.suite(CASES, RANKINGS)
    if by_fixture:
        project.write("ragcheck.toml", "")
        project.write("conftest.py", "import app, pytest\n@pytest.fixture\ndef rag_retriever(): return app.search")
    plain = project.run(*UPDATE)
    baseline = project.path / "b.jsonl"
    recorded = baseline.read_bytes()
    baseline.unlink()
    calls = project.calls()
    forked = project.run(*UPDATE, "--forked", *how, apart=True)
    assert (forked.code, forked.report, baseline.read_bytes()) == (0, plain.report, recorded)
    assert sorted(project.calls()) == sorted(calls)


@with_forked
def test_results_lost_to_a_forked_mark_are_not_recorded(project):
    project.suite(CASES, RANKINGS)
    project.write("conftest.py", "def pytest_collection_modifyitems(items): items[0].add_marker('forked')")
    result = project.run(*UPDATE, "-m", "rag_case", apart=True)
    assert (result.code, (project.path / "b.jsonl").exists()) == (1, False)
    assert "use --forked or -n" in result.text


@pytest.mark.parametrize(
    ("code", "flags"),
    [
        ("plain", ["-m", "rag_gate"]),
        ("plain", ["--rag-gates-only"]),
        ("plain", ["--rag-concurrency=2"]),
        ("async", ["-m", "rag_gate"]),
        ("batch", []),
        ("on probes", []),
    ],
    ids=str,
)
def test_a_time_limit_ends_a_run_on_a_hung_retriever(project, code, flags):
    project.suite(CASES, code=HUNG[code])
    result = project.run("--timeout=1", "--rag-gate=R@5 >= 0", *flags, apart=True, seconds=60)
    assert (result.code, result.report["passed"]) == (1, False)
    assert "Timeout" in str(result.messages)


def test_a_time_limit_that_kills_the_process_leaves_nothing_green(project):
    project.suite(CASES, RANKINGS)
    assert project.run("--rag-gate=R@5 >= 0", *NO_HEALTH).code == 0
    project.suite(CASES, code=HUNG["plain"])
    result = project.run("--timeout=1", "--timeout-method=thread", apart=True, afresh=False, seconds=60)
    assert (result.code, result.report["passed"], result.failed) == (1, False, {"run"})


def test_a_retriever_that_calls_pytest_fail_is_no_alarm(project):
    project.suite(CASES, code="import pytest\ndef search(query, k): return pytest.fail('no') if query == 'q0' else []")
    result = project.run("--timeout=60", "-m", "rag_gate", "--rag-gate=R@5 >= 0", apart=True)
    assert [each["status"] for each in result.report["cases"]] == ["error", *["missed"] * 5]
