"""What the terminal shows, on the handbook's cases and a small BM25 search.

The files in snapshots/ are the output itself. After a change, write them again with RAGCHECK_SNAPSHOTS=write, and read
the difference as a user would.
"""

import json
import os
import re
import shlex
import shutil
from pathlib import Path
from unicodedata import east_asian_width

import pytest

from pytest_ragcheck import Report

from project import NO_HEALTH, WITHOUT_STRAY_PLUGINS, XDIST, case

SNAPSHOTS = Path(__file__).parent / "snapshots"
APP = """
import collections, json, math, re

PASSAGES = [json.loads(line) for line in open("corpus.jsonl")]

def words(text):
    return re.findall(r"\\w+", text.lower())

def search(query, k, scope=None, titles=True, skipped=None, down=False):
    if down:
        raise ConnectionRefusedError(111, "Connection refused")
    asked = set(words(query))
    hits = []
    for passage, counts in zip(PASSAGES, WITH_TITLES if titles else TEXTS):
        shared = sorted(asked & counts.keys())
        score = sum(math.log(1 + 150 / SPREAD[word]) * counts[word] / (counts[word] + 1.2) for word in shared)
        if score and passage["collection"] in (scope or [passage["collection"]]) and passage["collection"] != skipped:
            hits.append((passage["id"], round(score + 1 / len(passage["text"]), 9)))
    return sorted(hits, key=lambda hit: (-hit[1], hit[0]))[:k]

TEXTS = [collections.Counter(words(each["text"])) for each in PASSAGES]
WITH_TITLES = [collections.Counter(words(each["title"] + " " + each["text"])) for each in PASSAGES]
SPREAD = collections.Counter(word for counts in WITH_TITLES for word in counts)
"""
SETTINGS = """
retriever = "app:search"
corpus = "corpus.jsonl"
"""
GATES = ("--rag-gate=model_labelled: R@5 >= 0.3", "--rag-gate=model_glossary: R@10 >= 0.4")
BASELINE = "--rag-baseline=baseline.jsonl"


@pytest.fixture
def run(project, handbook, monkeypatch):
    """Runs pytest as a user would type it, on a terminal of 80 columns, and gives all that it prints."""
    monkeypatch.setenv("COLUMNS", "80")
    monkeypatch.setenv("PYTEST_ADDOPTS", " ".join(WITHOUT_STRAY_PLUGINS))
    for name in ("cases.jsonl", "corpus.jsonl"):
        shutil.copy(handbook / name, project.path)
    project.write("app.py", APP.encode())
    project.write("ragcheck.toml", SETTINGS)

    def run(*args):
        return project.pytester.runpytest_inprocess("--rag-cases=.", *args).outlines

    assert "failed" not in run(BASELINE, "--rag-update-baseline")[-1]
    return run


def summary(lines):
    """Our part of the output, and pytest's last line without its time."""
    start = next(number for number, line in enumerate(lines) if line.startswith("=") and " ragcheck: " in line)
    return [*lines[start:-1], re.sub(r" in [\d.]+s.*", "", lines[-1].strip("= "))]


def assert_snapshot(name, lines):
    path = SNAPSHOTS / f"{name}.txt"
    text = "\n".join(summary(lines)) + "\n"
    if os.environ.get("RAGCHECK_SNAPSHOTS") == "write":
        path.write_text(text, encoding="utf-8")
    assert text == path.read_text(encoding="utf-8")


def columns(line):
    return sum(2 if east_asian_width(each) in "WF" else 1 for each in line)


def test_a_green_run(run):
    lines = run(*GATES, BASELINE, "--rag-ablate=no_titles:titles=false")
    assert_snapshot("green", lines)
    assert len(lines) <= 30


def test_a_green_run_with_a_sweep_and_mutants(run):
    assert_snapshot("sweep_and_mutants", run("--rag-gate=R@10 >= 0.3", "--rag-sweep=k=3,5,20", "--rag-mutate"))


def test_a_first_run_with_misses(run):
    lines = run()
    assert_snapshot("misses", lines)
    assert len(lines) <= 55


def test_a_regression(run):
    assert_snapshot("regression", run(BASELINE, "--rag-set=titles=false"))


def test_a_health_fault(run):
    lines = run(*GATES, BASELINE, "--rag-set=skipped=staff")
    assert_snapshot("health_fault", lines)
    assert sum("cause: missing_rows" in line for line in lines) == 1


def test_a_dead_service(run):
    lines = run(*GATES, BASELINE, "--rag-set=down=true")
    assert_snapshot("dead_service", lines)
    assert len(lines) <= 25


def test_a_service_that_dies_midway_has_one_cause_and_the_users_own_line(run, project):
    dying = """
        import itertools, json, app
        calls = itertools.count()

        def search(query, k, scope=None):
            if query.startswith("How does a transfer"):
                raise KeyError("payload")
            return app.search(query, k, scope) if next(calls) < 30 else json.loads("Bad Gateway")
    """
    project.write("dying.py", dying)
    lines = summary(run(*GATES, BASELINE, "--rag-retriever=dying:search"))
    failure = lines[lines.index("") + 1 :]
    assert [line for line in failure if line.startswith("FAILED")] == ["FAILED 77 cases met an error, and scored 0"]
    assert "JSONDecodeError" in failure[1]
    assert [line.split(",")[0].strip() for line in failure if "File " in line] == ['File "dying.py"']


def test_the_command_that_is_printed_accepts_the_change(run, project):
    lines = run(BASELINE, "--rag-set=titles=false", "-m", "not rag_health")
    start = lines.index("  if the change is meant, accept it with") + 1
    program, *args = shlex.split(" ".join(line.removesuffix("\\") for line in lines[start:-1]))
    assert (program, project.pytester.runpytest_inprocess(*args).ret) == ("pytest", 0)
    assert "failed" not in run(BASELINE, "--rag-set=titles=false")[-1]


@pytest.mark.parametrize("width", [40, 60, 120])
@pytest.mark.parametrize("how", [(), ("-v",)], ids=["quiet", "-v"])
def test_no_line_is_wider_than_the_terminal(run, project, monkeypatch, width, how):
    monkeypatch.setenv("COLUMNS", str(width))
    with (project.path / "cases.jsonl").open("a", encoding="utf-8") as file:
        file.write(json.dumps({"id": "wide", "query": "给" * 150, "gold": "pay#1", "origin": "o" * 70}) + "\n")
    lines = summary(run(BASELINE, "--rag-set=titles=false", "--rag-sweep=k=3,20", "--rag-mutate", *how))
    assert "给" in "".join(lines)
    assert [line for line in lines[:-1] if columns(line) > width] == []


def test_v_has_what_the_summary_leaves_out(run):
    quiet, verbose = ("\n".join(run(BASELINE, "--rag-set=titles=false", *how)) for how in ((), ("-v",)))
    for part in ("FAILURES", "95% interval", "gold's collection", "no gold is in 2 of 40 documents", "probes"):
        assert (part in quiet, part in verbose) == (False, True), part


def test_a_saved_report_prints_the_same_summary(run, project):
    lines = summary(run(*GATES, "--rag-set=skipped=staff", "--rag-report=report.json"))
    printed = str(Report.read(project.path / "report.json")).split("\n")
    assert printed[2:] == [line for line in lines[1:-1] if line != "wrote report.json"]


MISSES = [case(f"q{n}") for n in range(12)]
NOTHING = {each["id"]: ["x"] for each in MISSES}


@pytest.mark.parametrize("how", [(), XDIST], ids=str)
def test_only_pytests_own_printing_of_our_failures_is_folded(project, how):
    project.suite(MISSES, NOTHING)
    project.write("test_own.py", "def test_own():\n    assert 'mine' == 'yours'")
    plugin = """
        def pytest_terminal_summary(terminalreporter):
            terminalreporter.write_line(f"a plugin sees {len(terminalreporter.stats['failed'])}")
    """
    project.write("conftest.py", plugin)
    result = project.run("test_own.py", *NO_HEALTH, *how)
    assert len(result.failed) == 13
    assert all("no gold in the top 10" in result.messages[f"test_case[q{n}]"] for n in range(12))
    for part in ("assert 'mine' == 'yours'", "FAILED test_own.py::test_own", "a plugin sees 13", "13 failed"):
        assert part in result.text
    assert result.text.count("FAILED cases.jsonl::") == 5
    assert "and 7 more, which -rf lists" in result.text
    assert "_ test_case[" not in result.text


@pytest.mark.parametrize("flag", ["-rf", "-ra", "-v"])
def test_every_failed_item_is_listed_if_that_is_asked_for(project, flag):
    project.suite(MISSES, NOTHING)
    text = project.run(*NO_HEALTH, flag).text
    assert (text.count("FAILED cases.jsonl::"), "which -rf lists" in text) == (12, False)


def test_an_error_on_many_cases_is_shown_once(project):
    project.suite(MISSES, {each["id"]: "raise" if n % 2 else ["a"] for n, each in enumerate(MISSES)})
    result = project.run(*NO_HEALTH, "--rag-gate=R@1 >= 0.1", "--rag-gate=R@5 >= 0.1")
    assert len(result.failed) == 8
    assert result.text.count("ConnectionError: the service is down") == 1
    assert "6 cases met an error" in result.text
    assert "it also fails gate[all-R@1], gate[all-R@5]" in result.text


def test_many_origins_and_gates_still_fit(project):
    cases = [case(f"q{n}", origin=f"team_{n}") for n in range(40)]
    project.suite(cases, {each["id"]: ["a"] for each in cases})
    result = project.run(*NO_HEALTH, "-q", *(f"--rag-gate=team_{n}: R@5 >= 1" for n in range(40)))
    assert (result.code, len(result.text.split("\n")) <= 30) == (0, True), result.text
    assert "and 32 more origins" in result.text
    assert "40 gate checks" in result.text


def test_the_manual_shows_real_output():
    manual = "".join(page.read_text(encoding="utf-8") for page in Path(__file__).parents[2].glob("docs/**/*.md"))
    shown = re.findall(r"<!-- snapshot: (\w+) -->\n```text\n(.+?)```", manual, re.DOTALL)
    assert len(shown) == 3
    for name, text in shown:
        assert text in (SNAPSHOTS / f"{name}.txt").read_text(encoding="utf-8")
