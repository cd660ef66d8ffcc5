"""A suite, a way to run pytest and a fault are drawn from a seed. The suite is run without the fault, and then with it.

To search further: RAGCHECK_DRAWS=5000 ./dev pytest --tier=all tests/test_never_green.py
"""

import json
import os
import random
import re
import shutil
from pathlib import Path

import pytest

from pytest_ragcheck import evaluate
from pytest_ragcheck.features.health.feature import CHECKS

from drawing import FILE_FAULTS, FLAWS, TEXT_FIELDS, draw_suite, draw_way, edit_cases
from drawn_app import LOUD, QUIET

QUICK_DRAWS = 10
DRAWS = int(os.environ.get("RAGCHECK_DRAWS", 100))
SEEDS = [*range(QUICK_DRAWS), *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(QUICK_DRAWS, DRAWS))]
UPDATE = "--rag-update-baseline"
APP = Path(__file__).with_name("support") / "drawn_app.py"
FIXTURES = [
    "import app, pytest\n@pytest.fixture\ndef rag_retriever(): return app.plain\n",
    "import app, pytest\n@pytest.fixture(name='rag_retriever')\ndef mine(): return app.plain\n",
]
NOTES = "# Notes\n"


class Trial:
    """A drawn project. Each run starts from the same baseline, and from the same cache of pytest's."""

    def __init__(self, project, seed):
        self.project = project
        self.rng = rng = random.Random(seed)
        self.suite = draw_suite(rng)
        self.flags, self.hooks = draw_way(rng, apart=seed >= QUICK_DRAWS)
        self.form = rng.choice(["plain", "plain", "awaited", "batched", "fixture", "stored"])
        self.flaw = rng.choice([*[None] * 7, *FLAWS])
        self.text_field = rng.choice(TEXT_FIELDS)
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
            if self.rng.random() < 0.3:
                suite.cases = edit_cases(self.rng, suite.cases, suite.passages)
                project.write("cases.jsonl", suite.cases)
        if self.form == "stored":
            self._evaluate("cases.jsonl", self.flaw).write("stored.trec")
            settings.append('run = "stored.trec"')
        elif self.form != "fixture":
            settings.append(f'retriever = "app:{self.form}"')
        settings.append('options = { api_key = "SECRET" }')
        project.write("ragcheck.toml", "\n".join([*settings, *suite.tables]) + "\n")
        project.write("conftest.py", (self.rng.choice(FIXTURES) if self.form == "fixture" else "") + self.hooks)
        project.write("NOTES.md", NOTES)

    def _evaluate(self, cases, flaw, **settings):
        """A run with no fault, no settings file and no health check."""
        self._set_up_app(flaw, None)
        app = {"__file__": str(self.project.path / "app.py")}
        exec(APP.read_text(), app)
        config = self.project.write("bare.toml", f"k = {self.suite.k}\n[health]\noff = {json.dumps(list(CHECKS))}")
        if cases == "cases.jsonl":
            settings["pass"] = self.suite.passed
        if 'corpus = "corpus.jsonl"' in self.suite.settings:
            settings["corpus"] = "corpus.jsonl"
        return evaluate(cases, app["plain"], config=config, **settings)

    def _set_up_app(self, flaw, fault):
        setup = {"passages": self.suite.passages, "flaw": flaw, "fault": fault, "text_field": self.text_field}
        self.project.write("app.json", json.dumps(setup))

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
        self._assert_nothing_leaked_or_overwritten(outcome)
        if outcome.report and outcome.report["cases"]:
            self._assert_the_users_hits_were_scored(outcome.report, calls)
            self._assert_no_check_passed_idly(outcome, is_erratic=fault is not None)
            if UPDATE not in self.flags and old == self.recorded:
                self._assert_the_baseline_saw_every_loss(outcome.report)
        if self._baseline_text() != old:
            assert UPDATE in self.flags
            assert_nothing_lost(old, self._baseline_text(), outcome.report, self.suite.cases)
            if fault is None and self.form != "stored":
                self._assert_no_gate_would_refuse(outcome.report, old)
        return outcome, calls

    def _assert_nothing_leaked_or_overwritten(self, outcome):
        files = [self.project.path / name for name in ("report.json", "r.md", "junit.xml")]
        output = "\n".join([outcome.text, *(path.read_text() for path in files if path.exists())])
        assert "SECRET" not in output
        if "--rag-no-passages" in self.flags:
            words_of_queries = {word for case in self.suite.cases for word in case["query"].split()}
            assert set(re.findall(r"\bw\d+\b", output)) <= words_of_queries
        assert (self.project.path / "NOTES.md").read_text() == NOTES

    def _assert_the_users_hits_were_scored(self, report, calls):
        if self.form == "stored":
            return
        assert calls
        if self.flaw == "moved":
            for case in report["cases"]:
                for entry, rank in zip(case["gold"], case["gold_ranks"], strict=True):
                    assert rank is None or "quote" not in entry

    def _assert_no_check_passed_idly(self, outcome, is_erratic):
        """An erratic answer that comes twice cannot be told from the effect of an option."""
        report = outcome.report
        answerable = [case for case in self.suite.cases if "gold" in case]
        has_others = any(case["origin"] != "model_drafted" for case in self.suite.cases)
        reviewed = [case for case in answerable if case["origin"] != "model_drafted" or not has_others]
        for check in [*report["checks"], *report["measurements"]]:
            if check["name"].startswith("idle") and not is_erratic and self.form != "stored":
                assert check["status"] != "passed"
            if check["kind"] == "mutants":
                assert outcome.items.get("test_mutants[all]") != "skipped" or "xfail" in self.hooks
            if check["kind"] == "gate" and check["name"].startswith("all-") and "n" in check:
                assert check["n"] == len(reviewed)
        can_cover = self.has_baseline or any("Judged" not in gate for gate in self.suite.gates)
        if not can_cover and not any(line.startswith("advisory") for line in self.suite.settings):
            for case in report["cases"]:
                assert case["status"] != "missed" or outcome.items.get(f"test_case[{case['id']}]") != "passed"

    def _assert_the_baseline_saw_every_loss(self, report):
        cases = {case["id"]: case for case in report["cases"]}
        present = {case["id"] for case in self.suite.cases}
        checks = {each["name"]: each for each in report["checks"] if each["kind"] == "baseline" and "removed" in each}
        for (file, id), line in records(self.recorded).items():
            record = json.loads(line)
            check = checks.get(record["origin"])
            if file != "cases.jsonl" or check is None:
                continue
            if id not in present:
                assert (id in check["removed"], check["status"] != "passed") == (True, True)
            elif not cases[id]["error"]:
                ranks = zip(cases[id]["gold"], cases[id]["gold_ranks"], strict=True)
                if any(isinstance(entry, str) and record["ranks"].get(entry) and not rank for entry, rank in ranks):
                    assert id in check["lost"]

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


def assert_nothing_lost(old, new, report, cases):
    present = {case["id"] for case in cases}
    answered = {case["id"] for case in report["cases"] if not case["error"]}
    for (file, id), line in records(old).items():
        if id not in present and file == "cases.jsonl":
            continue  # An edit or a fault made this the record of a case that does not exist.
        assert (file, id) in records(new)
        if file != "cases.jsonl" or id not in answered:
            assert records(new)[file, id] == line


def assert_no_mean_rose(before, after, fault):
    """Judged@k and Tokens@k are left out: they describe what was returned, and are no measures of quality."""
    old_cases = {case["id"]: case for case in before["cases"]}
    pairs = [(old_cases[case["id"]], case) for case in after["cases"] if case["id"] in old_cases]
    for name, cohort in before["cohorts"].items():
        if name in after["cohorts"] and not cohort["not_run"]:
            pairs.append((cohort, after["cohorts"][name]))
    for old, new in pairs:
        for measure in old["measures"].keys() & new["measures"].keys():
            is_right_by_luck = measure == "Abstain" and fault == "returns nothing"
            if not measure.startswith(("Judged", "Tokens")) and not is_right_by_luck:
                assert new["measures"][measure] <= old["measures"][measure] + 1e-9, measure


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
    cases_file = project.path / "cases.jsonl"
    if cases_file.exists() and re.search("forbidden_ids|every_hits|within_rank", cases_file.read_text()):
        assert after.code == 4, story
    # A refusal of 1,000 hits is taken for a limit on k, and the check then says which part is missing.
    if name in LOUD and any(struck and k < 1000 for struck, k in calls):
        assert after.code != 0, story
    if before.report and after.report:
        assert_no_mean_rose(before.report, after.report, name)
