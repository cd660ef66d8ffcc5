"""A log of ten times the queries costs about ten times as much, and 100,000 fit in 1 GB."""

import json

import pytest

# Each hit has a text of its own, of about 500 characters, as it would if it came over the network.
APP = """
import zlib

def hit(number):
    text = " ".join([f"word{number % 977} of passage {number}"] * 20)
    return {"id": f"p{number}", "doc": f"d{number // 8}", "text": text}

def old(query, k, shift=0):
    start = zlib.crc32(query.encode()) % 500_000 + shift
    return [hit(start + rank) for rank in range(k)]

def new(query, k):
    return old(query, k, shift=3)

def judge(query, hit):
    return hit.id == old(query, 1)[0]["id"]
"""
DECIDE = "import sys; from pytest_ragcheck.tools.main import main; sys.exit(main())"


@pytest.mark.parametrize("what", ["changes", "decide"])
def test_a_large_log(what, compare, python, run_pytest, tmp_path):
    (tmp_path / "app.py").write_text(APP)
    for size in (10_000, 100_000):
        (tmp_path / f"{size}.csv").write_text("time,query\n" + "".join(f"noon,query {n}\n" for n in range(size)))

    def run(size):
        if what == "decide":
            flags = ("--retriever=app:old", "--system=new=app:new", "--judge=app:judge", "--json")
            return python("-c", DECIDE, "decide", f"{size}.csv", *flags, weighed=True)
        flags = ("--rag-retriever=app:old", "--rag-system=new=app:new", "--rag-report=report.json")
        return run_pytest(f"--rag-queries={size}.csv", *flags, weighed=True)

    memory = compare(lambda: run(100_000), {"a tenth": lambda: run(10_000)}, at_most=12, rounds=1) * 2**30 / 1e9
    compare.record(f"{memory:.2f} GB, target 1 GB", memory < 1)
    if what == "changes":
        found = json.loads((tmp_path / "report.json").read_text())["variants"]["new"]["queries"]
        assert (found["n"], round(found["overlap"], 6)) == (100_000, 0.7)
    else:
        assert '"winner": "current"' in (tmp_path / "log").read_text()
