"""rag-cases explain, and the findings and errors that point to it."""

import re
from pathlib import Path

import pytest

from pytest_ragcheck import InputError, evaluate
from pytest_ragcheck.core import errors
from pytest_ragcheck.core.verdicts import MissCause
from pytest_ragcheck.features.health.causes import CAUSES
from pytest_ragcheck.features.health.feature import CHECKS
from pytest_ragcheck.tools.explain.command import KINDS, read_entries
from pytest_ragcheck.tools.main import main

from project import case

REFERENCE = Path(__file__).parents[2] / "docs/reference"
CORPUS = [{"id": f"p{n}", "text": f"the {n}th passage tells of topic{n} and subject{n}"} for n in range(60)]


@pytest.fixture
def explain(capsys):
    def run(*names):
        code = main(["explain", *names])
        return code, "".join(capsys.readouterr())

    return run


def test_every_name_has_an_entry_and_every_entry_a_name():
    ours = [kind for kind in InputError.__subclasses__() if kind.__module__ == errors.__name__]
    assert sorted(read_entries("checks")) == sorted(CHECKS)
    assert sorted(read_entries("errors")) == sorted(kind.code for kind in (InputError, *ours))
    # Their pages say that the order is that in which they are tried.
    assert list(read_entries("causes")) == list(CAUSES)
    assert list(read_entries("misses")) == list(MissCause)


@pytest.mark.parametrize("kind", KINDS)
def test_each_entry_is_whole_and_is_printed_as_the_manual_has_it(kind, explain):
    page = (REFERENCE / f"{kind}.md").read_text(encoding="utf-8")
    for name, entry in read_entries(kind).items():
        assert entry.keys() - {"needs", "evidence"} == {"means", "example", "fix", "fine"}
        section = page.partition(f"\n## {name}\n")[2].partition("\n## ")[0]
        code, printed = explain(name)
        assert code == 0
        assert f"{name} ({KINDS[kind]}) {' '.join(section.replace('**', '').split())}" in " ".join(printed.split())


@pytest.mark.parametrize("typed", ["Self-Retrieval", "health[self_retrieval],", "x::test_health[self_retrieval]"])
def test_a_name_may_be_copied_from_the_output(typed, explain):
    assert explain(typed) == explain("self_retrieval")


def test_a_name_of_two_kinds_gets_both_entries(explain):
    assert re.findall(r"(?m)^paging \((.*)\)$", explain("paging")[1]) == ["health check", "cause of a fault"]


def test_with_no_name_it_lists_them(explain):
    assert set(re.findall(r"\w+", explain()[1])) >= {name for kind in KINDS for name in read_entries(kind)}


def test_an_unknown_name_gets_the_nearest(explain):
    code, printed = explain("missing_row")
    assert (code, "did you mean 'missing_rows'?" in printed) == (4, True)


def test_it_keeps_to_the_width(explain, monkeypatch):
    monkeypatch.setenv("COLUMNS", "60")
    assert 50 < max(map(len, explain("dead_index")[1].splitlines())) <= 60


def pointed_to(text):
    return re.findall(r"(?m)for more: rag-cases explain (.*)$", text)


def test_a_fault_points_to_its_cause_and_advice_to_its_check():
    def twice(query, k):
        words = set(query.split())
        return sorted(CORPUS * 2, key=lambda each: (-len(words & set(each["text"].split())), each["id"]))[:k]

    report = evaluate([case("topic1", "p1")], twice, corpus=CORPUS, k=20)
    assert set(pointed_to(str(report))) == {"duplicates", "distractors"}


def test_the_causes_of_misses_point_to_their_entries():
    report = evaluate([case("q", "b")], lambda query, k: ["a", "b"][:k], k=1, why=True)
    assert pointed_to(str(report)) == ["ranked_low"]


def test_a_usage_error_points_to_its_code(project, capsys):
    project.suite([case("q")])
    assert pointed_to(project.run("--rag-k=0").text) == ["bad_value"]
    capsys.readouterr()
    assert main(["check", "absent.jsonl"]) == 4
    assert pointed_to(capsys.readouterr().err) == ["file_access"]
