"""What users of 0.2.0 (commit 47df40a) stored still opens. Nothing in this folder is ever edited.

That commit made the baseline, reports, indexes and labelling job here, and these tests pass on it. A language model
wrote the passages, cases and labels.
"""

import html
import json

import pytest

from pytest_ragcheck import Report

from stored_reports import assert_kept, lost_cases, read_json

REWORDED = "How long does a refund take?"


def test_the_suite_gives_its_report_and_holds_its_baseline(assert_suite_is_unchanged):
    assert_suite_is_unchanged()


def test_the_baseline_catches_a_loss_and_the_old_report_shows_it(stored, shell):
    shell("pytest --rag-cases=suite --rag-set=titles_only=true -m rag_baseline --rag-report=worse.json", code=1)
    # The stored rival is the same search. In two of the cases that it loses, gold moves down and stays in the top k.
    worse = read_json(stored / "reports/suite.json")["variants"]["titles"]["cohorts"]["all"]["lost"]
    assert lost_cases(stored / "worse.json") == set(worse) - {"archive", "lost-parcel"}
    assert "archive" in shell("rag-cases compare reports/suite.json worse.json")


def test_the_baseline_catches_a_lost_abstention(stored, shell):
    with (stored / "suite/corpus.jsonl").open("a") as corpus:
        corpus.write('{"id": "toy", "title": "Toys", "doc": "toys", "collection": "shipping", "text": "A zeppelin."}\n')
    shell("pytest --rag-cases=suite -m rag_baseline --rag-report=worse.json", code=1)
    assert lost_cases(stored / "worse.json") == {"zeppelin"}


def test_the_report_is_read_whole_and_drawn_in_every_format(stored):
    report = Report.read(stored / "reports/suite.json")
    for extension in ("json", "trec", "md", "html"):
        report.write(stored / f"again.{extension}")
    assert_kept(read_json(stored / "reports/suite.json"), read_json(stored / "again.json"), form_only={"format"})
    assert (stored / "again.trec").read_text() == (stored / "reports/suite.trec").read_text()
    assert (report.passed, report.mean("R@100tok"), report.mean("RR@2", cohort="by_doc")) == (True, 0.875, 1)
    for drawn in (str(report), (stored / "again.md").read_text(), html.unescape((stored / "again.html").read_text())):
        for name in ("model_adversarial", "titles", "no_boost", "b=0.2", "ranked_low"):
            assert name in drawn.replace("\\", "")


@pytest.mark.slow
def test_the_commands_read_the_report_and_the_run(stored, shell):
    shell("rag-cases report reports/suite.json --out again.html; test -s again.html")
    assert "R@3 >=" in shell("rag-cases gates reports/suite.json")
    # A TREC run has no line for the case that returned nothing, which gives the exit code.
    scored = json.loads(shell("rag-cases score suite reports/suite.trec -m nDCG@3 --json", code=1))
    assert scored["cohorts"]["all"]["measures"]["nDCG@3"] == pytest.approx(0.875)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("index", "mode", "ranks", "tolerance"),
    [
        pytest.param("index-1", "fts", 3, 1e-4, id="format 1"),
        pytest.param("index-2", "vector", 3, 1e-4, id="format 2, with prompts", marks=pytest.mark.model),
        # Arithmetic in 8 bits differs from one processor to another.
        pytest.param("index-3", "vector", 0, 0.05, id="format 3, on ONNX", marks=pytest.mark.model),
    ],
)
def test_the_index_opens_and_ranks_as_it_did(stored, shell, index, mode, ranks, tolerance):
    shell(f"rag-index status {index}")
    flags = f"--rag-config={index}/ragcheck.toml --rag-k=3 --rag-set=mode={mode} --rag-gate='R@3 >= 0.5'"
    shell(f"pytest {flags} -m 'not rag_health' --rag-report=new.json")
    cases = {case["id"]: case for case in read_json(stored / "new.json")["cases"]}
    for id, old in read_json(stored / f"reports/{index}-hits.json").items():
        assert cases[id]["hits"][:ranks] == list(old)[:ranks]
        assert [hit["score"] for hit in cases[id]["hit_details"]] == pytest.approx(list(old.values()), abs=tolerance)


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        pytest.param("queries.txt --out rag --origin model_labelled", REWORDED, id="past a drop, at a reworded query"),
        pytest.param("rag --all", "zeppelin", id="past a reviewed case"),
    ],
)
def test_labelling_goes_on_where_it_stopped(stored, first_query_shown, arguments, expected):
    job = stored / "labelling"
    cases = (job / "rag/cases.jsonl").read_bytes()
    queries = [*(job / "queries.txt").read_text().splitlines(), REWORDED]
    assert first_query_shown(job, arguments, queries) == expected
    assert (job / "rag/cases.jsonl").read_bytes() == cases
