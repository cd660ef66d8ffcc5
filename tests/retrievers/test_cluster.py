"""A real Dask scheduler and two worker processes, on loopback."""

import json
import os
import subprocess
import sys

import numpy as np
import pytest
from distributed import LocalCluster
from huggingface_hub import hf_hub_download

from pytest_ragcheck import evaluate
from pytest_ragcheck.core.errors import UnavailableError
from pytest_ragcheck.readers.corpus import read_corpus
from pytest_ragcheck.retrievers.executors import DaskExecutor
from ragcheck_retriever.cli import main as rag_index
from ragcheck_retriever.embedding import DEFAULT_MODEL, Embedder
from ragcheck_retriever.index import Index
from ragcheck_retriever.models import ModelFiles
from ragcheck_retriever.reranking import DEFAULT_RERANKER, Reranker

from project import NEEDS_PREPARING, NO_HEALTH, case

pytestmark = pytest.mark.slow

CASES = [case(f"q{n}", str(n % 3)) for n in range(100)]
SEARCH = """
    import os, pathlib, signal
    HERE = pathlib.Path(__file__).parent
    def search(query, k):
        (HERE / f"{os.getpid()}.pid").touch()
        if query == "q50" and (HERE / "kill").exists():
            (HERE / "kill").unlink()
            os.kill(os.getpid(), signal.SIGKILL)
        return [str((int(query[1:]) * 7 + n) % 5) for n in range(3)]
"""
# The scheduler serves some HTTP even without a dashboard, and that too stays on loopback.
LOOPBACK = {"host": "127.0.0.1", "dashboard_address": None, "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"}}
GATE = "--rag-gate=R@5 >= 0.1"


@pytest.fixture(scope="module")
def cluster():
    with LocalCluster(n_workers=2, threads_per_worker=1, processes=True, **LOOPBACK) as cluster:
        yield cluster


@pytest.mark.parametrize("kill", [False, True], ids=["whole", "a worker is killed"])
def test_a_cluster_gives_the_results_of_a_local_run(project, cluster, kill):
    project.suite(CASES, code=SEARCH)
    local = project.run(GATE, *NO_HEALTH)
    if kill:
        project.write("kill", "")
    remote = project.run(GATE, *NO_HEALTH, f"--rag-scheduler={cluster.scheduler_address}", apart=True)
    assert (remote.code, remote.report["cases"]) == (0, local.report["cases"])
    assert len({path.stem for path in project.path.glob("*.pid")} - {str(os.getpid())}) >= 2
    assert not (project.path / "kill").exists()


def test_passed_fields_metadata_and_retries_cross_the_cluster(project, cluster):
    code = """
        import pathlib
        def search(query, k, tenant):
            first = pathlib.Path(__file__).with_name(f"{tenant}.asked")
            if not first.exists():
                first.touch()
                raise ConnectionError
            return [{"id": tenant, "tenant": tenant}]
    """
    cases = [{"query": "q", "gold": name, "tenant": name, "every_hit": {"tenant": "a"}} for name in "ab"]
    project.suite(cases, code=code, settings='pass = ["tenant"]\nretries = 1')
    report = project.run(*NO_HEALTH, f"--rag-scheduler={cluster.scheduler_address}", apart=True).report
    assert ([each["status"] for each in report["cases"]], report["retries"]) == (["found", "failed"], 2)


def test_workers_test_the_code_as_it_is_now(project, cluster):
    for returned, recall in (("['0', '1', '2']", 1), ("[]", 0)):
        project.suite(CASES, code=f"def search(query, k): return {returned}")
        result = project.run(*NO_HEALTH, f"--rag-scheduler={cluster.scheduler_address}", apart=True)
        assert result.mean("R@5") == recall


@pytest.mark.model
def test_the_reference_retriever_embeds_and_searches_on_a_cluster(project, cluster, handbook, monkeypatch):
    build = ["build", str(handbook / "corpus.jsonl"), "--cases", str(handbook), "--out"]
    assert rag_index([*build, "local"]) == 0
    with monkeypatch.context() as patch:
        patch.setenv("RAGCHECK_CACHE", str(project.path / "empty"))
        assert rag_index([*build, "remote", "--scheduler", cluster.scheduler_address]) == 0
    vectors = [Index(project.path / name).collections["staff"].vectors for name in ("local", "remote")]
    np.testing.assert_allclose(*vectors, atol=1e-5)
    runs = [
        project.run("--rag-index=remote", *NO_HEALTH, *args, cases=handbook, apart=True)
        for args in ([], [f"--rag-scheduler={cluster.scheduler_address}"])
    ]
    assert runs[0].report["cases"] == runs[1].report["cases"]


def test_a_worker_reads_the_corpus_in_its_encoding(project, cluster):
    project.write("corpus.csv", "id,text\npříručka,A manual of the kiln.\n".encode("cp1250"))
    project.write("cases.jsonl", [case("kiln", "příručka")])
    flags = ["--rag-corpus=corpus.csv", "--rag-encoding=corpus.csv=cp1250", "--rag-embedder=none", *NO_HEALTH]
    remote = project.run(*flags, f"--rag-scheduler={cluster.scheduler_address}", apart=True)
    assert (remote.code, remote.mean("R@10")) == (0, 1)


def test_a_cluster_without_workers_is_an_error_and_not_a_hang(monkeypatch):
    monkeypatch.setattr(DaskExecutor, "PATIENCE", 3)
    with LocalCluster(n_workers=0, **LOOPBACK) as empty:
        executor = DaskExecutor(empty.scheduler_address)
        with pytest.raises(UnavailableError, match="workers"):
            list(executor.map(abs, [1]))
        executor.close()


def results(report):
    return {key: report[key] for key in ("cases", "cohorts", "variants", "checks")}


def test_rivals_and_why_give_the_results_of_a_local_run(project, cluster):
    code = """
        import os, pathlib, sys
        def note(name):
            with open(pathlib.Path(__file__).with_name(f"{name}.log"), "a") as log:
                print(os.getpid(), file=log)
        note("imports")
        def ranking(query, step):
            note("searches")
            return [str((int(query[1:]) * step + n) % 20) for n in range(20)]
        def search(query, k, step=7):
            hits = ranking(query, step)
            return {"hits": hits[:k], "stages": {"fused": hits[:10]}}
        class Rival:
            def __init__(self):
                note("rivals")
            def search(self, query, k):
                return ranking(query, 3)[:k]
    """
    settings = """
        k = 5
        [systems.other]
        retriever = "app:Rival"
        [systems.stepped]
        set = { step = 9 }
        [systems.stored]
        run = "run.trec"
    """
    project.suite(CASES, code=code, settings=settings)
    project.write("run.trec", "".join(f"{each['id']} Q0 1 1 1 x\n" for each in CASES))
    local = project.run(GATE, "--rag-why", apart=True)
    for path in project.path.glob("*.log"):
        path.unlink()
    remote = project.run(GATE, "--rag-why", f"--rag-scheduler={cluster.scheduler_address}", apart=True)
    assert remote.items == local.items
    assert results(remote.report) == results(local.report)
    assert len({each["cohorts"]["all"]["measures"]["nDCG@5"] for each in remote.report["variants"].values()}) == 3
    assert all(f'"{step}"' in json.dumps(remote.report["cases"]) for step in ("fused", "deeper"))

    def processes(name):
        return (project.path / f"{name}.log").read_text().split()

    workers = {str(worker.pid) for worker in cluster.workers.values()}
    assert set(processes("searches")) == workers
    for name in ("imports", "rivals"):
        assert len(processes(name)) == len(set(processes(name))) == 3


@pytest.mark.model
def test_the_reranker_and_another_chunking_give_the_results_of_a_local_run(project, cluster, handbook, monkeypatch):
    """The model's folder is relative to the run, whose working directory is not the workers'."""
    revision = Reranker(DEFAULT_RERANKER).source
    hf_hub_download(revision.repository, "model.safetensors", revision=revision.commit)
    (project.path / "reranker").symlink_to(ModelFiles.of(revision).folder)
    passages = [each.to_json() for each in read_corpus(handbook / "corpus.jsonl")]
    project.write("corpus.jsonl", passages)
    project.write("fewer.jsonl", passages[:-5])
    project.write("cases.jsonl", [case(each["text"][:40], each["id"]) for each in passages[:20]])
    project.write("ragcheck.toml", 'corpus = "corpus.jsonl"\nembedder = "none"\nsystems.fewer.corpus = "fewer.jsonl"')
    args = ("--rag-k=1", "--rag-set=rerank=./reranker", "--rag-set=rerank_depth=3", "--rag-why", *NO_HEALTH)
    remote = project.run(*args, f"--rag-scheduler={cluster.scheduler_address}", apart=True)
    monkeypatch.setenv("RAGCHECK_CACHE", str(project.path / "without the workers' scores"))
    local = project.run(*args, apart=True)
    assert (remote.code, remote.items) == (0, local.items), remote.text
    # The workers' batches are others, which moves a score's last digits.
    close = json.loads(json.dumps(results(local.report)), parse_float=lambda text: pytest.approx(float(text), abs=1e-4))
    assert results(remote.report) == close


@pytest.mark.parametrize(
    "settings",
    [
        {"corpus": "rag/corpus.jsonl"},
        {"index": "index"},
        {"corpus": "rag/store.py:passages"},
        {"retriever": "store:search"},
    ],
    ids=str,
)
def test_relative_paths_are_those_of_the_run_and_not_of_the_workers(project, cluster, settings):
    passages = [{"id": "a", "text": "Refunds take five days."}, {"id": "b", "text": "Descale the kettle."}]
    project.write("rag/corpus.jsonl", passages)
    project.write("rag/cases.jsonl", [case("refunds", "a"), case("kettle", "a")])
    project.write(
        "rag/store.py",
        f"def passages(): return {passages}\ndef search(query, k): return ['a' if query == 'refunds' else 'b']",
    )
    project.write("rag/ragcheck.toml", 'embedder = "none"\nk = 1')
    assert rag_index(["build", "rag/corpus.jsonl", "--embedder", "none", "--out", "index"]) == 0
    report = evaluate("rag", scheduler=cluster.scheduler_address, **settings)
    assert [each.status for each in report.cases] == ["found", "missed"]


@pytest.mark.model
def test_a_relative_embedder_is_that_of_the_run(project, cluster):
    revision = Embedder(DEFAULT_MODEL).source
    hf_hub_download(revision.repository, "model.safetensors", revision=revision.commit)
    (project.path / "mine").symlink_to(ModelFiles.of(revision).folder)
    project.write("corpus.jsonl", [{"id": "a", "text": "Refunds take five days."}, {"id": "b", "text": "Descale it."}])
    project.write("cases.jsonl", [case("When do I get my money back?", "a")])
    args = ("--rag-corpus=corpus.jsonl", "--rag-embedder=./mine:onnx", "--rag-set=mode=vector", "--rag-k=1")
    result = project.run(*args, *NO_HEALTH, f"--rag-scheduler={cluster.scheduler_address}", apart=True)
    assert result.mean("R@1") == 1


def test_the_processes_of_xdist_are_one_run_to_a_worker(project, cluster):
    code = """
        import os, pathlib
        with open(pathlib.Path(__file__).with_name("imports.log"), "a") as log:
            print(os.getpid(), file=log)
        def search(query, k): return ["other"]
    """
    project.suite(CASES[:30], code=code)
    project.run("-n", "2", "--rag-why", f"--rag-scheduler={cluster.scheduler_address}", apart=True)
    importers = (project.path / "imports.log").read_text().split()
    assert [importers.count(str(worker.pid)) for worker in cluster.workers.values()] == [1, 1]


@pytest.fixture(scope="module")
def threaded():
    """The flag for one worker that has four threads."""
    with LocalCluster(n_workers=1, threads_per_worker=4, processes=True, **LOOPBACK) as cluster:
        yield f"--rag-scheduler={cluster.scheduler_address}"


def test_a_retriever_stays_in_the_thread_that_made_it(project, threaded):
    code = """
        import sqlite3, time
        db = sqlite3.connect(":memory:")
        def search(query, k):
            time.sleep(0.005)
            return db.execute("SELECT CAST(? % 3 AS TEXT) AS id", (int(query[1:]),))
    """
    project.suite(CASES, code=code)
    result = project.run(*NO_HEALTH, threaded, apart=True)
    assert (result.code, result.mean("R@1")) == (0, 1)


def test_concurrency_lets_a_workers_threads_share_it(project, threaded):
    code = """
        import threading
        MEET = threading.Barrier(2)
        def search(query, k):
            MEET.wait(60)
            return [str(int(query[1:]) % 3)]
    """
    project.suite(CASES[:32], code=code)
    assert project.run(*NO_HEALTH, threaded, "--rag-concurrency=2", apart=True).code == 0


def test_two_runs_on_one_worker_each_test_their_own_code(project, threaded):
    code = """
        import pathlib, time
        HERE = pathlib.Path(__file__).parent
        def search(query, k):
            (HERE / "started").touch()
            # Where runs do not take turns, this lets the other one in.
            deadline = time.monotonic() + 5
            while len(list(HERE.parent.glob("*/started"))) < 2 and time.monotonic() < deadline:
                time.sleep(0.01)
            from ranking import HITS
            return HITS
    """
    runs = []
    for name in ("first", "second"):
        project.write(f"{name}/app.py", code)
        project.write(f"{name}/ranking.py", f"HITS = [{name!r}]")
        project.write(f"{name}/cases.jsonl", [case("q", name)])
        flags = ["--rag-cases=cases.jsonl", "--rag-retriever=app:search", "--rag-concurrency=2", threaded, *NO_HEALTH]
        runs.append(subprocess.Popen([sys.executable, "-m", "pytest", *flags], cwd=project.path / name))
    assert [run.wait(120) for run in runs] == [0, 0]


def test_each_worker_prepares_its_retriever_before_any_searches(project, cluster):
    project.suite([case(f"q{n}") for n in range(64)], code=NEEDS_PREPARING)
    result = project.run(*NO_HEALTH, f"--rag-scheduler={cluster.scheduler_address}", apart=True)
    assert (result.code, (project.path / "steps.log").read_text()) == (0, "()" * 3 + "s" * 64)
