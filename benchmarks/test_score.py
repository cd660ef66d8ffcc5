import json
import random
import time

import pytest

PEERS = {
    "pytrec_eval": """
import pytrec_eval as p
scorer = p.RelevanceEvaluator(p.parse_qrel(open("qrels")), {"ndcg_cut.10", "recall.1000", "map_cut.1000"})
found = scorer.evaluate(p.parse_run(open("run")))
open("theirs", "w").write(str(sum(each["map_cut_1000"] for each in found.values()) / len(found)))
""",
    "ir_measures": """
import ir_measures as m
m.calc_aggregate([m.nDCG@10, m.R@1000, m.AP@1000], m.read_trec_qrels("qrels"), m.read_trec_run("run"))
""",
    "ranx": """
from ranx import Qrels, Run, evaluate
qrels, run = Qrels.from_file("qrels", kind="trec"), Run.from_file("run", kind="trec")
evaluate(qrels, run, ["ndcg@10", "recall@1000", "map@1000"])
""",
}
OURS = """
from pytest_ragcheck.tools.main import main
main("score qrels run -m nDCG@10 -m R@1000 -m AP@1000 --json".split())
"""


def test_scoring_a_stored_run(compare, benchmark, python, tmp_path):
    rng = random.Random(0)
    with (tmp_path / "run").open("w") as run, (tmp_path / "qrels").open("w") as qrels:
        for query in range(7000):
            docs = rng.sample(range(8_000_000), 1000)
            scores = sorted((rng.randrange(100_000) / 4096 for _ in docs), reverse=True)
            run.writelines(
                f"{query} Q0 {doc} {n} {score} x\n" for n, (doc, score) in enumerate(zip(docs, scores, strict=True), 1)
            )
            qrels.writelines(f"{query} 0 {doc} {rng.randint(1, 3)}\n" for doc in rng.sample(docs[:100], 3))

    def seconds(code):
        started = time.perf_counter()
        python("-c", code)
        return time.perf_counter() - started

    # These are much slower than pytrec_eval, which one round shows.
    peers = {name: seconds(PEERS[name]) for name in ("ir_measures", "ranx")}
    compare(lambda: python("-c", OURS), {"pytrec_eval": lambda: python("-c", PEERS["pytrec_eval"])}, faster=3, rounds=2)
    times = ", ".join(f"{name} {taken:.2f} s" for name, taken in peers.items())
    is_fastest = benchmark.extra_info["peers"]["pytrec_eval"] < min(peers.values())
    compare.record(f"pytrec_eval is the fastest peer; {times}", is_fastest)

    printed = (tmp_path / "log").read_text()
    ours = json.loads(printed)["cohorts"]["all"]["measures"]["AP@1000"]
    assert ours == pytest.approx(float((tmp_path / "theirs").read_text()))
