"""A query that is itself a passage, as in ArguAna."""

import json
import math
import random

import pytest

from pytest_ragcheck import evaluate
from pytest_ragcheck.core.hits import ALL_IDS, Hit
from pytest_ragcheck.tools.main import main as rag_cases

CASES = [{"id": f"q{n}", "query": f"q{n}", "gold": f"a{n}"} for n in range(3)]
APP = "def search(query, k):\n    return [query, 'a' + query[1:], 'other'][:k]\n"


def search(query, k):
    return [query, f"a{query[1:]}", "other"][:k]


def beir_notes(report):
    return [note for note in report.notes if "BEIR" in note]


def test_by_default_the_hit_counts_and_the_run_offers_beirs_figure():
    report = evaluate(CASES, search)
    assert report.mean("nDCG@10") == pytest.approx(1 / math.log2(3))
    (note,) = beir_notes(report)
    assert "in 3 cases a hit has the query's own id" in note
    assert "--rag-ignore-identical-ids" in note
    assert beir_notes(evaluate(CASES, search, ignore_identical_ids=False)) == []
    assert beir_notes(evaluate([{"id": "q0", "query": "q0", "gold": "q0"}], search)) == []


def test_the_next_hit_takes_its_place_and_the_health_checks_are_as_they_were():
    kept, dropped = (evaluate(CASES, search, k=1, ignore_identical_ids=ignore) for ignore in (False, True))
    assert (kept.mean("R@1"), dropped.mean("R@1")) == (0, 1)
    assert [hit.id for hit in dropped.cases[0].hits] == ["a0"]
    assert [(check.name, check.status) for check in dropped.checks] == [
        (check.name, check.status) for check in kept.checks
    ]


def test_a_hit_is_dropped_by_either_of_its_ids():
    def with_two_ids(query, k):
        return [Hit(f"row-{id}", metadata={ALL_IDS: [f"row-{id}", id]}) for id in search(query, k)]

    assert evaluate(CASES, with_two_ids, k=1, ignore_identical_ids=True).mean("R@1") == 1


def test_a_refusal_of_one_more_hit_is_the_cases_error():
    def capped(query, k):
        if k > 1:
            raise ValueError("at most 1")
        return [query]

    assert "at most 1" in evaluate(CASES, capped, k=1, ignore_identical_ids=True).cases[0].error


@pytest.mark.parametrize("workers", [[], pytest.param(["-n2"], marks=pytest.mark.slow)])
def test_the_flag_of_a_run(project, workers):
    project.write("cases.jsonl", CASES)
    project.write("own_ids_app.py", APP)
    flags = ["--rag-cases=cases.jsonl", "--rag-retriever=own_ids_app:search", "--rag-k=1", "--rag-report=report.json"]
    assert project.pytester.runpytest(*flags, "--rag-ignore-identical-ids", *workers).ret == 0
    assert json.loads((project.path / "report.json").read_text())["cohorts"]["all"]["measures"]["R@1"] == 1


@pytest.mark.extras
def test_a_stored_run_gives_beirs_figure(tmp_path, capsys):
    import pytrec_eval

    draw = random.Random(0)
    ids = [f"d{n}" for n in range(15)]
    qrels = {query: {doc: draw.randint(1, 2) for doc in draw.sample(ids, 3)} for query in ids}
    run = {query: {doc: 20.0 - rank for rank, doc in enumerate(draw.sample(ids, 12))} for query in ids}
    lines = [f"{query} Q0 {doc} 0 {score} x" for query in run for doc, score in run[query].items()]
    (tmp_path / "run.trec").write_text("\n".join(lines))
    lines = [f"{query} 0 {doc} {grade}" for query in qrels for doc, grade in qrels[query].items()]
    (tmp_path / "qrels.txt").write_text("\n".join(lines))
    # BEIR takes these out of the run, and hands the rest to pytrec_eval.
    without = {query: {doc: score for doc, score in run[query].items() if doc != query} for query in run}
    values = pytrec_eval.RelevanceEvaluator(qrels, {"ndcg_cut.10"}).evaluate(without).values()
    expected = pytest.approx(sum(value["ndcg_cut_10"] for value in values) / len(ids))

    command = ["score", str(tmp_path / "qrels.txt"), str(tmp_path / "run.trec"), "-m", "nDCG@10", "--json"]
    for flags in ([], ["--ignore-identical-ids"]):
        assert rag_cases([*command, *flags]) == 0
        printed = capsys.readouterr()
        assert (json.loads(printed.out)["cohorts"]["all"]["measures"]["nDCG@10"] == expected) == bool(flags)
        assert ("BEIR drops such a hit" in printed.err) != bool(flags)
    cases = [{"id": query, "query": f"about {query}", "gold": grades} for query, grades in qrels.items()]
    assert evaluate(cases, run=tmp_path / "run.trec", ignore_identical_ids=True).mean("nDCG@10") == expected
