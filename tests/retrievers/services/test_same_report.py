"""One search gives the same report however it is served, and works with all that a function does."""

import json
import runpy
import shutil
import subprocess
import sys

import httpx
import pytest

from serving import SERVED, free_port, is_listening, is_running, serving, wait_until

pytestmark = pytest.mark.slow

ARGUMENTS = '{ query = "{query}", k = "{k}", scope = "{scope}", lose = "{lose}" }'
WAYS = {
    "function": '"word_search:search"',
    "http": f'{{ url = "${{SEARCH_URL}}/search", body = {ARGUMENTS} }}',
    "node": '{ command = ["node", "search.js"] }',
    "mcp": f'{{ mcp.command = [{sys.executable!r}, "word_search.py"], tool = "search", arguments = {ARGUMENTS} }}',
}
SERVICES = ("http", "node", "mcp")


@pytest.fixture
def suite(project, handbook, monkeypatch, missing):
    if not shutil.which("node"):
        missing("node is not on PATH; .ci/programs installs it")
    for path in (handbook / "cases.jsonl", handbook / "corpus.jsonl", SERVED / "word_search.py", SERVED / "search.js"):
        shutil.copy(path, project.path)
    monkeypatch.setenv("SERVED_CORPUS", str(handbook / "corpus.jsonl"))
    search = runpy.run_path(str(SERVED / "word_search.py"))["search"]

    def run(way, *flags, lose=0, settings=""):
        lines = [
            f"retriever = {WAYS[way]}",
            'corpus = "corpus.jsonl"',
            'gates = ["R@10 >= 0.3"]',
            f"options.lose = {lose}",
        ]
        project.write("ragcheck.toml", "\n".join([*lines, settings]))
        return project.run(*flags, apart=True)

    with serving(lambda request: search(**request.body)) as server:
        monkeypatch.setenv("SEARCH_URL", server.url)
        yield run


def less_its_name(outcome):
    assert outcome.report, outcome.text
    return {key: value for key, value in outcome.report.items() if key != "retriever"}


@pytest.mark.parametrize(("lose", "causes"), [(0, []), (4, ["missing_rows"])], ids=["sound", "rows lost"])
def test_the_report_is_that_of_the_function(suite, lose, causes):
    expected = suite("function", "--rag-why", lose=lose)
    assert (expected.code, [each["cause"] for each in expected.report["diagnosis"]]) == (len(causes), causes)
    assert expected.report["probes"] > 100
    for way in SERVICES:
        outcome = suite(way, "--rag-why", lose=lose)
        assert (less_its_name(outcome), outcome.items) == (less_its_name(expected), expected.items), way


def test_the_health_of_a_url_takes_one_command(suite, project):
    search = runpy.run_path(str(SERVED / "word_search.py"))["search"]
    with serving(lambda request: search(request.params["q"][0], int(request.params["n"][0]))) as server:
        url = f"--rag-retriever={server.url}/search?q={{query}}&n={{k}}"
        outcome = project.run(url, "--rag-corpus=corpus.jsonl", cases=None)
    assert (outcome.code, outcome.items["test_health[self_retrieval]"]) == (0, "passed")


RIVALS = "\n".join(f"systems.{way} = {{ retriever = {WAYS[way]}, set.lose = 3 }}" for way in WAYS)


def assert_all_rivals_are_alike(report):
    rivals = [report["variants"][way]["cohorts"] for way in WAYS]
    assert rivals == [rivals[0]] * len(WAYS)
    assert rivals[0]["all"]["measures"]["R@10"] < report["cohorts"]["all"]["measures"]["R@10"]


def test_under_xdist_with_each_as_a_rival(suite):
    outcome = suite("mcp", "-n", "2", "--rag-concurrency=3", settings=RIVALS)
    assert outcome.code == 0, outcome.text
    assert_all_rivals_are_alike(outcome.report)


def test_on_a_cluster_which_then_has_no_process_of_the_run(suite):
    import psutil
    from distributed import LocalCluster

    loopback = {
        "host": "127.0.0.1",
        "dashboard_address": None,
        "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"},
    }
    with LocalCluster(n_workers=2, threads_per_worker=1, processes=True, **loopback) as cluster:
        outcome = suite("node", f"--rag-scheduler={cluster.scheduler_address}", settings=RIVALS)
        children = [child for each in cluster.workers.values() for child in psutil.Process(each.pid).children()]
        assert [child.cmdline() for child in children if is_running(child.pid)] == []
    assert outcome.code == 0, outcome.text
    assert_all_rivals_are_alike(outcome.report)


def test_meilisearch_from_the_settings_alone(project, handbook, monkeypatch, missing):
    if not shutil.which("meilisearch"):
        missing("meilisearch is not on PATH; .ci/programs installs it")
    port, key = free_port(), "a-master-key-of-these-tests"
    monkeypatch.setenv("MEILI_URL", f"http://127.0.0.1:{port}")
    monkeypatch.setenv("MEILI_KEY", key)
    page = (handbook.parents[1] / "docs/reference/services.md").read_text()
    settings = page.partition("### Meilisearch")[2].partition("```toml\n")[2].partition("```")[0]
    project.write("ragcheck.toml", f'corpus = "corpus.jsonl"\ngates = ["R@10 >= 0.05"]\n{settings}')
    for name in ("cases.jsonl", "corpus.jsonl"):
        shutil.copy(handbook / name, project.path)
    lines = (handbook / "corpus.jsonl").read_text().splitlines()
    documents = [json.loads(line) | {"row": row} for row, line in enumerate(lines)]
    command = ["meilisearch", "--no-analytics", f"--http-addr=127.0.0.1:{port}", f"--master-key={key}"]
    client = httpx.Client(base_url=f"http://127.0.0.1:{port}", headers={"Authorization": f"Bearer {key}"})

    def change(method, path, body):
        task = client.request(method, f"/indexes/docs/{path}", json=body).json()["taskUid"]
        wait_until(lambda: client.get(f"/tasks/{task}").json()["status"] == "succeeded")

    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as server, client:
        try:
            wait_until(lambda: is_listening(port))
            change("POST", "documents?primaryKey=row", documents)
            change(
                "PATCH", "settings", {"filterableAttributes": ["collection"], "searchableAttributes": ["title", "text"]}
            )
            sound = project.run()
            asked = {"q": sound.report["cases"][0]["query"], "limit": 10}
            own = client.post("/indexes/docs/search", json=asked).json()["hits"]
            change("POST", "documents/delete-batch", list(range(0, len(documents), 4)))
            lossy = project.run()
            monkeypatch.setenv("MEILI_KEY", "another-key-of-these-tests")
            refused = project.run()
        finally:
            server.kill()
    assert sound.report["cases"][0]["hits"] == [hit["id"] for hit in own]
    assert (sound.code, sound.items["test_health[scope_leak]"], sound.items["test_health[paging]"]) == (
        0,
        *["passed"] * 2,
    )
    assert (sound.items["test_health[self_retrieval]"], lossy.items["test_health[self_retrieval]"]) == (
        "passed",
        "failure",
    )
    assert (refused.code, "403 Forbidden" in refused.text, "these-tests" in refused.text) == (1, True, False)
