"""Each bug of docs/concepts/real-bugs.md is caught and named, with a corpus and no cases, and its fix passes."""

import json
import re
from pathlib import Path

import pytest

from pytest_ragcheck import Report

from shipped.bugs import BUGS, WRITE_BUGS
from shipped.running import run

pytestmark = pytest.mark.slow

# These need no vectors, and so take seconds. The others are in the matrix tier.
SLICE = ("bm25_scores_of_other_rows", "bm25_filter_only_zeroes_scores", "lancedb_index_of_no_rows")
WRITE_SLICE = ("lancedb_index_never_optimized", "bm25_forgets_skip_stemming")
each_bug = pytest.mark.parametrize(
    "bug", [pytest.param(bug, id=name, marks=() if name in SLICE else pytest.mark.matrix) for name, bug in BUGS.items()]
)


@each_bug
def test_the_bug_is_caught_and_its_cause_is_named(bug, public_data):
    outcome = run(bug, False, public_data)
    assert not outcome.passed
    assert outcome.checks("failed")
    assert not outcome.wrong_causes(bug), outcome.details()
    due = (bug.area, bug.cause) if bug.can_be_told else (None, None)
    assert [(entry["area"], entry["cause"]) for entry in outcome.diagnosis] == [due], outcome.details()


@each_bug
def test_the_fix_passes(bug, public_data):
    outcome = run(bug, True, public_data)
    assert outcome.passed, outcome.details()
    assert outcome.report["probes"] > 0


@pytest.mark.parametrize(
    "name", [pytest.param(name, marks=() if name in WRITE_SLICE else pytest.mark.matrix) for name in WRITE_BUGS]
)
def test_a_bug_that_needs_a_write_is_found_in_two_steps_and_its_fix_passes(name, public_data):
    first, *_ = run(WRITE_BUGS[name], False, public_data).checks("failed")
    assert (first["kind"], first["name"]) == ("lifecycle", "steps")
    assert first["symptom"] != "error"
    assert len(first["steps"]) <= 2
    fixed = run(WRITE_BUGS[name], True, public_data)
    assert fixed.passed, fixed.details()


def test_the_readme_shows_what_is_printed_for_its_bug(public_data, tmp_path, monkeypatch):
    readme = (Path(__file__).parents[3] / "README.md").read_text(encoding="utf-8")
    name, shown = re.search(r"<!-- bug: (\w+) -->\n```text\n(.+?)```", readme, re.DOTALL).groups()
    (tmp_path / "report.json").write_text(json.dumps(run(BUGS[name], False, public_data).report))
    monkeypatch.setenv("COLUMNS", "80")
    assert shown in str(Report.read(tmp_path / "report.json"))


def test_the_manual_has_a_row_for_each_bug():
    lines = (Path(__file__).parents[3] / "docs/concepts/real-bugs.md").read_text().splitlines()
    rows = [line for line in lines if line.startswith("| [")]
    for bug, row in zip((BUGS | WRITE_BUGS).values(), rows, strict=True):
        assert row.startswith(f"| [`{bug.name}`]({bug.url}) | {bug.buggy[0].replace('==', ' ')}")
        assert bug.name in WRITE_BUGS or f"| `{bug.area}` | `{bug.cause}`" in row
