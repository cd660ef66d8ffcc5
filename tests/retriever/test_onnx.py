"""The ONNX back end, against sentence-transformers on the same files, and in the cache and an index."""

import json
import shutil
import subprocess
import sys

import numpy as np
import pytest

from pytest_ragcheck import evaluate
from pytest_ragcheck.core.errors import FileAccessError, FormatError, StoredFileError, UnavailableError
from pytest_ragcheck.readers.corpus import read_corpus
from pytest_ragcheck.settings.files import read_settings
from ragcheck_retriever import Retriever, onnx_backend
from ragcheck_retriever.cli import main as rag_index
from ragcheck_retriever.embedding import DEFAULT_MODEL, Embedder, model_name
from ragcheck_retriever.models import ModelFiles
from ragcheck_retriever.settings import EMBEDDER

pytestmark = pytest.mark.extras

WORDS = ["ask", "doc", "refund", "kettle", "days", "five", "take", "monthly", "the", "warranty"]
# The last is longer than the models read, and than the distances that MPNet tells apart.
TEXTS = ["refund", "", "Refund take FIVE days", "the [PAD] kettle 日本", " ".join(WORDS[2:] * 5 + WORDS[:2] * 90)]
PASSAGES = [{"id": "a", "text": "Refunds take five days."}, {"id": "b", "text": "Descale the kettle monthly."}]
CASES = [{"id": "q", "query": "When do I get my money back?", "gold": "a"}]
POOLING = "1_Pooling/config.json"
MODULE = "sentence_bert_config.json"
OWN = "config_sentence_transformers.json"


@pytest.fixture(autouse=True)
def _empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("RAGCHECK_CACHE", str(tmp_path / "cache"))
    monkeypatch.chdir(tmp_path)
    onnx_backend.load_onnx.cache_clear()


def save_model(folder, kind):
    """A small model of random weights, which are large enough for attention and positions to matter."""
    import torch
    import transformers
    from sentence_transformers import SentenceTransformer
    from tokenizers import Tokenizer, models, pre_tokenizers, processors

    vocabulary = {word: n for n, word in enumerate(["[CLS]", "[PAD]", "[SEP]", "[UNK]", *WORDS])}
    tokenizer = Tokenizer(models.WordLevel(vocabulary, unk_token="[UNK]"))
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    tokenizer.post_processor = processors.BertProcessing(("[SEP]", 2), ("[CLS]", 0))
    special = {"cls_token": "[CLS]", "pad_token": "[PAD]", "sep_token": "[SEP]", "unk_token": "[UNK]"}
    bare = folder / "bare"
    transformers.PreTrainedTokenizerFast(tokenizer_object=tokenizer, model_max_length=150, **special).save_pretrained(
        bare
    )
    sizes = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 4, "intermediate_size": 64}
    config = transformers.AutoConfig.for_model(kind, vocab_size=len(vocabulary), pad_token_id=1, **sizes)
    torch.manual_seed(0)
    model = transformers.AutoModel.from_config(config)
    for name, values in model.named_parameters():
        if "embeddings.weight" in name or "relative" in name:
            values.data.normal_(0, 2)
        elif "norm.weight" in name.lower():
            values.data.normal_(1, 0.2)
        else:
            values.data.normal_(0, 0.7 / values.shape[-1] ** 0.5)
    model.save_pretrained(bare)
    SentenceTransformer(str(bare), local_files_only=True).save(str(folder / "model"), create_model_card=False)
    return folder / "model"


@pytest.fixture(scope="module")
def small_bert(tmp_path_factory):
    return save_model(tmp_path_factory.mktemp("bert"), "bert")


@pytest.fixture
def folder(small_bert, tmp_path):
    return shutil.copytree(small_bert, tmp_path / "model")


def change(path, **values):
    path.write_text(json.dumps(json.loads(path.read_text()) | values))


def both_roles(name, prompts=None, texts=TEXTS):
    embedder = Embedder.named(str(name), prompts)
    return np.concatenate([embedder.embed(texts, role) for role in ("query", "document")])


def distance(one, other):
    return np.linalg.norm(one - other, axis=1).max()


def test_the_spellings(tmp_path):
    for given in ("onnx", "all-MiniLM-L6-v2:onnx", f"{DEFAULT_MODEL}:onnx"):
        assert model_name(given) == f"{DEFAULT_MODEL}:onnx"
    (tmp_path / "onnx").mkdir()
    assert model_name("onnx") == str(tmp_path / "onnx")
    assert model_name("./onnx:onnx") == f"{tmp_path / 'onnx'}:onnx"
    for given in (":onnx", "none:onnx", "a:onnx:onnx"):
        with pytest.raises(FormatError, match="MODEL:onnx"):
            model_name(given)
    with pytest.raises(FileAccessError, match=r"\./lost"):
        model_name("./lost:onnx")


@pytest.mark.parametrize("suffix", ["", ":onnx"])
def test_a_folder_in_the_settings_is_looked_for_beside_them(tmp_path, suffix):
    """Though the default model has its name."""
    folder = tmp_path / "rag" / "all-MiniLM-L6-v2"
    folder.mkdir(parents=True)
    file = folder.with_name("ragcheck.toml")
    file.write_text(f'embedder = "{folder.name}{suffix}"')
    assert model_name(read_settings(file)[EMBEDDER]) == f"{folder}{suffix}"
    file.write_text(f'embedder = "intfloat/e5-small-v2{suffix}"')
    assert model_name(read_settings(file)[EMBEDDER]) == f"intfloat/e5-small-v2{suffix}"


def test_a_missing_extra_is_named_before_any_case_runs(monkeypatch):
    monkeypatch.setattr(onnx_backend, "find_spec", lambda module: None)
    monkeypatch.setattr("ragcheck_retriever.search._embedder_notes", lambda *args: [])
    with pytest.raises(UnavailableError, match=r"needs onnx; install pytest-ragcheck\[onnx\]"):
        evaluate(CASES, corpus=PASSAGES, embedder="onnx")
    with pytest.raises(UnavailableError, match=r"install pytest-ragcheck\[onnx\]"):
        Embedder.named("onnx").embed(["text"], "query")


@pytest.mark.model
@pytest.mark.parametrize("kind", ["bert", "distilbert", "mpnet", "roberta", "xlm-roberta", "electra"])
def test_each_architecture_gives_torchs_vectors(tmp_path, kind):
    folder = save_model(tmp_path, kind)
    # One token's state shows a fault that a mean would blur.
    change(folder / POOLING, pooling_mode=["cls", "lasttoken"])
    assert distance(both_roles(f"{folder}:onnx"), both_roles(folder)) < 0.025


@pytest.mark.model
@pytest.mark.parametrize(
    ("file", "values", "prompts"),
    [
        (POOLING, {"pooling_mode": "cls"}, None),
        (POOLING, {"pooling_mode": "max"}, None),
        (POOLING, {"pooling_mode": "weightedmean"}, None),
        (POOLING, {"include_prompt": False}, {"query": "ask the ", "document": "doc "}),
        (POOLING, {"include_prompt": False, "pooling_mode": "weightedmean"}, {"query": "ask the "}),
        (MODULE, {"processing_kwargs": {"text": {"max_length": 4}}}, None),
        (MODULE, {"max_seq_length": 4}, None),
        (MODULE, {"query_length": 3, "document_length": 5}, None),
        (MODULE, {"do_lower_case": True}, None),
        ("tokenizer_config.json", {"truncation_side": "left"}, None),
        (OWN, {"prompts": {"query": "ask ", "document": "doc "}}, None),
        (OWN, {"prompts": {"query": "ask ", "document": "doc "}}, {"query": ""}),
    ],
    ids=str,
)
def test_a_models_settings_are_honoured(folder, file, values, prompts):
    before = both_roles(f"{folder}:onnx", prompts)
    change(folder / file, **values)
    after = both_roles(f"{folder}:onnx", prompts)
    assert distance(after, both_roles(folder, prompts)) < 0.025
    assert distance(after, before) > 0.1


@pytest.mark.model
def test_an_older_name_for_the_modules_settings(folder):
    change(folder / MODULE, max_seq_length=4)
    (folder / MODULE).rename(folder / "sentence_distilbert_config.json")
    assert ModelFiles(folder).max_tokens() == 4
    assert distance(both_roles(f"{folder}:onnx"), both_roles(folder)) < 0.025


@pytest.mark.model
def test_tokenizer_files_that_contradict_each_other_are_read_as_on_torch(copy_model):
    folder = copy_model(DEFAULT_MODEL)
    texts = ["Refunds take FIVE days at the Café"]
    change(folder / "tokenizer_config.json", do_lower_case=False)
    ours = both_roles(f"{folder}:onnx", texts=texts)
    assert (ours * both_roles(folder, texts=texts)).sum(axis=1).min() > 0.99
    assert distance(ours, both_roles(DEFAULT_MODEL, texts=texts)) > 0.5


@pytest.mark.model
def test_older_pooling_flags_and_cut_dimensions(folder):
    flags = {"word_embedding_dimension": 32, "pooling_mode_mean_sqrt_len_tokens": True, "pooling_mode_cls_token": True}
    (folder / POOLING).write_text(json.dumps(flags))
    change(folder / OWN, truncate_dim=40)
    vectors = both_roles(f"{folder}:onnx")
    assert vectors.shape[1] == 40
    assert distance(vectors, both_roles(folder)) < 0.025


@pytest.mark.model
def test_further_modules_and_a_bare_transformer(small_bert, tmp_path):
    from sentence_transformers import SentenceTransformer
    from sentence_transformers.sentence_transformer.modules import Dense

    model = SentenceTransformer(str(small_bert)).append(Dense(32, 16))
    model.save(str(tmp_path / "dense"), create_model_card=False)
    for folder in (tmp_path / "dense", small_bert.with_name("bare")):
        assert distance(both_roles(f"{folder}:onnx"), both_roles(folder)) < 0.025


@pytest.mark.model
@pytest.mark.parametrize(
    ("file", "content"),
    [(POOLING, {"pooling_mode": "median"}), ("model.safetensors", None), ("model.safetensors", "damaged")],
    ids=str,
)
def test_a_model_that_cannot_be_loaded_is_refused(folder, file, content):
    if content is None:
        (folder / file).unlink()
    elif isinstance(content, str):
        (folder / file).write_text(content)
    else:
        change(folder / file, **content)
    with pytest.raises(UnavailableError, match="cannot load the embedder"):
        both_roles(f"{folder}:onnx")


@pytest.mark.model
def test_a_models_own_code_is_not_run(folder, tmp_path):
    (folder / "own.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    change(folder / "config.json", model_type="own", auto_map={"AutoConfig": "own.Config", "AutoModel": "own.Model"})
    with pytest.raises(UnavailableError, match="cannot load the embedder"):
        both_roles(f"{folder}:onnx")
    assert not (tmp_path / "ran").exists()


@pytest.mark.model
def test_an_export_that_differs_from_torch_is_refused_and_not_kept(folder, tmp_path):
    """An exported tokenizer always adds its special tokens."""
    change(folder / MODULE, processing_kwargs={"text": {"add_special_tokens": False}})
    change(folder / POOLING, pooling_mode="cls")
    with pytest.raises(UnavailableError, match=r"other vectors than torch.*drop :onnx"):
        both_roles(f"{folder}:onnx")
    assert [path.suffix for path in tmp_path.glob("cache/onnx/*")] in ([], [".lock"])


@pytest.mark.model
def test_a_damaged_export_is_named(folder, tmp_path):
    both_roles(f"{folder}:onnx")
    (graph,) = tmp_path.glob("cache/onnx/*/model.onnx")
    graph.write_text("damaged")
    onnx_backend.load_onnx.cache_clear()
    with pytest.raises(UnavailableError, match=f"delete {graph.parent},"):
        both_roles(f"{folder}:onnx", texts=["kettle"])


@pytest.mark.model
def test_processes_that_start_together_share_one_export(folder, tmp_path):
    script = f"""
import sys
from ragcheck_retriever.embedding import Embedder
print(Embedder("{folder}:onnx").encode("query", ["refund"]).tolist(), "torch" in sys.modules, sep=";")
"""
    processes = [subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE, text=True) for _ in range(3)]
    vectors, exported = zip(*(each.communicate()[0].strip().split(";") for each in processes), strict=True)
    assert len(set(vectors)) == 1
    assert sorted(exported) == ["False", "False", "True"]


@pytest.mark.model
def test_the_default_model_is_close_to_torchs_and_ignores_its_batch(handbook, monkeypatch):
    texts = [passage.content for passage in read_corpus(handbook / "corpus.jsonl")][:20] + TEXTS + ["Café naïve " * 200]
    onnx = Embedder.named("onnx")
    together = onnx.embed(texts, "document")
    theirs = Embedder(DEFAULT_MODEL).load().encode(texts)
    cosines = dict(zip(texts, (together * theirs).sum(axis=1), strict=True))
    # The empty text is two tokens, so the mean has few rounding errors to cancel.
    assert cosines.pop("") > 0.98
    assert min(cosines.values()) > 0.99
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    alone = np.concatenate([onnx.encode("document", [text]) for text in texts])
    assert alone.tobytes() == together.tobytes()
    # From the same cache folder, torch still gives its own.
    np.testing.assert_allclose(Embedder(DEFAULT_MODEL).embed(texts[:3], "document"), theirs[:3], atol=1e-5)


@pytest.mark.model
@pytest.mark.parametrize(("built", "asked"), [("onnx", DEFAULT_MODEL), (DEFAULT_MODEL, "onnx")])
def test_an_index_keeps_to_its_back_end(tmp_path, built, asked):
    (tmp_path / "corpus.jsonl").write_text("".join(json.dumps(passage) + "\n" for passage in PASSAGES))
    assert rag_index(["build", "corpus.jsonl", "--out", "index", "--embedder", built]) == 0
    manifest = json.loads((tmp_path / "index" / "index.json").read_text())
    assert manifest["format"] == 4
    embedder = Embedder.named(built)
    (query,) = embedder.encode("query", [CASES[0]["query"]])
    (passage,) = embedder.encode("document", [PASSAGES[0]["text"]])
    hit = Retriever.from_index("index").search(CASES[0]["query"], mode="vector")[0]
    assert (hit.id, hit.score) == ("a", pytest.approx(query @ passage, abs=1e-5))
    with pytest.raises(StoredFileError, match="embedder: it was built with"):
        evaluate(CASES, index="index", embedder=asked)


@pytest.mark.model
def test_telemetry_is_off_and_only_the_first_run_needs_torch(monkeypatch):
    monkeypatch.delenv("ORT_DISABLE_TELEMETRY", raising=False)
    script = f"""
import logging, os, sys
class Watcher:
    def find_spec(self, name, *args):
        if name.startswith("onnxruntime."):
            assert os.environ["ORT_DISABLE_TELEMETRY"] == "1"
sys.meta_path.insert(0, Watcher())
from pytest_ragcheck import evaluate
cases = [{{"query": sys.argv[1], "gold": "a"}}]
report = evaluate(cases, corpus={PASSAGES}, embedder="onnx", options={{"mode": "vector"}})
assert report.mean("R@5") == 1 and "onnxruntime" in sys.modules
assert not logging.root.handlers
"""
    subprocess.run([sys.executable, "-c", script, "a first query"], check=True)
    without_torch = f"import sys; sys.modules['torch'] = None\n{script}"
    subprocess.run([sys.executable, "-c", without_torch, "another query"], check=True)


@pytest.mark.matrix
@pytest.mark.parametrize(
    "model", ["intfloat/e5-small-v2", "all-mpnet-base-v2", "paraphrase-multilingual-MiniLM-L12-v2"]
)
def test_other_published_models(model):
    texts = [passage["text"] for passage in PASSAGES] + ["Wie lange gilt die Garantie für Geräte? 保証 " * 15]
    prompts = {"query": "query: "}
    cosines = (both_roles(f"{model}:onnx", prompts, texts) * both_roles(model, prompts, texts)).sum(axis=1)
    assert cosines.min() > 0.99
