"""The reference retriever on the bundled suite and on public data, through real pytest runs."""

import json

import pytest

from pytest_ragcheck import evaluate
from pytest_ragcheck.core.words import words
from pytest_ragcheck.readers.case_files import read_cases
from pytest_ragcheck.readers.corpus import read_corpus
from pytest_ragcheck.readers.documents.sections import split_text
from pytest_ragcheck.readers.terms import read_terms
from pytest_ragcheck.tools.main import main as rag_cases
from ragcheck_retriever import Retriever
from ragcheck_retriever.cli import main as rag_index

from project import NO_HEALTH

pytestmark = pytest.mark.model


def variant(result, name, measure, cohort="expert"):
    """One variant's mean of a measure, from a run's report."""
    return result.report["variants"][name]["cohorts"][cohort]["measures"][measure]


def test_scifact(project, public_data, scifact, capsys):
    result = project.run("--rag-sweep=mode=vector,fts", "--rag-report=run.trec", *NO_HEALTH, cases=scifact, apart=True)
    assert variant(result, "mode=vector", "nDCG@10") == pytest.approx(0.645, abs=0.005)
    assert variant(result, "mode=fts", "nDCG@10") >= 0.66
    assert result.mean("nDCG@10") >= 0.705

    assert rag_cases(["export", str(scifact), "--format", "trec", "--out", "trec"]) == 0
    assert rag_cases(["import", "trec/topics.tsv", "--qrels", "trec/qrels.txt", "--out", "again"]) == 0
    again = project.run(f"--rag-corpus={public_data / 'scifact/corpus.jsonl'}", *NO_HEALTH, cases="again", apart=True)
    assert again.report["cohorts"]["all"]["measures"] == result.report["cohorts"]["all"]["measures"]
    capsys.readouterr()
    assert rag_cases(["score", str(public_data / "scifact/qrels/test.tsv"), "run.trec", "--json"]) == 0
    expected = dict(result.report["cohorts"]["all"]["measures"])
    # A stored run with no corpus has no text whose tokens could be counted.
    del expected["Tokens@5"], expected["Tokens@10"]
    assert json.loads(capsys.readouterr().out)["cohorts"]["all"]["measures"] == expected


def test_clapnq_in_one_database_and_in_several(project, clapnq):
    one = project.run("-m", "expert", cases=clapnq, apart=True)
    assert one.mean("nDCG@10", "expert") >= 0.445
    for n in ("4", "8"):
        assert (
            rag_index(["build", str(clapnq / "corpus.jsonl"), "--cases", str(clapnq), "--out", n, "--collections", n])
            == 0
        )
        args = (f"--rag-config={n}/ragcheck.toml", "-m", "expert", "--rag-sweep=merge=interleave,quota")
        split = project.run(*args, "--rag-report=report.json", "--tb=no", cases=None, apart=True)
        assert split.mean("R@5", "expert") == pytest.approx(one.mean("R@5", "expert"), abs=0.015)
        for name in ("interleave", "quota"):
            assert variant(split, f"merge={name}", "R@5") < one.mean("R@5", "expert") - 0.1


def test_the_handbook_and_a_second_run_without_torch(project, handbook):
    result = project.run(str(handbook / "test_boost.py"), "--rag-sweep=k=5", cases=handbook, apart=True)
    assert result.code == 0
    for name in ("no_boost", "zero_margin"):
        assert result.check(name)["won"] or result.check(name)["lost"]
    assert set(result.check("no_boost")["changed"]).isdisjoint(result.check("zero_margin")["changed"])
    assert 0 < result.report["variants"]["k=5"]["cohorts"]["all"]["overlap"] < 1
    project.write("conftest.py", "import sys\nsys.modules['torch'] = None")
    again = project.run("--rag-sweep=k=5", cases=handbook, apart=True)
    assert (again.code, again.report["checks"]) == (0, result.report["checks"])


def test_the_handbooks_terms_come_from_its_passages_and_its_cases_say_who_wrote_them(handbook):
    corpus = read_corpus(handbook / "corpus.jsonl")
    for term_list in read_terms([handbook / "terms.jsonl"]).lists:
        text = ""
        for passage in corpus:
            if passage.collection == term_list.collection:
                text += f" {' '.join(words(passage.content))} \n"
        for term in term_list.terms:
            assert f" {' '.join(words(term))} " in text
    origins = {case.origin for case in read_cases([handbook / "cases.jsonl"])}
    assert origins == {"model_labelled", "model_adversarial", "model_glossary"}


def test_the_handbooks_glossary_has_words_that_its_passages_lack_and_the_boost_helps_there(handbook):
    corpus = read_corpus(handbook / "corpus.jsonl")
    glossary = read_terms([handbook / "glossary.jsonl"]).lists
    text = "\n".join(f" {' '.join(words(passage.content))} " for passage in corpus)
    for term_list in glossary:
        for term in term_list.terms:
            assert f" {' '.join(words(term))} " not in text

    # The collections' lists are left out, so that the gain is the glossary's own.
    retriever = Retriever.from_passages(corpus, lists=glossary)
    cases = [case for case in read_cases([handbook / "cases.jsonl"]) if case.origin == "model_glossary"]
    with_boost = evaluate(cases, retriever).mean("nDCG@10")
    without_boost = evaluate(cases, retriever, options={"boost": 0}).mean("nDCG@10")
    assert with_boost >= without_boost + 0.1


def word_places(doc, texts):
    places = {}
    start = 0
    for id, text in texts.items():
        end = start + len(text.split())
        places[id] = {(doc, n) for n in range(start, end)}
        start = end
    return places


def rank_by_places(quote, hits):
    lacking = set(quote)
    for rank, hit in enumerate(hits, 1):
        lacking -= hit
        overlaps = len(quote) > 50 and len(quote & hit) >= max(20, min(len(quote), len(hit)) / 2)
        if overlaps or not lacking:
            return rank
    return None


def test_quote_gold_survives_rechunking_and_id_gold_goes_stale(project, handbook):
    corpus, cases = read_corpus(handbook / "corpus.jsonl"), read_cases([handbook / "cases.jsonl"])
    chunks = []
    # The words of each old passage and each new chunk, by their places in the document.
    places = {}
    for doc in dict.fromkeys(each.doc for each in corpus):
        parts = [each for each in corpus if each.doc == doc]
        # Without its full stops the text is cut between any two words, so that boundaries fall inside quotes.
        pieces = list(split_text(" ".join(each.text for each in parts).replace(". ", " "), 230))
        places |= word_places(doc, {each.id: each.text for each in parts})
        places |= word_places(doc, {f"{doc}/{n}": piece for n, piece in enumerate(pieces)})
        for n, piece in enumerate(pieces):
            chunks.append(parts[0].to_json() | {"id": f"{doc}/{n}", "text": piece})
    project.write("chunks.jsonl", chunks)
    quoted = []
    for case in cases:
        quotes = [{"quote": corpus.by_id[each.id].text} for each in case.gold]
        quoted.append(case.to_json() | {"within": None, "gold": quotes})
    project.write("quoted.jsonl", quoted)
    project.write("by_id.jsonl", [case.to_json() for case in cases])
    args = ("--rag-corpus=chunks.jsonl", "-k", "gold_present")
    by_quote = project.run(*args, cases="quoted.jsonl", apart=True)
    by_id = project.run(*args, cases="by_id.jsonl", apart=True)
    assert (by_quote.code, by_quote.check("gold_present")["status"]) == (0, "passed")
    ranks, expected = [], []
    for case, reported in zip(cases, by_quote.report["cases"], strict=True):
        hits = [places[id] for id in reported["hits"]]
        ranks += reported["gold_ranks"]
        expected += [rank_by_places(places[each.id], hits) for each in case.gold]
    assert len(ranks) == 113
    assert any(ranks)
    assert ranks == expected
    assert "stale labels: the corpus is missing 113 of 113" in by_id.check("gold_present")["message"]
