"""A report's `run`: when it was made, and on what."""

import json
import subprocess
from datetime import UTC, datetime
from importlib.metadata import version

import pytest

from pytest_ragcheck import InputError, Report, evaluate

from project import NO_HEALTH, XDIST, case

CASES = [{"query": "q", "gold": "a"}]
PASSAGES = [{"id": "a", "text": "Glaze runs.", "title": "Glazes"}, {"id": "b", "text": "Clay cracks."}]


@pytest.fixture(autouse=True)
def outside_ci(monkeypatch, tmp_path):
    for name in ("GITHUB_SHA", "CI_COMMIT_SHA"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("GIT_CEILING_DIRECTORIES", str(tmp_path.parent))
    monkeypatch.chdir(tmp_path)


def run_of(corpus=None):
    return evaluate(CASES, lambda query, k: ["a"], corpus=corpus, health={"calls": 0}).run


def test_the_time_is_now_in_utc(monkeypatch):
    monkeypatch.delenv("SOURCE_DATE_EPOCH")
    before = datetime.now(UTC).replace(microsecond=0)
    assert before <= datetime.fromisoformat(run_of().time) <= datetime.now(UTC)


@pytest.mark.parametrize(("seconds", "time"), [("0", "1970-01-01T00:00:00Z"), ("1700000000", "2023-11-14T22:13:20Z")])
def test_source_date_epoch_sets_the_time(monkeypatch, seconds, time):
    monkeypatch.setenv("SOURCE_DATE_EPOCH", seconds)
    assert run_of().time == time


@pytest.mark.parametrize("seconds", ["yesterday", "1.5", "9" * 30])
def test_a_bad_source_date_epoch_is_refused_before_any_search(monkeypatch, seconds):
    monkeypatch.setenv("SOURCE_DATE_EPOCH", seconds)
    with pytest.raises(InputError, match="SOURCE_DATE_EPOCH"):
        evaluate(CASES, lambda query, k: pytest.fail("searched"))


def test_the_commit_is_gits_or_else_that_of_the_ci_job(monkeypatch):
    assert run_of().commit is None
    monkeypatch.setenv("GITHUB_SHA", "f" * 40)
    assert run_of().commit == "f" * 40
    git = ["git", "-c", "user.name=test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false"]
    subprocess.run([*git, "init", "-q"], check=True)
    subprocess.run([*git, "commit", "-q", "--allow-empty", "-m", "Start"], check=True)
    assert run_of().commit == subprocess.check_output([*git, "rev-parse", "HEAD"], text=True).strip()
    monkeypatch.setenv("PATH", "")
    assert run_of().commit == "f" * 40


def test_the_fingerprint_follows_the_passages_and_not_their_order():
    assert (run_of().passages, run_of().corpus) == (None, None)
    assert run_of(PASSAGES).passages == 2
    assert run_of(PASSAGES).corpus == run_of(PASSAGES[::-1]).corpus
    assert run_of(PASSAGES).corpus != run_of([PASSAGES[0], {"id": "b", "text": "Clay shrinks."}]).corpus


@pytest.mark.parametrize("how", [(), XDIST], ids=str)
def test_the_json_has_the_run_and_titles_and_is_read_back(project, how):
    project.suite([case("q")], {"q": ["b", "a"]})
    project.write("corpus.jsonl", PASSAGES)
    data = project.run("--rag-corpus=corpus.jsonl", *NO_HEALTH, *how).report
    assert data["run"] == vars(run_of(PASSAGES)) | {"version": version("pytest-ragcheck")}
    assert [hit.title for hit in Report.read(project.path / "report.json").cases[0].hits] == [None, "Glazes"]


def test_a_title_loses_its_credentials_and_is_hidden_with_the_passages(tmp_path):
    def search(query, k):
        return [{"id": "a", "title": "Glazes at https://example.com/a?token=abc123def456"}]

    for keywords, title in (({}, "Glazes at https://example.com/a?token=***"), ({"passages_in_reports": False}, None)):
        evaluate(CASES, search, health={"calls": 0}, **keywords).write(tmp_path / "report.json")
        assert json.loads((tmp_path / "report.json").read_text())["cases"][0]["hit_details"][0].get("title") == title
