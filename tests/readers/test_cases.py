import json

import pytest

from pytest_ragcheck.core.cases import Gold
from pytest_ragcheck.core.errors import (
    BadValueError,
    ConflictError,
    DuplicateError,
    FormatError,
    InputError,
    MissingError,
    UnknownNameError,
)
from pytest_ragcheck.readers.case_files import read_cases
from pytest_ragcheck.readers.cases import parse_case

RECORDS = [{"id": "1", "query": "one", "gold": ["a"]}, {"id": "2", "query": "two\u2028lines", "gold": ["b"]}]


@pytest.fixture
def read(tmp_path):
    def read(text):
        (path := tmp_path / "cases.jsonl").write_text(text, encoding="utf-8")
        return read_cases([path])

    return read


@pytest.mark.parametrize(
    "text",
    [
        json.dumps(RECORDS),
        json.dumps(RECORDS, indent=2),
        "\n".join(json.dumps(each, indent=2) for each in RECORDS),
        "# a comment\n" + ",\n".join(json.dumps(each, ensure_ascii=False) for each in RECORDS),
        "\n".join(json.dumps({key.upper(): value for key, value in each.items()}) for each in RECORDS),
    ],
)
def test_arrays_and_pretty_printing_are_read_as_meant(read, text):
    assert read(text) == tuple(map(parse_case, RECORDS))


@pytest.mark.parametrize(
    ("gold", "entries"),
    [
        (7, [Gold("7")]),
        ([7, "7", "007", 7.0], [Gold("7"), Gold("007")]),
        ({"a": 2, "doc": 1.0}, [Gold("a", grade=2), Gold("doc")]),
        ({"doc": "p"}, [Gold(doc="p")]),
        ([{"doc": 7, "quote": "x y", "grade": 2}], [Gold(doc="7", quote="x y", grade=2)]),
        ({"any": ["a", {"doc": "p"}]}, [Gold(any=(Gold("a"), Gold(doc="p")))]),
    ],
)
def test_forms_of_gold(gold, entries):
    case = parse_case({"query": "q", "gold": gold})
    assert list(case.gold) == entries
    assert parse_case(json.loads(json.dumps(case.to_json()))) == case


def test_other_names_for_fields_and_the_rest_in_meta():
    case = parse_case({"user_input": "q", "reference_context_ids": ["a"], "Answer": 42})
    assert (case.query, case.gold, case.origin, case.meta) == ("q", (Gold("a"),), "unspecified", {"Answer": 42})


def test_the_default_id_comes_from_the_query_and_scope():
    def id_of(**fields):
        return parse_case({"query": "q", "gold": "a"} | fields).id

    assert id_of() == id_of(gold="b") == "40aefa51978a"
    assert id_of(scope=["x", "y"]) == id_of(scope=["y", "x"]) != id_of()


@pytest.mark.parametrize(("written", "name"), [("Expert ", "expert"), ("manual-adversarial", "manual_adversarial")])
def test_origins_are_normalized(written, name):
    assert parse_case({"query": "q", "gold": "a", "origin": written}).origin == name


@pytest.mark.parametrize(
    ("fields", "kind", "message"),
    [
        ({"gold": []}, MissingError, "no relevant gold"),
        ({"gold": {"a": 0}}, MissingError, "no relevant gold"),
        ({"gold": {"a": 0.5}}, BadValueError, "whole number, not 0.5"),
        ({"gold": [{"qoute": "x"}]}, UnknownNameError, "'qoute'.*'quote'"),
        ({"gold": [True]}, BadValueError, "must be text"),
        ({"gold": [1e22]}, BadValueError, "rounded"),
        ({"query": " "}, MissingError, "no query"),
        ({"origin": "skip"}, InputError, "own meaning"),
        ({"tags": ["xfail"]}, InputError, "own meaning"),
        ({"origin": "a(b)"}, InputError, "cannot be a marker"),
        ({"scope": []}, MissingError, "scope"),
        ({"within": 0}, BadValueError, "1 or more"),
        ({"unanswerable": True}, ConflictError, "unanswerable"),
        ({"forbidden": "a"}, ConflictError, "a is .*forbidden"),
        ({"Query": "other"}, DuplicateError, "'query' and 'Query'"),
    ],
)
def test_bad_fields_name_their_file_and_line(read, fields, kind, message):
    with pytest.raises(kind, match=rf"cases\.jsonl:2: .*{message}"):
        read("\n" + json.dumps({"query": "q", "gold": "a"} | fields))


def test_all_errors_come_together(read):
    lines = ['{"query": "a", "gold": "a"', json.dumps(RECORDS[0]), "{'query': 1}", '{"query": "a", "query": "b"}']
    with pytest.raises(FormatError) as caught:
        read("\n".join([*lines, json.dumps(RECORDS[0])]))
    assert [line.split(":")[1] for line in str(caught.value).splitlines()] == ["1", "3", "4", "5"]


def test_errors_stop_at_a_limit(read):
    with pytest.raises(MissingError, match="stopped after 20 errors") as caught:
        read('{"query": "q", "gold": []}\n' * 1000)
    assert len(str(caught.value).splitlines()) == 21


def test_an_array_that_was_cut_off_is_refused(read):
    with pytest.raises(FormatError, match="never closed"):
        read(json.dumps(RECORDS)[:-1])


def test_a_blank_key_in_a_gold_entry_hides_no_misspelt_one():
    with pytest.raises(UnknownNameError, match="''"):
        parse_case({"query": "q", "gold": [{"": 1, "id": "a", "grde": 2}]})
