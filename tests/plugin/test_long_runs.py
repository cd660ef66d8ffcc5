"""Timeouts, concurrency, interruptions and latency. Nothing here asserts how long anything took."""

import json
import signal
import subprocess
import sys
import time

import pytest

from project import NEEDS_PREPARING, NO_HEALTH, XDIST, case

pytestmark = pytest.mark.slow

CASES = [case(f"q{n}") for n in range(8)]
SYNC = "import threading, time\n{}\ndef search(query, k):\n    {}\n    return ['a']"
ASYNC = "import asyncio\n{}\nasync def search(query, k):\n    await {}\n    return ['a']"
HANGS = {
    "sync": SYNC.format("", "time.sleep(600 * (query in ('q6', 'q7')))"),
    "async": ASYNC.format("", "asyncio.sleep(600 * (query in ('q6', 'q7')))"),
}
# Each returns only once four calls are in flight together.
MEETS = {
    "sync": SYNC.format("MEET = threading.Barrier(4)", "MEET.wait(60)"),
    "async": ASYNC.format("MEET = asyncio.Barrier(4)", "MEET.wait()"),
}


@pytest.mark.parametrize("kind", HANGS)
def test_a_hung_call_fails_its_case_and_its_gate(project, kind):
    project.suite(CASES, code=HANGS[kind])
    result = project.run("--rag-timeout=1", "--rag-gate=R@5 >= 0.1", *NO_HEALTH, apart=True)
    assert result.failed == {"test_case[q6]", "test_case[q7]", "test_gate[all-R@5]"}
    assert result.mean("R@5") == 0.75
    assert "no answer in 1 s" in result.messages["test_case[q6]"]


@pytest.mark.parametrize("kind", MEETS)
def test_calls_are_in_flight_together(project, kind):
    project.suite(CASES, code=MEETS[kind])
    assert project.run("--rag-concurrency=4", "--rag-timeout=60", *NO_HEALTH).mean("R@1") == 1


def test_an_async_client_made_once_serves_every_case(project):
    code = """
        import asyncio
        loops = set()
        async def search(query, k):
            loops.add(asyncio.get_running_loop())
            return ["a"] if len(loops) == 1 else []
    """
    project.suite(CASES, code=code)
    assert project.run(*NO_HEALTH).mean("R@1") == 1


@pytest.mark.parametrize("concurrency", [1, 4])
def test_ctrl_c_ends_a_run_whose_calls_hang(project, concurrency):
    project.suite(
        CASES, code="import time\ndef search(query, k):\n    open('started', 'w').close()\n    time.sleep(600)"
    )
    command = [sys.executable, "-m", "pytest", "--rag-cases=.", f"--rag-concurrency={concurrency}"]
    restore = {"preexec_fn": lambda: signal.signal(signal.SIGINT, signal.default_int_handler)}
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, **restore) as process:
        while not (project.path / "started").exists() and process.poll() is None:
            time.sleep(0.05)
        process.send_signal(signal.SIGINT)
        assert process.wait(60) == pytest.ExitCode.INTERRUPTED


@pytest.mark.parametrize("args", [(), ("--rag-concurrency=2",), ("-k", "test_gate")], ids=str)
def test_a_killed_worker_causes_no_hang_and_no_green_run(project, args):
    code = """
        import os, signal
        def search(query, k):
            if query == "q3" and not os.path.exists("died"):
                open("died", "w").close()
                os.kill(os.getpid(), signal.SIGKILL)
            return ["a"]
    """
    project.suite(CASES, code=code)
    result = project.run("-n", "2", "--rag-gate=R@5 >= 0.1", *NO_HEALTH, *args)
    assert (result.code, result.report["partial"]) == (1, True)


def test_slow_retrieval_shows_its_rate_and_the_time_left(project):
    project.suite(CASES, code="import time\ndef search(query, k):\n    time.sleep(0.4)\n    return ['a']")
    text = project.run("--rag-gates-only", *NO_HEALTH, apart=True).text
    assert "retrieving [" in text
    assert "queries/s, 0:00:" in text


def test_latency_goes_through_pytest_benchmark_and_past_the_store(project):
    project.suite(CASES, {each["id"]: ["a"] for each in CASES})
    result = project.run("--rag-latency", "--benchmark-save=first", *NO_HEALTH, apart=True)
    (latency,) = result.report["measurements"]
    assert (result.code, latency["kind"]) == (0, "latency")
    assert 0 < latency["p50"] <= latency["p95"]
    assert len(project.calls()) == 8 + 1 + 8
    (saved,) = project.path.glob(".benchmarks/*/0001_first.json")
    assert json.loads(saved.read_text())["benchmarks"][0]["stats"]["rounds"] == 8
    assert "0001_first" in project.run("--rag-latency", "--benchmark-compare", *NO_HEALTH, apart=True).text


def test_latency_gates(project):
    project.suite(CASES, code="import time\ndef search(query, k):\n    time.sleep(0.002)\n    return ['a']")
    result = project.run("--rag-gate=p50 <= 1ms", "--rag-gate=p95 <= 600s", *NO_HEALTH)
    assert (result.items["test_gate[all-p50]"], result.items["test_gate[all-p95]"]) == ("failure", "passed")


@pytest.mark.parametrize("how", [XDIST, ("--rag-concurrency=2",)], ids=str)
def test_latency_is_not_measured_when_calls_compete(project, how):
    project.suite(CASES, {each["id"]: ["a"] for each in CASES})
    result = project.run("--rag-latency", "--rag-gate=p95 <= 600s", *how, *NO_HEALTH, apart=True)
    assert (result.failed, result.items["test_latency[search]"]) == ({"test_gate[all-p95]"}, "skipped")
    assert "latency is not measured under" in result.text


@pytest.mark.slow
def test_each_xdist_worker_prepares_its_retriever_before_any_searches(project):
    project.suite([case(f"q{n}") for n in range(8)], code=NEEDS_PREPARING)
    result = project.run(*NO_HEALTH, "-n", "2")
    assert (result.code, (project.path / "steps.log").read_text()) == (0, "()" * 3 + "s" * 8)


@pytest.mark.parametrize(("scope", "steps"), [("function", "()s()s"), ("session", "()ss")])
def test_each_retriever_that_a_fixture_makes_is_prepared(project, scope, steps):
    project.suite([case("q"), case("r")], code=NEEDS_PREPARING)
    project.write("ragcheck.toml", "")
    fixture = f"import app, pytest\n@pytest.fixture(scope={scope!r})\ndef rag_retriever(): return app.search()"
    project.write("conftest.py", fixture)
    assert (project.run(*NO_HEALTH).code, (project.path / "steps.log").read_text()) == (0, steps)


@pytest.mark.parametrize("flag", ["--rag-timeout=60", "--rag-concurrency=2"])
def test_a_call_in_another_thread_sees_the_context_variables(project, flag):
    project.write("cases.jsonl", [case("q"), case("r")])
    conftest = """
        import contextvars, pytest
        tenant = contextvars.ContextVar("tenant", default="nobody")
        @pytest.fixture
        def rag_retriever():
            tenant.set("a")
            return lambda query, k: [tenant.get()]
    """
    project.write("conftest.py", conftest)
    assert project.run(flag, *NO_HEALTH).mean("R@1") == 1
