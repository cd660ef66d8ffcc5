"""A report replaces only a report."""

import pytest

from pytest_ragcheck.core.errors import OverwriteError

from plain import evaluate_alone
from project import NO_HEALTH, case

OTHER_FILES = {
    "NOTES.md": "# My notes\n",
    "package.json": '{"name": "shop"}\n',
    "baseline.json": '{"format": 2, "k": 10, "cases": 0}\n',
    "index.html": "<!doctype html><title>Shop</title>",
    "bm25.trec": "q Q0 a 1 3.5 anserini\n",
}


@pytest.mark.parametrize("name", OTHER_FILES)
def test_a_file_that_is_no_report_is_kept(project, name):
    project.suite([case("q")], {"q": ["a"]})
    path = project.write(name, OTHER_FILES[name])
    project.run(f"--rag-report={name}").assert_usage_error(f"{name} exists, and is not a report")
    assert project.calls() == []
    with pytest.raises(OverwriteError, match=name):
        evaluate_alone([case("q")], lambda query, k: ["a"]).write(path)
    assert path.read_text() == OTHER_FILES[name]


@pytest.mark.parametrize("kind", ["json", "md", "html", "trec"])
@pytest.mark.parametrize("hits", [["a"], []])
def test_an_empty_file_and_an_earlier_report_are_replaced(tmp_path, kind, hits):
    path = tmp_path / f"report.{kind}"
    path.touch()
    evaluate_alone([case("q")], lambda query, k: hits).write(path)
    first = path.read_text()
    evaluate_alone([case("q")], lambda query, k: ["b", "a"]).write(path)
    assert path.read_text() != first


def test_a_report_is_never_a_document_of_the_corpus(project):
    project.suite([case("q", "a.md#0")], {"q": ["a.md#0"]}, settings='corpus = "docs"')
    document = project.write("docs/a.md", "Some words.")
    project.run("--rag-report=docs/a.md").assert_usage_error("is not a report")
    assert document.read_text() == "Some words."
    project.run("--rag-report=docs/out/new.md").assert_usage_error("would be a document of the corpus docs")
    project.write("docs/.ragcheckignore", "out/")
    assert project.run("--rag-report=docs/out/new.md", "--rag-report=docs/new.json", *NO_HEALTH).code == 0
