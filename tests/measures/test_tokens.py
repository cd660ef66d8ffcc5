"""Budgets of tokens, and Tokens@k."""

import math
import re

import numpy as np
import pytest

from pytest_ragcheck import Report
from pytest_ragcheck.core.errors import ConflictError, FormatError, ReplyError
from pytest_ragcheck.tools.main import main

from plain import check_of, evaluate_alone
from project import case

# 10, 20, 100 and 5 tokens by the estimate.
SIZES = {"x": 40, "a": 80, "y": 400, "b": 20}
CASES = [case("q", ["a", "b"])]


def search(query, k):
    return [{"id": id, "text": "w" * size} for id, size in SIZES.items()][:k]


@pytest.mark.parametrize(
    ("measure", "value"),
    [
        ("R@9tok", 0),
        ("R@29tok", 0),
        ("R@30tok", 0.5),
        # b would fit, but the hit before it does not.
        ("R@129tok", 0.5),
        ("recall @ 135 tokens", 1),
        ("Success@30tok", 1),
        ("nDCG@9tok", 0),
        ("nDCG@30tok", (1 / math.log2(3)) / (1 + 1 / math.log2(3))),
        ("Tokens@2", 30),
        ("tokens@10", 135),
    ],
)
def test_values_also_from_a_saved_report(measure, value, tmp_path):
    report = evaluate_alone(CASES, search)
    report.write(tmp_path / "r.json")
    assert report.mean(measure) == Report.read(tmp_path / "r.json").mean(measure) == pytest.approx(value)


def test_rankings_that_differ_only_in_tokens_are_scored_apart():
    report = evaluate_alone([case("1"), case("333")], lambda query, k: [{"id": "a", "text": query * 4}])
    assert (report.mean("Tokens@1"), report.mean("R@2tok")) == (2, 0.5)


def test_tokens_are_counted_past_the_text_that_a_report_keeps(tmp_path):
    evaluate_alone(CASES, lambda query, k: [{"id": "a", "text": "w" * 8000}]).write(tmp_path / "r.json")
    assert Report.read(tmp_path / "r.json").mean("Tokens@1") == 2000


@pytest.mark.parametrize(
    "tokenizer", [len, list, lambda text: {"input_ids": [1] * len(text)}, lambda t: np.ones(len(t))]
)
def test_a_tokenizer_gives_a_count_or_the_tokens(tokenizer):
    report = evaluate_alone(CASES, search, tokenizer=tokenizer, gates=["Tokens@2 <= 120"])
    assert (report.passed, report.mean("Tokens@2"), "estimate" in str(report)) == (True, 120, False)


@pytest.mark.parametrize("returned", [None, 1.5, -1, True, "text", [[1, 2]], np.ones((1, 3)), {"ids": [1]}], ids=repr)
def test_what_is_no_count_is_refused(returned):
    with pytest.raises(ReplyError, match=re.escape(f"returned {returned!r}")):
        evaluate_alone(CASES, search, tokenizer=lambda text: returned)


@pytest.mark.parametrize("gate", ["R@100tok >= 0", "Tokens@5 <= 100"])
def test_hits_with_no_text_fail_a_gate_on_tokens(gate):
    report = evaluate_alone(CASES, lambda query, k: ["a"], gates=[gate])
    assert (report.passed, "give --rag-corpus" in check_of(report, "gate").message) == (False, True)
    assert evaluate_alone(CASES, lambda query, k: ["a"], gates=[gate], corpus=[{"id": "a", "text": "t"}]).passed


def test_they_fail_an_expectation_too():
    ablation = {"bare": {"set": {"bare": True}, "expect": "R@100tok within 1"}}
    report = evaluate_alone(CASES, lambda q, k, bare=False: ["b"] if bare else search(q, k), ablations=ablation)
    assert "cannot be checked" in check_of(report, "ablation").message
    assert not report.passed


def test_a_gate_on_tokens_covers_no_miss():
    assert not evaluate_alone([case("q", "absent")], search, gates=["Tokens@5 >= 1"]).passed


@pytest.mark.parametrize(
    ("gate", "k", "note"),
    [
        ("R@500tok >= 0", 4, "in 1 of 1 case, 4 hits do not fill the budget of 500 tokens; raise k"),
        ("R@5tok >= 0", 4, "the first hit alone is over the budget of 5 tokens"),
        ("R@50tok >= 0", 4, None),
        # The retriever has no more to give, so a larger k would not help.
        ("R@500tok >= 0", 10, None),
    ],
)
def test_the_summary_says_when_the_budget_is_not_what_sets_the_limit(gate, k, note):
    text = str(evaluate_alone(CASES, search, gates=[gate], k=k))
    assert "tokens are an estimate" in text
    assert note in text if note else "the budget of" not in text


@pytest.mark.parametrize(
    ("measure", "error"),
    [
        ("P@100tok", FormatError),
        ("Tokens@5tok", FormatError),
        ("R@0tok", FormatError),
        ("Tokens@11", ConflictError),
        ("Abstain@5", FormatError),
    ],
)
def test_measures_that_mean_nothing_are_refused(measure, error):
    with pytest.raises(error):
        evaluate_alone(CASES, search, gates=[f"{measure} >= 0"])


def test_a_stored_run_is_scored_at_a_budget(project, capsys):
    project.write("cases.jsonl", CASES)
    project.write("corpus.jsonl", search("", 4))
    evaluate_alone(CASES, search).write("run.trec")
    assert main(["score", "cases.jsonl", "run.trec", "-m", "R@30tok"]) == 4
    assert main(["score", "cases.jsonl", "run.trec", "-m", "R@30tok", "--corpus", "corpus.jsonl"]) == 0
    assert "0.5000" in capsys.readouterr().out


def test_an_empty_text_is_not_free():
    def search(query, k):
        return [{"id": "a", "text": ""}]

    assert not evaluate_alone(CASES, search, gates=["Tokens@1 <= 100"]).passed
    assert evaluate_alone(CASES, search, corpus=[{"id": "a", "text": "w" * 800}]).mean("Tokens@1") == 200


@pytest.mark.parametrize(
    ("fault", "count"), [("truncation", lambda t: min(len(t), 512)), ("padding", lambda t: max(len(t), 128))]
)
def test_a_tokenizer_that_pads_or_truncates_is_refused(fault, count):
    with pytest.raises(ReplyError, match=fault):
        evaluate_alone(CASES, search, tokenizer=count)


@pytest.mark.parametrize(("letter", "tokens"), [("a", 400), ("я", 800), ("窯", 1200), ("ก", 1200)])
def test_the_estimate_counts_what_a_letter_takes_in_utf8(letter, tokens):
    hit = {"id": "a", "text": letter * 1600}
    report = evaluate_alone([case("q")], lambda query, k: [hit], gates=["Tokens@1 <= 500"])
    assert (report.mean("Tokens@1"), report.passed) == (tokens, tokens <= 500)


@pytest.mark.model
def test_a_real_tokenizer_as_its_model_ships_it():
    from huggingface_hub import hf_hub_download
    from tokenizers import Tokenizer

    tokenizer = Tokenizer.from_file(hf_hub_download("sentence-transformers/all-MiniLM-L6-v2", "tokenizer.json"))
    with pytest.raises(ReplyError, match="no_truncation"):
        evaluate_alone(CASES, search, tokenizer=tokenizer.encode)
    tokenizer.no_truncation()
    report = evaluate_alone(CASES, lambda query, k: [{"id": "a", "text": "a few words"}], tokenizer=tokenizer.encode)
    assert report.mean("Tokens@1") == 5
