"""A run with no cases, which has the health checks alone."""

import json
import re

import pytest

from pytest_ragcheck import NotChecked, Report, evaluate
from pytest_ragcheck.core.errors import MissingError
from pytest_ragcheck.features.health.feature import CHECKS
from pytest_ragcheck.tools.main import main as rag_cases

from project import XDIST, case

PASSAGES = [{"id": f"p{n}", "text": " ".join(f"{letter}{n}word" for letter in "abcdefghijkl")} for n in range(120)]
APP = """
    import json, pathlib
    from pytest_ragcheck import Description

    PASSAGES = [json.loads(line) for line in pathlib.Path(__file__).with_name("corpus.jsonl").read_text().splitlines()]

    def search(query, k):
        asked = set(query.lower().split())
        hits = [(each["id"], len(asked.intersection(each["text"].split()))) for each in PASSAGES]
        return [id for id, score in sorted(hits, key=lambda hit: -hit[1])[:k]]

    def dead(query, k):
        return []

    class Described:
        def search(self, query, k):
            return search(query, k)

        def rag_describe(self, options):
            return Description(corpus=PASSAGES)
"""
FIXTURE = "import app, pytest\n@pytest.fixture\ndef rag_retriever(): return app.{}\n"
SETTINGS = 'retriever = "app:search"\ncorpus = "corpus.jsonl"\n'
CORPUS = "--rag-corpus=corpus.jsonl"
SOUND = ("--rag-retriever=app:search", CORPUS)
DEAD = ("--rag-retriever=app:dead", CORPUS)
EVERY_CHECK = {f"test_health[{name}]" for name in CHECKS}
SELF_RETRIEVAL = "test_health[self_retrieval]"


@pytest.fixture
def run(project):
    """Runs pytest with no cases, in a project that has a retriever, a corpus and a test of its own."""
    project.write("corpus.jsonl", PASSAGES)
    project.write("app.py", APP)
    project.write("test_own.py", "def test_own(): pass")
    project.pytester.syspathinsert()

    def run(*args):
        return project.run("--rag-report=report.json", *args, cases=None)

    return run


def all_off_but(*names):
    return [name for name in CHECKS if name not in names]


@pytest.mark.parametrize("how", [(), ("--rag-gates-only",), ("-m", "rag_health"), ("--nf",), XDIST], ids=str)
def test_the_health_checks_run_alone(run, how):
    result = run(*SOUND, *how)
    assert (result.code, result.items.keys()) == (0, EVERY_CHECK), result.text
    assert result.items[SELF_RETRIEVAL] == "passed"
    assert (result.report["passed"], result.report["partial"], result.report["cases"]) == (True, False, [])
    assert f"ragcheck: {len(CHECKS)} health checks on app:search, with no cases and 120 passages" in result.text
    assert "recall was not measured" in result.text


@pytest.mark.parametrize("how", [(), XDIST], ids=str)
def test_a_fault_fails_the_run(run, how):
    result = run(*DEAD, *how)
    assert (result.code, result.report["passed"]) == (1, False)
    assert result.failed
    assert result.failed <= EVERY_CHECK


def test_paths_add_the_projects_tests(run):
    assert run(*SOUND, "test_own.py").items.keys() == {*EVERY_CHECK, "test_own"}


@pytest.mark.parametrize("how", [(), XDIST], ids=str)
@pytest.mark.parametrize("place", ["conftest.py", "tests/conftest.py"])
def test_a_fixture_is_the_retriever(project, run, place, how):
    project.write(place, FIXTURE.format("search"))
    result = run(CORPUS, *how)
    assert (result.code, result.report["retriever"]) == (0, "the rag_retriever fixture"), result.text
    assert result.items[SELF_RETRIEVAL] == "passed"


def test_a_fixture_beside_the_settings_is_not_passed_over(project, run):
    project.write("deep/rag/conftest.py", FIXTURE.format("dead"))
    project.write("deep/rag/ragcheck.toml", 'corpus = "../../corpus.jsonl"')
    run("--rag-config=deep/rag").assert_usage_error("fixture in deep/rag/conftest.py:3 cannot serve")


@pytest.mark.extras
def test_a_corpus_alone_tests_the_reference_retriever(run):
    result = run(CORPUS, "--rag-set=mode=bm25", "--rag-embedder=none", "-k", "self_retrieval")
    assert (result.code, result.items) == (0, {SELF_RETRIEVAL: "passed"}), result.text


def test_the_retriever_may_supply_the_corpus(run):
    result = run("--rag-retriever=app:Described")
    assert (result.code, result.items[SELF_RETRIEVAL]) == (0, "passed")


@pytest.mark.extras
def test_a_lancedb_database_will_do_for_a_corpus(project, run):
    (project.path / "db").mkdir()
    result = run("--rag-retriever=app:search", "--rag-lancedb=db")
    assert "test_health[index_coverage]" in result.failed


def test_with_no_corpus_it_is_a_usage_error(project, run):
    run("--rag-retriever=app:search").assert_usage_error("need the passages that app:search searches", "--rag-corpus")
    project.write("conftest.py", FIXTURE.format("search"))
    project.write("empty.toml", "")
    run("--rag-config=empty.toml").assert_usage_error("the rag_retriever fixture searches", "--rag-corpus")


def test_flags_in_addopts_wait_for_cases(project, run):
    project.write("pytest.ini", f"[pytest]\naddopts = {' '.join(DEAD)}")
    result = project.run(cases=None)
    assert (result.code, result.items) == (0, {"test_own": "passed"})
    run().assert_usage_error("--rag-report does nothing without cases")


def test_settings_in_addopts_wait_for_cases_or_a_typed_flag(project, run):
    project.write("health.toml", SETTINGS)
    project.write("pytest.ini", "[pytest]\naddopts = --rag-config=health.toml")
    project.run(cases=None).assert_usage_error("health.toml names no cases")
    assert run(CORPUS).items.keys() == EVERY_CHECK


def test_settings_may_name_the_retriever(project, run):
    project.write("health.toml", SETTINGS)
    result = run("--rag-config=health.toml")
    assert (result.code, result.items.keys()) == (0, EVERY_CHECK)


def test_the_settings_of_the_current_folder_apply(project, run):
    project.write("ragcheck.toml", f"[health]\nadvisory = {json.dumps(list(CHECKS))}")
    result = run(*DEAD)
    assert result.code == 0
    assert "ADVISORY" in result.text
    assert "settings in ragcheck.toml" in result.text


def test_cases_that_those_settings_name_are_run(project, run):
    project.write("mine.jsonl", [case("a1word", "p1"), case("a2word", "p99")])
    project.write("ragcheck.toml", 'cases = ["mine.jsonl"]\ngates = ["R@5 >= 0.9"]')
    result = run(*SOUND, "-m", "not rag_health")
    assert result.items.keys() == {"test_case[a1word]", "test_case[a2word]", "test_gate[all-R@5]"}
    assert result.failed == {"test_gate[all-R@5]"}


def test_gates_in_those_settings_are_not_dropped(project, run):
    project.write("ragcheck.toml", 'k = 5\ngates = ["expert: R@5 >= 0.9"]')
    run(*SOUND).assert_usage_error("'expert: R@5 >= 0.9' (ragcheck.toml:2) needs cases", "--rag-config")


def test_a_cases_file_that_is_not_used_is_named(project, run):
    project.write("cases.jsonl", [case("a1word", "p1")])
    assert "the cases in cases.jsonl are not used" in run(*SOUND).text


@pytest.mark.parametrize(
    "flag",
    [
        "--rag-gate=R@5 >= 0.5",
        "--rag-advisory=p95 <= 200ms",
        "--rag-baseline=baseline.jsonl",
        "--rag-update-baseline",
        "--rag-ablate=no_boost",
        "--rag-sweep=k=1,2",
        "--rag-latency",
        "--rag-terms=terms.jsonl",
        "--rag-run=stored.trec",
        "--rag-pass=tenant",
    ],
)
def test_what_needs_cases_is_refused(project, run, flag):
    project.write("terms.jsonl", [{"name": "some", "terms": ["kiln"]}])
    run(CORPUS, flag).assert_usage_error(f"({flag.partition('=')[0]}", "needs cases", "give --rag-cases")


def test_a_trec_report_is_refused(run):
    run(*SOUND, "--rag-report=run.trec").assert_usage_error("run.trec: a stored run needs cases")


def test_cases_that_are_empty_stay_an_error(project, run):
    project.write("cases.jsonl", "")
    project.run(*SOUND).assert_usage_error("cases.jsonl: there are no cases")
    project.write("ragcheck.toml", 'cases = ["cases.jsonl"]')
    run(*SOUND).assert_usage_error("cases.jsonl: there are no cases")
    project.write("ragcheck.toml", "cases = []")
    run(*SOUND).assert_usage_error("ragcheck.toml names no cases")
    with pytest.raises(MissingError, match="list of cases"):
        evaluate([], "app:search", corpus=PASSAGES)


@pytest.mark.parametrize("how", [(), XDIST], ids=str)
def test_skips_alone_fail_the_run(project, run, how):
    project.write("ragcheck.toml", f"[health]\noff = {json.dumps(all_off_but('index_coverage', 'fusion_loss'))}")
    result = run(*SOUND, "test_own.py", *how)
    assert (result.code, result.report["passed"]) == (1, False)
    assert "nothing was checked" in result.text
    # JUnit XML has a failure too.
    assert result.failed


def test_a_selection_that_only_skips_fails_too(run):
    result = run(*SOUND, "-k", "index_coverage")
    assert result.code == 1
    assert "nothing was checked" in result.text


def test_every_check_turned_off_is_a_usage_error(project, run):
    project.write("ragcheck.toml", f"[health]\noff = {json.dumps(list(CHECKS))}")
    run(*SOUND, "test_own.py").assert_usage_error("nothing would be checked")


def test_node_ids_can_be_listed_and_given(run):
    nodeid = f"rag-health::{SELF_RETRIEVAL}"
    assert nodeid in run(*SOUND, "--collect-only", "-q").text.splitlines()
    result = run(*SOUND, nodeid)
    assert (result.code, result.items, result.report["partial"]) == (0, {SELF_RETRIEVAL: "passed"}, True)
    assert run(*SOUND, "rag-health").items.keys() == EVERY_CHECK
    result = run(*SOUND, "rag-health::test_health[nothing]")
    assert result.code != 0
    assert "not found: rag-health::test_health[nothing]" in result.text


def test_the_last_failures_run_again(run):
    failed = run(*DEAD).failed
    assert run(*DEAD, "--lf").items.keys() == failed


def test_they_do_so_beside_a_failure_of_the_projects(project, run):
    project.write("test_own.py", "def test_own(): assert False")
    failed = run(*DEAD, "test_own.py").failed
    assert {"test_own"} < failed
    assert run(*DEAD, "test_own.py", "--lf").items.keys() == failed


def test_fixtures_skip_as_they_do_with_no_run(project, run):
    names = ["rag_case", "rag_result", "rag_run", "rag_ablate", "rag_no_boost", "rag_zero_margin"]
    project.write("test_own.py", "\n".join(f"def test_{name}({name}): assert False" for name in names))
    result = run(*SOUND, "test_own.py")
    assert result.code == 0
    for name in names:
        assert result.items[f"test_{name}"] == "skipped"
        assert "no retrieval cases were given" in result.messages[f"test_{name}"]


def test_reports_are_written_and_read_back(project, run, capsys):
    run(*SOUND, "--rag-report=r.md", "--rag-report=r.html")
    report = Report.read("report.json")
    assert report.passed
    assert not report.has_cases
    report.write("again.md")
    markdown = (project.path / "r.md").read_text()
    assert markdown == (project.path / "again.md").read_text()
    assert "Cases: none." in markdown
    assert "| cohort" not in markdown
    for text in (markdown, (project.path / "r.html").read_text(), (project.path / "report.json").read_text()):
        assert not re.search(r"(?i)\bnan\b", text)
    with pytest.raises(MissingError, match="no cases"):
        report.mean("R@5")
    with pytest.raises(MissingError, match=r"run\.trec"):
        report.write("run.trec")
    capsys.readouterr()
    assert rag_cases(["compare", "report.json", "report.json"]) != 0
    assert "report.json holds no cases" in capsys.readouterr().err


def test_evaluate_gives_the_report_that_pytest_does(project, run):
    written = run(*SOUND).report
    evaluate(None, "app:search", corpus="corpus.jsonl").write("first.json")
    evaluate(retriever="app:search", corpus=PASSAGES).write("second.json")
    for name in ("first.json", "second.json"):
        assert json.loads((project.path / name).read_text()) == written


def test_evaluate_finds_the_same_settings(project, run):
    assert not evaluate(retriever=lambda query, k: [], corpus=PASSAGES).passed
    project.write("ragcheck.toml", f"[health]\nadvisory = {json.dumps(list(CHECKS))}")
    assert evaluate(retriever=lambda query, k: [], corpus=PASSAGES).passed


def test_evaluate_fails_on_skips_alone(run):
    def never_applies(context):
        raise NotChecked("needs the moon")

    report = evaluate(None, "app:search", corpus=PASSAGES, health={"off": list(CHECKS), "extra": [never_applies]})
    assert not report.passed
    assert report.failures[0].startswith("nothing was checked")


def test_evaluate_refuses_what_pytest_does(run):
    with pytest.raises(MissingError, match="passages"):
        evaluate(retriever="app:search")
    with pytest.raises(MissingError, match="needs cases"):
        evaluate(retriever="app:search", corpus=PASSAGES, gates=["R@5 >= 0.5"])
    with pytest.raises(MissingError, match="nothing to test"):
        evaluate()
