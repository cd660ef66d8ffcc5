import itertools
import random
from pathlib import Path

import lancedb
import numpy as np

from pytest_ragcheck.readers.corpus import read_corpus
from pytest_ragcheck.readers.records import json_lines
from pytest_ragcheck.tools.main import main as rag_cases
from ragcheck_retriever.embedding import DEFAULT_MODEL, Embedder

from synthetic import RandomVectors, retriever_of, texts

CORPUS = "mtrag/corpora/passage_level/clapnq.jsonl.zip"


def test_hybrid_queries(compare, tmp_path):
    retriever, queries = retriever_of(40_000, tmp_path / "index"), texts(208, 6)
    retriever.search_batch(queries)
    # With vectors, it would ask the model how many passages it cuts, and these vectors have no model.
    description = retriever.rag_describe({"mode": "fts"})
    table = lancedb.connect(description.databases()["c0"]).open_table("passages")
    vectors = RandomVectors("random").embed(queries, "query")

    def ours():
        description.forget(False)
        return retriever.search_batch(queries, 100)

    def theirs():
        for query, vector in zip(queries, vectors, strict=True):
            table.search(query_type="hybrid").vector(vector).text(query).select(["id", "text"]).limit(100).to_arrow()

    theirs()
    compare(ours, {"LanceDB": theirs}, faster=8)


def test_embedding(compare, public_data, tmp_path, monkeypatch):
    from sentence_transformers import SentenceTransformer

    passages = random.Random(0).sample([each.content for each in read_corpus(public_data / CORPUS)], 1500)
    model, embedder, rounds, theirs = SentenceTransformer(DEFAULT_MODEL), Embedder(DEFAULT_MODEL), itertools.count(), []
    embedder.encode("document", ["load the model"])

    def ours():
        monkeypatch.setenv("RAGCHECK_CACHE", str(tmp_path / str(next(rounds))))
        return embedder.embed(passages, "document")

    vectors = compare(ours, {"encode": lambda: theirs.append(model.encode(passages))}, faster=1.25, rounds=2)
    np.testing.assert_allclose(vectors, theirs[0], atol=1e-5)


def test_the_clapnq_suite_again(compare, run_pytest, public_data, tmp_path):
    assert rag_cases(["clapnq", "--out", str(tmp_path), "--source", str(public_data / "mtrag")]) == 0
    titles = sorted({each.title for each in read_corpus(public_data / CORPUS)})
    (tmp_path / "titles.jsonl").write_text(json_lines([{"name": t, "terms": [t], "docs": [t]} for t in titles]))
    variants = ("--rag-ablate=no_boost", "--rag-ablate=zero_margin", "--rag-sweep=depth=5,10,20,50,100")

    def run():
        run_pytest("--rag-cases=.", "--rag-terms=titles.jsonl", *variants, RAGCHECK_CACHE=str(tmp_path / "cache"))

    def again():
        (tmp_path / "conftest.py").write_text("import sys\nsys.modules['torch'] = None  # importing it now raises")
        run()

    compare(again, {"first run": run}, faster=40, rounds=1)


def test_four_hundred_thousand_rows(compare, python, tmp_path):
    script = Path(__file__).with_name("synthetic.py")
    small = {"40,000": lambda: python(script, 40_000, tmp_path / "small")}
    memory = compare(lambda: python(script, 400_000, tmp_path / "large", weighed=True), small, at_most=12, rounds=1)
    compare.record(f"{memory:.2f} GiB, target 4 GiB", memory < 4)
