"""Prompts, against sentence-transformers called directly, and in the cache and an index."""

import json
import pickle
import tomllib

import numpy as np
import pytest

from pytest_ragcheck import evaluate
from pytest_ragcheck.core.errors import ConflictError, StoredFileError
from ragcheck_retriever import Retriever
from ragcheck_retriever.cli import main as rag_index
from ragcheck_retriever.embedding import Embedder

E5 = "intfloat/e5-small-v2"
PROMPTS = {"query": "query: ", "document": "passage: "}
NO_PROMPTS = {"query": "", "document": ""}
TEXTS = {"a": "Refunds take five days.", "b": "Descale the kettle monthly.", "c": "The warranty lasts two years."}
PASSAGES = [{"id": id, "text": text} for id, text in TEXTS.items()]
QUERY = "When do I get my money back?"
CASES = [{"id": "q", "query": QUERY, "gold": "a"}]
BUILD = ["build", "corpus.jsonl", "--out", "index", "--embedder", E5]
PROMPT_FLAGS = ["--prompt", "document=passage: ", "--prompt", "query=query: "]


@pytest.fixture(scope="module")
def model():
    return Embedder(E5).load()


@pytest.fixture(autouse=True)
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("RAGCHECK_CACHE", str(tmp_path / "cache"))


def direct(model, query="", document="", texts=TEXTS):
    """Each passage's cosine, with the prompts written into the texts."""
    inputs = [query + QUERY, *(document + text for text in texts.values())]
    vectors = model.encode(inputs, prompt="", normalize_embeddings=True)
    return pytest.approx(dict(zip(texts, (vectors[1:] @ vectors[0]).tolist(), strict=True)), abs=1e-5)


def cosines(retriever):
    return {hit.id: hit.score for hit in retriever.search(QUERY, mode="vector")}


@pytest.mark.model
def test_scores_are_the_models_own_whatever_the_cache_holds(model):
    found = []
    for prompts in ({}, PROMPTS, {"query": "query: "}, {"document": "passage: "}, {}):
        found.append(cosines(Retriever.from_passages(PASSAGES, embedder=E5, prompts=NO_PROMPTS | prompts)))
        assert found[-1] == direct(model, **prompts)
    assert found[0] != direct(model, **PROMPTS)


@pytest.mark.model
def test_a_folder_is_built_again_for_other_prompts(model, tmp_path):
    for prompts in (PROMPTS, NO_PROMPTS):
        retriever = Retriever.from_passages(PASSAGES, tmp_path / "index", embedder=E5, prompts=prompts)
        assert cosines(retriever) == direct(model, **prompts)


@pytest.mark.model
@pytest.mark.parametrize("name", ["document", "passage", "corpus"])
def test_a_models_own_prompts_are_used_unless_others_are_given(model, copy_model, name):
    own = {"query": "own query: ", "document": "own passage: "}
    # sentence-transformers saves an empty "document" beside any other name.
    folder = copy_model(E5, prompts={"query": own["query"], "document": "", name: own["document"]})
    for given in ({}, PROMPTS, {"query": ""}, {"document": ""}):
        retriever = Retriever.from_passages(PASSAGES, embedder=str(folder), prompts=given)
        assert cosines(retriever) == direct(model, **(own | given))
    vectors = Embedder(f"{folder}:onnx").embed(["kettle"], "document")
    assert vectors.tobytes() == Embedder(f"{E5}:onnx", own).embed(["kettle"], "document").tobytes()


@pytest.mark.model
def test_an_embedder_takes_its_prompts_to_another_process(model):
    sent = pickle.loads(pickle.dumps(Embedder(E5, PROMPTS)))
    expected = model.encode(["passage: kettle"], normalize_embeddings=True)
    assert np.allclose(sent.encode("document", ["kettle"]), expected, atol=1e-5)


@pytest.mark.model
def test_an_index_remembers_its_prompts_and_refuses_others(project, model, capsys):
    project.write("corpus.jsonl", PASSAGES)
    project.write("more.jsonl", [{"id": "d", "text": "Cords are spare parts."}])
    assert rag_index([*BUILD, *PROMPT_FLAGS]) == rag_index(["add", "index", "more.jsonl"]) == 0
    assert rag_index(["repair", "index"]) == 0
    found = cosines(Retriever.from_index("index"))
    assert found == direct(model, **PROMPTS, texts=TEXTS | {"d": "Cords are spare parts."})
    assert json.loads((project.path / "index/index.json").read_text())["format"] == 4
    assert tomllib.loads((project.path / "index/ragcheck.toml").read_text())["prompts"] == PROMPTS

    capsys.readouterr()
    assert rag_index(["status", "index"]) == rag_index(["search", "index", QUERY, "--set", "mode=vector"]) == 0
    printed = capsys.readouterr()
    assert 'prompts: query="query: ", document="passage: "' in printed.out
    assert f"a  {found['a']:.4f}" in printed.out
    assert printed.err == ""

    for settings in ({"config": "index"}, {"index": "index"}, {"index": "index", "embedder": E5}):
        report = evaluate(CASES, **settings)
        assert (report.mean("R@1"), report.notes) == (1, ())
    for prompts in ({"query": "query: "}, PROMPTS | {"query": "query:"}):
        with pytest.raises(StoredFileError, match='built with query="query: ", document='):
            evaluate(CASES, index="index", prompts=prompts)


@pytest.mark.model
def test_a_build_never_drops_prompts_for_want_of_a_flag(project, capsys):
    project.write("corpus.jsonl", PASSAGES)
    config = project.path / "index/ragcheck.toml"
    assert rag_index([*BUILD, *PROMPT_FLAGS]) == 0
    assert rag_index(BUILD) == rag_index(BUILD[:-2]) == 4
    assert f"add --embedder {E5} --prompt query='query: ' --prompt document='passage: '" in capsys.readouterr().err
    assert tomllib.loads(config.read_text())["prompts"] == PROMPTS

    assert rag_index([*BUILD, "--prompt", "query=", "--prompt", "document="]) == 0
    assert tomllib.loads(config.read_text())["prompts"] == NO_PROMPTS
    assert evaluate(CASES, config="index").notes == ()


@pytest.mark.model
def test_an_e5_index_that_was_stored_without_prompts_still_opens(model, old_index):
    index = old_index(PASSAGES, E5)
    assert cosines(Retriever.from_index(index)) == direct(model)
    (note,) = evaluate(CASES, index=index).notes
    assert "the index has no query or document prompt" in note
    with pytest.raises(StoredFileError, match="built with no prompts"):
        evaluate(CASES, index=index, prompts=PROMPTS)


@pytest.mark.model
def test_the_flag_reaches_the_model_and_its_absence_is_refused(project, model):
    project.write("corpus.jsonl", PASSAGES)
    project.write("cases.jsonl", CASES)
    args = ("--rag-corpus=corpus.jsonl", f"--rag-embedder={E5}", "--rag-set=mode=vector", "-m", "not rag_health")
    result = project.run(*args, "--rag-prompt=query=query: ", "--rag-prompt=document=passage: ")
    assert (result.code, result.report["notes"]) == (0, [])
    assert Embedder(E5, PROMPTS).has_cached(list(TEXTS.values()), "document")
    assert Embedder(E5, PROMPTS).has_cached([QUERY], "query")
    assert not Embedder(E5).has_cached([QUERY], "query")
    project.run(*args).assert_usage_error('set query="query: " and document="passage: " in [prompts]')


@pytest.mark.parametrize(
    ("name", "own", "given", "lacking"),
    [
        ("multilingual-e5-large", {}, {}, "query or document"),
        ("my_E5_tuned", {}, {"query": "query: "}, "document"),
        ("e5-mistral-7b-instruct", {}, {}, "query"),
        ("e5-small", PROMPTS, {}, None),
        ("e5-small", {"query": "query: ", "passage": "passage: "}, {}, None),
        ("e5-small", {}, {"query": "", "document": ""}, None),
        ("bge-base5", {}, {}, None),
    ],
)
def test_which_prompts_are_asked_for(tmp_path, name, own, given, lacking):
    (tmp_path / name).mkdir()
    (tmp_path / name / "config_sentence_transformers.json").write_text(json.dumps({"prompts": own}))
    assert " or ".join(Embedder(str(tmp_path / name), given).missing_prompts()) == (lacking or "")


@pytest.mark.extras
@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--embedder", "none", *PROMPT_FLAGS], "need an embedder, and it is none"),
        (["--prompt", "passage=passage: "], "'passage'"),
        (["--prompt", "query: "], "names no role"),
    ],
)
def test_prompts_that_cannot_be_used_are_refused(project, capsys, flags, message):
    project.write("corpus.jsonl", PASSAGES)
    assert rag_index([*BUILD, *flags]) == 4
    assert message in capsys.readouterr().err
    assert not (project.path / "index").exists()


@pytest.mark.extras
def test_a_run_never_ignores_prompts():
    with pytest.raises(ConflictError, match=r"prompts .* embedder"):
        evaluate(CASES, corpus=PASSAGES, embedder="none", prompts=PROMPTS)
    report = evaluate(CASES, corpus=PASSAGES, embedder=E5, prompts=PROMPTS, options={"mode": "bm25"})
    assert "the prompts take no part in mode=bm25, which uses no vectors" in report.notes


def test_prompts_for_another_retriever_are_refused(project):
    with pytest.raises(ConflictError, match="--rag-prompt"):
        evaluate(CASES, lambda query, k: ["a"], prompts=PROMPTS)
    project.suite(CASES, {QUERY: ["a"]})
    project.write("run.trec", "q Q0 a 1 1 t\n")
    for args in ((), ("--rag-run=run.trec",)):
        project.run("--rag-prompt=query=query: ", *args).assert_usage_error("prompts are for the reference retriever")


@pytest.mark.extras
def test_a_rival_of_the_reference_retriever_is_neither_refused_nor_given_its_prompts():
    given = []

    def rival(query, k, **options):
        given.append(options)
        return ["a"]

    settings = {"corpus": PASSAGES, "embedder": E5, "prompts": PROMPTS, "options": {"mode": "bm25"}}
    report = evaluate(CASES, **settings, systems={"ours": rival})
    assert [check.status for check in report.checks if check.kind == "system"] == ["passed"]
    assert given
    assert not [options for options in given if "prompts" in options]
