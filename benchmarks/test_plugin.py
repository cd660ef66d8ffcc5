import re
import statistics

import pytest

APP = """
import asyncio, time

def instant(query, k):
    return [f"d{query[6:]}-{n}" for n in range(k)]

def waits(query, k):
    time.sleep(0.05)
    return instant(query, k)

async def awaits(query, k):
    await asyncio.sleep(0.05)
    return instant(query, k)
"""
EMPTY = "import pytest\n@pytest.mark.parametrize('n', range(10_000))\ndef test_empty(n): pass"


@pytest.fixture(autouse=True)
def files(tmp_path):
    (tmp_path / "app.py").write_text(APP)
    (tmp_path / "test_empty.py").write_text(EMPTY)


def test_unused_plugin(benchmark, compare, python, tmp_path):
    """What importing the plugin adds once pytest is loaded, by -X importtime."""
    added = []

    def measure():
        python("-X", "importtime", "-c", "import pytest; import pytest_ragcheck.plugin")
        added.append(int(re.search(r"(\d+) \| pytest_ragcheck.plugin", (tmp_path / "log").read_text())[1]) / 1000)

    benchmark.pedantic(measure, rounds=9)
    compare.record(f"{statistics.median(added):.1f} ms of imports, target 10 ms", statistics.median(added) < 10)


@pytest.mark.parametrize(("flags", "target"), [((), 1.5), (("--rag-gates-only",), 0.3)], ids=["items", "gates only"])
def test_ten_thousand_cases(compare, run_pytest, write_cases, flags, target):
    args = (*write_cases(10_000), "--rag-retriever=app:instant", *flags)
    compare(lambda: run_pytest(*args), {"empty tests": lambda: run_pytest("test_empty.py")}, at_most=target)


def test_a_hundred_thousand_cases(compare, run_pytest, write_cases):
    large, small = ((*write_cases(n), "--rag-retriever=app:instant", "--rag-gates-only") for n in (100_000, 10_000))
    memory = compare(lambda: run_pytest(*large), {"10,000": lambda: run_pytest(*small)}, at_most=12)
    compare.record(f"{memory:.2f} GB, target 1 GB", memory < 1)


@pytest.mark.parametrize("retriever", ["waits", "awaits"])
def test_concurrency(compare, run_pytest, write_cases, retriever):
    args = (*write_cases(1000), f"--rag-retriever=app:{retriever}")
    compare(
        lambda: run_pytest(*args, "--rag-concurrency=32"), {"serial": lambda: run_pytest(*args)}, faster=10, rounds=1
    )
