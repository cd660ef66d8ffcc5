"""A run that ends in a usage error leaves no green report of an earlier one."""

import stat

import pytest

from pytest_ragcheck import Report

from project import NO_HEALTH, case

REPORTS = ("--rag-report=r.md", "--rag-report=r.html", "--rag-report=r.trec")


@pytest.fixture
def passed(project):
    project.suite([case("q")], {"q": ["a"]})
    assert project.run(*REPORTS).report["passed"]
    return project


@pytest.mark.parametrize(
    ("files", "flags"),
    [
        ({}, ["--rag-gate=nonsense"]),
        ({}, ["--rag-kk=5"]),
        ({}, ["--rag-retriever=app:gone"]),
        ({}, ["no_such_test.py"]),
        ({"cases.jsonl": "{"}, []),
        ({"ragcheck.toml": "k = "}, []),
        ({"conftest.py": "import nowhere"}, []),
    ],
    ids=str,
)
def test_no_report_stays_green(passed, files, flags):
    (passed.path / "r.html").chmod(0o600)
    for name, text in files.items():
        passed.write(name, text)
    result = passed.run(*REPORTS, *flags, afresh=False)
    assert (result.code, result.failed, result.report["passed"]) == (4, {"run"}, False)
    assert "left no results" in str(Report.read(passed.path / "report.json"))
    assert (passed.path / "r.md").read_text().startswith("## ❌")
    assert '{"passed":false' in (passed.path / "r.html").read_text()
    assert stat.S_IMODE((passed.path / "r.html").stat().st_mode) == 0o600


def test_old_rankings_go_too_unless_they_may_be_the_input(passed):
    rankings = (passed.path / "r.trec").read_text()
    passed.run("--rag-run=r.trec", *REPORTS).assert_usage_error("is an input")
    assert (passed.path / "r.trec").read_text() == rankings
    passed.run("--rag-gate=nonsense", *REPORTS).assert_usage_error("nonsense")
    assert (passed.path / "r.trec").read_text() == ""


def test_a_file_that_is_no_report_is_left_alone(passed):
    passed.write("notes.md", "# My notes")
    passed.write("more.json", '[{"query": "q", "gold": "a"}]')
    passed.run("--rag-report=notes.md", "--rag-report=more.json", "--rag-k=0").assert_usage_error("--rag-k")
    assert (passed.path / "notes.md").read_text() == "# My notes"
    assert (passed.path / "more.json").read_text() == '[{"query": "q", "gold": "a"}]'


@pytest.mark.parametrize("flag", ["--collect-only", "--fixtures", "--markers", "--help"])
def test_a_listing_leaves_the_report_as_it_was(passed, flag):
    before = (passed.path / "report.json").read_bytes()
    assert passed.run(flag, *NO_HEALTH, afresh=False).code == 0
    assert (passed.path / "report.json").read_bytes() == before
