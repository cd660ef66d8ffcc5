"""The share of passages that the embedder cuts."""

import sqlite3
from contextlib import closing

import pytest

from pytest_ragcheck import evaluate
from pytest_ragcheck.core.corpus import Passage
from ragcheck_retriever.cli import main as rag_index
from ragcheck_retriever.embedding import DEFAULT_MODEL, Embedder, Truncation, measure_truncation

from project import NO_HEALTH

# With the two special tokens, 254 words are just what the default model reads.
PASSAGES = [{"id": f"p{words}", "text": "tea " * words} for words in (3, 254, 255, 900)]
CASES = [{"id": "q", "query": "tea", "gold": "p3"}]
NOTE = "the embedder cuts 2 of 4 passages (50%) at 256 tokens"


@pytest.fixture(autouse=True)
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("RAGCHECK_CACHE", str(tmp_path / "cache"))


def forget_counts(tmp_path):
    """Leave the cache as the first release would."""
    (path,) = tmp_path.glob("cache/vectors/*.sqlite")
    with closing(sqlite3.connect(path)) as db:
        db.execute("DROP TABLE lengths")


@pytest.mark.model
@pytest.mark.parametrize(
    ("name", "prompts"), [(DEFAULT_MODEL, {}), ("intfloat/e5-small-v2", {"document": "passage: "})]
)
def test_a_passage_is_cut_just_when_its_last_word_does_not_reach_the_vector(name, prompts):
    embedder = Embedder(name, prompts)
    limit = Embedder(name).load().max_seq_length
    seen = set()
    for words in range(limit - 5, limit - 1):
        texts = ["tea " * words + last for last in ("milk", "sugar")]
        first, second = embedder.encode("document", texts)
        is_lost = bool(abs(first - second).max() < 1e-6)
        seen.add(is_lost)
        assert measure_truncation(embedder, [Passage("a", texts[0])], False) == Truncation(1, int(is_lost), limit)
    assert seen == {True, False}


@pytest.mark.model
def test_a_saved_model_has_its_own_limit_and_prompt(tmp_path, monkeypatch):
    model = Embedder(DEFAULT_MODEL).load()
    monkeypatch.setattr(model, "max_seq_length", 8)
    monkeypatch.setattr(model, "prompts", {"query": "", "document": "a b "})
    folder = str(tmp_path / "model")
    model.save(folder, create_model_card=False)
    passages = [Passage(str(words), "tea " * words) for words in (4, 5, 6, 7)]
    assert measure_truncation(Embedder(folder), passages, False) == Truncation(4, 3, 8)
    assert measure_truncation(Embedder(folder, {"document": ""}), passages, False) == Truncation(4, 1, 8)


@pytest.mark.model
def test_the_note_is_the_same_cold_warm_and_under_xdist_and_needs_no_torch(project, tmp_path):
    project.write("corpus.jsonl", PASSAGES)
    project.write("cases.jsonl", CASES)
    args = ("--rag-corpus=corpus.jsonl", *NO_HEALTH)
    cold = project.run(*args)
    (note,) = cold.report["notes"]
    assert note.startswith(NOTE)
    assert NOTE in cold.text

    forget_counts(tmp_path)
    project.write("conftest.py", "import sys\nsys.modules['torch'] = sys.modules['transformers'] = None")
    earlier = project.run(*args, "-n", "2")
    assert (earlier.code, earlier.report["notes"]) == (0, [note])

    project.write("conftest.py", "import sys\nsys.modules['torch'] = sys.modules['tokenizers'] = None")
    warm = project.run(*args, apart=True)
    assert (warm.code, warm.report["notes"]) == (0, [note])


@pytest.mark.model
def test_build_and_status_say_it_and_so_does_a_run_on_the_index(project, capsys):
    project.write("corpus.jsonl", PASSAGES)
    for command in (["build", "corpus.jsonl", "--out", "index"], ["status", "index"]):
        assert rag_index(command) == 0
        assert NOTE in capsys.readouterr().out
    assert evaluate(CASES, index="index").notes[0].startswith(NOTE)


@pytest.mark.model
def test_cached_vectors_serve_without_the_models_files(tmp_path, monkeypatch):
    before = evaluate(CASES, corpus=PASSAGES)
    forget_counts(tmp_path)
    monkeypatch.setenv("SENTENCE_TRANSFORMERS_HOME", str(tmp_path / "no-models"))
    after = evaluate(CASES, corpus=PASSAGES)
    assert after.cohorts == before.cohorts
    assert after.notes[0].startswith("it is not known how many passages the embedder cuts")
    assert not (tmp_path / "no-models").exists()


@pytest.mark.parametrize(
    ("cut", "share"), [(0, "0%"), (1, "under 1%"), (710, "71%"), (999, "over 99%"), (1000, "100%")]
)
def test_a_share_is_never_rounded_to_none_or_all(cut, share):
    assert f"({share})" in str(Truncation(1000, cut, 256))
