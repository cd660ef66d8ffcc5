"""Abstain, in gates, sweeps and the baseline."""

import json
from functools import partial

import pytest

from pytest_ragcheck.tools.main import main

from plain import check_of, evaluate_alone
from project import case

ANSWERABLE = [case(f"q{n}", origin="asked") for n in range(6)]
UNANSWERABLE = [case(f"u{n}", [], origin="off_topic", unanswerable=True) for n in range(6)]
CASES = ANSWERABLE + UNANSWERABLE


def search(query, k, threshold=0.5):
    """Answerable cases score 0.5 to 1, and the others 0.1 to 0.35."""
    score = 0.5 + int(query[1]) / 10 if query[0] == "q" else 0.1 + int(query[1]) / 20
    return [("a", score)] if score >= threshold else []


def test_a_gate_catches_a_threshold_that_was_removed():
    report = evaluate_alone(CASES, search, gates=["Abstain >= 1", "off_topic: abstain >= 1"])
    assert (report.passed, report.mean("Abstain"), report.mean("Abstain", "off_topic")) == (True, 1, 1)
    report = evaluate_alone(CASES, search, gates=["Abstain >= 0.8"], options={"threshold": 0})
    assert not report.passed
    assert "6 unanswerable cases got hits: u0 (a, score 0.1)" in check_of(report, "gate").message


def test_a_cohort_with_no_unanswerable_case_fails_the_gate():
    report = evaluate_alone(CASES, search, gates=["asked: Abstain >= 0"])
    assert (report.passed, "no unanswerable case" in check_of(report, "gate").message) == (False, True)


def test_the_gate_covers_no_miss():
    assert not evaluate_alone(CASES, lambda query, k: [], gates=["Abstain >= 1"]).passed


def test_an_error_is_no_abstention():
    report = evaluate_alone(CASES, lambda query, k: ["a"] if query[0] == "q" else 1 / 0)
    assert report.mean("Abstain") == report.cohorts["all"].measures["Abstain"] == 0


def test_an_ablation_may_expect_it():
    ablation = {"no_threshold": {"set": {"threshold": 0}, "expect": "Abstain drops >= 1"}}
    report = evaluate_alone(CASES, search, ablations=ablation)
    assert (report.passed, len(check_of(report, "ablation").data["lost"])) == (True, 6)


def test_a_sweep_of_a_threshold_shows_both_sides():
    settings = {"options": {"threshold": 0.65}, "gates": ["R@5 >= 0"], "sweeps": {"threshold": [0, 0.22, 0.85]}}
    report = evaluate_alone(CASES, search, **settings)
    sides = [each.cohorts["all"].measures for each in report.variants.values()]
    assert [(round(each["R@5"], 2), each["Abstain"]) for each in sides] == [(1, 0), (1, 0.5), (0.33, 1)]
    table = str(report).partition("sweeps on all")[2]
    assert "Abstain" in table.split("\n")[1]
    assert "but Abstain falls from 1.000 to 0.500" in table


@pytest.fixture
def against(tmp_path):
    run = partial(evaluate_alone, baseline=tmp_path / "b.jsonl")
    assert run(CASES, search, update_baseline=True).passed
    return run


def test_the_baseline_catches_it_too(against, tmp_path):
    assert against(CASES, search).passed
    report = against(CASES, search, options={"threshold": 0.27})
    check = check_of(report, "baseline", "off_topic")
    assert (check.status, check.data["abstention"]["lost"]) == ("failed", ["u4", "u5"])
    assert "nothing -> 1 hit (a, score 0.3)" in check.message
    report.write(tmp_path / "r.md")
    assert "### No longer return nothing (2)" in (tmp_path / "r.md").read_text()


@pytest.mark.parametrize(
    ("tolerance", "passed"),
    [({"lost": 2}, True), ({"lost": 1}, False), ({"drop": 0.34}, True), ({"drop": 0.3}, False), ({"order": 1}, False)],
)
def test_the_tolerance_holds_for_it(against, tolerance, passed):
    assert against(CASES, search, options={"threshold": 0.27}, tolerance=tolerance).passed == passed


def test_removing_or_relabelling_the_cases_is_seen(against):
    assert "nothing was compared" in check_of(against(ANSWERABLE, search), "baseline", "off_topic").message
    relabelled = [*ANSWERABLE[1:], case("q0", [], origin="asked", unanswerable=True), *UNANSWERABLE]
    assert check_of(against(relabelled, search), "baseline", "asked").data["relabelled"] == ["q0"]


def test_one_removed_case_fails_and_leaves_the_others_compared(against):
    check = check_of(against(CASES[:-1], search), "baseline", "off_topic")
    assert (check.status, check.data["removed"], check.data["abstention"]["lost"]) == ("failed", ["u5"], [])


def test_a_baseline_from_before_says_what_it_does_not_hold(tmp_path):
    run = partial(evaluate_alone, baseline=tmp_path / "b.jsonl")
    run(ANSWERABLE, search, update_baseline=True)
    assert "nothing was compared" in check_of(run(CASES, search), "baseline", "off_topic").message
    (tmp_path / "b.jsonl").write_text((tmp_path / "b.jsonl").read_text().replace(', "abstention": true', ""))
    report = run([*CASES, case("u9", [], origin="asked", unanswerable=True)], search)
    assert (report.passed, check_of(report, "baseline", "off_topic").status) == (True, "not_checked")
    assert "unanswerable, with no record to compare with: u9" in check_of(report, "baseline", "asked").message


def test_compare_shows_it_and_the_json_keeps_the_scores(tmp_path, capsys):
    evaluate_alone(CASES, search).write(tmp_path / "a.json")
    evaluate_alone(CASES, search, options={"threshold": 0}).write(tmp_path / "b.json")
    assert json.loads((tmp_path / "b.json").read_text())["cases"][6]["hit_details"] == [{"score": 0.1}]
    main(["compare", str(tmp_path / "a.json"), str(tmp_path / "b.json")])
    text = " ".join(capsys.readouterr().out.split())
    assert "Abstain 1.000 0.000 -1.000" in text
    assert "lost u0: unanswerable, 0 hits -> 1 hit" in text


def test_both_kinds_of_loss_count_against_one_limit(tmp_path):
    cases = [each | {"origin": "asked"} for each in CASES]
    run = partial(evaluate_alone, cases, baseline=tmp_path / "b.jsonl")
    run(search, update_baseline=True)

    def worse(query, k):
        return {"q0": [], "u0": ["a"]}.get(query, search(query, k))

    message = check_of(run(worse), "baseline").message
    assert message.startswith("net 2 cases worse (0 gained, 2 lost)")
    assert "set lost or drop under [tolerance]" in message
    assert [run(worse, tolerance={"lost": lost}).passed for lost in (1, 2)] == [False, True]


def test_of_thresholds_that_tie_the_best_abstains_most():
    settings = {"options": {"threshold": 0.65}, "sweeps": {"threshold": [0, 0.4, 0.2]}}
    assert evaluate_alone(CASES, search, **settings).sweeps["threshold"]["all"].point == "threshold=0.4"


def test_a_stored_rival_is_compared_on_the_answerable_cases(tmp_path):
    evaluate_alone(CASES, search).write(tmp_path / "old.trec")
    report = evaluate_alone(CASES, search, systems={"old": tmp_path / "old.trec"})
    assert (report.passed, "Abstain" in report.variants["old"].cohorts["all"].measures) == (True, False)
    expecting = {"old": {"run": tmp_path / "old.trec", "expect": "Abstain within 1"}}
    assert not evaluate_alone(CASES, search, systems=expecting).passed
