"""--rag-field and [fields]: a file of any shape is run as it is, and nothing is guessed."""

import json

import pytest

from pytest_ragcheck import evaluate
from pytest_ragcheck.core.errors import (
    AmbiguousError,
    BadValueError,
    FormatError,
    InputWarning,
    MissingError,
    UnknownNameError,
)
from pytest_ragcheck.readers.case_files import read_cases
from pytest_ragcheck.readers.mapping.field_map import CaseMap, fields_from_flags
from pytest_ragcheck.tools.main import main as rag_cases

from project import NO_HEALTH, case

GOLDEN = """
    version: 3
    questions:
      - ask: cool
        sources: [{file: kiln.pdf, at: 14}]
      - ask: glaze
        sources: [{file: glaze.pdf, at: 2}]
"""
HITS = {"cool": [{"id": "a", "doc": "kiln.pdf", "page": 14}], "glaze": [{"id": "b", "doc": "glaze.pdf", "page": 1}]}


@pytest.fixture
def read(tmp_path):
    def read(content, *fields, name="set.json", passed=()):
        if not isinstance(content, str):
            content = json.dumps(content)
        (tmp_path / name).write_text(content)
        return read_cases([tmp_path / name], CaseMap(fields_from_flags(fields, "--rag-field"), {}, passed))

    return read


def gold_of(cases):
    return [[entry.to_json() for entry in each.gold] for each in cases]


def test_a_file_runs_as_it_is_by_flags_over_settings(project):
    project.suite([], HITS, settings='[fields]\nquery = "ask"\ndoc = "sources.file"\npage = "version"')
    project.write("golden.yaml", GOLDEN)
    result = project.run("--rag-field=page=sources.at", *NO_HEALTH, cases="golden.yaml")
    assert (result.code, result.mean("R@1"), len(result.failed)) == (1, 0.5, 1)


def test_without_a_map_one_message_gives_it(project):
    project.suite([], HITS)
    project.write("golden.yaml", GOLDEN.replace("ask", "q").replace("at:", "page:"))
    flags = "--rag-field query=q --rag-field doc=sources.file --rag-field page=sources.page"
    project.run(cases="golden.yaml").assert_usage_error("sources.file  'kiln.pdf'", flags, "rag-cases import")


def test_a_field_for_unanswerable_is_no_gold(read):
    with pytest.raises(MissingError, match="--rag-field doc=sources"):
        read([{"query": "a", "sources": ["a.md"], "unanswerable": False}, {"query": "b", "unanswerable": True}])
    assert read([{"query": "b", "unanswerable": True}])[0].unanswerable


def test_every_door_takes_the_map(project, capsys):
    records = [{"ask": "cool", "want": ["a"]}]
    project.write("set.jsonl", records)
    project.write("run", "1 Q0 a 1 1 t\n")
    fields = ["--field", "query=ask", "--field", "gold=want"]
    assert rag_cases(["check", "set.jsonl", *fields]) == 0
    assert rag_cases(["export", "set.jsonl", *fields, "--format=trec", "--out=out"]) == 0
    assert rag_cases(["score", "set.jsonl", "run", *fields]) == 1
    assert "the case is absent" in capsys.readouterr().err
    for cases in ("set.jsonl", records):
        assert evaluate(cases, lambda query, k: ["a"], fields={"query": "ask", "gold": "want"}).mean("R@1") == 1


@pytest.mark.parametrize(
    ("record", "fields", "gold"),
    [
        ({"a": ["x"], "b": "y"}, ["gold=a", "gold=b"], ["x", "y"]),
        ({"a": ["x", "y"]}, ["gold=a", "any=a"], [{"any": ["x", "y"]}]),
        ({"a": ["x", "y"]}, ["gold=a.1"], ["y"]),
        ({"a.b": "x"}, ["gold=a.b"], ["x"]),
        ({"Doc Name": "x"}, ["doc=doc_name"], [{"doc": "x"}]),
        ({"p": 3}, ["doc==a.pdf", "page=p"], [{"doc": "a.pdf", "page": 3}]),
        ({"f": "a", "page": 3}, ["doc=f"], [{"doc": "a", "page": 3}]),
        ({"f": "a", "page": 3}, ["doc=f", "page="], [{"doc": "a"}]),
        ({"f": "a", "p": [3, 4]}, ["doc=f", "page=p", "any=p"], [{"any": [{"doc": "a", "page": n} for n in (3, 4)]}]),
        (
            {"f": "a", "t": ["x", "y"]},
            ["doc=f", "quote=t", "any=t"],
            [{"any": [{"doc": "a", "quote": t} for t in "xy"]}],
        ),
        ({"f": ["a", "b"], "t": "x"}, ["doc=f", "quote=t"], [{"any": [{"doc": f, "quote": "x"} for f in "ab"]}]),
        ({"r": [{"c": "x", "f": "a"}, {"f": "b"}]}, ["gold=r.c", "doc=r.f"], ["x", {"doc": "b"}]),
        ({"c": ["x", "y"], "g": [2, 0]}, ["gold=c", "grade=g"], [{"id": "x", "grade": 2}, {"id": "y", "grade": 0}]),
        ({"f": [["a", 3], ["b", 4]]}, ["doc=f.*.0", "page=f.*.1"], [{"doc": "a", "page": 3}, {"doc": "b", "page": 4}]),
        ({"c": [{"id": "x", "grade": "2"}, {"doc": 7}]}, ["gold=c"], [{"id": "x", "grade": 2}, {"doc": "7"}]),
    ],
)
def test_the_parts_of_gold_are_put_together(read, record, fields, gold):
    assert gold_of(read([{"query": "q"} | record], *fields)) == [gold]


@pytest.mark.parametrize("prefix", ["", "paragraphs.qas.", "data.paragraphs.qas."])
def test_a_path_goes_through_lists_and_takes_from_the_objects_around(read, prefix):
    paragraphs = [{"context": text, "qas": [{"question": f"{text}?"}]} for text in ("one", "two")]
    cases = read(
        {"data": [{"title": "T", "paragraphs": paragraphs}]}, f"query={prefix}question", "quote=context", "doc=title"
    )
    assert gold_of(cases) == [[{"doc": "T", "quote": "one"}], [{"doc": "T", "quote": "two"}]]


def test_a_path_from_outside_chooses_one_list(read):
    sets = {"train": [case("a")], "test": [case("b")]}
    assert [each.id for each in read(sets, "query=test.query")] == ["b"]
    with pytest.warns(InputWarning, match="read the cases under train, test"):
        assert len(read(sets)) == 2


def test_a_case_without_gold_does_not_take_a_list_from_around_it(read):
    content = {"sources": ["a.md", "b.md"], "cases": [{"query": "a", "sources": ["a.md"]}, {"query": "b"}]}
    with pytest.raises(MissingError, match="'sources'"):
        read(content, "doc=sources")


def test_a_missing_grade_keeps_its_place_in_a_list(read):
    with pytest.warns(InputWarning, match="left out 1 result with no grade"):
        cases = read([{"query": "q", "c": ["x", "y"], "g": [None, 2]}], "gold=c", "grade=g")
    assert gold_of(cases) == [[{"id": "y", "grade": 2}]]


def test_empty_gold_is_left_out_and_counted(read):
    with pytest.warns(InputWarning, match="left out 1 query with no relevant gold"):
        assert len(read([{"query": "a", "s": [{"f": "x"}]}, {"query": "b", "s": []}], "doc=s.f")) == 1


@pytest.mark.parametrize(
    ("content", "fields", "kind", "error"),
    [
        ([{"query": "q", "sources": "a"}], ["doc=source"], UnknownNameError, "'source' .did you mean 'sources'"),
        (
            [{"query": "q", "s": [{"f": "a"}]}],
            ["doc=s"],
            BadValueError,
            "is an object; add one of its fields to the path",
        ),
        (
            [{"query": "q", "s": [{"f": "a", "rating": 0}]}],
            ["doc=s.f"],
            AmbiguousError,
            "'s.rating' .* may say which gold is relevant",
        ),
        ([{"query": "q", "f": ["a", "b"], "p": 3}], ["doc=f", "page=p"], AmbiguousError, "not clear which page"),
        ([{"query": "q", "t": "x", "p": 3}], ["quote=t", "page=p"], MissingError, "the page 3 has no document"),
        ([{"query": "q", "f": [["T", 0]]}], ["doc=f"], BadValueError, "mixes kinds of value"),
        (
            {"cases": [{"q": "a", "gold": "x"}, {"qq": "b", "gold": "x"}]},
            ["query=q"],
            MissingError,
            "the case has no query in 'q'",
        ),
        ({"cases": [case("a"), {"qurey": "b", "gold": "x"}]}, [], MissingError, "the case has no query"),
        ({"cases": [case("a"), "b"]}, ["gold=gold"], FormatError, "expected an object"),
        ([case("a")], ["file=doc"], UnknownNameError, "'file'.*doc=file"),
        ([case("a")], ["doc"], FormatError, "OURS=THEIRS"),
    ],
)
def test_what_would_be_misread_is_refused(read, content, fields, kind, error):
    with pytest.raises(kind, match=error):
        read(content, *fields)


def test_gold_is_never_passed(read):
    with pytest.raises(UnknownNameError, match="'want'"):
        read([{"query": "q", "want": "a"}], "gold=want", passed=["want"])


def test_a_rule_around_the_cases_is_refused_until_it_is_mapped(read):
    content = {"origin": "support", "cases": [case("a")]}
    with pytest.raises(AmbiguousError, match=r"'origin' .* --rag-field origin=origin"):
        read(content)
    assert read(content, "origin=origin")[0].origin == "support"


def test_files_of_two_shapes_make_one_suite(project):
    paths = [project.write("theirs.jsonl", [{"ask": "a", "file": "a.md"}]), project.write("ours.jsonl", [case("b")])]
    assert gold_of(read_cases(paths, CaseMap({"query": ("ask",), "doc": ("file",)}))) == [[{"doc": "a.md"}], ["a"]]


def test_rows_of_a_sheet_are_one_case(read):
    text = 'Our set;;\nFrage;Datei;Note\nWhy?;"Kilns, old.pdf";2\nWhy?;b.pdf;0\n'
    cases = read(text, "query=Frage", "doc=Datei", "grade=Note", name="set.csv")
    assert gold_of(cases) == [[{"doc": "Kilns, old.pdf", "grade": 2}, {"doc": "b.pdf", "grade": 0}]]


def test_a_path_goes_into_a_cell(read):
    text = "query,refs\nWhy?,\"[{'file': 'a.pdf', 'page': 3}]\"\n"
    assert gold_of(read(text, "doc=refs.file", "page=refs.page", name="set.csv")) == [[{"doc": "a.pdf", "page": 3}]]
