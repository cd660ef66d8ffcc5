"""The figures of docs/health.md: what the health checks make of each retriever of the zoo, with no branch named."""

import argparse
import os
import sys
import tempfile
from collections import Counter
from contextlib import ExitStack, redirect_stdout
from functools import cache
from pathlib import Path
from statistics import median

ROOT = Path(__file__).parents[2]
sys.path.insert(0, str(ROOT / "tests" / "support"))
os.environ.update(ANONYMIZED_TELEMETRY="False", HF_HUB_DISABLE_TELEMETRY="1")

from postgres import find_programs, running_server  # noqa: E402
from zoo.catalog import ZOO  # noqa: E402
from zoo.further.catalog import FURTHER  # noqa: E402
from zoo.held_out.catalog import HELD_OUT  # noqa: E402
from zoo.measuring import examine, must_be_found, quality_of  # noqa: E402
from zoo.specimen import CORPORA, load  # noqa: E402

SETS = {"zoo": ZOO, "further": FURTHER, "held-out": HELD_OUT}
SEEDS = (0, 1, 2)
SHORTFALLS = ("false alarm", "missed", "wrong cause")


def outcome_of(specimen, findings):
    if specimen.cause is None:
        return "false alarm" if findings.failed else "no alarm"
    if not findings.failed:
        return "missed"
    if specimen.cause not in findings.causes:
        return "wrong cause"
    if specimen.cause != findings.causes[0]:
        return "cause among several"
    return "cause first"


def measure(zoo, data, with_cases, tally, probes):
    @cache
    def quality(name):
        return quality_of({**ZOO, **zoo}[name].on(data))

    for specimen in zoo.values():
        if data.name not in specimen.corpora:
            continue
        counts = specimen.cause is None or must_be_found(specimen, quality(specimen.name), quality(specimen.twin))
        for seed in SEEDS if specimen.cause is None else SEEDS[:1]:
            findings = examine(specimen.on(data), seed, with_cases)
            outcome = outcome_of(specimen, findings)
            if not counts:
                outcome += " (a small fault)"
            tally[outcome] += 1
            if specimen.cause is None:
                probes.append(findings.probes)
            leads = ", ".join(f"{check.name} {check.data.get('causes', [])}" for check in findings.leads)
            print(f"{data.name} {specimen.name} seed {seed}: {outcome}; {leads}".removesuffix("; "), flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--set", choices=SETS, default="zoo", help="which retrievers; see docs/development.md")
    parser.add_argument("--no-cases", action="store_true", help="give the checks only the corpus")
    parser.add_argument("--corpus", choices=CORPORA, help="only this data set")
    arguments = parser.parse_args()
    public_data = Path(os.environ.get("RAGCHECK_DATA", ROOT.parent / "shared" / "data"))
    programs = find_programs()
    if programs is None or not public_data.is_dir():
        parser.error("PostgreSQL and the public data sets are needed; see docs/development.md")

    tally = Counter()
    probes = []
    with ExitStack() as stack:
        url = stack.enter_context(running_server(programs))
        for name in [arguments.corpus] if arguments.corpus else CORPORA:
            folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
            with redirect_stdout(sys.stderr):
                data = load(name, public_data, folder, lambda: url)
            measure(SETS[arguments.set], data, not arguments.no_cases, tally, probes)
    for outcome, runs in sorted(tally.items()):
        print(f"{runs:4} {outcome}")
    print(f"probes of a sound retriever: median {median(probes):.0f}, at most {max(probes)}")
    return int(any(tally[outcome] for outcome in SHORTFALLS))


if __name__ == "__main__":
    sys.exit(main())
