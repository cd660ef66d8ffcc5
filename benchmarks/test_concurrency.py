import pytest

APP = """
import asyncio, time

def hits(query, k):
    return [f"d{query[6:]}-{n}" for n in range(k)]

def waits(query, k):
    time.sleep(0.05)
    return hits(query, k)

async def awaits(query, k):
    await asyncio.sleep(0.05)
    return hits(query, k)
"""


@pytest.mark.parametrize("retriever", ["waits", "awaits"])
def test_concurrency(compare, run_pytest, write_cases, tmp_path, retriever):
    """The health checks' probes wait as long as the cases, and are in both times."""
    (tmp_path / "app.py").write_text(APP)
    args = (*write_cases(1000), f"--rag-retriever=app:{retriever}", "--rag-gates-only")
    serial = {"serial": lambda: run_pytest(*args)}
    compare(lambda: run_pytest(*args, "--rag-concurrency=32"), serial, faster=20, rounds=1)
