"""With no model, --rag-improve on ten times the cases costs about ten times as much."""

import json

APP = """
import random

def search(query, k):
    rng, gold = random.Random(query), int(query.split()[0][1:])
    near = [(gold + step) % 20_000 for step in range(100)]
    branches = {name: sorted(near, key=lambda n: (n != gold) * lead + rng.random()) for name, lead in BRANCHES.items()}
    branches = {name: [f"d{n // 10}.md#{n % 10}" for n in numbers] for name, numbers in branches.items()}
    return {"hits": branches["weak"][:k], "branches": branches}

BRANCHES = {"weak": 0.3, "strong": 0.8}
"""


def test_ten_times_the_cases(compare, run_pytest, tmp_path):
    def write(name, records):
        (tmp_path / name).write_text("".join(json.dumps(record) + "\n" for record in records))

    (tmp_path / "app.py").write_text(APP)
    ids = [f"d{n // 10}.md#{n % 10}" for n in range(20_000)]
    write("corpus.jsonl", ({"id": id, "text": f"w{n % 5_000} w{n % 311} passage {n}"} for n, id in enumerate(ids)))
    for size in (300, 3_000):
        write(f"{size}.jsonl", ({"query": f"w{n} w{n % 7}", "gold": ids[n]} for n in range(size)))

    def run(size, *more):
        flags = ("--rag-retriever=app:search", "--rag-corpus=corpus.jsonl", "--rag-gate=R@10 >= 0", "-mnot rag_health")
        return run_pytest(f"--rag-cases={size}.jsonl", *flags, "--rag-improve", *more)

    compare(lambda: run(3_000, "--rag-report=report.json"), {"a tenth": lambda: run(300)}, at_most=10, rounds=1)
    assert json.loads((tmp_path / "report.json").read_text())["improvements"]
