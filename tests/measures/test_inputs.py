"""Small files, each modelled on a real golden set or bug report."""

import json
from pathlib import Path

import pytest

from pytest_ragcheck import evaluate
from pytest_ragcheck.core.cases import Gold
from pytest_ragcheck.report.evidence import evidence
from pytest_ragcheck.tools.main import main as rag_cases

INPUTS = Path(__file__).parent / "inputs"


def always(*hits):
    return lambda query, k: list(hits[:k])


def gold_present(report):
    (check,) = (each for each in report.checks if each.name == "gold_present")
    return check


def test_numbers_name_documents_and_passages():
    first, second = evaluate(INPUTS / "numeric-doc.jsonl", always({"id": "7#0", "doc": 7})).cases
    assert (first.gold, first.rank, second.gold) == ((Gold(doc="7"),), 1, (Gold("12", grade=2),))


def test_the_first_page_is_not_page_fourteen():
    report = evaluate(INPUTS / "page-gold.jsonl", always({"id": "kiln.pdf#0", "doc": "kiln.pdf", "page": 1}))
    assert not report.passed
    assert evidence(report.cases[0])[-1] == "the gold is page 14 of kiln.pdf, and its hits have page 1"


def test_a_context_across_small_chunks(tmp_path, capsys):
    corpus = INPUTS / "long-context.corpus.jsonl"
    chunks = [json.loads(line) for line in corpus.read_text().splitlines()]
    assert rag_cases(["import", str(INPUTS / "long-context.jsonl"), "--out", str(tmp_path)]) == 0
    cases = tmp_path / "cases.jsonl"
    report = evaluate(cases, always(*chunks), corpus=corpus)
    (case,) = report.cases
    assert (case.rank, case.stale, case.judged.pieces, report.mean("R@5")) == (3, (), (1, 2, 3), 1)

    report.write(tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text("utf-8")
    data = json.loads(page.partition('id="data">')[2].partition("</script>")[0])
    assert list(data["cases"][0]["own"]["quotesByGoldRank"]) == ["1", "2", "3"]

    assert rag_cases(["export", str(cases), f"--corpus={corpus}", "--format=trec", f"--out={tmp_path / 'out'}"])
    assert "in pieces across kiln#0, kiln#1, kiln#2" in capsys.readouterr().err


def test_a_span_from_inside_a_sentence_or_after_an_escaped_line_break():
    assert rag_cases(["check", str(INPUTS / "cut-word.jsonl"), f"--corpus={INPUTS / 'cut-word.corpus.jsonl'}"]) == 0


@pytest.mark.parametrize(
    ("quote", "message"),
    [
        ("written in C++", "a has the same words, but with another symbol"),
        ("er of the shop is written in C#", 'a has "server" for "er"'),
    ],
)
def test_a_quote_with_another_symbol_or_a_cut_word_is_stale(tmp_path, capsys, quote, message):
    (tmp_path / "cases.jsonl").write_text(json.dumps({"query": "Which language?", "gold": {"quote": quote}}))
    (tmp_path / "corpus.jsonl").write_text(json.dumps({"id": "a", "text": "The server of the shop is written in C#."}))
    assert rag_cases(["check", str(tmp_path / "cases.jsonl"), f"--corpus={tmp_path / 'corpus.jsonl'}"]) == 1
    assert message in capsys.readouterr().out


def test_other_forms_of_a_path():
    def search(query, k):
        doc = {"cool": "/srv/notes/kiln.md", "mugs": "notes\\glaze.md", "clay": "clay.md"}[query.split()[-1]]
        return [{"id": doc + "#0", "doc": doc}]

    cases = evaluate(INPUTS / "doc-path-forms.jsonl", search).cases
    assert [case.rank for case in cases] == [1, 1, None]
    assert "the gold's doc is clay and the hit's is clay.md" in evidence(cases[2])[-1]


def test_a_document_written_as_an_id(capsys):
    report = evaluate(INPUTS / "doc-as-id.jsonl", always(), corpus=INPUTS / "docs-title")
    assert rag_cases(["check", str(INPUTS / "doc-as-id.jsonl"), "--corpus", str(INPUTS / "docs-title")]) == 1
    for message in (gold_present(report).message, capsys.readouterr().out):
        assert "raku.md is a document" in message
        assert "doc shop" not in message


def test_gold_that_comes_deeper_is_no_id_mismatch():
    def search(query, k):
        n = query.split()[-1]
        rest = [f"other{n}_{i}" for i in range(k)]
        return [f"pot{n}", *rest][:k] if k > 3 else rest

    report = evaluate(INPUTS / "pots.jsonl", search, k=3)
    assert [check.name for check in report.checks if check.status == "failed"] == ["depth"]


def test_a_tiny_corpus_does_not_show_that_k_is_ignored():
    corpus = [{"id": word, "text": f"The {word} is here."} for word in ("kiln", "glaze", "clay")]
    cases = [{"query": passage["id"], "gold": passage["id"]} for passage in corpus]
    for some in (cases[:1], cases):
        report = evaluate(some, lambda query, k: [each["id"] for each in corpus if each["id"] in query], corpus=corpus)
        assert "ignores k" not in next(check.message for check in report.checks if check.name == "depth")


@pytest.mark.parametrize(("score", "is_tie"), [(1.0, True), (0.9, False)])
def test_a_loss_by_a_tie_is_marked(tmp_path, score, is_tie):
    cases = [{"query": "How long does the kiln cool?", "gold": "kiln"}]
    settings = {"k": 2, "baseline": tmp_path / "baseline.jsonl"}
    evaluate(cases, always(("top", 2.0), ("kiln", 1.0), ("wheel", 1.0)), update_baseline=True, **settings)
    report = evaluate(cases, always(("top", 2.0), ("wheel", 1.0), ("kiln", score)), **settings)
    (failed,) = (check for check in report.checks if check.status == "failed")
    assert ("rank 2 -> not in the top 2, by a tie with wheel" in failed.message) == is_tie
