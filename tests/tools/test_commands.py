import json
import subprocess
import sys

import pytest

from pytest_ragcheck.readers.case_files import read_cases
from pytest_ragcheck.tools.main import main as rag_cases

from project import case


def imported(project, name, content, *args):
    project.write(name, content)
    assert rag_cases(["import", name, "--out", "out", *args]) == 0
    return [
        (each.query, [entry.to_json() for entry in each.gold])
        for each in read_cases([project.path / "out/cases.jsonl"])
    ]


@pytest.mark.parametrize(
    "text",
    [
        'query,gold\nWhy?,"a, 007"\n',
        "Our questions;;\n\nQuestion;Relevant IDs;Notes\nWhy?;a|007;\n;;\n",
        'query\tgold\nWhy?\t"a\n007"\n',
        "query,gold\nWhy?,a\nWhy?,007\n",
        'query,gold\nWhy?,"[""a"", ""007""]"\n',
        ",user_input,reference_context_ids\n0,Why?,\"['a', '007']\"\n",
        "query,gold\nWhy?,['a' '007']\n",
    ],
)
def test_spreadsheets(project, text):
    assert imported(project, "sheet.csv", text) == [("Why?", ["a", "007"])]


def test_a_spreadsheets_other_columns(project):
    text = "id,query,doc,quote,grade,tags,unanswerable,within\n1,Why?,a.md,so it is,2,x; y,FALSE,3\n2,Who?,,,,,TRUE,\n"
    gold = {"doc": "a.md", "quote": "so it is", "grade": 2}
    assert imported(project, "sheet.csv", text, "--origin", "Support") == [("Why?", [gold]), ("Who?", [])]
    first, second = read_cases([project.path / "out/cases.jsonl"])
    assert (first.tags, first.within, first.origin, second.unanswerable) == (("x", "y"), 3, "support", True)


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("Why?,1.23457E+11", "rounded by a spreadsheet"),
        ("Why, then?,a", "3 cells under 2"),
        ("Why?,['a' b]", "has b outside its quotes"),
        ("Why?,", "no relevant gold"),
    ],
)
def test_an_ambiguous_spreadsheet_names_the_cause(project, capsys, row, message):
    project.write("sheet.csv", f"query,gold\n{row}\n")
    assert rag_cases(["import", "sheet.csv", "--out", "out"]) == 4
    error = capsys.readouterr().err
    assert "sheet.csv:2: " in error
    assert message in error


@pytest.mark.parametrize(
    "topics",
    [
        "<top>\n<num> Number: 051\n<title> Topic: Airbus\n subsidies\n\n<desc> Description:\nMore.\n</top>\n",
        '<topics><topic number="51" type="x"><query>Airbus subsidies</query></topic></topics>',
        "51\tAirbus subsidies\n52\tnot judged\n",
    ],
)
def test_trec_topics(project, topics):
    project.write("qrels", "51 0 a 1\n51 0 b 0\n")
    assert imported(project, "topics", topics, "--qrels", "qrels") == [
        ("Airbus subsidies", ["a", {"id": "b", "grade": 0}])
    ]


def test_an_import_loses_no_file(project):
    project.write("out/cases.jsonl", "mine")
    project.write("out/ragcheck.toml", "k = 3")
    project.write("sheet.csv", "query,gold\nWhy?,a\n")
    assert rag_cases(["import", "sheet.csv", "--out", "out"]) == 4
    assert (project.path / "out/cases.jsonl").read_text() == "mine"
    assert rag_cases(["import", "sheet.csv", "--out", "out", "--force"]) == 0
    assert (project.path / "out/ragcheck.toml").read_text() == "k = 3"


def test_a_beir_export_comes_back_the_same(project):
    project.write("cases.jsonl", [case('#q "1"', {"a b": 2, '"c': 0})])
    assert rag_cases(["export", "cases.jsonl", "--format", "beir", "--out", "beir"]) == 0
    assert rag_cases(["import", "beir", "--out", "back"]) == 0
    assert read_cases([project.path / "back/cases.jsonl"]) == read_cases([project.path / "cases.jsonl"])


@pytest.mark.parametrize("rule", [{"scope": "faq"}, {"within": 1}, {"forbidden": ["b"]}, {"every_hit": {"lang": "en"}}])
def test_an_export_names_each_rule_that_it_drops(project, capsys, rule):
    project.write("cases.jsonl", [case("q", **rule), case("plain")])
    assert rag_cases(["export", "cases.jsonl", "--format", "trec", "--out", "out"]) == 0
    (warning,) = capsys.readouterr().err.splitlines()
    assert next(iter(rule)) in warning
    assert "1 case" in warning


def test_gold_that_qrels_cannot_hold_is_refused(project, capsys):
    project.write("cases.jsonl", [case("q", {"doc": "p"})])
    assert rag_cases(["export", "cases.jsonl", "--format", "trec", "--out", "out"]) == 4
    assert "cases.jsonl:1: qrels cannot hold the gold doc p" in capsys.readouterr().err


def test_init_writes_a_suite_that_passes_at_once(project):
    assert rag_cases(["init"]) == rag_cases(["check", "rag"]) == 0
    result = project.run(cases="rag")
    assert (result.code, result.mean("R@1")) == (0, 1)
    assert "advisory" not in {each["status"] for each in result.report["checks"]}


def test_a_command_imports_no_other(project):
    project.write("qrels", "q1 0 a 1\n")
    project.write("run", "q1 Q0 a 1 1 t\n")
    program = "import sys; from pytest_ragcheck.tools.main import main; main(); print(*sys.modules)"
    printed = subprocess.check_output([sys.executable, "-c", program, "score", "qrels", "run"], text=True)
    tools = {name.rpartition(".")[2] for name in printed.split() if name.startswith("pytest_ragcheck.tools.")}
    assert tools == {"main", "commands", "score"}


def test_check_validates_without_the_retriever(project, capsys):
    project.suite([case("q", "gone")], code="raise SystemExit")
    project.write("corpus.jsonl", [{"id": "a", "text": "a"}])
    assert rag_cases(["check", "."]) == 0
    assert rag_cases(["check", ".", "--corpus", "corpus.jsonl"]) == 1
    assert "cases.jsonl:1: stale label" in capsys.readouterr().out
    project.write("ragcheck.toml", 'gates = ["exprt: R@5 >= 1"]')
    assert rag_cases(["check", "."]) == 4


@pytest.mark.parametrize("cases", ["cases.jsonl", "qrels"])
def test_score(project, capsys, cases):
    project.write("cases.jsonl", [case("q1"), case("q2")])
    project.write("qrels", "q1 0 a 1\nq2 0 a 1\n")
    project.write("run", "q1 Q0 x 1 2 t\nq1 Q0 a 2 1 t\n")
    assert rag_cases(["score", cases, "run", "-m", "mrr@1000", "--json"]) == 1
    printed = capsys.readouterr()
    assert json.loads(printed.out)["cohorts"]["all"] == {"n": 2, "measures": {"RR@1000": 0.25}}
    assert "q2: the case is absent" in printed.err
