import threading
from collections import Counter
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from pytest_ragcheck.readers.case_files import read_cases
from pytest_ragcheck.tools import clapnq as command
from pytest_ragcheck.tools import main
from pytest_ragcheck.tools.clapnq import blob_id


def test_the_suite(clapnq):
    cases = read_cases([clapnq / "cases.jsonl"])
    kinds = Counter((case.origin, case.unanswerable) for case in cases)
    assert kinds == {("expert", False): 208, ("manual_adversarial", False): 83, ("manual_adversarial", True): 22}
    assert len({case.group for case in cases if case.origin == "expert"}) == 29
    assert not any("|user|" in case.query for case in cases)


def test_settings_and_other_cases_are_never_overwritten(public_data, tmp_path, capsys):
    (tmp_path / "ragcheck.toml").write_text("k = 3")
    args = ["clapnq", "--out", str(tmp_path), "--source", str(public_data / "mtrag")]
    queries = []
    for form in ("rewrite", "lastturn"):
        assert main.main([*args, "--queries", form]) == 0
        queries.append(read_cases([tmp_path / "cases.jsonl"])[0].query)
    assert queries[0] != queries[1]
    assert (tmp_path / "ragcheck.toml").read_text() == "k = 3"
    assert "this corpus is partial (12,221 of upstream's 183,408" in capsys.readouterr().out
    (tmp_path / "cases.jsonl").write_text('{"query": "mine", "gold": "a"}')
    assert main.main(args) == 4
    assert "mine" in (tmp_path / "cases.jsonl").read_text()


@pytest.fixture
def upstream(public_data, tmp_path, monkeypatch):
    """A loopback server in upstream's place. Its `damage` changes the body that it sends for the judgments."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            server.requests.append(self.path)
            body = (public_data / "mtrag" / self.path.lstrip("/")).read_bytes()
            self.send_response(200)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(server.damage(body) if self.path.endswith("dev.tsv") else body)

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.requests, server.damage, server.url = [], bytes, f"http://127.0.0.1:{server.server_port}/"
        threading.Thread(target=server.serve_forever, daemon=True).start()
        monkeypatch.setattr(command, "UPSTREAM", server.url)
        monkeypatch.setenv("RAGCHECK_CACHE", str(tmp_path / "cache"))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        yield server
        server.shutdown()


@pytest.mark.parametrize(
    ("damage", "message"), [(lambda body: body[:1000], "cut off at 1,000"), (bytes.upper, "has the hash")]
)
def test_a_damaged_download_writes_nothing_and_can_be_tried_again(
    upstream, public_data, clapnq, tmp_path, capsys, monkeypatch, damage, message
):
    path, _ = command.FILES["corpus"]
    monkeypatch.setitem(command.FILES, "corpus", (path, blob_id((public_data / "mtrag" / path).read_bytes())))
    args = ["clapnq", "--out", str(tmp_path / "out")]
    upstream.damage = damage
    assert main.main(args) == 4
    assert message in capsys.readouterr().err
    assert not (tmp_path / "out").exists()
    upstream.damage = bytes
    assert main.main(args) == 0
    assert (tmp_path / "out/cases.jsonl").read_bytes() == (clapnq / "cases.jsonl").read_bytes()
    upstream.requests.clear()
    assert (main.main(args), upstream.requests) == (0, [])


def test_only_another_source_may_have_another_corpus(upstream, tmp_path, capsys):
    assert main.main(["clapnq", "--out", str(tmp_path / "out")]) == 4
    assert "clapnq.jsonl.zip has the hash" in capsys.readouterr().err
    assert main.main(["clapnq", "--out", str(tmp_path / "out"), "--source", upstream.url.rstrip("/")]) == 0
    assert "partial" in capsys.readouterr().out
