import signal
import subprocess
import sys

import pytest

from pytest_ragcheck.core import errors

from project import NO_HEALTH, XDIST, case
from serving import AWKWARD, is_running, searched, wait_until

# It does what its query says. Each hit has the request and the process that answered it.
OBEYS = """
import json, os, pathlib, subprocess, sys, time
for line in sys.stdin:
    request = json.loads(line)
    query = request["query"]
    answer = json.dumps([{"id": "a", "request": request, "pid": os.getpid()}])
    if query == "crash":
        sys.exit(f"no index for {os.environ.get('OUR_KEY')}")
    elif query == "hang":
        print("waiting for the lock", file=sys.stderr, flush=True)
        child = subprocess.Popen(["sleep", "600"])
        pathlib.Path("pids.tmp").write_text(f"{os.getpid()} {child.pid}")
        os.rename("pids.tmp", "pids")
        time.sleep(600)
    elif query == "chatter":
        print("Loading the index")
    elif query == "log":
        print(json.dumps({"level": 30, "msg": "searching"}), flush=True)
        time.sleep(0.2)
    elif query == "twice":
        print(answer, flush=True)
        time.sleep(0.2)
    elif query == "warn":
        print(json.dumps({"error": "no reranker, falling back"}), flush=True)
        time.sleep(0.2)
    elif query == "huge":
        while True:
            sys.stdout.write("x" * 2**20)
    elif query == "noisy":
        print("noise\\n" * 200_000, file=sys.stderr)
    elif query.startswith("slow"):
        time.sleep(0.05)
    print(answer, flush=True)
pathlib.Path("saved").touch()
print(json.dumps({"level": 30, "msg": "bye"}), flush=True)
time.sleep(float(os.environ.get("LINGER", 0)))
"""
COMMAND = {"command": [sys.executable, "-S", "obeys.py"]}
SETTINGS = f"[retriever]\ncommand = {COMMAND['command']!r}\n"


@pytest.fixture(autouse=True)
def program(project):
    project.write("obeys.py", OBEYS)


def pids(report):
    return [each.hits[0].metadata["pid"] if each.hits else None for each in report.cases]


def test_a_request_has_the_query_unchanged_with_its_scope_fields_and_options():
    scoped = {"query": AWKWARD, "scope": ["x"], "from": 7}
    report = searched(COMMAND, scoped, "plain", k=3, pass_=["from"], options={"fast": True})
    assert [each.hits[0].metadata["request"] for each in report.cases] == [
        {"query": AWKWARD, "k": 3, "scope": ["x"], "from": 7, "fast": True},
        {"query": "plain", "k": 3, "fast": True},
    ]


@pytest.mark.parametrize("concurrency", [1, 3])
def test_there_is_a_process_for_each_call_in_flight_and_each_can_end_by_itself(project, concurrency):
    report = searched(COMMAND, *(f"slow {n}" for n in range(9)), concurrency=concurrency)
    assert [each.hits[0].metadata["request"]["query"] for each in report.cases] == [f"slow {n}" for n in range(9)]
    assert len(set(pids(report))) == concurrency
    assert (project.path / "saved").exists()


@pytest.mark.parametrize(
    ("query", "evidence"),
    [
        ("crash", ["exited with code 1", "| no index for ${SEARCH_KEY}"]),
        ("hang", ["no answer in 2 s", "| waiting for the lock"]),
        ("chatter", ["no JSON: Loading the index", "stderr"]),
        ("log", ["level", "stderr"]),
        ("warn", ["no reranker"]),
        ("huge", ["more than 64 MiB"]),
    ],
)
def test_a_fault_fails_its_case_and_the_next_gets_a_new_process(monkeypatch, query, evidence):
    monkeypatch.setenv("SEARCH_KEY", "opensesame")
    table = COMMAND | {"env": {"OUR_KEY": "${SEARCH_KEY}"}}
    report = searched(table, "before", query, "after", timeout=2, retries=3, gates=["R@1 >= 0.5"])
    before, _, after = pids(report)
    assert (report.passed, before == after, is_running(before)) == (False, False, False)
    assert all(part in report.cases[1].error for part in evidence), report.cases[1].error
    assert report.cases[2].hits[0].metadata["request"]["query"] == "after"


@pytest.mark.parametrize("workers", [(), XDIST])
def test_an_answer_too_many_fails_the_run_however_late_it_comes(project, workers):
    project.write("ragcheck.toml", f'baseline = "baseline.jsonl"\n{SETTINGS}')
    project.write("cases.jsonl", [case("first"), case("twice")])
    outcome = project.run("--rag-update-baseline", *workers, *NO_HEALTH)
    assert (outcome.code, "more often than it was asked" in outcome.text) == (1, True)
    assert (outcome.report["passed"], (project.path / "baseline.jsonl").exists()) == (False, False)


def test_a_rivals_answer_too_many_fails_it_too():
    report = searched(lambda query, k: ["a"], "twice", "next", systems={"node": {"retriever": COMMAND}})
    assert "more often than it was asked" in report.failures[0]


def test_much_on_stderr_and_a_last_line_of_its_log_do_no_harm():
    report = searched(COMMAND, "noisy", "after")
    assert (len(set(pids(report))), report.failures) == (1, ())


def test_a_program_that_ignores_the_end_of_its_input_is_ended():
    (pid,) = pids(searched(COMMAND | {"env": {"LINGER": 600}}, "q"))
    assert not is_running(pid)


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_neither_it_nor_its_children_outlive_a_run_that_is_killed(project, ending):
    project.write("ragcheck.toml", SETTINGS)
    project.write("cases.jsonl", [case("hang")])
    command = [sys.executable, "-m", "pytest", "--rag-cases=cases.jsonl"]
    # A job in the background is started with SIGINT ignored.
    with subprocess.Popen(command, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)) as run:
        wait_until((project.path / "pids").exists)
        run.send_signal(ending)
    wait_until(lambda: not any(map(is_running, (project.path / "pids").read_text().split())), 5)


def test_it_runs_in_the_folder_of_its_settings(project):
    project.write("rag/search", f"#!{sys.executable} -S\n{OBEYS}").chmod(0o755)
    project.write("rag/ragcheck.toml", '[retriever]\ncommand = ["./search"]')
    project.write("rag/cases.jsonl", [case("q")])
    assert project.run(*NO_HEALTH, cases="rag").code == 0
    assert (project.path / "rag/saved").exists()


@pytest.mark.parametrize(
    ("table", "error", "evidence"),
    [
        ({"command": "node 'our search.js'"}, errors.BadValueError, '["node", "our search.js"]'),
        ("node search.js", errors.FormatError, "command = ["),
        ({"command": []}, errors.MissingError, "empty"),
        ({"command": ["no-such-program"]}, errors.UnavailableError, "no-such-program"),
        ({"command": ["grep", "{query}"]}, errors.BadValueError, "started once"),
        (COMMAND | {"cwd": "nowhere"}, errors.FileAccessError, "nowhere"),
    ],
)
def test_a_command_that_cannot_work_is_refused(table, error, evidence):
    with pytest.raises(error) as raised:
        searched(table, "q")
    assert evidence in str(raised.value)
