"""A model is whole or is refused, whatever is missing from its files, and each revision has its own outputs."""

import json
import shutil

import numpy as np
import pytest
from huggingface_hub import constants

from pytest_ragcheck import evaluate
from pytest_ragcheck.core.errors import StoredFileError, UnavailableError
from ragcheck_retriever import Retriever, embedding, onnx_backend, reranking
from ragcheck_retriever.cli import main as rag_index
from ragcheck_retriever.embedding import DEFAULT_MODEL, Embedder
from ragcheck_retriever.hub import Revision
from ragcheck_retriever.reranking import DEFAULT_RERANKER, Reranker

pytestmark = pytest.mark.model

# Longer than the default model reads, so that a lost length limit shows.
LONG = "The kettle needs descaling. " * 50 + "Refunds take five days. " * 50
PASSAGES = [{"id": "long", "text": LONG}, {"id": "short", "text": "The warranty lasts two years."}]
CASES = [{"query": "refunds", "gold": "long"}]
ONNX = f"{DEFAULT_MODEL}:onnx"
LOST = [
    (DEFAULT_MODEL, "modules.json"),
    (DEFAULT_MODEL, "sentence_bert_config.json"),
    (DEFAULT_MODEL, "config_sentence_transformers.json"),
    (DEFAULT_MODEL, "1_Pooling/config.json"),
    (DEFAULT_MODEL, "tokenizer.json"),
    (ONNX, "modules.json"),
    (ONNX, "sentence_bert_config.json"),
    (DEFAULT_RERANKER, "tokenizer_config.json"),
    (DEFAULT_RERANKER, "tokenizer.json"),
]


def output(name):
    if name == DEFAULT_RERANKER:
        return np.asarray(Reranker(name).scores([("refunds", LONG)]))
    return Embedder(name).embed([LONG], "document")


def forget_loaded_models():
    for load in (embedding._load, reranking._load, onnx_backend.load_onnx):
        load.cache_clear()


class ScratchHub:
    """A Hugging Face cache and a vector cache of one test's own."""

    def __init__(self, folder, monkeypatch):
        self.folder = folder
        self.monkeypatch = monkeypatch
        monkeypatch.setenv("RAGCHECK_CACHE", str(folder / "first-cache"))

    def copy(self, name):
        """Start to use a cache that has just this model, as another program would leave it. Returns its snapshot."""
        model = Reranker(name) if name == DEFAULT_RERANKER else Embedder(name)
        # This fetches the weights.
        model.load()
        snapshot = model.source.folder
        self.monkeypatch.setenv("SENTENCE_TRANSFORMERS_HOME", str(self.folder / "hub"))
        self.monkeypatch.setenv("RAGCHECK_CACHE", str(self.folder / "cache"))
        self.monkeypatch.setattr(constants, "HF_ASSETS_CACHE", str(self.folder / "assets"))
        self._make_current(snapshot, model.source)
        forget_loaded_models()
        return model.source.folder

    def update(self, snapshot):
        """Give the default model a later revision, which pools by its first token."""
        revision = Revision(DEFAULT_MODEL, "1" * 40)
        self._make_current(snapshot, revision)
        pooling = revision.folder / "1_Pooling/config.json"
        flags = {"pooling_mode_cls_token": True, "pooling_mode_mean_tokens": False}
        pooling.write_text(json.dumps(json.loads(pooling.read_text()) | flags))

    def go_offline(self):
        self.monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)

    def _make_current(self, snapshot, revision):
        shutil.copytree(snapshot, revision.folder, ignore=shutil.ignore_patterns("*.safetensors"))
        (revision.folder / "model.safetensors").symlink_to(snapshot / "model.safetensors")
        refs = revision.folder.parent.with_name("refs")
        refs.mkdir(exist_ok=True)
        (refs / "main").write_text(revision.commit)


@pytest.fixture
def hub(tmp_path, monkeypatch):
    yield ScratchHub(tmp_path, monkeypatch)
    forget_loaded_models()


@pytest.mark.parametrize(("name", "lost"), LOST)
def test_a_missing_file_is_an_error_offline_and_is_fetched_online(hub, name, lost):
    expected = output(name)
    snapshot = hub.copy(name)
    (snapshot / lost).unlink()
    with pytest.MonkeyPatch.context() as offline:
        offline.setattr(constants, "HF_HUB_OFFLINE", True)
        with pytest.raises(UnavailableError, match=f"has no .*{lost}.*HF_HUB_OFFLINE"):
            output(name)
    np.testing.assert_allclose(output(name), expected, atol=1e-5)
    assert (snapshot / lost).is_file()


@pytest.mark.parametrize("name", [DEFAULT_MODEL, ONNX, DEFAULT_RERANKER])
def test_a_whole_model_needs_no_hub(hub, name):
    expected = output(name)
    snapshot = hub.copy(name)
    if name == DEFAULT_RERANKER:
        # As the library notes a file that the hub does not have.
        marker = snapshot.parent.with_name(".no_exist") / snapshot.name / "modules.json"
        marker.parent.mkdir(parents=True)
        marker.touch()
    hub.go_offline()
    np.testing.assert_allclose(output(name), expected, atol=1e-5)


def test_the_hub_is_asked_once_which_files_a_model_has(hub, tmp_path):
    hub.copy(DEFAULT_RERANKER)
    expected = output(DEFAULT_RERANKER)
    hub.go_offline()
    forget_loaded_models()
    shutil.rmtree(tmp_path / "cache")
    assert output(DEFAULT_RERANKER) == pytest.approx(expected)


@pytest.mark.parametrize("name", [DEFAULT_MODEL, ONNX])
def test_a_damaged_file_is_an_error(hub, name):
    (hub.copy(name) / "sentence_bert_config.json").write_text('{"max_seq')
    hub.go_offline()
    with pytest.raises(UnavailableError, match=r"cannot (read the model's file|load the embedder)"):
        output(name)


@pytest.mark.parametrize(
    ("lost", "message"),
    [
        (["modules.json"], "no modules.json"),
        (["tokenizer.json", "vocab.txt"], "has no vocabulary|cannot load the embedder"),
    ],
)
def test_an_incomplete_folder_is_refused(hub, copy_model, lost, message):
    folder = copy_model(DEFAULT_MODEL)
    for name in lost:
        (folder / name).unlink()
    with pytest.raises(UnavailableError, match=message):
        output(str(folder))


def test_a_later_revision_has_its_own_vectors_and_a_stored_index_keeps_to_its_own(hub, project):
    def scores(retriever, query):
        return [hit.score for hit in retriever.search(query, mode="vector")]

    expected = scores(Retriever.from_passages(PASSAGES), "a new query")
    snapshot = hub.copy(DEFAULT_MODEL)
    hub.go_offline()
    project.write("corpus.jsonl", PASSAGES)
    assert rag_index(["build", "corpus.jsonl", "--out", "index"]) == 0
    before = scores(Retriever.from_passages(PASSAGES), "refunds")

    hub.update(snapshot)
    model = Embedder(DEFAULT_MODEL).load()
    later = sorted((model.encode([each["text"] for each in PASSAGES]) @ model.encode("refunds")).tolist(), reverse=True)
    assert scores(Retriever.from_passages(PASSAGES), "refunds") == pytest.approx(later, abs=1e-5)
    assert later != pytest.approx(before, abs=0.01)
    assert scores(Retriever.from_index("index"), "a new query") == pytest.approx(expected, abs=1e-5)


def test_an_index_that_was_built_from_part_of_a_model_is_refused(hub, copy_model, old_index, project):
    folder = copy_model(DEFAULT_MODEL)
    (folder / "sentence_bert_config.json").write_text('{"max_seq_length": 512}')
    index = old_index(PASSAGES, str(folder), claimed=DEFAULT_MODEL)
    with pytest.raises(StoredFileError, match="vector of 'long'"):
        evaluate(CASES, index=index)
    project.write("more.jsonl", [{"id": "new", "text": "Cords are spare parts."}])
    assert rag_index(["add", str(index), "more.jsonl"]) == 4
    assert evaluate(CASES, index=index, options={"mode": "fts"}).mean("R@1") == 1
