"""What users of commit 9291d5e wrote and stored keeps working. Nothing in this folder is ever edited.

That commit made the baseline, reports and indexes here, and these tests pass on it. Messages, intervals and the
findings of health checks may be corrected by a later release, so only their form is held.
"""

import json
import os
import shutil
import subprocess
import sys
import threading
import xml.etree.ElementTree as ET
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qs, urlparse

import pytest

HERE = Path(__file__).parent
EXAMPLES = json.loads((HERE / "examples.json").read_text())
FORM_ONLY = {"message", "intervals", "interval", "p", "p_corrected", "probes", "notes"}


@pytest.fixture
def shell(tmp_path):
    """Runs shell commands in the scratch folder, and returns what they print."""
    environment = {name: value for name, value in os.environ.items() if not name.startswith("PYTEST_")}
    environment["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"

    def shell(commands, code=0, **variables):
        done = subprocess.run(
            ["sh", "-ec", commands], cwd=tmp_path, env=environment | variables, capture_output=True, text=True
        )
        assert done.returncode == code, commands + done.stdout + done.stderr
        return done.stdout

    return shell


@pytest.fixture
def stored(tmp_path):
    """A copy of the user's files."""
    for name in ("suite", "program", "reports"):
        shutil.copytree(HERE / name, tmp_path / name)
    shutil.unpack_archive(HERE / "indexes.zip", tmp_path)
    return tmp_path


def assert_kept(old, new, place="report"):
    """Every field of the old JSON is in the new, with the same value."""
    if isinstance(old, dict):
        assert old.keys() <= new.keys(), place
        for key, value in old.items():
            if key in FORM_ONLY:
                assert type(new[key]) is type(value), f"{place}.{key}"
            else:
                assert_kept(value, new[key], f"{place}.{key}")
    elif isinstance(old, list):
        assert len(new) == len(old), place
        for number, value in enumerate(old):
            assert_kept(value, new[number], f"{place}[{number}]")
    elif isinstance(old, float):
        assert new == pytest.approx(old, abs=1e-9), place
    else:
        assert new == old, place


def assert_same_report(old_file, new_file):
    old, new = (json.loads(path.read_text()) for path in (old_file, new_file))
    old_checks, new_checks = ({(c["kind"], c["name"]): c for c in report.pop("checks")} for report in (old, new))
    assert_kept(old, new)
    for (kind, name), check in old_checks.items():
        if kind == "health":
            assert check.keys() <= new_checks[kind, name].keys()
        else:
            assert_kept(check, new_checks[kind, name], f"{kind}[{name}]")


@pytest.mark.parametrize("flags", ["", "-n 2"])
def test_the_suite_gives_its_report_and_holds_its_baseline(stored, shell, flags):
    shell(f"pytest --rag-cases=suite --rag-report=new.json --rag-report=new.trec --junitxml=junit.xml {flags}")
    assert_same_report(stored / "reports/suite.json", stored / "new.json")
    assert (stored / "new.trec").read_text() == (stored / "reports/suite.trec").read_text()
    names = {item.get("name") for item in ET.parse(stored / "junit.xml").iter("testcase")}
    assert names >= set((stored / "reports/items.txt").read_text().split())
    assert (stored / "suite/baseline.jsonl").read_bytes() == (HERE / "suite/baseline.jsonl").read_bytes()


def test_the_baseline_still_catches_a_loss(stored, shell):
    printed = shell("pytest --rag-cases=suite --rag-set=kind=title -m rag_baseline", code=1)
    assert "lost cheques" in printed


def test_the_stored_report_and_run_are_read(stored, shell):
    shell("pytest --rag-cases=suite --rag-set=kind=title --rag-report=worse.json -m rag_gate", code=1)
    assert "lost cheques" in shell("rag-cases compare reports/suite.json worse.json")
    scored = json.loads(shell("rag-cases score suite reports/suite.trec -m nDCG@5 --json", code=1))
    old = json.loads((stored / "reports/suite.json").read_text())
    assert scored["cohorts"]["all"]["measures"]["nDCG@5"] == pytest.approx(old["cohorts"]["all"]["measures"]["nDCG@5"])


@pytest.mark.parametrize("index", ["index", pytest.param("vector-index", marks=pytest.mark.model)])
def test_the_index_opens_and_ranks_as_it_did(stored, shell, index):
    shell(f"rag-index status {index}")
    shell(f"pytest --rag-config={index}/ragcheck.toml --rag-gate='R@10 >= 0.5' --rag-report=new.json")
    assert_same_report(stored / f"reports/{index}.json", stored / "new.json")


def test_the_fixtures_and_markers(stored, shell):
    printed = shell("pytest --strict-markers --rag-cases=suite program/uses_fixtures.py -k uses_fixtures")
    assert "18 passed" in printed


def test_the_names(stored, shell):
    shell("python program/uses_names.py index")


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


@pytest.mark.model
@pytest.mark.parametrize("page", EXAMPLES)
def test_the_examples_of_the_docs(shell, tmp_path, page):
    with ThreadingHTTPServer(("127.0.0.1", 0), SearchService) as server:
        server.corpus = tmp_path / "rag/corpus.jsonl"
        threading.Thread(target=server.serve_forever, daemon=True).start()
        service = {"SEARCH_URL": f"http://127.0.0.1:{server.server_port}/", "no_proxy": "127.0.0.1"}
        try:
            for example in EXAMPLES[page]:
                if example["kind"] == "file":
                    (tmp_path / example["argument"]).write_text(example["text"])
                else:
                    shell(example["text"], code=int(example["argument"] == "fails"), **service)
        finally:
            server.shutdown()
