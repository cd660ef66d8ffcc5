"""Our own .trec report gives the same result when it is read back."""

import json
import random
import re
from urllib.parse import quote

import pytest

from pytest_ragcheck import evaluate
from pytest_ragcheck.core.errors import FormatError
from pytest_ragcheck.readers.cases import parse_case
from pytest_ragcheck.readers.trec import format_qrels, format_run, read_qrels, token, unescaped
from pytest_ragcheck.readers.trec_runs import read_run
from pytest_ragcheck.retrievers.cache import ResponseCache
from pytest_ragcheck.retrievers.stored_trec import TrecRun
from pytest_ragcheck.tools.main import main as rag_cases

from direct import lookup

PIECES = ["a", " ", " ", "%20", "%20", "%", "#", "%23", "\t", "\n", "\r", "\xa0", "\u2028", "~repeat2", "~", ":", "é"]
MEASURES = ["R@5", "RR@5", "P@5", "nDCG@5"]


def draw_ids(rng, n, twins=True):
    """With `twins`, two ids may differ only as a space and %20 do."""
    ids = {}
    while len(ids) < n:
        pieces = ["a", *rng.choices(PIECES, k=rng.randint(0, 2))]
        rng.shuffle(pieces)
        id = "".join(pieces)
        if twins:
            ids[id] = id
        elif "~repeat" not in id:
            ids[token(id)] = id
    return list(ids.values())


def draw_suite(seed, twins=True):
    rng = random.Random(seed)
    ids = draw_ids(rng, 14, twins)
    corpus = [{"id": id, "doc": f"my doc {n}.md", "text": f"the word{n} is here"} for n, id in enumerate(ids)]
    cases, rankings = [], {}
    for number, id in enumerate(draw_ids(rng, 12, twins)):
        gold, forbidden = rng.sample(corpus, 2)
        entry = rng.choice([gold["id"], {"doc": gold["doc"]}, {"quote": gold["text"][4:10].strip() + " is here"}])
        cases.append(
            {"id": id, "query": f"q{number}", "gold": [entry], "forbidden": [forbidden[rng.choice(["id", "doc"])]]}
        )
        rankings[f"q{number}"] = rng.choices(ids, k=rng.randint(1, 5))
    return cases, corpus, rankings


def as_the_release_wrote(rankings):
    def column(id):
        return re.sub(r"\s|^#|[\x00-\x1f\x7f-\x9f]", lambda match: quote(match[0]), id)

    lines = []
    for query, ids in rankings:
        for rank, id in enumerate(ids, 1):
            name = f"{id}~repeat{rank}" if id in ids[: rank - 1] else id
            lines.append(f"{column(query)} Q0 {column(name)} {rank} {len(ids) - rank + 1} ragcheck\n")
    return "".join(lines)


def results(report):
    return [(case.id, case.ids, case.measures, case.faults, case.repeats, case.status) for case in report.cases]


def scored(capsys, *args):
    capsys.readouterr()
    assert rag_cases(["score", *map(str, args), "--json", *(f"-m{name}" for name in MEASURES)]) == 0
    return json.loads(capsys.readouterr().out)["cohorts"]["all"]["measures"]


def stored_ids(path, corpus=None, **case):
    case = parse_case({"id": "q", "query": "Why?", "gold": "x", **case})
    return [hit.id for hit in TrecRun(path, ResponseCache(), corpus).response(case, 10).hits]


@pytest.fixture
def run(tmp_path):
    return tmp_path / "run.trec"


@pytest.mark.parametrize("seed", range(8))
def test_a_report_reads_back_the_same(tmp_path, run, capsys, seed):
    cases, corpus, rankings = draw_suite(seed)
    (cases_file := tmp_path / "cases.jsonl").write_text(json.dumps(cases))
    (corpus_file := tmp_path / "corpus.jsonl").write_text(json.dumps(corpus))
    live = evaluate(cases, lookup(rankings), corpus=corpus, k=5)
    live.write(run)
    assert results(evaluate(cases, run=run, corpus=corpus, k=5)) == results(live)
    assert scored(capsys, cases_file, run, "--corpus", corpus_file) == {name: live.mean(name) for name in MEASURES}


@pytest.mark.parametrize("seed", range(8))
def test_a_report_of_the_release_reads_back_the_same(run, seed):
    cases, corpus, rankings = draw_suite(seed, twins=False)
    live = evaluate(cases, lookup(rankings), corpus=corpus, k=5)
    run.write_text(as_the_release_wrote([(case.id, case.ids) for case in live.cases]))
    assert results(evaluate(cases, run=run, corpus=corpus, k=5)) == results(live)


@pytest.mark.parametrize("seed", range(30))
def test_a_run_and_its_qrels_agree_as_trec_eval_reads_them(tmp_path, run, capsys, seed):
    rng = random.Random(seed)
    ids = draw_ids(rng, 14)
    qrels = {id: dict.fromkeys(rng.sample(ids, 3), 1) for id in draw_ids(rng, 12)}
    rankings = {id: rng.choices(ids, k=5) for id in qrels}
    run.write_text(format_run(rankings.items(), qrels))
    (qrels_file := tmp_path / "qrels").write_text(format_qrels(qrels))
    judged = {(query, doc) for query, _, doc, _ in map(str.split, qrels_file.read_text().splitlines())}
    returned = [(query, doc) for query, _, doc, _, _, _ in map(str.split, run.read_text().splitlines())]
    assert len(set(returned)) == len(returned)
    expected = []
    for case_id, ranking in rankings.items():
        expected += [id in qrels[case_id] and id not in ranking[:rank] for rank, id in enumerate(ranking)]
    assert [line in judged for line in returned] == expected
    assert scored(capsys, qrels_file, run)["R@5"] == pytest.approx(sum(expected) / 36)


@pytest.mark.parametrize(("format", "qrels"), [("trec", "qrels.txt"), ("beir", "qrels/test.tsv")])
def test_exported_qrels_score_our_run(tmp_path, run, capsys, format, qrels):
    cases = [{"id": "q 1", "query": "one", "gold": ["a b", "c%20d", "#e", "missed"]}]
    (cases_file := tmp_path / "cases.jsonl").write_text(json.dumps(cases))
    evaluate(cases, lookup({"one": ["a b", "a b", "c%20d", "#e"]})).write(run)
    assert rag_cases(["export", str(cases_file), "--format", format, "--out", str(tmp_path / "out")]) == 0
    assert scored(capsys, tmp_path / "out" / qrels, run)["R@5"] == 0.75


def test_every_character_that_is_escaped_comes_back():
    id = "#" + "".join(map(chr, range(0x3100)))
    assert token(id).split() == [token(id)]
    assert unescaped(token(id)) == id
    assert unescaped("caf%C3%A9%E2%80%93%2F%23%C2%A9") == "caf%C3%A9%E2%80%93%2F%23%C2%A9"


def test_an_id_that_a_column_can_hold_keeps_its_spelling(run):
    run.write_text(format_run([("q", ["wiki/New%20York", "a"])]))
    assert read_run(run).queries["q"].top(9).ids == stored_ids(run) == ["wiki/New%20York", "a"]


def test_another_programs_run_is_not_decoded(run):
    run.write_text("q Q0 wiki/New%20York 1 3 bm25\nq Q0 a 2 2 bm25\nq Q0 a~repeat3 3 1 bm25\n")
    assert stored_ids(run) == ["wiki/New%20York", "a", "a~repeat3"]
    assert stored_ids(run, gold="wiki/New York")[0] == "wiki/New York"


def test_without_a_corpus_the_case_tells_what_the_release_meant(run):
    ids = ["kb/my pay.md#1", "kb/50%20 off.md#1", "New%20York"]
    run.write_text(as_the_release_wrote([("q", ids)]))
    assert stored_ids(run, gold="New%20York", forbidden="50%20 off.md") == ids


@pytest.mark.parametrize(
    ("text", "ids"),
    [
        ("c1\tQ0\tKiln Notes.pdf\t1\t2.5\ttoy\n", ["Kiln Notes.pdf"]),
        ("c1\tQ0\tChapter 3\t1\t2.5\tmy toy\nc1\tQ0\tb\t2\t  2.0\ttoy\n", ["Chapter 3", "b"]),
        ("c1\tQ0\tChapter 3\t1\t2.5\n", ["Chapter 3"]),
        ("c1 Q0 a\t1\t2.5 toy\nc1 Q0\tb\t2\t2\t7\n", ["a", "b"]),
        ("c1\tkiln\t1\nc1\twheel\t2\n", ["kiln", "wheel"]),
        ("# ranks\nqid pid rank\nc1 b 1\nc1 c 2\nc1 a 0\n", ["a", "b", "c"]),
        ('"c1"\t"a"\t"1.0"\nc1\tb c\t2E+00\n', ["a", "b c"]),
        ("c1\tPart 1 of 2\t1\n", ["Part 1 of 2"]),
    ],
)
def test_runs_with_tabs_or_only_ranks(run, text, ids):
    run.write_text(text)
    assert read_run(run).queries["c1"].top(9).ids == ids


@pytest.mark.parametrize(
    "text", ["q a 0.9\n", "q a 2\nq b 1\n", "q a 1\nq b 1\n", "q a 17\n", "qid doc score\nq a 1\n"]
)
def test_scores_or_grades_are_not_taken_for_ranks(run, text):
    run.write_text(text)
    with pytest.raises(FormatError, match=r"run\.trec:1: .*if that column is a score"):
        read_run(run)


def test_spaced_ids_are_scored(tmp_path, run, capsys):
    (qrels := tmp_path / "spaced.qrels").write_text("c1\tKiln Notes.pdf\t1E+00\n")
    run.write_text("c1\tQ0\tKiln Notes.pdf\t1\t2.5\ttoy\n")
    assert read_qrels(qrels) == {"c1": {"Kiln Notes.pdf": 1}}
    assert scored(capsys, qrels, run)["RR@5"] == 1
