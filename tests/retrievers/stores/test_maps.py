"""Replies and records of unknown forms: read by `[hits]` or `[passages]`, or asked about."""

import json
import shlex
import subprocess
import sys
import tomllib
from collections import namedtuple
from enum import Enum
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from pytest_ragcheck import InputError, evaluate
from pytest_ragcheck.core.corpus import Passage
from pytest_ragcheck.core.errors import ConflictError, UnknownNameError
from pytest_ragcheck.core.hits import Hit
from pytest_ragcheck.core.redaction import hiding
from pytest_ragcheck.readers.corpus import read_corpus
from pytest_ragcheck.readers.field_paths import HIT_KEYS, paths_from_flags
from pytest_ragcheck.readers.in_memory import corpus_from
from pytest_ragcheck.retrievers.loading import corpus_of
from pytest_ragcheck.retrievers.responses import read_response
from pytest_ragcheck.tools.main import main as rag_cases
from ragcheck_retriever.cli import main as rag_index

from plain import evaluate_alone
from project import NO_HEALTH, XDIST, case

LAPTOP = "A laptop can be returned within thirty days."
PASSWORD = "Reset your password on the sign-in page."
RECORDS = [
    {"ref": "a", "fields": {"words": LAPTOP, "file": "returns.md"}},
    {"ref": "b", "fields": {"words": PASSWORD, "file": "login.md"}},
]
PATHS = {"id": "ref", "text": "fields.words", "doc": "fields.file"}
FLAGS = [f"{ours}={path}" for ours, path in PATHS.items()]
CASES = [case("laptop", [{"doc": "returns.md", "quote": "within thirty days"}])]


class Reply:
    """Iterates over its fields' names."""

    def __init__(self, **fields):
        vars(self).update(fields)

    def __iter__(self):
        return iter(vars(self))


@pytest.mark.parametrize(
    ("returned", "hits"),
    [
        (Reply(matches=[{"id": "a", "score": 2}], namespace=""), [("a", None, 2)]),
        (namedtuple("Found", "rows took")([{"id": "a"}], 3), [("a", None, None)]),
        (
            {"results": [{"key": "a", "cos_distance": 1}, {"key": "b", "cos_distance": 2}]},
            [("a", None, -1), ("b", None, -2)],
        ),
        ({"results": [{"key": "a", "my_score": 1}, {"key": "b", "my_score": 2}]}, [("a", None, -1), ("b", None, -2)]),
        ((["a"], 17), [("a", None, None)]),
        ({"ids": ["a"], "cosines": [0.5]}, [("a", None, None)]),
        ([{"corpus_id": 3, "score": 0.5}], [("3", None, 0.5)]),
        ([[7, 8]], [("7", None, None), ("8", None, None)]),
        ([["7", "8"]], [("7", None, None), ("8", None, None)]),
        ([[7, 8, 9]], [("7", None, None), ("8", None, None), ("9", None, None)]),
        ([LAPTOP, "Kilns cool slowly."], [(None, LAPTOP, None), (None, "Kilns cool slowly.", None)]),
        (iter([{"id": "x:1", "source": "cluster", "fields": {"id": "a", "body": "t"}}]), [("a", "t", None)]),
    ],
)
def test_an_unknown_form_is_refused_with_a_table_that_reads_it(returned, hits):
    again = returned
    if not isinstance(returned, Reply | tuple | list | dict):
        again = list(returned)
        returned = iter(again)
    *lines, last = read_response(returned, 3).error.split("\n")
    paths = paths_from_flags(shlex.split(last.rpartition("or give ")[2])[1::2], "--rag-hit", HIT_KEYS)
    assert tomllib.loads("\n".join(lines[lines.index("  [hits]") :]))["hits"] == paths
    read = read_response(again, 3, paths).hits
    assert [(hit.id if hit.id[0] != "#" else None, hit.text, hit.score, hit.doc) for hit in read] == [
        (*hit, None) for hit in hits
    ]


def test_a_question_shows_no_secret_and_no_hidden_passage():
    reply = Reply(rows=RECORDS, headers={"X-Api-Key": "sesame12345"}, scores={LAPTOP: 1})
    assert "sesame" not in read_response(reply, 3).error
    with hiding([], passages=True):
        error = read_response(reply, 3).error
    assert "laptop" not in error
    assert "rows.fields.words: str [hidden]" in error


@pytest.mark.parametrize(
    "returned",
    [
        [(LAPTOP, "returns.md")],
        {LAPTOP: [{"id": "a"}]},
        {"hits": ["a"], LAPTOP: 0.5},
        {"hits": ["a"], "stats": {"The laptop failed to start.": 0.5}},
    ],
)
def test_a_passage_in_the_place_of_an_id_or_a_key_stays_hidden(returned):
    with hiding([], passages=True):
        assert "laptop" not in read_response(returned, 3).error


@pytest.mark.parametrize(
    ("returned", "paths", "hits"),
    [
        ([[7, 8], [9, 1]], {"id": "0", "score": "1"}, [Hit("7", 8), Hit("9", 1)]),
        ([("a", "t", 0.5)], {"id": "0", "text": "1", "distance": "2"}, [Hit("a", -0.5, "t")]),
        ([LAPTOP], {"id": "."}, [Hit(LAPTOP)]),
        (["The Lord of the Rings and the Return of the King", "Dune"], {}, None),
        ([{"id": "a", "source": "crawler", "page": 1}], {"doc": "", "page": ""}, [Hit("a")]),
        ([{"id": "a", "n": 2}, {"id": "b"}], {"page": "n"}, [Hit("a", page=2), Hit("b")]),
        ([{"id": "a", "n": None}], {"page": "n"}, [Hit("a")]),
        ([("a", 0.25), ("b", 0.5)], {"distance": "1"}, [Hit("a", -0.25), Hit("b", -0.5)]),
        ([("a", "price list.md")], {"doc": "1"}, [Hit("a", doc="price list.md")]),
        ([(b"a", 2)], {}, [Hit("a", 2)]),
        ([{"id": "Who wants to be a millionaire?"}], {}, [Hit("Who wants to be a millionaire?")]),
        ([{"id": "a", "author": {"id": 3}}], {}, [Hit("a")]),
        (Reply(a=1, b=2), {"list": "."}, [Hit("a"), Hit("b")]),
        (Reply(rows=["a"], status=Enum("Status", "OK BAD").OK), {"list": "rows"}, [Hit("a")]),
        ({"hits": ["a"], "timeout_ms": 500, "partial": np.False_, "errors": (), "failed": {"n": 0}}, {}, [Hit("a")]),
        ({"hits": {"rows": ["a"], "state": "up"}, "stages": {}}, {"list": "rows", "error": "state != up"}, [Hit("a")]),
        ({"rows": ["a"], "message": "fine", 1: 2}, {"list": "rows", "error": "error.message"}, [Hit("a")]),
        ([({"ref": b"a"}, 2)], {"id": "ref"}, [Hit("a", 2)]),
        ([SimpleNamespace(source="a.md", page=3)], {}, [Hit("a.md#page=3", doc="a.md", page=3)]),
        ({"groups": [{"top": ["a"]}, {"top": ["b"]}]}, {"list": "groups.top"}, [Hit("a"), Hit("b")]),
        ({"groups": []}, {"list": "groups.top"}, []),
        ({"body": '{"rows": ["a"]}'}, {"list": "body.rows"}, [Hit("a")]),
        ({"hits": ["a"], "took_ms": 3, "total": 9, "query": "q", "status": "ok", "note": None}, {}, [Hit("a")]),
        ({"hits": ["a"], "success": True, "code": 0, "facets": {"level": {"error": 4}}}, {}, [Hit("a")]),
        ({"hits": ["a"], "cached": True, "partial": True}, {"ignore": "cached, partial"}, [Hit("a")]),
        ({"hits": ["a"], "status": "green", "late": False}, {"error": "status != green,late"}, [Hit("a")]),
    ],
)
def test_what_is_known_or_mapped_is_read(returned, paths, hits):
    response = read_response(returned, 3, paths)
    assert (response.error, list(response.hits)) == (None, list(map(Hit, returned)) if hits is None else hits)


@pytest.mark.parametrize(
    ("returned", "paths", "message"),
    [
        ({"hits": [], "status": "error"}, {}, "failed or is partial (status: error)"),
        ({"hits": [], "success": False}, {}, "(success: False)"),
        ({"hits": [], "ok": 0}, {}, "(ok: 0)"),
        ({"hits": [], "statusCode": 503}, {}, "(statusCode: 503)"),
        ({"hits": ["a"], "stats": {"failedShards": 2}}, {}, "(stats.failedShards: 2)"),
        (Reply(rows=[], timed_out=True), {"list": "rows"}, "(timed_out: True)"),
        (Reply(rows=[], meta=Reply(timed_out=True)), {"list": "rows"}, "(meta.timed_out: True)"),
        ({"body": '{"rows": [], "error": "busy"}'}, {"list": "body.rows"}, "(body.error: busy)"),
        ({"hits": {"hits": ["a"], "error": "busy"}}, {}, "(hits.error: busy)"),
        ({"rows": [], "state": "FAILED"}, {"list": "rows"}, "(state: FAILED)"),
        ({"hits": [], "not_found": "the index"}, {}, "--rag-hit error=not_found"),
        ({"ids": [], "message": "loading"}, {}, "not a list of hits"),
        ({"points": [], "message": "loading"}, {}, "not a list of hits"),
        ({"rows": [], "info": {"late": 0}}, {"list": "rows", "error": "info.latte"}, "did you mean 'late'?"),
        ({"rows": [], "info": {"late": 0}}, {"list": "rows", "error": "infos.late"}, "did you mean 'info'?"),
        ([{"key": b"\xff"}], {"id": "key"}, "bytes that are not UTF-8"),
        ([{"id": "a", "file": {"name": "a.md"}}], {"doc": "file"}, "has fields at 'file'"),
        ({"hits": ["a"], "late": 1}, {"error": "late"}, "(late: 1)"),
        ({"hits": ["a"]}, {"error": "state != green"}, "(state: None)"),
        ({"hits": ["a"], "branch": {"bm25": []}}, {}, "did you mean 'branches'?"),
        ({"hits": [], "message": "index is loading"}, {}, "--rag-hit error=message"),
        ({"hits": ["a"], "limit_reached": True}, {}, "--rag-hit ignore=limit_reached"),
        ({"rows": [], "succeeded": False}, {"list": "rows"}, "(succeeded: False)"),
        ({"rows": [], "shards": {"total": 4, "successful": 3}}, {"list": "rows"}, "partial (shards: "),
        ({"rows": ["a"], "branch": {"bm25": []}}, {"list": "rows"}, "did you mean 'branches'?"),
        (["渡轮每天早上九点出发。", "狗必须拴绳。"], {}, "a hit has a text as its id"),
        ({"rows": None}, {"list": "rows"}, "no list at 'rows'"),
        ({"hits": ["a"]}, {"list": "rows"}, "no list at 'rows'"),
        (["a"], {"list": "rows"}, "no list at 'rows'"),
        ([{"id": "a"}], {"id": "ref"}, "hit 1 has no id at 'ref'"),
        ([{"id": "a", "s": None}], {"score": "s"}, "no hit has a score at 's'"),
        ([{"id": "a"}], {"collection": "c"}, "no hit has a collection at 'c'"),
        ([{"id": ["a", "b"]}], {"id": "id"}, "has 2 values"),
    ],
)
def test_a_failure_an_unknown_key_and_a_path_that_matches_nothing_are_errors(returned, paths, message):
    assert message in read_response(returned, 3, paths).error


def test_branches_follow_the_map_where_it_matches():
    returned = {"state": "up", "hits": {"rows": RECORDS}, "branches": {"bm25": ["b"], "vector": {"rows": RECORDS[:1]}}}
    response = read_response(returned, 3, PATHS | {"list": "rows", "error": "state != up"})
    assert [hit.id for hit in response.hits] == ["a", "b"]
    assert response.branches == {"bm25": (Hit("b"),), "vector": (Hit("a", None, LAPTOP, "returns.md"),)}


def test_hits_without_ids_meet_quotes_and_say_that_they_cannot_meet_ids():
    def search(query, k):
        return [{"key": "a", "text": LAPTOP, "source": "returns.md"}]

    assert evaluate_alone(CASES, search).mean("R@1") == 1
    assert "hit 1 has no id, and the case names the id 'a'" in evaluate_alone([case("q", ["a"])], search).cases[0].error
    assert evaluate_alone([case("q", ["a"])], search, hits={"id": "key"}).mean("R@1") == 1


def test_a_hit_without_an_id_cannot_hide_a_forbidden_passage():
    def search(query, k):
        return [{"id": "a"}, {"text": PASSWORD, "source": "login.md"}]

    cases = [CASES[0] | {"forbidden": ["b"]}]
    report = evaluate_alone(cases, search, corpus=RECORDS, passages=PATHS)
    assert "hit 2 has no id, and the case names the id 'b'" in report.cases[0].error


def test_the_corpus_tells_short_texts_from_ids():
    corpus = [{"id": "a", "text": "Free shipping"}]
    cases = [case("q", {"quote": "Free shipping"})]

    def search(query, k):
        return ["Free shipping"]

    assert "--rag-hit text=." in evaluate_alone(cases, search, corpus=corpus).cases[0].error
    assert evaluate_alone(cases, search, corpus=corpus, hits={"text": "."}).mean("R@1") == 1


def test_the_ids_of_a_stored_run_may_read_as_prose(project):
    project.write("cases.jsonl", [case("q", ["Who wants to be a millionaire?"])])
    project.write("run.trec", "q Q0 Who%20wants%20to%20be%20a%20millionaire? 1 1 ragcheck-escaped\n")
    assert project.run("--rag-run=run.trec", *NO_HEALTH).mean("R@1") == 1


def test_the_branches_of_an_object_are_read():
    response = read_response(Reply(rows=["a"], branches={"bm25": []}), 3, {"list": "rows"})
    assert response.branches == {"bm25": ()}


@pytest.mark.extras
def test_the_extra_fields_of_a_pydantic_model_are_read():
    import pydantic

    class Model(pydantic.BaseModel, extra="allow"):
        pass

    assert read_response([Model(id="a", source="a.md", tenant="acme")], 3).hits[0].metadata["tenant"] == "acme"
    assert "(error: busy)" in read_response(Model(rows=[], error="busy"), 3, {"list": "rows"}).error


def test_a_map_is_checked():
    with pytest.raises(ConflictError, match="score and distance"):
        evaluate(CASES, lambda query, k: [], hits={"score": "s", "distance": "d"})
    with pytest.raises(UnknownNameError, match=r"passages .*'score'"):
        evaluate(CASES, lambda query, k: [], passages={"score": "s"})


@pytest.mark.extras
@pytest.mark.parametrize(
    ("record", "paths", "passage"),
    [
        ({"id": "a", "text": "t", "source": "a.md"}, {}, Passage("a", "t", doc="a.md")),
        ({"id": "a", "text": "t", "source": "web"}, {"doc": ""}, Passage("a", "t")),
        ({"Chunk ID": 7, "Content": "t", "Title": "T"}, {}, Passage("7", "t", "T")),
        (
            {"docno": "a", "body": "t", "metadata": {"source": "a.md", "page": 2, "title": "T"}},
            {},
            Passage("a", "t", None, "a.md", None, 2),
        ),
        (RECORDS[0], PATHS | {"title": "ref"}, Passage("a", LAPTOP, "a", "returns.md")),
    ],
)
def test_a_record_is_the_same_passage_from_a_file_a_list_and_a_function(tmp_path, record, paths, passage):
    import pyarrow as pa
    import pyarrow.parquet as pq

    (tmp_path / "c.jsonl").write_text(json.dumps(record))
    pq.write_table(pa.Table.from_pylist([record]), tmp_path / "c.parquet")
    corpora = [read_corpus(tmp_path / name, paths) for name in ("c.jsonl", "c.parquet")]
    corpora += [corpus_from([record], paths), corpus_of(lambda: [record], paths)]
    assert [corpus.passages for corpus in corpora] == [(passage,)] * 4
    assert all(corpus.passages[0].metadata == corpora[0].passages[0].metadata for corpus in corpora)


def test_a_map_names_columns_and_must_match(tmp_path):
    (path := tmp_path / "c.csv").write_text("Ref No,Words\na,t\n")
    assert read_corpus(path, {"id": "Ref No", "text": "words"}).passages == (Passage("a", "t"),)
    with pytest.raises(InputError, match="no passage has 'file'; correct doc"):
        read_corpus(path, {"id": "Ref No", "text": "words", "doc": "file"})
    with pytest.raises(InputError, match=r"has no text at 'fields\.wrods'"):
        corpus_from(RECORDS, PATHS | {"text": "fields.wrods"})


@pytest.fixture
def suite(project):
    project.write("cases.jsonl", CASES)
    project.write("records.jsonl", RECORDS)
    project.write("store.py", f"def passages(): return {RECORDS}\ndef search(query, k): return {{'rows': passages()}}")
    return project


@pytest.mark.parametrize("how", [(), XDIST], ids=str)
@pytest.mark.parametrize("corpus", ["records.jsonl", "store:passages"])
def test_both_maps_reach_a_run(suite, corpus, how):
    flags = [f"--rag-corpus={corpus}", *(f"--rag-passage={flag}" for flag in FLAGS), *NO_HEALTH, *how]
    outcome = suite.run(*flags, "--rag-retriever=store:search", "--rag-hit=list=rows", "--rag-hit=id=ref")
    assert (outcome.code, outcome.mean("R@1")) == (0, 1)


def test_a_rivals_corpus_is_read_by_the_runs_map_or_its_own(suite):
    suite.write("plain.jsonl", [{"id": "a", "text": LAPTOP, "doc": "returns.md"}])
    same = {"retriever": lambda query, k: ["a"], "corpus": "records.jsonl", "expect": "R@5 within 0"}
    systems = {"same": same, "own": same | {"corpus": "plain.jsonl", "passages": {}}}
    assert evaluate_alone(CASES, lambda query, k: ["a"], corpus=RECORDS, passages=PATHS, systems=systems).passed


def test_the_commands_take_the_map(suite, capsys):
    corpus = ["--corpus=records.jsonl", *(f"--passage={flag}" for flag in FLAGS)]
    suite.write("run.trec", "laptop Q0 a 1 1 mine\n")
    assert rag_cases(["check", "cases.jsonl", corpus[0]]) == 4
    assert rag_cases(["check", "cases.jsonl", *corpus]) == 0
    assert rag_cases(["score", "cases.jsonl", "run.trec", "-m", "R@1", *corpus]) == 0
    assert "1.0000" in capsys.readouterr().out
    assert rag_cases(["export", "cases.jsonl", "--format=trec", "--out=out", *corpus]) == 0
    suite.write("long.jsonl", [{"ref": "a", "fields": {"words": LAPTOP * 6, "file": "returns.md"}}])
    suite.write("model.py", "def ask(prompt): return ''")
    rag_cases(["draft", "--corpus=long.jsonl", *corpus[1:], "--model=model:ask", "--out=drafted", "-n1"])
    assert tomllib.loads((suite.path / "drafted/ragcheck.toml").read_text())["passages"] == PATHS


@pytest.mark.slow
def test_label_starts_a_suite_that_keeps_both_maps(suite):
    suite.write("queries.txt", "laptop\n")
    flags = ["--corpus=records.jsonl", *(f"--passage={flag}" for flag in FLAGS), "--retriever=store:search"]
    command = ["rag-cases", "label", "queries.txt", *flags, "--hit=list=rows", "--hit=id=ref", "--no-browser"]
    command[0] = str(Path(sys.executable).with_name(command[0]))
    with subprocess.Popen(command, cwd=suite.path, stdout=subprocess.PIPE, text=True) as page:
        assert any("http://127.0.0.1" in line for line in page.stdout)
        page.terminate()
    stored = tomllib.loads((suite.path / "rag/ragcheck.toml").read_text())
    assert (stored["passages"], stored["hits"]) == (PATHS, {"list": "rows", "id": "ref"})


@pytest.mark.slow
def test_an_index_keeps_the_map_and_is_stale_under_another(suite):
    build = ["build", "records.jsonl", "--out=index", "--embedder=none"]
    assert rag_index([*build, *(f"--passage={flag}" for flag in FLAGS)]) == 0
    assert rag_index(build) == 0
    flags = ("--rag-config=index/ragcheck.toml", *NO_HEALTH)
    assert suite.run(*flags, apart=True).mean("R@1") == 1
    suite.run(*flags, "--rag-passage=title=ref", apart=True).assert_usage_error("corpus")


@pytest.mark.slow
@pytest.mark.parametrize("collections", [1, 2])
def test_an_index_without_documents_serves_a_corpus_that_has_them(suite, collections):
    suite.write("c.jsonl", [{"id": id, "text": LAPTOP if id == "a" else id, "source": "a.md"} for id in "abcdefgh"])
    suite.write("cases.jsonl", [case("laptop")])
    build = ["build", "c.jsonl", "--out=index", "--embedder=none", f"--collections={collections}", "--passage=doc="]
    assert rag_index(build) == 0
    flags = ("--rag-index=index", "--rag-corpus=c.jsonl", *NO_HEALTH)
    if collections > 1:
        suite.run(*flags, apart=True).assert_usage_error('doc = "" under [passages]')
        flags += ("--rag-passage=doc=",)
    assert suite.run(*flags, apart=True).mean("R@1") == 1


@pytest.mark.slow
def test_dask_workers_read_the_corpus_by_the_map(suite):
    from distributed import LocalCluster

    loopback = {
        "host": "127.0.0.1",
        "dashboard_address": None,
        "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"},
    }
    flags = [*(f"--rag-passage={flag}" for flag in FLAGS), "--rag-set=mode=bm25", *NO_HEALTH]
    with LocalCluster(n_workers=1, threads_per_worker=1, **loopback) as cluster:
        for corpus in ("records.jsonl", "store:passages"):
            outcome = suite.run(
                f"--rag-corpus={corpus}", f"--rag-scheduler={cluster.scheduler_address}", *flags, apart=True
            )
            assert (outcome.code, outcome.mean("R@10")) == (0, 1)
