"""Unreviewed drafts count only where a gate names them."""

import json

import pytest

from pytest_ragcheck import Report

from plain import check_of, evaluate_alone
from project import case

REAL = [case("found", origin="support"), case("missed", "z", origin="support")]
DRAFTS = [case(f"d{n}", origin="model_drafted") for n in range(8)]


def search(query, k, worse=False):
    return ["b"] if worse and query == "found" else ["a"]


@pytest.mark.parametrize("cohort", ["", "all: "])
def test_drafts_lift_no_gate_that_does_not_name_them(cohort):
    report = evaluate_alone(REAL + DRAFTS, search, gates=[f"{cohort}R@5 >= 0.8", "model_drafted: R@5 >= 0.8"])
    assert [(check.status, check.data["n"]) for check in report.checks] == [("failed", 2), ("passed", 8)]
    assert (report.mean("R@5"), report.mean("P@2"), report.cohorts["all"].n) == (0.5, 0.25, 2)


def test_nor_a_gate_on_a_tag_that_they_share():
    cases = [each | {"tags": ["billing"]} for each in REAL + DRAFTS]
    report = evaluate_alone(cases, search, gates=["billing: R@5 >= 0.8"])
    assert (report.passed, report.mean("R@5", "billing"), report.mean("P@2", "billing")) == (False, 0.5, 0.25)


def test_drafts_do_not_dilute_an_expectation():
    ablations = {"worse": {"set": {"worse": True}, "expect": "R@5 within 0.2"}}
    report = evaluate_alone(REAL + DRAFTS, search, gates=["R@5 >= 0.5"], ablations=ablations)
    assert check_of(report, "ablation").status == "failed"


def test_a_draft_that_misses_fails_nothing_under_a_gate_on_all():
    assert evaluate_alone([REAL[0], case("d", "z", origin="model_drafted")], search, gates=["R@5 >= 1"]).passed


def test_a_suite_of_drafts_alone_is_gated_on_them():
    assert check_of(evaluate_alone(DRAFTS, search, gates=["R@5 >= 1"]), "gate").data["n"] == 8


def test_a_users_mean_leaves_them_out_and_its_run_has_them(project):
    project.suite(REAL + DRAFTS, {each["id"]: ["a"] for each in REAL + DRAFTS})
    project.write("test_mine.py", "def test(rag_run): assert (rag_run.mean('R@5'), len(list(rag_run))) == (0.5, 10)")
    assert project.run("test_mine.py", "-k", "test_mine").items == {"test": "passed"}


def test_a_stored_report_whose_all_has_the_drafts_keeps_its_means(tmp_path):
    path = tmp_path / "report.json"
    renamed = [each | {"origin": "placeholder"} for each in DRAFTS]
    evaluate_alone(REAL + renamed, search).write(path)
    path.write_text(path.read_text().replace("placeholder", "model_drafted"))
    assert json.loads(path.read_text())["cohorts"]["all"]["n"] == 10
    assert Report.read(path).mean("P@2") == 0.45
