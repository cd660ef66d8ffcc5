"""What users of 0.1.0 (commit 9291d5e) stored still opens. Nothing in this folder is ever edited.

That commit made the baseline, reports and indexes here.
"""

import json

import pytest

from stored_reports import assert_same_report, lost_cases, read_json


@pytest.mark.parametrize("flags", ["", "-n 2"])
def test_the_suite_gives_its_report_and_holds_its_baseline(assert_suite_is_unchanged, flags):
    assert_suite_is_unchanged(flags)


def test_the_baseline_still_catches_a_loss(stored, shell):
    shell("pytest --rag-cases=suite --rag-set=kind=title -m rag_baseline --rag-report=worse.json", code=1)
    assert "cheques" in lost_cases(stored / "worse.json")


def test_the_stored_report_and_run_are_read(stored, shell):
    shell("pytest --rag-cases=suite --rag-set=kind=title --rag-report=worse.json -m rag_gate", code=1)
    assert "cheques" in shell("rag-cases compare reports/suite.json worse.json")
    scored = json.loads(shell("rag-cases score suite reports/suite.trec -m nDCG@5 --json", code=1))
    old = read_json(stored / "reports/suite.json")
    assert scored["cohorts"]["all"]["measures"]["nDCG@5"] == pytest.approx(old["cohorts"]["all"]["measures"]["nDCG@5"])


@pytest.mark.slow
@pytest.mark.parametrize("index", ["index", pytest.param("vector-index", marks=pytest.mark.model)])
def test_the_index_opens_and_ranks_as_it_did(stored, shell, index):
    shell(f"rag-index status {index}")
    shell(f"pytest --rag-config={index}/ragcheck.toml --rag-gate='R@10 >= 0.5' --rag-report=new.json")
    assert_same_report(stored / f"reports/{index}.json", stored / "new.json")
