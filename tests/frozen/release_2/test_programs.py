"""Programs that follow the docs of 0.2.0 (commit 47df40a) still run. Nothing in this folder is ever edited."""

import json
import threading
import xml.etree.ElementTree as ET
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qs, urlparse

import pytest

pytestmark = pytest.mark.slow

EXAMPLES = json.loads(Path(__file__).with_name("examples.json").read_text())
# Most of their time goes to importing other libraries, so CI runs only today's version of these pages.
COSTLY = ("libraries.md", "reference-retriever.md", "stores.md")
PAGES = [pytest.param(page, marks=[pytest.mark.matrix] if page in COSTLY else []) for page in EXAMPLES]


@pytest.mark.parametrize("script", ["uses_api.py", "uses_entry_points.py", "uses_retriever.py"])
def test_the_python_names(stored, shell, script):
    shell(f"python program/{script}")


def test_the_fixtures_and_markers(stored, shell):
    shell("pytest --strict-markers --rag-cases=suite program/uses_fixtures.py -k uses_fixtures --junitxml=junit.xml")
    totals = ET.parse(stored / "junit.xml").find("testsuite")
    assert (totals.get("tests"), totals.get("skipped")) == ("22", "0")


def test_the_flags_and_commands(stored, shell):
    shell("sh -e program/uses_flags.sh")


class SearchService(BaseHTTPRequestHandler):
    """Finds the passages of `rag-cases init` by the words that they share with the query."""

    def do_GET(self):
        asked = parse_qs(urlparse(self.path).query)
        words = set(asked["q"][0].lower().replace("?", " ").replace(".", " ").split())
        hits = []
        for line in self.server.corpus.read_text().splitlines():
            passage = json.loads(line)
            shared = words.intersection(passage["text"].lower().replace(".", " ").split())
            hits.append({"id": passage["id"], "score": len(shared)})
        hits.sort(key=lambda hit: (-hit["score"], hit["id"]))
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps({"hits": hits[: int(asked["limit"][0])]}).encode())

    def log_message(self, *_):
        pass


@pytest.mark.parametrize("page", PAGES)
def test_the_examples_of_the_docs(shell, tmp_path, page):
    with ThreadingHTTPServer(("127.0.0.1", 0), SearchService) as server:
        server.corpus = tmp_path / "rag/corpus.jsonl"
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        service = {"SEARCH_URL": f"http://127.0.0.1:{server.server_port}/", "no_proxy": "127.0.0.1"}
        try:
            for example in EXAMPLES[page]:
                if example["kind"] == "file":
                    (tmp_path / example["argument"]).write_text(example["text"])
                else:
                    shell(example["text"], code=int(example["argument"] == "fails"), **service)
        finally:
            server.shutdown()
