"""Copies of real models, and indexes in the earlier formats."""

import json
import shutil

import pytest

from pytest_ragcheck.core.corpus import Corpus, Passage
from ragcheck_retriever.building import Builder
from ragcheck_retriever.embedding import Embedder
from ragcheck_retriever.models import ModelFiles


@pytest.fixture
def copy_model(tmp_path):
    """Copies a hub model to a folder. Keywords become its config_sentence_transformers.json."""

    def copy(name, normalizes=True, **settings):
        from huggingface_hub import hf_hub_download

        revision = Embedder(name).source
        hf_hub_download(revision.repository, "model.safetensors", revision=revision.commit)
        files = ModelFiles.of(revision)
        folder = shutil.copytree(files.folder, tmp_path / "model", ignore=shutil.ignore_patterns("*.safetensors"))
        (folder / "model.safetensors").symlink_to(files.folder / "model.safetensors")
        (folder / "config_sentence_transformers.json").write_text(json.dumps({"__version__": {}, **settings}))
        if not normalizes:
            (folder / "modules.json").write_text(json.dumps(files.modules()[:2]))
        return folder

    return copy


@pytest.fixture
def old_index(tmp_path):
    """Builds an index of format 1 or 3, which has unit vectors and no spec. It may claim another model's name."""

    def build(passages, model, claimed=None):
        folder = tmp_path / "old-index"
        corpus = Corpus(Passage(each["id"], each["text"]) for each in passages)
        Builder(folder).build(corpus, Embedder(model).as_in_index(None), "corpus")
        manifest = json.loads((folder / "index.json").read_text())
        del manifest["spec"]
        manifest["format"] = 3 if model.endswith(":onnx") else 1
        if claimed:
            manifest.update(embedder=claimed, embedder_identity=claimed)
        (folder / "index.json").write_text(json.dumps(manifest))
        return folder

    return build
