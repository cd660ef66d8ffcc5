import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import pytest_ragcheck
from pytest_ragcheck import Case, InputError, Passage, Report, evaluate
from pytest_ragcheck.core.errors import UserCodeError

from direct import lookup
from project import case

FROZEN_SUITE = Path(__file__).parent / "frozen/release_1/suite"
CASES = [case("q", origin="expert"), case("r", origin="expert")]
RANKINGS = {"q": ["a"], "r": ["x"]}
SCRIPT = """
import sys
from pytest_ragcheck import evaluate
report = evaluate(sys.argv[1])
report.write("api.json")
report._repr_html_()
assert not [name for name in sys.modules if name.partition(".")[0] in ("pytest", "_pytest")]
"""


@pytest.fixture(autouse=True)
def in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def frozen_suite(tmp_path):
    return shutil.copytree(FROZEN_SUITE, tmp_path / "suite")


@pytest.mark.parametrize(
    "name",
    [
        pytest.param("frozen_suite", marks=pytest.mark.slow),
        pytest.param("handbook", marks=pytest.mark.model),
        pytest.param("scifact", marks=pytest.mark.model),
        pytest.param("clapnq", marks=pytest.mark.model),
    ],
)
def test_it_writes_the_bytes_that_pytest_does_and_never_imports_pytest(request, name):
    suite = request.getfixturevalue(name)
    subprocess.run([sys.executable, "-c", SCRIPT, suite], check=True)
    for flags in ([], ["-n", "2"]):
        command = [sys.executable, "-m", "pytest", f"--rag-cases={suite}", "--rag-report=pytest.json", *flags]
        done = subprocess.run([*command, "-p", "no:cacheprovider"], capture_output=True, text=True)
        assert Path("pytest.json").read_text() == Path("api.json").read_text()
        assert done.returncode == (not json.loads(Path("api.json").read_text())["passed"]), done.stdout
        Path("pytest.json").unlink()


def test_every_public_name_can_be_imported():
    for name in pytest_ragcheck.__all__:
        assert getattr(pytest_ragcheck, name).__doc__


def test_type_checkers_are_told_of_the_same_names():
    stub = Path(pytest_ragcheck.__file__).with_suffix(".pyi").read_text()
    assert sorted(re.findall(r" as (\w+)", stub)) == sorted(pytest_ragcheck.__all__)


def test_a_miss_fails_unless_a_lower_bound_covers_it():
    search = lookup(RANKINGS)
    assert [each.fails for each in evaluate(CASES, search).cases] == [None, "no gold in the top 10"]
    assert evaluate(CASES, search, gates=["expert: R@5 >= 0.5"]).passed
    assert not evaluate(CASES, search, gates=["expert: R@5 <= 0.5"]).passed
    assert not evaluate(CASES, search, gates=["expert: R@5 >= 0.6"]).passed


def test_an_error_of_the_retriever_fails_the_report_and_is_not_raised():
    report = evaluate(CASES, lookup({"q": ["a"]}), advisory="R@5 >= 0")
    assert (report.passed, report.cases[1].status, report.mean("R@5")) == (False, "error", 0.5)


class Finder:
    async def search(self, query, k):
        return ["a"]


@pytest.mark.parametrize("retriever", [Finder, Finder(), Finder().search], ids=["class", "object", "method"])
@pytest.mark.parametrize(
    "cases", [[Case("q", "q", ("a",))], ({"Question": "q", "gold": "a"},), case("q")], ids=["Case", "mapping", "one"]
)
def test_forms_of_cases_and_retrievers(cases, retriever):
    assert evaluate(cases, retriever).mean("R@1") == 1


@pytest.mark.extras
def test_tables_and_numpy_values():
    import pyarrow as pa

    cases = pa.Table.from_pylist([{"query": "q", "gold": ["a"], "origin": None}])
    corpus = pa.table({"id": ["a"], "text": ["the text"]})
    report = evaluate(cases, Finder, corpus=corpus, k=np.int64(2), sweeps={"k": np.arange(1, 3)})
    assert (report.k, list(report.variants), report.cases[0].hits[0].text) == (2, ["k=1", "k=2"], "the text")


def test_the_records_of_a_data_frame_with_empty_cells():
    cases = [case("q", np.array(["a"]), origin=np.nan), case("r", {"a"}), case("u", np.nan, unanswerable=np.True_)]
    assert [each.status for each in evaluate(cases, Finder).cases] == ["found", "found", "unanswerable"]


def test_keywords_are_laid_over_the_settings_as_flags_are(project):
    code = "def search(query, k, x=0, y=0): return [f'{k} {x} {y}', 'a']"
    settings = 'k = 3\ngates = ["R@2 >= 1"]\n[options]\nx = 1\ny = 1\n[health]\noff = ["ties"]'
    project.suite(CASES, code=code, settings=settings)
    report = evaluate(Path("cases.jsonl"), k=4, gates=["R@1 >= 1"], options={"y": 2}, health={"off": "depth"}, run=None)
    assert report.cases[0].ids == ["4 1 2", "a"]
    assert [(each.name, each.status) for each in report.checks[:2]] == [("all-R@2", "passed"), ("all-R@1", "failed")]
    assert report.notes == ("health checks turned off in the settings: ties, depth",)


def test_a_list_of_cases_takes_its_settings_from_config_alone(project):
    project.suite(CASES, RANKINGS, settings='gates = ["R@5 >= 0.5"]')
    assert not evaluate(CASES, "app:search").passed
    assert evaluate(CASES, config="ragcheck.toml").passed


def test_a_retriever_that_is_given_comes_before_the_settings(project):
    project.suite(CASES, RANKINGS)
    assert evaluate(".", Finder).mean("R@1") == 1
    assert project.calls() == []


def test_two_suites_whose_modules_share_a_name_each_get_their_own(project):
    for name, hit in (("finds", "a"), ("misses", "x")):
        project.write(f"{name}/cases.jsonl", CASES)
        project.write(f"{name}/ragcheck.toml", 'retriever = "own_app:search"')
        project.write(f"{name}/own_index/data.py", f"HITS = [{hit!r}]")
        project.write(f"{name}/own_app.py", "from own_index.data import HITS\ndef search(query, k): return HITS")
    assert [evaluate(name).passed for name in ("finds", "misses", "finds")] == [True, False, True]
    with pytest.raises(UserCodeError, match="No module named 'own_app'"):
        evaluate(CASES, "own_app:search")


def test_an_option_that_json_cannot_hold():
    assert evaluate([case("q")], lambda query, k, where: ["a"], options={"where": {1: 2, ("a",): 3}}).passed


def test_a_baseline_that_cannot_be_written_fails_the_report():
    Path("file").touch()
    report = evaluate(CASES, Finder, baseline="file/b.jsonl", update_baseline=True)
    assert (report.passed, report.failures[0].startswith("cannot write file/b.jsonl")) == (False, True)


@pytest.mark.extras
def test_a_corpus_in_memory_serves_the_reference_retriever_and_finds_stale_gold():
    corpus = [Passage("a", "A laptop can be returned."), {"id": "b", "text": "We pay for the label."}]
    cases = [{"query": "laptop", "gold": {"quote": "be returned"}}, {"query": "label", "gold": "gone"}]
    report = evaluate(cases, corpus=corpus, options={"mode": "bm25"})
    assert [each.status for each in report.cases] == ["found", "stale"]


def test_a_stored_run():
    Path("run.trec").write_text("q Q0 a 1 1 x\n")
    assert [each.status for each in evaluate(CASES, run="run.trec").cases] == ["found", "error"]


def test_a_baseline_is_recorded_and_then_held():
    assert evaluate(CASES, lookup(RANKINGS), baseline="b.jsonl", update_baseline=True).passed
    recorded = Path("b.jsonl").read_text()
    assert evaluate(CASES, lookup(RANKINGS), baseline="b.jsonl").passed
    worse = lookup({"q": [], "r": []})
    assert evaluate(CASES, worse, baseline="b.jsonl").checks[0].data["lost"] == ["q"]
    refused = evaluate(CASES, worse, baseline="b.jsonl", update_baseline=True, gates="R@5 >= 0.5")
    assert "left as it was" in refused.failures[0]
    assert Path("b.jsonl").read_text() == recorded


def test_a_warning_about_input_is_a_note(tmp_path):
    corpus = tmp_path / "corpus.jsonl"
    corpus.write_text('{"id": "a", "title": "Kilns", "text": ""}')
    assert "every text is empty" in evaluate([case("q")], Finder, corpus=corpus).notes[0]


@pytest.mark.parametrize(
    ("cases", "keywords", "message"),
    [
        ([], {}, "the list of cases is empty"),
        (7, {}, "give a file, a folder, or a list"),
        (None, {}, "with no cases, the health checks need the passages"),
        ("", {}, "cases must be a path"),
        ("nope.jsonl", {}, "nope.jsonl: no such file"),
        ([case("q"), {"query": "r"}], {}, "<list>:2: the case has no relevant gold"),
        ([case("q"), case("q")], {}, "<list>:2: duplicate id 'q'"),
        (CASES, {"gate": "R@5 >= 1"}, "unknown key 'gate' in the settings; did you mean 'gates'"),
        (CASES, {"gates": "R@50 >= 1"}, r"evaluate\(\): R@50 looks past"),
        (CASES, {"k": 0}, "k must be a whole number of 1 or more"),
        (CASES, {"options": {"boost": 1}}, "does not take the option 'boost'"),
        (CASES, {"corpus": [{"id": "a"}]}, "the corpus: passage 1: the passage has no text"),
        (CASES, {"corpus": {"a": "text"}}, "give a list of passages"),
        (CASES, {"run": "run.trec"}, "give one"),
        (CASES, {"scheduler": "tcp://127.0.0.1:1"}, "name it as"),
        (CASES, {"scheduler": ""}, "scheduler is empty"),
        (CASES, {"systems": {"other": {"retriever": ""}}}, "the retriever of other is empty"),
        (CASES, {"update_baseline": True}, "needs a file"),
        (CASES, {"update_baseline": "false"}, "must be True or False"),
        ([Case("q", "q", ("a",), within=0)], {}, "within must be"),
        (CASES, {"retriever": None}, "nothing to test"),
        (CASES, {"retriever": 7}, "cannot search"),
    ],
)
def test_bad_input(cases, keywords, message):
    with pytest.raises(InputError, match=message):
        evaluate(cases, **{"retriever": Finder, **keywords})


def test_reports_share_no_empty_section():
    evaluate(CASES, lookup(RANKINGS)).write("report.json")
    Report.read("report.json").variants["mine"] = "added by a program"
    assert Report.read("report.json").variants == {}
    assert evaluate(CASES, lookup(RANKINGS)).variants == {}
