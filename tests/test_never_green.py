"""A suite, a way to run pytest and a fault are drawn from a seed. The suite is run without the fault, and then with it.

To search further: RAGCHECK_DRAWS=5000 ./dev pytest --tier=all tests/test_never_green.py
"""

import json
import os
import random
import shutil
from pathlib import Path

import pytest

from pytest_ragcheck import evaluate
from pytest_ragcheck.checks.health import CHECKS

from drawing import FILE_FAULTS, FLAWS, draw_suite, draw_way
from drawn_app import LOUD, QUIET

QUICK_DRAWS = 10
DRAWS = int(os.environ.get("RAGCHECK_DRAWS", 100))
SEEDS = [*range(QUICK_DRAWS), *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(QUICK_DRAWS, DRAWS))]
UPDATE = "--rag-update-baseline"
APP = Path(__file__).with_name("support") / "drawn_app.py"
FIXTURE = "import app, pytest\n@pytest.fixture\ndef rag_retriever(): return app.plain\n"


class Trial:
    """A drawn project. Each run starts from the same baseline, and from the same cache of pytest's."""

    def __init__(self, project, seed):
        self.project = project
        self.rng = rng = random.Random(seed)
        self.suite = draw_suite(rng)
        self.flags, self.hooks = draw_way(rng, apart=seed >= QUICK_DRAWS)
        self.form = rng.choice(["plain", "plain", "awaited", "batched", "fixture", "stored"])
        self.flaw = rng.choice([*[None] * 7, *FLAWS])
        self.baseline = project.path / "baseline.jsonl"
        self.has_baseline = UPDATE in self.flags or rng.random() < 0.6
        self._write_files()
        self.recorded = self._baseline_text()

    def _write_files(self):
        project, suite = self.project, self.suite
        project.write("app.py", APP.read_bytes())
        project.write("corpus.jsonl", suite.passages)
        project.write("terms.jsonl", suite.terms)
        project.write("cases.jsonl", suite.cases)
        settings = list(suite.settings)
        if self.has_baseline:
            settings.append('baseline = "baseline.jsonl"')
            # The second file shares the baseline, and uses the same ids for other cases.
            project.write("others.jsonl", [{"id": f"q {n}", "query": f"other {n}", "gold": "p0"} for n in range(2)])
            for cases in ("cases.jsonl", "others.jsonl"):
                self._evaluate(cases, None, baseline=self.baseline, update_baseline=True)
        if self.form == "stored":
            self._evaluate("cases.jsonl", self.flaw).write("stored.trec")
            settings.append('run = "stored.trec"')
        elif self.form != "fixture":
            settings.append(f'retriever = "app:{self.form}"')
        project.write("ragcheck.toml", "\n".join([*settings, *suite.tables]) + "\n")
        project.write("conftest.py", (FIXTURE if self.form == "fixture" else "") + self.hooks)

    def _evaluate(self, cases, flaw, **settings):
        """A run with no fault, no settings file and no health check."""
        self._set_up_app(flaw, None)
        app = {"__file__": str(self.project.path / "app.py")}
        exec(APP.read_text(), app)
        config = self.project.write("bare.toml", f"k = {self.suite.k}\n[health]\noff = {json.dumps(list(CHECKS))}")
        if cases == "cases.jsonl":
            settings["pass"] = self.suite.passed
        return evaluate(cases, app["plain"], config=config, **settings)

    def _set_up_app(self, flaw, fault):
        self.project.write("app.json", json.dumps({"passages": self.suite.passages, "flaw": flaw, "fault": fault}))

    def _baseline_text(self):
        return self.baseline.read_text() if self.baseline.exists() else None

    def restore(self):
        if self.recorded is not None:
            self.baseline.write_text(self.recorded)
        shutil.rmtree(self.project.path / ".pytest_cache", ignore_errors=True)

    def run(self, fault=None):
        """The outcome and the calls, once the outputs are seen to agree and the baseline to have lost nothing."""
        self._set_up_app(self.flaw, fault)
        self.project.calls()
        old = self._baseline_text()
        outcome = self.project.run(*self.flags, "--rag-report=r.md", afresh=False, apart="--forked" in self.flags)
        calls = self.project.calls()
        assert_all_agree(outcome, self.project.path / "r.md")
        if self._baseline_text() != old:
            assert UPDATE in self.flags
            assert_nothing_lost(old, self._baseline_text(), outcome.report)
            if fault is None and self.form != "stored":
                self._assert_no_gate_would_refuse(outcome.report, old)
        return outcome, calls

    def _assert_no_gate_would_refuse(self, report, old):
        changed = records(self._baseline_text()).items() - records(old).items()
        cohorts = {"all", *(json.loads(line)["origin"] for _, line in changed)}
        for check in self._evaluate("cases.jsonl", self.flaw, gates=self.suite.gates).checks:
            assert check.status == "passed" or check.data["cohort"] not in cohorts

    def damage_a_file(self):
        """The fault's name."""
        settings = (self.project.path / "ragcheck.toml").read_text()
        names = [name for name in FILE_FAULTS if name in settings or name in ("cases.jsonl", "ragcheck.toml")]
        path = self.project.path / self.rng.choice(names + ["baseline.jsonl"] * 2 * self.has_baseline)
        how = self.rng.choice(list(FILE_FAULTS[path.name]))
        lines = path.read_text().splitlines(keepends=True)
        if lines:
            lines = FILE_FAULTS[path.name][how](self.rng, lines)
        if lines is None:
            path.unlink()
        else:
            path.write_text("".join(lines))
        return f"{path.name} {how}"


def records(text):
    """The lines of a baseline by file and id, less any that were damaged."""
    found = {}
    for line in (text or "").splitlines():
        if line.startswith('{"id"') and line.endswith('jsonl"}'):
            record = json.loads(line)
            found[record["file"], record["id"]] = line
    return found


def assert_all_agree(outcome, markdown):
    passed = outcome.code == 0
    assert outcome.code in (0, 1, 2, 4, 5)
    assert "INTERNALERROR" not in outcome.text
    # A usage error may come before there is any report to replace.
    if outcome.code == 4 and outcome.report is None:
        return
    assert outcome.report["passed"] == passed
    assert (not outcome.failed) == passed
    assert markdown.read_text().startswith("## ❌") != passed


def assert_nothing_lost(old, new, report):
    answered = {case["id"] for case in report["cases"] if not case["error"]}
    for (file, id), line in records(old).items():
        if id.startswith("x") and file == "cases.jsonl":
            continue  # A fault made this the record of a case that does not exist.
        assert (file, id) in records(new)
        if file != "cases.jsonl" or id not in answered:
            assert records(new)[file, id] == line


def assert_no_mean_rose(before, after):
    """Judged@k is left out: it is a share of what was returned, and no measure of quality."""
    old_cases = {case["id"]: case for case in before["cases"]}
    pairs = [(old_cases[case["id"]], case) for case in after["cases"] if case["id"] in old_cases]
    for name, cohort in before["cohorts"].items():
        if name in after["cohorts"] and not cohort["not_run"]:
            pairs.append((cohort, after["cohorts"][name]))
    for old, new in pairs:
        for measure in old["measures"].keys() & new["measures"].keys():
            assert measure.startswith("Judged") or new["measures"][measure] <= old["measures"][measure] + 1e-9, measure


def fails_beyond_luck(report):
    """A worse answer may well leave out a forbidden hit or hide a symptom, but it cannot mend these."""
    kinds = ("gate", "baseline", "ablation")
    return any(check["kind"] in kinds and check["status"] == "failed" for check in report["checks"])


@pytest.mark.parametrize("seed", SEEDS)
def test_a_fault_never_helps(project, seed, record_testsuite_property):
    trial = Trial(project, seed)
    rng = trial.rng
    before, calls = trial.run()
    trial.restore()
    if calls and rng.random() < 0.6:
        name = rng.choice([*LOUD, *QUIET])
        # Most calls are probes, so the cases' own, which come first, are favoured.
        among = rng.choice([len(calls), min(len(calls), len(trial.suite.cases))])
        fault = {"name": name, "call": rng.randrange(among), "lasts": rng.random() < 0.25}
        after, calls = trial.run(fault)
    else:
        name = trial.damage_a_file()
        after, calls = trial.run()
    story = f"{name}; {trial.form}, {trial.flaw}; {trial.flags}; exit {before.code} -> {after.code}"
    record_testsuite_property(f"draw {seed}", story)

    is_quiet = name in QUIET or name == "stored.trec cut inside a line"
    if before.code != 0 and (not is_quiet or (before.report and fails_beyond_luck(before.report))):
        assert after.code != 0, story
    # A refusal of 1,000 hits is taken for a limit on k, and the check then says which part is missing.
    if name in LOUD and any(struck and k < 1000 for struck, k in calls):
        assert after.code != 0, story
    if before.report and after.report:
        assert_no_mean_rose(before.report, after.report)
