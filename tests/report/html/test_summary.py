"""The first screen of the HTML report."""

import subprocess

import pytest

from pytest_ragcheck import evaluate
from pytest_ragcheck.readers.corpus import read_corpus

from project import NO_HEALTH, case
from report_page import at_rank, ranking_by, regression

pytestmark = pytest.mark.extras


def test_a_regression_says_what_was_lost_and_links_to_it(page, tmp_path):
    page.show(regression(tmp_path))
    assert page.one("h1").text == "Retrieval failed"
    assert "1 of 6 cases was lost against the baseline. 1 of 6 cases fails the run." in page.one(".reasons").text
    assert page.texts(".tile") == ["1 lost", "1 slipped", "1 won"]
    assert page.texts(".figures .note") == [
        "Net 1 case worse (0 gained, 1 lost), 1 slipped, 1 moved up; R@10 0.833 -> 0.667"
    ]
    assert all(map(page.is_in_view, [*page.all("#summary a"), page.all(".case")[0]]))
    links = {"1 lost": "gone", "1 slipped": "lower", "1 won": "higher", "lost 1": "higher", "won 1": "gone"}
    for link, query in (links | {"within rank 2": "strict"}).items():
        page.click(".finding" if query == "strict" else ".figures a", link)
        assert page.queries == [query]
        assert page.is_in_view(page.one(".case"))


def test_lost_cases_that_fail_only_the_baseline_are_counted(page, tmp_path):
    cases = [case(f"q{n}") for n in range(30)]
    baseline = tmp_path / "baseline.jsonl"
    evaluate(cases, lambda query, k: at_rank(1), baseline=baseline, update_baseline=True)
    page.show(evaluate(cases, lambda query, k: at_rank(1 if query < "q2" else None), baseline=baseline))
    assert page.one(".reasons").text.startswith("18 of 30 cases were lost against the baseline. ")
    assert "0 of" not in page.one(".reasons").text

    (message,) = (each for each in page.all("#checks pre") if "q2" in each.get_attribute("textContent"))
    assert not message.is_displayed()
    page.click(".finding", "baseline")
    assert message.is_displayed()


def test_a_baseline_that_was_not_compared_shows_no_moves(page, tmp_path):
    baseline = tmp_path / "baseline.jsonl"
    search = ranking_by({"q": 1, "new": 1})
    assert not page.show(evaluate([case("q")], search, baseline=baseline, update_baseline=True)).all(".tile")
    assert not page.show(evaluate([case("new")], search, baseline=baseline)).all(".tile, #baseline")
    assert page.show(evaluate([case("q")], search, baseline=baseline)).texts(".tile b") == ["0", "0", "0"]


def test_the_options_the_date_and_the_commit_link_to_the_run(page, project):
    code = "def search(query, k, depth, api_key): return ['a']"
    project.suite([case("q")], code=code, settings='options = {depth = 50, api_key = "hunter2hunter2"}')
    git = ["git", "-c", "user.name=a", "-c", "user.email=a@example.com"]
    subprocess.run([*git, "init", "-q"], check=True)
    subprocess.run([*git, "commit", "-q", "--allow-empty", "-m", "first"], check=True)
    run = project.run(f"--rag-report={page.path}").report["run"]
    *options, time, commit = page.open().texts(".run a")
    assert options == ["app:search", "k=10", "depth=50", "api_key=***"]
    assert (time[:10], commit) == (run["time"][:10], f"commit {run['commit'][:7]}")
    assert "hunter2" not in page.path.read_text()
    assert (page.one("h1").text, page.one("h1").get_attribute("class")) == ("Retrieval passed", "passed")
    page.click(".run a", "commit")
    assert page.is_in_view(page.one(".settings"))
    assert run["commit"] in page.one(".settings").text


def test_a_partial_run_is_not_green(page, project):
    project.suite([case("q1"), case("q2")], {"q1": ["a"], "q2": ["a"]})
    assert project.run(f"--rag-report={page.path}", "-k", "q1", *NO_HEALTH).code == 0
    assert page.open().one("h1").text == "Retrieval ran in part"
    assert "partial run" in page.one(".reasons").text
    assert not page.all("h1.passed, h1 .passed, nav .passed, .mean")


def test_a_fault_is_shown_once_with_its_checks_folded_under_it(page, handbook):
    passages = [each for each in read_corpus(handbook / "corpus.jsonl").passages if each.collection != "staff"]

    def search(query, k, scope=None):
        words = set(query.lower().split())
        allowed = [each for each in passages if not scope or each.collection in scope]
        return [each.id for each in sorted(allowed, key=lambda each: -len(words & set(each.text.lower().split())))[:k]]

    report = evaluate(None, search, corpus=handbook / "corpus.jsonl")
    fault = report.diagnosis[0]
    assert len(fault.checks) > 1
    page.show(report)
    assert "This report holds no cases." in page.one(".reasons").text
    assert [each.get_attribute("id") for each in page.all("section")] == ["summary", "checks", "run"]
    assert len(page.all(".diagnosis")) == len(report.diagnosis)
    assert f"(cause: {fault.cause})" in page.texts(".diagnosis b")[0]
    assert page.texts(".diagnosis p")[0] == fault.evidence.partition("\n")[0]
    assert not [name for name in fault.checks if f"health {name}" in page.one("body").text]
    page.click(".diagnosis a")
    assert all(f"health {name}" in page.one("#fault-1").text for name in fault.checks)


def test_an_outage_is_all_that_the_top_says(page):
    def search(query, k):
        raise ConnectionError("refused")

    report = evaluate([case(f"q{n}") for n in range(20)], search, gates=["R@5 >= 0.5"])
    page.show(report)
    assert "ConnectionError: refused" in report.failures[0]
    assert page.texts("#summary > *") == ["Retrieval failed", report.failures[0]]


def test_a_failure_of_the_run_itself_is_a_reason(page, project):
    project.suite([case("q")], {"q": ["a"]})
    result = project.run(f"--rag-report={page.path}", "-k", "nothing_has_this_name")
    assert page.open().one("h1").text == "Retrieval failed"
    assert page.texts(".finding pre") == result.report["failures"] != []
