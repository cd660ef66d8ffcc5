"""A model's own similarity, against sentence-transformers called directly."""

import json

import pytest

from pytest_ragcheck import evaluate
from pytest_ragcheck.core.errors import BadValueError, ConflictError
from pytest_ragcheck.readers.corpus import read_corpus
from ragcheck_retriever import Retriever
from ragcheck_retriever.cli import main as rag_index
from ragcheck_retriever.embedding import DEFAULT_MODEL, Embedder

pytestmark = pytest.mark.model

QUERY = "When do I get my money back?"
# A short text has a long vector, so the cosine and the dot product order the first two differently.
TEXTS = {
    "long": "We pay your money back to your card within five working days of the day on which the parcel arrives.",
    "short": "Money",
    "kettle": "Descale the kettle monthly.",
    "warranty": "The warranty lasts two years.",
}
PASSAGES = [{"id": id, "text": text} for id, text in TEXTS.items()]


@pytest.fixture(autouse=True)
def _empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("RAGCHECK_CACHE", str(tmp_path / "cache"))


def direct(folder):
    model = Embedder(str(folder)).load()
    scores = model.similarity(model.encode_query([QUERY]), model.encode_document(list(TEXTS.values())))
    return dict(zip(TEXTS, scores[0].tolist(), strict=True))


def scores(retriever, **options):
    return {hit.id: hit.score for hit in retriever.search(QUERY, **{"mode": "vector", **options})}


@pytest.mark.parametrize("similarity", ["dot", "euclidean", "manhattan"])
def test_scores_are_the_models_own_on_both_back_ends(copy_model, similarity):
    folder = copy_model(DEFAULT_MODEL, normalizes=False, similarity_fn_name=similarity)
    expected = direct(folder)
    retriever = Retriever.from_passages(PASSAGES, embedder=str(folder))
    assert scores(retriever) == pytest.approx(expected, rel=1e-4, abs=1e-4)
    assert scores(retriever, mode="hybrid", merge="cosine") == pytest.approx(expected, rel=1e-4, abs=1e-4)
    assert retriever.search(QUERY, 1, mode="vector", depth=1)[0].id == max(expected, key=expected.get)
    on_onnx = scores(Retriever.from_passages(PASSAGES, embedder=f"{folder}:onnx"))
    assert on_onnx == pytest.approx(expected, abs=0.05 * max(map(abs, expected.values())))


def test_a_normalize_module_comes_before_the_cut_of_dimensions(copy_model):
    folder = copy_model(DEFAULT_MODEL, similarity_fn_name="dot", truncate_dim=96)
    expected = direct(folder)
    for name, tolerance in ((str(folder), 1e-5), (f"{folder}:onnx", 0.01)):
        assert scores(Retriever.from_passages(PASSAGES, embedder=name)) == pytest.approx(expected, abs=tolerance)


@pytest.mark.parametrize("similarity", ["cosine", "dot", "euclidean"])
def test_every_fusion_follows_it(copy_model, handbook, similarity):
    """No passage has the query's word, so each fusion gives the order of the vector branch."""
    folder = str(copy_model(DEFAULT_MODEL, normalizes=False, similarity_fn_name=similarity))
    texts = [*TEXTS.values(), *(each.text[:60] for each in read_corpus(handbook / "corpus.jsonl").passages[:20])]
    model = Embedder(folder).load()
    expected = model.similarity(model.encode(["reimbursement"]), model.encode(texts))[0].argsort(descending=True)
    retriever = Retriever.from_passages([{"id": str(n), "text": text} for n, text in enumerate(texts)], embedder=folder)
    for fusion in ("minmax", "rrf", "native"):
        assert [int(hit.id) for hit in retriever.search("reimbursement", 10, fusion=fusion)] == expected[:10].tolist()


def test_what_cannot_be_honoured_is_refused(copy_model):
    folder = copy_model(DEFAULT_MODEL, similarity_fn_name="manhattan")
    settings = {"cases": [{"query": QUERY, "gold": "long"}], "corpus": PASSAGES, "embedder": str(folder)}
    with pytest.raises(ConflictError, match=r"manhattan.*minmax or rrf"):
        evaluate(**settings, options={"fusion": "native"})
    (folder / "config_sentence_transformers.json").write_text('{"similarity_fn_name": "maxsim"}')
    with pytest.raises(BadValueError, match="'maxsim'"):
        evaluate(**settings)


@pytest.mark.parametrize("suffix", ["", ":onnx"])
def test_an_index_of_an_earlier_format_is_searched_and_added_to_as_it_was_built(copy_model, old_index, project, suffix):
    folder = copy_model(DEFAULT_MODEL, normalizes=False, similarity_fn_name="dot", prompts={"passage": "passage: "})
    name = f"{folder}{suffix}"
    as_built = scores(Retriever.from_passages(PASSAGES, embedder=DEFAULT_MODEL + suffix))
    index = old_index(PASSAGES[:-1], name)
    project.write("more.jsonl", PASSAGES[-1:])
    assert rag_index(["add", str(index), "more.jsonl"]) == 0
    assert scores(Retriever.from_index(index)) == pytest.approx(as_built, abs=1e-5)

    # A new build with the same cache has the model's own prompt and similarity.
    rebuilt = scores(Retriever.from_passages(PASSAGES, index, embedder=name))
    assert max(rebuilt.values()) > 5
    assert scores(Retriever.from_index(index)) == rebuilt
    spec = json.loads((index / "index.json").read_text())["spec"]
    assert spec == {"revision": None, "prompts": {"query": "", "document": "passage: "}, "similarity": "dot"}
