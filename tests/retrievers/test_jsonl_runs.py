import gzip
import json

import pytest

from pytest_ragcheck import Report, evaluate
from pytest_ragcheck.core import errors
from pytest_ragcheck.tools.main import main as rag_cases

from project import NO_HEALTH, case

LONG = "Filler words come first. " * 200 + "A refund takes five days."
CASES = [
    {"id": "late", "query": "refund?", "gold": [{"quote": "A refund takes five days"}]},
    {"id": "page", "query": "where?", "gold": [{"doc": "faq.pdf", "page": 2}]},
    {"id": "none", "query": "weather?", "unanswerable": True},
]
SEARCH = f"""
def search(query, k):
    first = {{"ref": "a b", "words": "Nothing \\u2028 here", "doc": "faq.pdf", "page": 2, "score": float("inf")}}
    return [] if query == "weather?" else [first, {{"ref": "c", "words": {LONG!r}, "title": "Refunds", "score": 0.5}}]
"""
MAP = '[hits]\nid = "ref"\ntext = "words"'


def scored(tmp_path, lines, cases, **settings):
    (tmp_path / "run.jsonl").write_text("".join(json.dumps(line) + "\n" for line in lines))
    return evaluate(cases, run=tmp_path / "run.jsonl", **settings).cases


def test_a_written_run_scores_as_its_retriever_did_and_is_a_rival(project, capsys):
    project.suite(CASES, code=SEARCH, settings=MAP)
    live = project.run("--rag-report=last.jsonl", *NO_HEALTH)
    again = project.run("--rag-run=last.jsonl", *NO_HEALTH)
    assert (live.code, [each["rank"] for each in live.report["cases"]]) == (0, [2, 1, None])
    assert (again.code, again.report["cases"], again.report["texts"]) == (0, live.report["cases"], live.report["texts"])
    rival = project.run("--rag-system=last=last.jsonl", *NO_HEALTH)
    assert (rival.code, "on 3 cases" in rival.check("last")["message"]) == (0, True)
    capsys.readouterr()
    assert rag_cases(["score", "cases.jsonl", "last.jsonl", "-m", "MRR@10", "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["cohorts"]["all"]["measures"] == {"RR@10": 0.75}


def test_the_first_format_opens(tmp_path):
    hit = {"id": "x", "score": "inf", "doc": "faq.pdf", "page": 2, "collection": "c", "title": "T", "text": "Words."}
    line = {"ragcheck": 1, "id": "page", "query": "where?", "hits": [hit]}
    (found,) = scored(tmp_path, [line], CASES[1:2])[0].hits
    assert {name: getattr(found, name) for name in hit} == hit | {"score": float("inf")}


def test_a_saved_report_whose_texts_were_cut_makes_no_run(project):
    project.suite(CASES, code=SEARCH, settings=MAP)
    project.run(*NO_HEALTH)
    with pytest.raises(errors.StoredFileError, match="2,000"):
        Report.read("report.json").write("run.jsonl")


def test_an_error_stays_one_and_an_old_run_is_not_left_behind(project):
    project.suite([case("good"), case("bad")], {"good": ["a"], "bad": "raise"})
    project.run("--rag-report=last.jsonl", *NO_HEALTH)
    again = project.run("--rag-run=last.jsonl", "--rag-gate=R@1 >= 0.5", *NO_HEALTH)
    assert (again.code, "the service is down" in again.report["cases"][1]["error"]) == (1, True)
    project.run("--rag-report=last.jsonl", "--rag-gate=nonsense").assert_usage_error()
    assert (project.path / "last.jsonl").read_text() == ""


@pytest.mark.parametrize(
    ("quote", "is_written"), [("reset?token=YOURS now", False), ("YOURS now", False), ("then set ${HOME}", True)]
)
def test_a_run_is_not_written_if_a_mask_would_change_its_score(tmp_path, quote, is_written):
    cases = [{"id": "c", "query": "Why does /reset?token=MINE fail?", "gold": {"quote": quote}}]
    report = evaluate(cases, lambda query, k: [{"id": "a", "text": "Open /reset?token=YOURS now, then set ${HOME}."}])
    assert report.cases[0].rank == 1
    if is_written:
        report.write(tmp_path / "run.jsonl")
        assert evaluate(cases, run=tmp_path / "run.jsonl").cases[0].rank == 1
    else:
        with pytest.raises(errors.ConflictError, match="credential"):
            report.write(tmp_path / "run.jsonl")


def test_the_map_may_name_another_list_beside_a_count_of_hits(tmp_path):
    line = {"query": "q", "hits": 1, "results": ["a"]}
    assert scored(tmp_path, [line], [case("q")], hits={"list": "results"})[0].rank == 1


def test_no_log_is_written_over(project):
    project.suite([case("q")], {"q": ["a"]})
    project.write("trace.jsonl", [{"id": "q", "query": "q", "hits": ["a"]}])
    project.run("--rag-report=trace.jsonl").assert_usage_error("trace.jsonl", "is not a report")


def test_hidden_passages_are_not_in_a_run(project):
    project.suite(CASES, code=SEARCH, settings=MAP)
    project.run("--rag-report=last.jsonl", "--rag-no-passages", *NO_HEALTH)
    text = (project.path / "last.jsonl").read_text()
    assert ("faq.pdf" in text, "Filler" in text, "Refunds" in text) == (True, False, False)


def test_a_log_with_other_fields_ids_queries_and_repeats(tmp_path):
    lines = [
        {"id": "1", "query": "something else", "hits": "unreadable", "user": "u1"},
        {"id": "2", "Query": " refund  time ", "Hits": [{"ref": "b"}, {"ref": "a"}], "at": "noon", "status": 200},
        {"id": "3", "query": "refund time", "hits": [{"ref": "b"}, {"ref": "a"}], "error": None},
        {"id": 4, "hits": [{"ref": "a"}]},
        {"id": "", "level": "info", "msg": "server started"},
    ]
    cases = [{"id": "1", "query": "refund time", "gold": "a"}, {"id": "4", "query": "by id", "gold": "a"}]
    assert [each.rank for each in scored(tmp_path, lines, cases, hits={"id": "ref"})] == [2, 1]
    (tmp_path / "run.JSONL.gz").write_bytes(gzip.compress((tmp_path / "run.jsonl").read_text().encode("utf-16")))
    assert evaluate(cases, run=tmp_path / "run.JSONL.gz", hits={"id": "ref"}).mean("MRR@10") == 0.75


@pytest.mark.parametrize(
    ("lines", "evidence"),
    [
        ([{"id": "other", "hits": ["a"]}], "absent"),
        ([{"id": "c", "query": "an older wording", "hits": ["a"]}], "run.jsonl:1 has the case's id, and another query"),
        ([{"query": "q", "hits": ["a"]}, {"query": "q", "hits": ["b"]}], "lines 1 and 2"),
        ([{"query": "q", "hits": ["a"], "timed_out": True}], "timed_out"),
        ([{"query": "q", "hits": ["a"]}, {"query": "q", "hits": [], "error": "down"}], "run.jsonl:2"),
        ([{"query": "q", "results": [{"id": "a"}]}], 'list = "results"'),
        ([{"query": "q"}], "run.jsonl:1"),
    ],
)
def test_a_line_that_may_not_be_the_cases_answer_is_not_scored(tmp_path, lines, evidence):
    (result,) = scored(tmp_path, lines, [{"id": "c", "query": "q", "gold": "a"}])
    assert evidence in result.fails


def test_a_query_does_not_tell_two_scopes_apart(tmp_path):
    cases = [{"id": scope, "query": "q", "scope": scope, "gold": "a"} for scope in ("x", "y")]
    lines = [{"id": "x", "query": "q", "hits": ["a"]}]
    first, second = scored(tmp_path, lines, cases)
    assert (first.rank, "another scope" in second.error) == (1, True)


@pytest.mark.parametrize(
    ("lines", "error"),
    [
        ([], errors.MissingError),
        ([{"hits": []}], errors.MissingError),
        (["a"], errors.FormatError),
        ([{"ragcheck": 2, "id": "c"}], errors.StoredFileError),
    ],
)
def test_a_file_that_is_no_run_is_refused(tmp_path, lines, error):
    with pytest.raises(error, match=r"run\.jsonl"):
        scored(tmp_path, lines, [case("c")])
