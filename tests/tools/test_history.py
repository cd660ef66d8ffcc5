"""rag-cases history, on the reports of runs that are a night apart."""

from itertools import pairwise
from pathlib import Path

import pytest

from pytest_ragcheck import Report, evaluate
from pytest_ragcheck.tools.main import main as rag_cases

from project import case

FROZEN = Path(__file__).parents[1] / "frozen"
FOUR = [case(f"q{n}") for n in range(4)]
NEW_YEAR = 1_798_761_600


@pytest.fixture
def night(tmp_path, monkeypatch):
    """Writes the report of that day of January, in which the gold of each query is first unless `ranks` says not."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("COLUMNS", "80")

    def night(day, ranks=None, cases=FOUR, name=None, **settings):
        def search(query, k, depth=0):
            rank = (ranks or {}).get(query, 1)
            if rank == "error":
                raise ValueError("no")
            return [] if rank == "nothing" else ["a" if place == rank else f"x{place}" for place in range(1, k + 1)]

        monkeypatch.setenv("SOURCE_DATE_EPOCH", str(NEW_YEAR + (day - 1) * 86_400))
        monkeypatch.setenv("GITHUB_SHA", f"{day}" * 40)
        evaluate(cases, search, **settings).write(tmp_path / "nightly" / (name or f"{day}.json"))

    return night


@pytest.fixture
def history(capsys):
    def history(*args, code=0):
        capsys.readouterr()
        assert rag_cases(["history", *map(str, args or ["nightly"])]) == code
        printed = capsys.readouterr()
        return printed.out + printed.err

    return history


def corpus(*ids):
    return [{"id": id, "text": f"the text of {id}"} for id in ids]


def a_week(night):
    night(1, corpus=corpus("a"))
    night(2, {"q0": 7}, corpus=corpus("a"))
    night(3, {"q0": 7, "hard": None}, [*FOUR, case("hard")], corpus=corpus("a"))
    night(4, {"hard": None}, [*FOUR, case("hard")], corpus=corpus("a", "b"))


def test_it_marks_each_fall_and_tells_a_harder_suite_from_a_worse_retriever(night, history):
    a_week(night)
    assert history().split("\n") == [
        "unspecified, 4 runs",
        "run (UTC)             commit  cases    R@1     R@5    R@10   nDCG@10   see below",
        "2027-01-01 00:00:00  1111111      4  1.000   1.000   1.000     1.000",
        "2027-01-02 00:00:00  2222222      4  0.750v  0.750v  1.000     0.833v",
        "2027-01-03 00:00:00  3333333      5  0.600v  0.600v  0.800v    0.667v      cases",
        "2027-01-04 00:00:00  4444444      5  0.800   0.800   0.800     0.800      corpus",
        "2027-01-02 00:00:00  2222222",
        "  fell: R@1 by 0.250, R@5 by 0.250, nDCG@10 by 0.167",
        "2027-01-03 00:00:00  3333333",
        "  fell: R@1 by 0.150, R@5 by 0.150, R@10 by 0.200, nDCG@10 by 0.167",
        "  apart from errors and changed cases, none of these fell",
        "  cases changed: 1 added",
        "2027-01-04 00:00:00  4444444",
        "  corpus changed: 1 -> 2 passages",
        "",
        "v marks a fall since the run before",
        "",
    ]


def test_a_fall_that_easier_cases_hide_is_shown(night, history):
    night(1, {"q0": None, "q1": None})
    night(2, {"q0": None, "q1": None, "q2": None}, [*FOUR, *(case(f"easy{n}") for n in range(4))])
    printed = history("nightly", "-m", "R@5")
    assert "0.625v" in printed
    assert "apart from errors and changed cases, R@5 fell by 0.250" in printed


def test_a_night_with_errors_hides_no_later_fall(night, history):
    night(1)
    night(2, {"q1": "error", "q2": "error", "q3": "error"})
    night(3, dict.fromkeys(["q0", "q1", "q2", "q3"], "error"))
    night(4, {"q3": None})
    printed = history("nightly", "-m", "R@5")
    assert "fell: R@5 by 0.750\n  apart from errors and changed cases, none of these fell\n  3 cases met an" in printed
    assert "3333333\n  the retriever could not answer" in printed
    assert "4444444\n  apart from errors and changed cases, R@5 fell by 0.250" in printed


def test_runs_are_in_the_order_of_their_times_and_each_counts_once(night, history):
    night(1, name="z/report.json")
    night(2, {"q0": None}, name="a/REPORT.JSON")
    printed = history("nightly/a/REPORT.JSON", "nightly")
    assert "2 runs" in printed
    assert "2027-01-02 00:00:00  2222222\n  fell: R@1 by 0.250" in printed


def test_each_origin_has_its_own_table_and_changes(night, history):
    cases = [case("q0", origin="logs"), case("q1", origin="expert"), case("q2", origin="expert")]
    night(1, cases=cases)
    night(2, {"q0": None}, [cases[0], case("q1", ["a", "x2"], origin="expert")])
    expert, logs, _ = history("nightly", "-m", "R@5").split("\n\n")
    assert "cases changed: 1 removed, 1 relabelled" in expert
    assert "fell" not in expert
    assert "fell: R@5 by 1.000" in logs
    assert "changed" not in logs


def test_any_measure_is_that_of_the_report(night, history):
    night(1, {"q0": 3, "q1": None, "q2": "error", "none": "nothing"}, [*FOUR, case("none", [], unanswerable=True)])
    names = ["RR@7", "P@3", "nDCG@10", "Judged@10", "Abstain"]
    printed = history("nightly", *(f"-m{name.lower()}" for name in names))
    report = Report.read("nightly/1.json")
    assert printed.split("\n")[2].split()[4:] == [f"{report.mean(name):.3f}" for name in names]
    assert "1 case met an error" in printed


def test_a_change_of_k_or_an_option_is_marked_and_a_fall_is_from_the_last_run_with_the_measure(night, history):
    night(1)
    night(2, k=5)
    night(3, {"q0": None}, options={"depth": 2})
    printed = " ".join(history("nightly", "-m", "R@10").split())
    assert "2222222 4 - settings" in printed
    assert "fell: R@10 by 0.250" in printed
    assert "k=10, depth=2" in printed


def test_a_run_that_did_not_finish_has_no_means_and_hides_no_fall(project, history, monkeypatch):
    project.suite(FOUR, {each["id"]: ["a"] for each in FOUR})
    for day, flags in enumerate([(), ("-k", "q1"), ("--rag-k=x",), ()]):
        monkeypatch.setenv("SOURCE_DATE_EPOCH", str(NEW_YEAR + day * 86_400))
        project.run(*flags, afresh=False)
        project.write(f"nightly/{day}.json", (project.path / "report.json").read_bytes())
        project.rankings({"q0": ["x"], "q1": ["a"], "q2": ["a"], "q3": ["a"]})
    printed = history()
    assert "3 runs" in printed
    assert "3 cases did not run, so it has no means" in printed
    assert "fell: R@1 by 0.250" in printed
    assert f"left out, with no cases or no results: {Path('nightly/2.json')}" in printed
    assert "cases changed" not in printed


@pytest.mark.parametrize("path", sorted(FROZEN.glob("*/reports/suite.json")), ids=lambda path: path.parents[1].name)
def test_a_report_of_an_earlier_release_comes_first_with_its_own_means(night, history, path, monkeypatch):
    night(1)
    monkeypatch.setenv("COLUMNS", "1000")
    printed = history("nightly", path, "-m", "R@1")
    report = Report.read(path)
    for origin in report.origins:
        row = printed.partition(f"{origin}, ")[2].split("\n")[2]
        assert path.name in row
        assert f"{report.mean('R@1', origin):.3f}" in row


def test_bad_input_is_refused_and_nothing_is_replaced(night, history):
    night(1)
    night(1, name="../report.html")
    Path("empty").mkdir()
    Path("other.json").write_text("{}")
    before = Path("report.html").read_bytes()
    for args, part in (
        (["empty"], "empty has no .json file"),
        (["nowhere.json"], "nowhere.json"),
        (["nightly", "other.json"], "other.json: this is not a JSON report"),
        (["nightly", "-m", "Recal@5"], "Recal"),
        (["nightly", "-m", "R@20"], "no report has R@20"),
        (["nightly", "--out", "nightly/1.json"], "must end in .html"),
        (["nightly", "--out", "report.html"], "report.html exists"),
    ):
        assert part in history(*args, code=4)
    assert Path("report.html").read_bytes() == before


@pytest.mark.extras
@pytest.mark.parametrize("width", [1280, 390])
def test_the_page_plots_each_measure_with_its_falls_and_changes(night, history, browser, tmp_path, width):
    from report_page import Page

    a_week(night)
    for _ in range(2):
        assert "wrote history.html" in history("nightly", "--out", "history.html")
    page = Page(browser, tmp_path / "history.html").open(width=width)
    assert page.texts("figcaption") == ["R@1", "R@5", "R@10", "nDCG@10"]
    assert page.texts(".plot:first-child .point:has(.ring) title") == [
        "R@1 at 2027-01-02: 0.750; fell by 0.250",
        "R@1 at 2027-01-03: 0.600; fell by 0.150",
    ]
    assert page.texts(".plot:first-child .rule text") == ["cases", "corpus"]
    assert page.texts("tbody td:nth-child(2)") == ["4444444", "3333333", "2222222", "1111111"]
    assert page.texts("tbody tr:nth-child(3) .fell") == ["0.750 ▼", "0.750 ▼", "0.833 ▼"]
    assert browser.execute_script("return document.documentElement.scrollWidth") <= width


@pytest.mark.extras
def test_users_text_stays_text_and_many_changes_do_not_crowd_a_plot(night, history, browser, tmp_path):
    from report_page import Page

    option = "</script><img src=x>\x1b[2J https://me:hunter22@host/"
    for day in range(1, 31):
        night(day, options={"depth": f"{option}{day}"})
    printed = history("nightly", "--out", "history.html", "-m", "R@5")
    assert "\x1b" not in printed
    assert "hunter22" not in printed + Path("history.html").read_text()
    page = Page(browser, tmp_path / "history.html").open()
    assert not page.all("img")
    assert "</script><img src=x>" in page.texts("tbody td:last-child")[0]
    assert len(page.all(".rule line")) == 29
    boxes = [label.rect for label in page.all(".rule text")]
    assert len(boxes) > 1
    assert all(left["x"] + left["width"] < right["x"] for left, right in pairwise(boxes))
