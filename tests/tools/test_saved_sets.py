"""rag-cases import on files that Ragas and LlamaIndex saved. saved/make.py made them."""

import json
from pathlib import Path

import pytest

from pytest_ragcheck import evaluate
from pytest_ragcheck.readers.case_files import read_cases
from pytest_ragcheck.readers.corpus import read_corpus
from pytest_ragcheck.tools.main import main as rag_cases

SAVED = Path(__file__).parent / "saved"
TEXTS = {passage.id: passage.text for passage in read_corpus(SAVED / "passages.jsonl")}
ONE_HOP = {
    'Must I send back the "starter" filter?': ["007"],
    "How long does a refund take from Zürich?": ["12"],
    "How many tabs, for hard water?": ["kb/descale.md#0"],
    "What does the warranty cover?": ["warranty"],
}
ANSWERS = ONE_HOP | {"If I return a kettle, when is my money back?": ["007", "12"]}


def saved(pattern):
    names = sorted(path.name for path in SAVED.glob(pattern))
    assert names
    return [pytest.param(name, marks=pytest.mark.extras if name.endswith(".parquet") else ()) for name in names]


def imported(name, tmp_path):
    assert rag_cases(["import", str(SAVED / name), "--out", str(tmp_path)]) == 0
    return read_cases([tmp_path / "cases.jsonl"])


def gold_of(case):
    return sorted((entry.to_json() for entry in case.gold), key=str)


def quotes(ids):
    return sorted(({"quote": TEXTS[id]} for id in ids), key=str)


def recall(cases, answers):
    """R@10 of a retriever that returns just these passages."""

    def search(query, k):
        return [{"id": id, "text": TEXTS[id]} for id in answers.get(query, [])]

    return evaluate(cases, search).mean("R@10")


@pytest.mark.parametrize("name", saved("ragas-testset.*") + saved("llama-labelled.*"))
def test_contexts_become_quotes_without_their_hop_markers(name, tmp_path, capsys):
    answers = ANSWERS
    if name.startswith("llama"):
        answers = ONE_HOP
    cases = imported(name, tmp_path)
    assert [(case.query, gold_of(case)) for case in cases] == [(query, quotes(ids)) for query, ids in answers.items()]
    assert capsys.readouterr().err == ""
    assert recall(cases, ANSWERS) == 1


@pytest.mark.parametrize("name", saved("ragas-ids.*"))
def test_ids_of_text_and_numbers_are_the_gold_and_what_was_retrieved_is_not(name, tmp_path):
    cases = imported(name, tmp_path)
    assert [(case.query, gold_of(case)) for case in cases] == list(ANSWERS.items())
    assert recall(cases, ANSWERS) == 1


@pytest.mark.parametrize("name", saved("ragas-some-ids.*"))
def test_each_sample_uses_ids_if_it_has_them(name, tmp_path):
    cases = imported(name, tmp_path)
    expected = [["007"], quotes(["12"]), ["kb/descale.md#0"], quotes(["warranty"]), ["007", "12"]]
    assert [gold_of(case) for case in cases] == expected
    assert recall(cases, ANSWERS) == 1


def test_one_hop_of_two_earns_half(tmp_path):
    two_hops = imported("ragas-testset.jsonl", tmp_path)[-1]
    assert recall([two_hops], {two_hops.query: ["007", "warranty"]}) == 0.5


def test_a_repeated_question_is_a_case_each_time(tmp_path, capsys):
    samples = (SAVED / "ragas-repeats.jsonl").read_bytes().splitlines()
    cases = imported("ragas-repeats.jsonl", tmp_path)
    assert [case.query for case in cases] == [json.loads(sample)["user_input"] for sample in samples]
    assert f"asked again in {len(samples) - len(ANSWERS)} samples" in capsys.readouterr().err
    assert recall(cases, ANSWERS) == 1


def test_llamaindex_pairs_are_met_after_a_new_ingest_gives_other_ids(tmp_path):
    cases = imported("llama-pairs.json", tmp_path)
    corpus = read_corpus(tmp_path / "corpus.jsonl")
    assert [passage.text for passage in corpus] == list(TEXTS.values())
    assert [gold_of(case) for case in cases] == [[{"any": [each.id, {"quote": each.text}]}] for each in corpus]
    assert recall(cases, ONE_HOP) == 1


@pytest.mark.parametrize("name", saved("llama-pairs*"))
def test_llamaindex_pairs_run_as_a_suite_with_their_own_nodes(name, project):
    imported(name, project.path)
    nodes = dict(zip(ONE_HOP, json.loads((SAVED / name).read_bytes())["corpus"], strict=True))
    project.write("app.py", f"def search(query, k):\n    return [{nodes!a}[query]]")
    result = project.run("--rag-retriever=app:search", "-m", "not rag_health")
    assert (result.code, result.mean("R@1"), len(result.report["cases"])) == (0, 1, 4)


def test_a_list_in_text_that_cannot_be_read_is_not_taken_for_an_id(project, capsys):
    project.write("set.jsonl", [{"user_input": "Why?", "reference_context_ids": "['a' ... 'z']"}])
    assert rag_cases(["import", "set.jsonl", "--out", "out"]) == 4
    assert "set.jsonl:1: ['a' ... 'z'] is not valid JSON" in capsys.readouterr().err
