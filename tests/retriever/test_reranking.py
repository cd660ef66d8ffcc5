"""The reranker, with real cross-encoders."""

import shutil

import pytest

from pytest_ragcheck import TermList, evaluate
from pytest_ragcheck.core.corpus import Passage
from pytest_ragcheck.core.errors import BadValueError, FileAccessError, UnavailableError
from ragcheck_retriever import Retriever, models
from ragcheck_retriever.embedding import DEFAULT_MODEL
from ragcheck_retriever.reranking import DEFAULT_RERANKER, Reranker

pytestmark = pytest.mark.model

QUERY = "how many people live in Berlin"
# Full-text search puts the passage that answers the query last.
PASSAGES = [
    Passage("band", "How many people saw the band play live in Berlin? Nobody knows how many people."),
    Passage("zoo", "Many animals live in the Berlin zoo."),
    Passage("museums", "Many people visit the museums in Berlin."),
    Passage("census", "The city had a population of 3,520,031 registered inhabitants.", title="Berlin"),
]
CASES = [{"id": "berlin", "query": QUERY, "gold": "census"}]


@pytest.fixture(scope="module", autouse=True)
def model():
    """Loaded ahead of pytester, which forgets the modules that a run imported. torch cannot be imported twice."""
    Reranker(DEFAULT_RERANKER).predict([(QUERY, "a"), (QUERY, "b")])
    return Reranker(DEFAULT_RERANKER).load()


@pytest.fixture(autouse=True)
def _empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("RAGCHECK_CACHE", str(tmp_path / "cache"))


@pytest.fixture(scope="module")
def retriever(tmp_path_factory):
    """A full-text retriever, whose one term list favours the passage that comes last."""
    lists = [TermList("counting", ("how many",), docs=("census",))]
    return Retriever.from_passages(PASSAGES, tmp_path_factory.mktemp("index"), embedder="none", lists=lists)


@pytest.fixture
def scored_pairs(monkeypatch):
    """The pairs that the model is run on."""
    pairs = []
    predict = Reranker.predict

    def counted(self, shard):
        pairs.extend(shard)
        return predict(self, shard)

    monkeypatch.setattr(Reranker, "predict", counted)
    return pairs


def ids(hits):
    return [hit.id for hit in hits]


def test_the_scores_are_the_models_own_on_title_and_text(retriever, model):
    assert ids(retriever.search(QUERY))[-1] == "census"
    hits = retriever.search(QUERY, rerank=True)
    expected = {passage.id: model.predict([(QUERY, passage.content)])[0] for passage in PASSAGES}
    assert ids(hits) == sorted(expected, key=expected.get, reverse=True)
    assert {hit.id: hit.score for hit in hits} == pytest.approx(expected, abs=1e-4)
    assert (hits[0].id, hits[0].explanation["reranked_from"]) == ("census", 4)
    assert list(hits.stages) == ["fused", "boosted", "reranked"]


def test_the_depth_bounds_the_shortlist_and_is_never_under_k(retriever):
    first = ids(retriever.search(QUERY))
    hits = retriever.search(QUERY, 1, rerank=True, rerank_depth=2)
    assert set(ids(hits.stages["reranked"])) == set(first[:2])
    assert ids(hits.stages["reranked"][:1]) == ids(hits)
    assert set(ids(retriever.search(QUERY, 3, rerank=True, rerank_depth=1))) == set(first[:3])
    assert retriever.search("nothing matches", rerank=True) == []


@pytest.mark.parametrize("merge", ["quota", "interleave"])
def test_a_merge_fills_the_shortlist_and_not_just_k(retriever, merge):
    assert ids(retriever.search(QUERY, 1, rerank=True, merge=merge)) == ["census"]


def test_the_boost_chooses_the_shortlist_and_the_reranker_its_order(retriever):
    assert ids(retriever.search(QUERY, 1, rerank=True, rerank_depth=2, boost=0)) != ["census"]
    assert ids(retriever.search(QUERY, 1, rerank=True, rerank_depth=2, boost=9)) == ["census"]
    assert retriever.search(QUERY, rerank=True, boost=9) == retriever.search(QUERY, rerank=True, boost=0)


def test_only_a_timed_search_scores_a_pair_again(retriever, scored_pairs):
    forget = retriever.rag_describe({}).forget
    forget(True)
    hits = retriever.search(QUERY, rerank=True)
    assert len(scored_pairs) == 4
    forget(False)
    assert retriever.search(QUERY, rerank=True) == hits
    assert len(scored_pairs) == 4
    forget(True)
    assert retriever.search(QUERY, rerank=True) == retriever.search(QUERY, rerank=True) == hits
    assert len(scored_pairs) == 8


def test_a_stopped_run_resumes(retriever, scored_pairs, monkeypatch):
    monkeypatch.setattr(models, "_SHARD", 3)
    predict = Reranker.predict

    def stopping(self, shard):
        if scored_pairs:
            raise KeyboardInterrupt
        return predict(self, shard)

    with monkeypatch.context() as patch:
        patch.setattr(Reranker, "predict", stopping)
        with pytest.raises(KeyboardInterrupt):
            retriever.search(QUERY, rerank=True)
    assert ids(retriever.search(QUERY, 1, rerank=True)) == ["census"]
    assert len(scored_pairs) == 4


def test_a_folder_is_known_by_its_files(retriever, tmp_path):
    folder = shutil.copytree(Reranker(DEFAULT_RERANKER).source.folder, tmp_path / "model")
    report = evaluate(CASES, retriever, k=1, options={"rerank": str(folder)}, health={"set": {"rerank": False}})
    assert report.mean("R@1") == 1
    (folder / "model.safetensors").write_bytes(b"damaged")
    with pytest.raises(UnavailableError, match="set rerank to true"):
        Reranker(str(folder)).check()


def test_a_classifier_with_several_labels_is_refused(tmp_path):
    from transformers import AutoTokenizer, BertConfig, BertForSequenceClassification

    config = BertConfig(hidden_size=4, num_hidden_layers=1, num_attention_heads=1, intermediate_size=4, num_labels=3)
    BertForSequenceClassification(config).save_pretrained(tmp_path / "nli")
    AutoTokenizer.from_pretrained(Reranker(DEFAULT_RERANKER).source.folder).save_pretrained(tmp_path / "nli")
    with pytest.raises(BadValueError, match="3 labels"):
        Reranker(str(tmp_path / "nli")).check()


@pytest.mark.parametrize(
    ("options", "error", "evidence"),
    [
        ({"rerank": 20}, BadValueError, "rerank must .* not 20"),
        ({"rerank": ""}, BadValueError, "rerank must .* not ''"),
        ({"rerank": "./nowhere"}, FileAccessError, "./nowhere"),
        ({"rerank_depth": 0}, BadValueError, "rerank_depth .* 1 or more"),
    ],
)
def test_bad_options(retriever, options, error, evidence):
    with pytest.raises(error, match=evidence):
        retriever.search(QUERY, **options)


@pytest.fixture
def run(project):
    """Runs pytest on the passages and the case."""
    project.write("corpus.jsonl", [passage.to_json() for passage in PASSAGES])
    project.write("cases.jsonl", CASES)
    project.write("ragcheck.toml", 'corpus = "corpus.jsonl"\nembedder = "none"\nk = 1\nhealth.set = {rerank = false}')
    return project.run


def test_a_bi_encoder_is_refused_before_the_cases_run(run):
    result = run(f"--rag-sweep=rerank=false,{DEFAULT_MODEL}")
    result.assert_usage_error("is no cross-encoder (its architecture is BertModel)", "set rerank to true")
    assert "no tests ran" in result.text


def test_a_pytest_run_and_a_second_without_torch(project, run, scored_pairs):
    project.write(
        "test_stages.py",
        """
        def test_stages(rag_result):
            ranks = {name: [hit.id for hit in hits].index("census") + 1 for name, hits in rag_result.stages.items()}
            assert ranks == {"fused": 4, "reranked": 1}
        """,
    )
    args = ("--rag-set=rerank=true", "--rag-ablate=no_rerank:rerank=false", "--rag-sweep=rerank=false,true")
    result = run("test_stages.py", *args)
    assert (result.code, result.mean("R@1")) == (0, 1), result.text
    recall = {}
    for name, variant in result.report["variants"].items():
        recall[name] = variant["cohorts"]["all"]["measures"]["R@1"]
    assert recall == {"no_rerank": 0, "rerank=false": 0, "rerank=true": 1}
    assert {query for query, _ in scored_pairs} == {QUERY}

    project.write("conftest.py", "import sys\nsys.modules['torch'] = None")
    again = run("test_stages.py", *args, apart=True)
    assert (again.code, again.report["checks"]) == (0, result.report["checks"])
