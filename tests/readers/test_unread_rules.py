"""A field that looks like a rule is a usage error, unless it is mapped, passed or ignored."""

import json

import pytest

from pytest_ragcheck.core.errors import AmbiguousError
from pytest_ragcheck.tools.main import main as rag_cases

from plain import evaluate_alone
from project import NO_HEALTH, case


def search(query, k, **passed):
    return ["salary", "a"]


@pytest.mark.parametrize(
    "field",
    [
        *("forbidden_ids", "forbidden_docs", "forbiden", "forbid", "Forbidden IDs", "forbiddenDocs", "forbiden_ids"),
        *("must_not_return", "excluded_ids", "docs_never_shown", "blocklist", "blocked_ids", "not_allowed"),
    ],
)
def test_a_forbidden_under_another_name_is_asked_about(field):
    cases = [case("q", **{field: ["salary"]})]
    with pytest.raises(AmbiguousError, match=f"<list>:1: .*'{field}'.*forbidden="):
        evaluate_alone(cases, search)
    assert "forbidden hits were returned" in evaluate_alone(cases, search, fields={"forbidden": field}).cases[0].fails
    assert evaluate_alone(cases, search, fields={"ignore": field}).passed


@pytest.mark.parametrize(
    ("fields", "path", "rule"),
    [
        ({"within_rank": 1}, "within_rank", "within"),
        ({"witin": 1}, "witin", "within"),
        ({"every_hits": {"tenant": "x"}}, "every_hits", "every_hit"),
        ({"scopes": ["hr"]}, "scopes", "scope"),
        ({"tag": "hard"}, "tag", "tags"),
        ({"metadata": {"forbidden": ["salary"]}}, "metadata.forbidden", "forbidden"),
    ],
    ids=str,
)
def test_so_is_any_other_rule(fields, path, rule):
    with pytest.raises(AmbiguousError, match=f"'{path}'.*{rule}={path}.*ignore={path}"):
        evaluate_alone([case("q", **fields)], search)
    assert evaluate_alone([case("q", **fields)], search, fields={"ignore": path}).passed


@pytest.mark.parametrize("fields", [{"relevance": 0}, {"is_relevant": False}, {"Judgment": "Not relevant"}], ids=str)
def test_a_field_that_rejects_the_gold_is_asked_about(fields):
    (name,) = fields
    cases = [case("p", rating=5), case("q", **fields)]
    with pytest.raises(AmbiguousError, match=f"<list>:2: .*--rag-field grade={name}"):
        evaluate_alone(cases, search)
    assert len(evaluate_alone(cases, search, fields={"ignore": name}).cases) == 2


def test_an_imported_suite_keeps_the_answer_that_a_field_is_no_grade(project):
    project.write("set.jsonl", [case("q", rating=0)])
    assert rag_cases(["import", "set.jsonl", "--out", "rag", "--field", "grade="]) == 0
    assert rag_cases(["check", "rag"]) == 0


def test_passed_empty_and_ordinary_fields_are_left_alone():
    ordinary = {
        "answer": "x",
        "score": 1,
        "must_not_contain": ["lifetime"],
        "forbidden_terms": ["lifetime"],
        "within_sla": True,
        "their_scope": "x",
        "metadata": {"scope": "x", "tags": "x"},
    }
    cases = [case("q", filters={"must_not": ["x"]}, exclude=["x"], forbidden_ids=[], **ordinary)]
    assert evaluate_alone(cases, search, pass_=["filters", "exclude"]).passed


def test_ignore_takes_several_fields_which_a_part_of_the_suite_may_lack():
    assert evaluate_alone([case("q", forbid=["x"], tag="x")], search, fields={"ignore": "forbid, tag, never"}).passed


@pytest.mark.parametrize("name", ['["salary"]', "salary bonus"])
def test_a_list_that_was_written_as_one_name_still_forbids(name):
    corpus = [{"id": id, "doc": f"{id}.md", "text": "words"} for id in ("a", "salary", "bonus")]
    assert "may have been returned" in evaluate_alone([case("q", forbidden=name)], search, corpus=corpus).cases[0].fails


@pytest.mark.parametrize("names", ["salary, bonus", "bonus;salary", "bonus | salary"])
def test_several_forbidden_names_in_one_text(names):
    with pytest.raises(AmbiguousError, match=r"forbidden .*write a list"):
        evaluate_alone([case("q", forbidden=names)], search)
    corpus = [{"id": id, "doc": f"{id}.md", "text": "words"} for id in ("a", "salary", "bonus")]
    for cases, fields in [([case("q", forbidden=[names])], None), ([case("q", no=names)], {"forbidden": "no"})]:
        assert "salary" in evaluate_alone(cases, search, corpus=corpus, fields=fields).cases[0].fails


def test_the_flags_that_pytest_prints_work(project):
    project.suite([case("q", forbidden_ids=["salary"])], {"q": ["salary", "a"]})
    project.run().assert_usage_error("cases.jsonl:1", "--rag-field forbidden=forbidden_ids", "ignore=forbidden_ids")
    assert project.run("--rag-field", "forbidden=forbidden_ids", *NO_HEALTH).failed == {"test_case[q]"}
    assert project.run("--rag-field", "ignore=forbidden_ids", *NO_HEALTH).code == 0


def test_import_asks_too_and_its_suite_keeps_the_answer(project, capsys):
    project.write("set.jsonl", [case("q", "doc-1", forbid=["salary"])])
    assert rag_cases(["import", "set.jsonl", "--out", "rag"]) == 4
    assert "--field forbidden=forbid" in capsys.readouterr().err
    assert rag_cases(["import", "set.jsonl", "--out", "rag", "--field", "forbidden=forbid"]) == 0
    assert json.loads((project.path / "rag/cases.jsonl").read_text())["forbidden"] == ["salary"]
    assert rag_cases(["import", "set.jsonl", "--out", "kept", "--field", "ignore=forbid"]) == 0
    assert evaluate_alone("kept", lambda query, k: ["salary", "doc-1"]).passed
