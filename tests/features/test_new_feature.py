"""A feature is one new folder and one line. These tests add the one in example/ to a copy of the package."""

import json
import re
import shutil
import sys
from pathlib import Path

import pytest

import pytest_ragcheck
import ragcheck_retriever

from project import NO_HEALTH, case

QUERY = "how long do I have to return a laptop"


@pytest.fixture(scope="module")
def package(tmp_path_factory):
    package = tmp_path_factory.mktemp("site") / "pytest_ragcheck"
    shutil.copytree(Path(pytest_ragcheck.__file__).parent, package)
    shutil.copytree(Path(ragcheck_retriever.__file__).parent, package.with_name("ragcheck_retriever"))
    shutil.copytree(Path(__file__).parent / "example/long_queries", package / "features/long_queries")
    listing = package / "settings/declarations.py"
    line = '    "pytest_ragcheck.features.long_queries",\n'
    listing.write_text(listing.read_text().replace("FEATURES = [\n", f"FEATURES = [\n{line}"))
    return package


@pytest.fixture
def project(project, package, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(package.parent))
    project.suite([case("short"), case("wordy", query=QUERY)], {"short": ["a"], QUERY: ["b", "a"]})
    return project


def python(project, code):
    result = project.pytester.run(sys.executable, "-c", code)
    assert result.ret == 0
    return result.stdout.str()


@pytest.mark.parametrize("workers", [(), pytest.param(("-n", "2"), marks=pytest.mark.slow)])
def test_its_flag_gives_a_check_and_a_table_in_every_report(project, workers):
    flags = ["--rag-max-words=5", "--rag-report=report.md", "--rag-report=report.html", "--strict-markers"]
    result = project.run(*flags, *NO_HEALTH, *workers, apart=True)
    assert (result.code, result.failed) == (1, {"test_length[queries]"})
    assert result.check("queries", "length")["message"] == "1 of 2 queries have over 5 words"
    assert result.report["long_queries"] == [{"id": "wordy", "words": 9, "rank": 2}]
    assert "the longest queries\ncase   words  rank\nwordy      9     2" in result.text
    assert "| wordy | 9 | 2 |" in (project.path / "report.md").read_text()
    page = json.loads(re.search(r'id="data">(.*?)</script>', (project.path / "report.html").read_text())[1])
    tables = [table for panel in page["panels"] for table in panel["tables"]]
    assert ["the longest queries", [["case", "words", "rank"], ["wordy", "9", "2"]], [], False] in tables

    saved = python(
        project, "from pytest_ragcheck import Report; r = Report.read('report.json'); print(r, r.long_queries)"
    )
    assert "wordy      9     2" in saved
    assert "(LongQuery(id='wordy', words=9, rank=2),)" in saved


def test_it_has_a_key_a_keyword_and_help_and_is_imported_only_when_it_is_on(project):
    program = """
import sys
from pathlib import Path
from pytest_ragcheck import InputError, evaluate

def lengths(**settings):
    return [check.status for check in evaluate("cases.jsonl", **settings).checks if check.kind == "length"]

assert lengths() == []
assert not [name for name in sys.modules if ".long_queries." in name]
assert lengths(max_words=5) == ["failed"]
Path("ragcheck.toml").write_text('retriever = "app:search"\\nmax_words = 9')
assert lengths() == ["passed"]
try:
    lengths(max_words=0)
except InputError as error:
    print(error.code)
"""
    assert python(project, program) == "bad_value"
    assert "the most words that a query may have" in project.pytester.runpytest_subprocess("--help").stdout.str()
