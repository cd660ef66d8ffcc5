"""What fails a single case."""

import re

import pytest

from project import NO_HEALTH, case

LOOSE = "--rag-gate=R@5 >= 0"


@pytest.mark.parametrize(
    ("fields", "hits", "message"),
    [
        ({"within": 1}, ["x", "a"], "within rank 1, and is at rank 2"),
        ({"within": 3}, ["x"], "is not in the top 10"),
        ({"forbidden": ["x"]}, ["a", "x"], "forbidden hits were returned: x"),
        ({"scope": "hr"}, [{"id": "a", "collection": "it"}], "outside the scope (hr): a (in it)"),
        ({"forbidden": ["x"]}, ["a", {"id": "x#0", "doc": "x"}], "forbidden hits were returned: x#0"),
        ({"scope": "hr"}, ["a"], "came with no collection"),
        ({}, [["a", float("nan")]], "hit 1 (a) has the score NaN"),
    ],
)
def test_a_gate_does_not_excuse_a_broken_rule(project, fields, hits, message):
    project.suite([case("q", **fields)], {"q": hits})
    assert message in project.run(LOOSE).messages["test_case[q]"]


def test_the_corpus_gives_a_hit_its_collection_doc_and_text(project):
    project.write("corpus.jsonl", [{"id": "p#0", "doc": "p", "collection": "hr", "text": "Leave is 28 days."}])
    project.suite([case("q", {"doc": "p", "quote": "28 days"}, scope="hr")], {"q": ["p#0"]})
    assert project.run("--rag-corpus=corpus.jsonl", *NO_HEALTH).code == 0
    assert "none has one" in project.run("--rag-gate=R@1>=1", "--rag-k=1").text


def test_unanswerable_cases_are_reported_apart(project):
    cases = [case("q"), case("u1", None, unanswerable=True), case("u2", [], unanswerable=True)]
    project.suite(cases, {"q": ["a"], "u1": [], "u2": ["x"]})
    result = project.run()
    cohort = result.report["cohorts"]["all"]
    assert (result.code, cohort["n"], result.mean("R@1")) == (0, 1, 1)
    assert cohort["unanswerable"] == {"n": 2, "returned_nothing": 1}
    assert re.search(r"Abstain\n.* 0\.500\n", result.text)
    assert "1 (50%) returned nothing" in project.run("-v").text


def test_a_repeat_is_reported(project):
    project.suite([case("q")], {"q": ["a", "a"]})
    result = project.run("--rag-k=2")
    assert (result.mean("R@2"), result.mean("P@2"), result.report["cases"][0]["repeats"]) == (1, 0.5, ["a"])
    assert "repeated hit" in result.text


def test_a_stale_label_is_told_from_a_miss(project):
    project.write("corpus.jsonl", [{"id": id, "text": id} for id in "ax"])
    project.suite([case("stale", "gone"), case("miss")], {"stale": ["x"], "miss": ["x"]})
    result = project.run("--rag-corpus=corpus.jsonl", LOOSE)
    assert [each["status"] for each in result.report["cases"]] == ["stale", "missed"]
    assert result.failed == {"test_health[gold_present]"}
    assert "cases.jsonl:1: case stale wants gone" in result.text


def test_chunk_ids_against_document_gold_are_named_as_a_mismatch(project):
    project.suite([case(f"q{n}", f"doc{n}") for n in range(3)], {f"q{n}": [f"doc{n}#0"] for n in range(3)})
    result = project.run()
    for name in ("test_case[q1]", "test_health[gold_present]"):
        assert "id mismatch" in result.messages[name]
        assert '{"doc": ' in result.messages[name]


def test_a_case_absent_from_a_stored_run_fails_and_counts(project):
    project.write("cases.jsonl", [case("q1"), case("q2")])
    project.write("run.trec", "q1 Q0 a 1 1.0 x\n")
    result = project.run("--rag-run=run.trec", LOOSE)
    assert (result.mean("R@5"), result.report["cohorts"]["all"]["n"]) == (0.5, 2)
    assert result.failed == {"test_case[q2]", "test_gate[all-R@5]"}


def test_a_tie_in_a_stored_run_goes_to_the_later_id_for_every_measure(project):
    project.write("cases.jsonl", [case("q")])
    project.write("run.trec", "q Q0 a 1 1.0 x\nq Q0 b 2 1.0 x\n")
    result = project.run("--rag-run=run.trec")
    assert [result.mean(name) for name in ("R@1", "RR@10", "AP@10")] == [0, 0.5, 0.5]


def test_a_nan_in_a_stored_run_fails_its_case_even_past_k(project):
    project.write("cases.jsonl", [case("q")])
    project.write("run.trec", "q Q0 a 1 2.0 x\nq Q0 b 2 1.0 x\nq Q0 c 3 nan x\n")
    assert "(c) has the score NaN" in project.run("--rag-run=run.trec", "--rag-k=1").messages["test_case[q]"]


@pytest.mark.parametrize("statement", ["pytest.skip('no key')", "sys.exit(0)", "pytest.xfail('later')"])
def test_a_retriever_cannot_skip_or_exit_its_way_to_green(project, statement):
    project.suite([case("q")], code=f"import pytest, sys\ndef search(query, k): {statement}")
    assert project.run().failed == {"test_case[q]"}


def test_an_absent_case_fails_the_run_only_if_something_asked_for_it(project):
    project.write("cases.jsonl", [case("q1"), case("q2")])
    project.write("run.trec", "q1 Q0 a 1 1.0 x\n")
    assert project.run("--rag-run=run.trec", "-k", "q1").code == 0
    assert project.run("--rag-run=run.trec", "-m", "rag_health").code == 1
