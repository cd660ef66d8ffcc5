import json
import shutil
from pathlib import Path

from pytest_ragcheck.features.health.feature import CHECKS


def test_a_million_passages(benchmark, compare, python, run_pytest, tmp_path):
    """The memory includes the retriever's, whose index is mapped into the same process."""
    shutil.copy(Path(__file__).with_name("million.py"), tmp_path)
    python("million.py", 1_000_000)
    files = ("--rag-cases=cases.jsonl", "--rag-corpus=corpus.jsonl", "--rag-report=report.json")
    args = (*files, "--rag-retriever=million:search", "--rag-branch=fts:mode=fts", "--rag-gate=R@5 >= 0.5")
    memory = benchmark.pedantic(lambda: run_pytest(*args, weighed=True), rounds=1)
    compare.record(f"{memory:.2f} GiB, target 3 GiB; {benchmark.stats['median']:.0f} s", memory < 3)

    checks = json.loads((tmp_path / "report.json").read_text())["checks"]
    passed = {check["name"] for check in checks if check["status"] == "passed"}
    # These two look at a LanceDB table and at a library's object, and this retriever is neither.
    assert CHECKS.keys() - passed == {"index_coverage", "own_limit"}
    shutil.rmtree(tmp_path / "index")
    (tmp_path / "corpus.jsonl").unlink()
