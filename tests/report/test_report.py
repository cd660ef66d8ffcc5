"""Report, with no pytest run behind it."""

import json
import math
from dataclasses import FrozenInstanceError, replace
from html.parser import HTMLParser
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pytest_ragcheck import InputError, Report, evaluate
from pytest_ragcheck.core.errors import MissingError, StoredFileError, UnknownNameError
from pytest_ragcheck.tools.main import main as rag_cases

from direct import lookup
from project import case

FROZEN = Path(__file__).parents[1] / "frozen"
RELEASED = FROZEN / "release_1/reports/suite.json"
KINDS = ("json", "md", "html", "trec")
HOSTILE = "<script>alert(1)</script> <img src=x onerror=y> $a$ | \x1b[31m [link](http://x)\n\n# heading </pre> `"
CASES = [
    case("found", {"a": 2, "b": 1, "x": 0}, origin="expert", tags=["hard"], group="g"),
    case("quoted", {"quote": "thirty days", "doc": "returns"}, origin="expert"),
    case("missed", origin="expert"),
    case("none", None, unanswerable=True),
]
RANKINGS = {
    "found": [("x", math.inf), ("b", 2), ("a", 1)],
    "quoted": [{"id": "r#0", "doc": "returns", "collection": "shop", "text": "In thirty days. " + "word " * 1000}],
    "missed": [{"id": "y", "collection": "hr", "text": "the text of y"}],
    "none": [],
}


def search(query, k, boost=1):
    return RANKINGS[query][:k] if boost else RANKINGS[query][::-1]


@pytest.fixture(scope="module")
def report():
    return evaluate(CASES, search, gates="expert: R@5 >= 0.6", ablations={"no_boost": {}}, sweeps={"k": [1, 20]})


@pytest.fixture
def saved(report, tmp_path):
    report.write(tmp_path / "saved.json")
    return tmp_path / "saved.json"


def refuse(constant):
    raise AssertionError(f"{constant} is not JSON")


def test_a_report_reads_back_equal_and_is_drawn_the_same(report, saved, tmp_path):
    json.loads(saved.read_text(), parse_constant=refuse)
    again = Report.read(saved)
    assert again == report
    for kind in KINDS:
        report.write(tmp_path / f"first.{kind}")
        again.write(tmp_path / f"second.{kind}")
        assert (tmp_path / f"first.{kind}").read_text() == (tmp_path / f"second.{kind}").read_text()


def test_the_json_keeps_ids_as_hits_and_holds_the_start_of_each_text(saved):
    data = json.loads(saved.read_text())
    quoted = data["cases"][1]
    assert (data["passed"], quoted["hits"], quoted["gold_ranks"]) == (True, ["r#0"], [1])
    assert data["texts"][quoted["hit_details"][0]["text"]] == RANKINGS["quoted"][0]["text"][:2000]


def test_it_is_frozen(report):
    with pytest.raises(FrozenInstanceError):
        report.passed = False


def test_means(report, saved):
    assert report.mean("R@5") == report.mean("recall@5", cohort="Expert") == 2 / 3
    assert "nDCG@2" not in report.cohorts["hard"].measures
    assert Report.read(saved).mean("nDCG@2", "hard") == pytest.approx((1 / math.log2(3)) / (2 + 1 / math.log2(3)))


@pytest.mark.parametrize(
    ("measure", "cohort", "kind", "evidence"),
    [
        ("R@11", "all", InputError, "R@11 .* 10 hits"),
        ("R@5", "exprt", UnknownNameError, "'expert'"),
        ("R@5", "unspecified", MissingError, "unspecified has no answerable"),
    ],
)
def test_means_that_there_are_not(report, measure, cohort, kind, evidence):
    with pytest.raises(kind, match=evidence):
        report.mean(measure, cohort)


def test_a_failed_report_is_false_and_says_why_wherever_it_is_shown(tmp_path):
    failed = evaluate(CASES, search)
    assert not failed
    assert "failed=['missed']" in repr(failed)
    assert "FAILED 1 case with no gold in the top 10\n  missed missed " in str(failed)
    assert "<h2>❌" in failed._repr_html_()


class Tags(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.names = set()
        self.text = ""
        self.feed(html)

    def handle_starttag(self, tag, attrs):
        self.names.add(tag)

    def handle_data(self, data):
        self.text += data


def test_users_text_stays_text_in_a_notebook_and_in_print():
    report = evaluate([case(HOSTILE)], lookup({HOSTILE: [{"id": HOSTILE, "text": HOSTILE}]}), gates="R@5 >= 1")
    page = Tags(report._repr_html_())
    assert page.names.isdisjoint({"script", "img", "a", "h1", "code"})
    assert {"table", "pre"} <= page.names
    assert "<script>alert(1)</script>" in page.text
    assert "\x1b" not in str(report) + repr(report) + page.text


def test_a_note_starts_no_list_or_rule(report):
    page = Tags(replace(report, notes=("---", "1. one", "+ two"))._repr_html_())
    assert page.names.isdisjoint({"hr", "ol"})
    assert "---\n1. one\n+ two" in page.text


def test_a_changed_copy_of_a_runs_report_is_drawn_without_credentials(report, tmp_path):
    replace(report, notes=("see https://files.test/a?token=SECRET",)).write(tmp_path / "r.json")
    assert Report.read(tmp_path / "r.json").notes == ("see https://files.test/a?token=***",)


def test_a_report_of_the_first_release_is_read_and_drawn(tmp_path):
    old = json.loads(RELEASED.read_text())
    report = Report.read(RELEASED)
    assert (report.passed, report.mean("R@5")) == (True, old["cohorts"]["all"]["measures"]["R@5"])
    for kind in KINDS:
        report.write(tmp_path / f"again.{kind}")
    assert (tmp_path / "again.trec").read_text() == RELEASED.with_suffix(".trec").read_text()
    assert Report.read(tmp_path / "again.json") == report
    with pytest.raises(StoredFileError, match="P@2"):
        report.mean("P@2")


@pytest.mark.parametrize(("where", "change"), [("checks", {"status": "failed"}), ("cases", {"fails": "no gold"})])
@pytest.mark.parametrize("claim", [{}, {"passed": True}], ids=str)
def test_a_file_that_records_a_failure_has_not_passed(tmp_path, where, change, claim):
    data = json.loads(RELEASED.read_text()) | claim
    data[where][0].update(change)
    (tmp_path / "r.json").write_text(json.dumps(data))
    assert not Report.read(tmp_path / "r.json").passed


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format": 2}, "has format 2, and this release reads 1"),
        ({"k": "ten"}, "k: Expected `int`, got `str`"),
        ({"passed": "no"}, "passed: Expected `bool`"),
        ({"cases": [{"id": "a", "judged": {}}]}, r"cases\[0\]: .*missing required field `gold`"),
        ({"cases": [{"gold": [], "stale": [], "hits": ["a", 7]}]}, r"cases\[0\].hits\[1\]: Expected `str`"),
        ({"cohorts": {"expert": {"n": "3"}}}, "cohorts.expert.n: Expected `int`"),
        ({"collections": {"gold": {}, "gold_slot_share": math.nan}}, "collections.gold_slot_share: Expected `float`"),
        ({"texts": []}, "names text 0"),
        ({"origins": ["other"]}, "cohorts.other is missing"),
    ],
)
def test_a_damaged_report_is_refused_with_the_place(saved, change, message):
    saved.write_text(json.dumps(json.loads(saved.read_text()) | change))
    with pytest.raises(StoredFileError, match=rf"saved.json: .*{message}"):
        Report.read(saved)


def test_fields_of_a_later_release_are_ignored(report, saved):
    data = json.loads(saved.read_text()) | {"mutants": []}
    data["cases"][0]["later"] = {"cause": "cut"}
    saved.write_text(json.dumps(data))
    assert Report.read(saved) == report


@pytest.mark.parametrize("change", [{"kind": "later"}, {"options": {}}, {"cohorts": "other"}], ids=str)
@pytest.mark.parametrize("name", ["no_boost", "k=1"])
def test_a_variant_that_fits_no_table_and_a_check_of_an_unknown_kind_are_drawn(saved, name, change):
    data = json.loads(saved.read_text())
    variant = data["variants"][name]
    if "cohorts" in change:
        change = {"cohorts": dict.fromkeys(["other", "unspecified"], variant["cohorts"]["all"])}
    variant.update(change)
    data["checks"][0]["kind"] = "later"
    saved.write_text(json.dumps(data))
    damaged = Report.read(saved)
    for kind in ("md", "html"):
        damaged.write(saved.with_suffix(f".{kind}"))
        assert "later" in saved.with_suffix(f".{kind}").read_text()
    assert "later[" in damaged.summary(verbose=True)


@settings(max_examples=150)
@given(st.data())
def test_whatever_is_damaged_a_report_is_refused_or_can_be_drawn(report, tmp_path_factory, data):
    path = tmp_path_factory.getbasetemp() / "damaged.json"
    path.unlink(missing_ok=True)
    report.write(path)
    source = data.draw(st.sampled_from([path, RELEASED, FROZEN / "release_2/reports/suite.json"]))
    parent = whole = json.loads(source.read_text())
    while True:
        key = data.draw(st.sampled_from(list(parent) if isinstance(parent, dict) else range(len(parent))))
        if not (parent[key] and isinstance(parent[key], dict | list)) or not data.draw(st.integers(0, 4)):
            break
        parent = parent[key]
    parent[key] = data.draw(st.sampled_from([None, True, -9, 0, 1e308, -1e308, "", "text", [], [[]], {}, {"a": None}]))
    path.write_text(json.dumps(whole))
    try:
        damaged = Report.read(path)
    except StoredFileError as error:
        message = str(error)
    else:
        for kind in KINDS:
            path.with_suffix(f".{kind}").unlink(missing_ok=True)
            damaged.write(path.with_suffix(f".{kind}"))
        message = f"damaged.json: {damaged} {damaged.summary(verbose=True)}"
    assert "damaged.json: " in message


def test_the_command_draws_a_saved_report_and_exits_by_its_verdict(saved, tmp_path, capsys):
    assert rag_cases(["report", str(saved), "--out", str(tmp_path / "r.html")]) == 0
    assert "the text of y" in (tmp_path / "r.html").read_text()
    evaluate(CASES, search).write(saved)
    assert rag_cases(["report", str(saved)]) == 1
    assert "FAILED 1 case with no gold" in capsys.readouterr().out
    assert rag_cases(["report", str(saved), "--out", str(saved)]) == 4
    assert rag_cases(["report", str(saved), "--out", str(tmp_path / "r.txt")]) == 4
