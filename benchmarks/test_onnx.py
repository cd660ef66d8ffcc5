"""The ONNX back end beside torch: how fast it embeds, and what that does to the ranking."""

import itertools
import json
import random

from pytest_ragcheck.readers.corpus import read_corpus
from pytest_ragcheck.tools.main import main as rag_cases
from ragcheck_retriever.embedding import DEFAULT_MODEL, Embedder

CORPUS = "mtrag/corpora/passage_level/clapnq.jsonl.zip"
TOLERANCE = 0.005


def test_embedding_with_onnx(compare, public_data, tmp_path, monkeypatch):
    from sentence_transformers import SentenceTransformer

    passages = random.Random(0).sample([each.content for each in read_corpus(public_data / CORPUS)], 1500)
    model = SentenceTransformer(DEFAULT_MODEL, device="cpu")
    embedder = Embedder.named("onnx")
    embedder.encode("document", ["load the model"])
    rounds = itertools.count()
    theirs = []

    def ours():
        monkeypatch.setenv("RAGCHECK_CACHE", str(tmp_path / str(next(rounds))))
        return embedder.embed(passages, "document")

    vectors = compare(ours, {"encode": lambda: theirs.append(model.encode(passages))}, faster=3, rounds=1)
    cosines = (vectors * theirs[0]).sum(axis=1)
    closeness = f"cosine with torch's vectors: mean {cosines.mean():.4f}, least {cosines.min():.4f}, target 0.99"
    compare.record(closeness, cosines.min() >= 0.99)


def test_clapnq_with_onnx(compare, run_pytest, public_data, tmp_path):
    """Vectors come from your own cache. The first time, each back end has 12,221 passages to embed."""
    assert rag_cases(["clapnq", "--out", str(tmp_path), "--source", str(public_data / "mtrag")]) == 0

    def cohorts_by_mode(embedder):
        flags = (f"--rag-embedder={embedder}", "--rag-sweep=mode=vector", "--rag-report=report.json")
        run_pytest("--rag-cases=.", "-m", "not rag_health", *flags)
        report = json.loads((tmp_path / "report.json").read_text())
        return {"hybrid": report["cohorts"], "vector": report["variants"]["mode=vector"]["cohorts"]}

    torch = cohorts_by_mode(DEFAULT_MODEL)
    onnx = compare.benchmark.pedantic(cohorts_by_mode, ["onnx"], rounds=1)
    for mode in torch:
        changes = {}
        figures = []
        for cohort in ("all", "expert", "manual_adversarial"):
            before = torch[mode][cohort]["measures"]["nDCG@10"]
            after = onnx[mode][cohort]["measures"]["nDCG@10"]
            changes[cohort] = after - before
            figures.append(f"{cohort} {before:.4f} -> {after:.4f}")
        text = f"{mode} nDCG@10 {changes['all']:+.4f} from torch's, target within {TOLERANCE}; {', '.join(figures)}"
        compare.record(text, abs(changes["all"]) <= TOLERANCE)
