"""No text of a case, a passage, a hit or an error begins a line of the terminal, or gives a CI runner a command."""

import re

import pytest

from pytest_ragcheck.core.wording import printable
from pytest_ragcheck.tools.main import main as rag_cases

FORGED = "\nFORGED\r\n::error::FORGED\n  ::warning::FORGED "
APP = f"""
FORGED = {FORGED!r}
calls = []
def hit(n, score):
    return dict(id=f"p{{n}}{{FORGED}}", score=score, doc=FORGED, collection=f"c{{n % 2}}{{FORGED}}", text=FORGED)
def search(query, k, scope=None, mode="sound"):
    calls.append(query)
    if mode == "sound" and query[0] == "q":
        return [hit(int(query[1]), 2), hit(9, 1)]
    if mode == "raises" and query[:2] != "q1":
        raise ValueError(query)
    if mode == "nan":
        return [hit(9, float("nan"))]
    return [hit(9, 1), hit(9, 2), hit(10 + len(calls) % 2, 1), hit(8, 1)]
"""
SETTINGS = """
k = 3
corpus = "corpus.jsonl"
terms = ["terms.jsonl"]
baseline = "baseline.jsonl"
"""


def write_suite(project):
    cases = [{"id": f"{FORGED}{n}", "query": f"q{n} and so{FORGED}", "gold": [f"p{n}{FORGED}"]} for n in range(8)]
    cases[0] |= {"scope": [f"c0{FORGED}"], "forbidden": [f"p8{FORGED}", f"p9{FORGED}", f"gone{FORGED}"], "within": 1}
    cases[1]["gold"] += [f"gone{FORGED}", {"doc": f"gone{FORGED}"}]
    cases[2]["gold"] = ["p9"]
    project.suite(cases, code=APP.encode(), settings=SETTINGS)
    corpus = [
        {"id": f"p{n}{FORGED}", "text": f"a passage {n}{FORGED}", "collection": f"c{n % 3}{FORGED}"} for n in range(12)
    ]
    project.write("corpus.jsonl", corpus)
    project.write("terms.jsonl", [{"name": "list", "terms": [cases[3]["query"]]}])


def assert_nothing_forged(text):
    assert "FORGED" in text
    assert re.findall(r"(?m)^.*\n\s*(?:FORGED|::).*", "\n" + text) == []


@pytest.mark.parametrize("mode", ["worse", "raises", "nan"])
def test_pytest_and_the_commands(project, capsys, monkeypatch, mode):
    write_suite(project)
    # There, pytest shows each message whole in its short summary.
    monkeypatch.setenv("CI", "true")
    first = project.run("-m", "rag_case", "--rag-update-baseline", "--rag-report=a.json", "--rag-report=a.trec", "-v")
    assert_nothing_forged(first.text)
    flags = [f"--rag-set=mode={mode}", "--rag-ablate=sound:mode=sound", "--rag-report=r.md", "-vv", "-rA"]
    assert_nothing_forged(project.run(*flags, "--rag-gates-only", "--rag-gate=p95 <= 1s").text)
    assert_nothing_forged(project.run(*flags, "--rag-gate=R@3 >= 0.9").text)
    assert not re.search(r"(?m)^FORGED", (project.path / "r.md").read_text())
    capsys.readouterr()
    for command in (["report", "report.json"], ["compare", "a.json", "report.json"], ["check", "cases.jsonl"]):
        rag_cases(command)
        assert_nothing_forged("".join(capsys.readouterr()))


def test_usage_errors(project):
    project.suite([{"id": FORGED, "query": "q", "gold": "a", "within": 20, FORGED: 1}] * 2)
    assert_nothing_forged(project.run().text)


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("::error::x", r"\u003a:error::x"),
        ("a\n  ::error::x", "a\n  \\u003a:error::x"),
        ("a ##[error]x ##vso[task.complete]", r"a \u0023#[error]x \u0023#vso[task.complete]"),
        ("cases.jsonl::test_case[a<::>1] ## heading", "cases.jsonl::test_case[a<::>1] ## heading"),
    ],
)
def test_commands_to_a_runner_are_written_out(text, shown):
    assert printable(text) == shown
