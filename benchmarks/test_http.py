"""A retriever behind a URL. The server is a Node process, which takes little of the time on either side."""

import subprocess

import pytest

from serving import free_port, is_listening, wait_until

SERVER = """
const [port, wait] = process.argv.slice(1).map(Number);
require("node:http").createServer((request, reply) => {
  const asked = new URL(request.url, "http://127.0.0.1").searchParams;
  const hit = (_, n) => ({ id: `d${asked.get("q").slice(6)}-${n}`, score: 1 / (n + 1), text: `Passage ${n} of it.` });
  const answer = () => reply.end(JSON.stringify(Array.from({ length: Number(asked.get("n")) }, hit)));
  if (wait) setTimeout(answer, wait);
  else answer();
}).listen(port, "127.0.0.1");
"""
APP = """
def instant(query, k):
    return [{"id": f"d{query[6:]}-{n}", "score": 1 / (n + 1), "text": f"Passage {n} of it."} for n in range(k)]
"""
LOOP = """
import sys, httpx
with httpx.Client() as client:
    for n in range(1000):
        client.get(sys.argv[1], params={"q": f"query {n}", "n": 10}).raise_for_status().json()
"""


@pytest.fixture(autouse=True)
def with_bytecode(monkeypatch):
    """An installed package has it, as httpx does here, and a checkout may not."""
    monkeypatch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)


@pytest.fixture
def url(request):
    port = free_port()
    with subprocess.Popen(["node", "-e", SERVER, str(port), str(request.param)]) as server:
        try:
            wait_until(lambda: is_listening(port))
            yield f"http://127.0.0.1:{port}/search"
        finally:
            server.kill()


@pytest.mark.parametrize("url", [0], indirect=True)
@pytest.mark.parametrize("start_up", ["one case", "the same cases on an instant function"])
def test_beside_a_loop(compare, python, run_pytest, write_cases, tmp_path, url, start_up):
    """The loop sends no probes, so neither do we. Our start-up is taken as a run that makes no request."""
    (tmp_path / "app.py").write_text(APP)
    flags = ("--rag-gates-only", "-m", "not rag_health")
    ours = (*write_cases(1000), *flags, f"--rag-retriever={url}?q={{query}}&n={{k}}")
    bare = (*write_cases(1 if start_up == "one case" else 1000), *flags, "--rag-retriever=app:instant")
    peer = {"the loop and our start-up": lambda: (python("-c", LOOP, url), run_pytest(*bare))}
    compare(lambda: run_pytest(*ours), peer, at_most=1.2, rounds=7)


@pytest.mark.parametrize("url", [50], indirect=True)
@pytest.mark.parametrize("flags", [("-m", "not rag_health"), ()], ids=["the cases", "with probes"])
def test_concurrency_over_http(compare, run_pytest, write_cases, url, flags):
    """Probes wait as long as the cases, and many of them depend on the answer to the one before."""
    args = (*write_cases(1000), f"--rag-retriever={url}?q={{query}}&n={{k}}", "--rag-gates-only", *flags)
    serial = {"serial": lambda: run_pytest(*args)}
    compare(lambda: run_pytest(*args, "--rag-concurrency=32"), serial, faster=20)
