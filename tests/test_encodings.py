"""The setting `encoding`, through each entry point. The cases are from a Czech Excel, and the corpus is UTF-8."""

import json
import re
import shlex
import threading

import pytest

from pytest_ragcheck import evaluate
from pytest_ragcheck.core.errors import EncodingError
from pytest_ragcheck.readers.case_files import read_cases
from pytest_ragcheck.tools.label.command import open_api
from pytest_ragcheck.tools.main import main as rag_cases
from pytest_ragcheck.tools.main import make_commands

from project import NO_HEALTH, XDIST

QUERY = "Kde je příručka?"
TEXT = "Každá příručka leží na třetí polici vedle velké pece v dílně."
APP = "def search(query, k): return ['díl1'] if query == 'Kde je příručka?' else []"
RUN = ("--rag-retriever=czech_app:search", "--rag-corpus=corpus.jsonl", *NO_HEALTH)


@pytest.fixture
def czech(project):
    project.write("czech.csv", f"query,gold\n{QUERY},díl1\n".encode("cp1250"))
    project.write("corpus.jsonl", json.dumps({"id": "díl1", "text": TEXT}, ensure_ascii=False))
    project.write("corpus.csv", f"id,text\ndíl1,{TEXT}\n".encode("cp1250"))
    project.write("czech_app.py", APP)
    return project


def offered(text):
    """The first flag that a refusal shows, with the encoding filled in."""
    (flag,) = shlex.split(re.search(r"give (--[\w-]+=(?:'.*?'|[^\s,]+))", text)[1])
    return flag.replace("=NAME", "=cp1250")


@pytest.mark.parametrize("workers", [(), XDIST])
def test_pytest_asks_and_its_flag_reads_the_file(czech, workers):
    refused = czech.run(*RUN, cases="czech.csv")
    refused.assert_usage_error("czech.csv:2: this line is not utf-8", "--rag-encoding=czech.csv=NAME")
    outcome = czech.run(*RUN, offered(refused.text), *workers, cases="czech.csv")
    assert (outcome.code, outcome.report["cases"][0]["query"]) == (0, QUERY)


def test_one_name_for_every_file_stops_at_the_utf8_corpus(czech):
    flags = (*RUN, "--rag-encoding=Windows-1250")
    refused = czech.run(*flags, cases="czech.csv")
    refused.assert_usage_error("corpus.jsonl:1: ", "--rag-encoding=corpus.jsonl=utf-8")
    assert czech.run(*flags, offered(refused.text), cases="czech.csv").code == 0


def test_evaluate_shows_its_keyword(czech):
    with pytest.raises(EncodingError, match=re.escape('give encoding={"czech.csv": "NAME"}')):
        evaluate("czech.csv", "czech_app:search")
    for encoding in ("cp1250", {czech.path / "czech.csv": "cp1250"}):
        assert evaluate("czech.csv", "czech_app:search", encoding=encoding).cases[0].query == QUERY
    with pytest.raises(EncodingError, match="utf-8"):
        read_cases([czech.path / "czech.csv"])


@pytest.mark.parametrize(
    ("setting", "error"),
    [
        ('"czech"', "unknown encoding 'czech'"),
        ('"base64"', "unknown encoding 'base64'"),
        ('{ "chech.csv" = "cp1250" }', "chech.csv is given an encoding, but there is no such file"),
        ('{ czech.csv = "cp1250" }', "a path in the encoding table needs quotes"),
    ],
)
def test_a_bad_setting_is_refused(czech, setting, error):
    czech.write("ragcheck.toml", f"encoding = {setting}")
    czech.run(*RUN, cases="czech.csv").assert_usage_error(f"ragcheck.toml:1: {error}")


@pytest.mark.parametrize("command", ["check czech.csv", "export czech.csv --format=trec --out=o", "score czech.csv r"])
def test_a_command_takes_its_flag_or_else_the_settings(czech, capsys, command):
    czech.write("czech.csv", f"id,query,gold\nq1,{QUERY},díl1\n".encode("cp1250"))
    czech.write("r", "q1 Q0 díl1 1 1.0 x\n")
    assert rag_cases(command.split()) == 4
    flag = offered(capsys.readouterr().err)
    czech.write("ragcheck.toml", '[encoding]\n"czech.csv" = "ascii"')
    assert rag_cases([*command.split(), flag]) == 0
    czech.write("ragcheck.toml", '[encoding]\n"czech.csv" = "cp1250"')
    assert rag_cases(command.split()) == 0


@pytest.mark.parametrize("corpus", ["corpus.csv", "corpus.jsonl"])
def test_an_imported_suite_runs_with_no_flag_or_with_any(czech, corpus):
    czech.write("my sets/czech.csv", (czech.path / "czech.csv").read_bytes())
    flags = ["--encoding=cp1250", "--encoding=corpus.jsonl=utf-8"]
    assert rag_cases(["import", "my sets/czech.csv", f"--corpus={corpus}", "--out=rag", *flags]) == 0
    assert QUERY in (czech.path / "rag/cases.jsonl").read_text("utf-8")
    baseline = ("--rag-retriever=czech_app:search", "--rag-baseline=baseline.jsonl", *NO_HEALTH)
    assert czech.run(*baseline, "--rag-update-baseline", cases="rag").code == 0
    outcome = czech.run(*baseline, "--rag-encoding=cp1250", cases="rag")
    assert (outcome.code, outcome.report["cases"][0]["query"]) == (0, QUERY)


@pytest.mark.parametrize("settings", [None, 'encoding = "cp1250"'])
def test_drafted_cases_are_utf8_and_read_back(czech, settings):
    czech.write("czech_model.py", f"def write(prompt): return {QUERY!r}")
    flags = ["--encoding=cp1250"]
    if settings:
        czech.write("rag/ragcheck.toml", f'corpus = "../corpus.csv"\n{settings}')
        flags = []
    assert rag_cases(["draft", "--corpus=corpus.csv", "--model=czech_model:write", "--out=rag", "-n1", *flags]) == 0
    (case,) = read_cases([czech.path / "rag/cases-drafted.jsonl"])
    assert (case.query, case.gold[0].quote) == (QUERY, TEXT)
    assert rag_cases(["check", "rag"]) == 0


@pytest.mark.parametrize("codec", ["cp1250", "utf-16-le"])
def test_labels_are_saved_as_utf8_from_any_thread(czech, codec):
    czech.write("queries.txt", f"{QUERY}\n".encode(codec))
    czech.write("corpus.csv", f"id,text\ndíl1,{TEXT}\n".encode(codec))
    args = make_commands().parser.parse_args(["label", "queries.txt", "--corpus=corpus.csv", f"--encoding={codec}"])
    with open_api(args) as api:
        view = api.handle({"action": "show"})["view"]
        request = {"action": "unanswerable", "tab": "a", **{key: view[key] for key in ("index", "version", "search")}}
        thread = threading.Thread(target=api.handle, args=(request,))
        thread.start()
        thread.join()
    assert QUERY in (czech.path / "rag/cases.jsonl").read_text("utf-8")
    assert rag_cases(["check", "rag"]) == 0


@pytest.mark.slow
def test_an_index_keeps_the_encodings_of_its_inputs(czech, capsys):
    from ragcheck_retriever.cli import main as rag_index

    build = ["build", "corpus.csv", "--cases=czech.csv", "--out=index", "--embedder=none"]
    assert rag_index(build) == 4
    assert rag_index([*build, offered(capsys.readouterr().err), "--encoding=czech.csv=cp1250"]) == 0
    assert evaluate(config="index").cases[0].query == QUERY
    czech.write("more.csv", "id,text\ndíl2,Příliš žluťoučký kůň\n".encode("cp1250"))
    assert rag_index(["add", "index", "more.csv", "--encoding=cp1250"]) == 0
    capsys.readouterr()
    assert rag_index(["search", "index", "žluťoučký", "--set=mode=fts"]) == 0
    assert "Příliš žluťoučký kůň" in capsys.readouterr().out
