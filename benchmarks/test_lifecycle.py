"""The lifecycle checks at their default budget."""

import json
from pathlib import Path

SUPPORT = str(Path(__file__).parents[1] / "tests" / "support")
COUNTING = """
import atexit, json
from collections import Counter
from applications.small import Vectors, hashed

TEXTS = Counter()
atexit.register(lambda: json.dump([TEXTS.total(), len(TEXTS), hashed.cache_info().misses], open("counts.json", "w")))

class Index(Vectors):
    def embed(self, text):
        TEXTS[text] += 1
        return hashed(text)
"""


def test_sqlite(benchmark, compare, run_pytest):
    benchmark.pedantic(lambda: run_pytest("--rag-lifecycle=applications.small:FullText", PYTHONPATH=SUPPORT), rounds=3)
    seconds = benchmark.stats["median"]
    compare.record(f"{seconds:.1f} s, target 60 s", seconds < 60)


def test_a_cache_embeds_each_text_once(benchmark, compare, run_pytest, tmp_path):
    (tmp_path / "app.py").write_text(COUNTING)
    benchmark.pedantic(lambda: run_pytest("--rag-lifecycle=app:Index", PYTHONPATH=SUPPORT), rounds=1)
    uses, distinct, embedded = json.loads((tmp_path / "counts.json").read_text())
    compare.record(
        f"{embedded:,} embeddings of {distinct:,} texts, which are used {uses:,} times", embedded == distinct
    )
