"""Figures of docs/measurements.md: what the suggested gates and a baseline notice, and their false alarms.

Each argument is a suite's folder. Its cases, corpus and term lists are used, and none of its checks.
"""

import io
import json
import sys
import tempfile
from contextlib import redirect_stdout
from pathlib import Path

from pytest_ragcheck import evaluate
from pytest_ragcheck.evaluation.inputs import read_dataset
from pytest_ragcheck.features.health.feature import CHECKS
from pytest_ragcheck.settings.files import find_suite
from pytest_ragcheck.toolkit import RetrieverSpec
from pytest_ragcheck.tools.main import main as rag_cases
from ragcheck_retriever.provider import provide

COSTLY = 0.05
# With depth off, the mutants would have no hits to move up.
LEAST_HEALTH = {"off": [name for name in CHECKS if name != "depth"], "calls": 0}
# The defaults are a depth of 100 and a weight of 0.6.
CHANGES = [
    *({"depth": depth} for depth in (80, 50, 60, 70, 90, 120, 150)),
    *({"weight": weight} for weight in (0.55, 0.5, 0.58, 0.62, 0.65, 0.7)),
    {"depth": 80, "weight": 0.55},
]


class Suite:
    """Runs of the reference retriever, under a settings file into which the suggestions can be pasted."""

    def __init__(self, source, folder):
        settings = find_suite([source])
        dataset = read_dataset(settings)
        spec = RetrieverSpec(settings, dataset.terms.lists, tuple(settings.import_folders))
        self._retriever = provide(spec, dataset.corpus)
        self._cases = json.dumps([str(path.resolve()) for path in settings.cases])
        self._config = folder / "ragcheck.toml"
        self.paste("")

    def paste(self, text):
        self._config.write_text(f"cases = {self._cases}\n{text}", encoding="utf-8")

    def run(self, **settings):
        return evaluate(None, self._retriever, config=self._config, health=LEAST_HEALTH, **settings)


def printed_gates(report, path):
    report.write(path)
    with redirect_stdout(io.StringIO()) as printed:
        assert rag_cases(["gates", str(path)]) == 0
    return printed.getvalue()


def noticed_by(kind, mutant):
    return any(key.startswith(f"{kind}[") for key in mutant.by)


def failed(kind, report):
    return [check for check in report.checks if check.kind == kind and check.status == "failed"]


def measure(source, folder):
    suite = Suite(source, folder)
    suite.paste(printed_gates(suite.run(mutate=True), folder / "report.json"))
    baseline = folder / "baseline.jsonl"
    suite.run(baseline=baseline, update_baseline=True)
    today = suite.run(mutate=True, baseline=baseline)
    assert today.passed
    strict = suite.run(mutate=True, baseline=baseline, tolerance={"order": 0})

    print(f"{source.name}: nDCG@10 {today.mean('nDCG@10'):.3f}")
    print(f"  {'mutant':26} {'cost':6} {'gates':6} {'baseline':9} with order = 0")
    for mutant, strictly in zip(today.mutants, strict.mutants, strict=True):
        gates = noticed_by("gate", mutant)
        line = f"  {mutant.title:26} {mutant.cost['nDCG@10']:+.3f} {gates!s:6} {noticed_by('baseline', mutant)!s:9}"
        line += f" {noticed_by('baseline', strictly)}"
        if mutant.cost["nDCG@10"] >= COSTLY and not gates:
            line += "  COSTLY, AND NOT NOTICED"
        print(line)

    for options in CHANGES:
        report = suite.run(options=options, baseline=baseline)
        change = report.mean("nDCG@10") - today.mean("nDCG@10")
        alarms = [check.message.partition("\n")[0] for check in failed("gate", report)]
        baseline_verdict = "fails" if failed("baseline", report) else "passes"
        print(f"  {options}: nDCG@10 {change:+.3f}; baseline {baseline_verdict}; gates: {'; '.join(alarms) or 'pass'}")


for argument in sys.argv[1:]:
    with tempfile.TemporaryDirectory() as scratch:
        measure(Path(argument), Path(scratch))
