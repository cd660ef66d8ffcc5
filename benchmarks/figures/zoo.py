"""What the health checks make of each retriever of the zoo, with no branch named."""

import argparse
import os
import sys
import tempfile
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
from zoo.measuring import (  # noqa: E402
    Outcome,
    examine,
    figures_of,
    has_area,
    must_be_found,
    quality_of,
    read_record,
    verdict_of,
    write_record,
)
from zoo.specimen import CORPORA, load  # noqa: E402

SETS = {"zoo": ZOO, "further": FURTHER, "held-out": HELD_OUT}
SEEDS = (0, 1, 2)


def measure(name, data, with_cases):
    zoo = SETS[name]

    @cache
    def quality(specimen):
        return quality_of({**ZOO, **zoo}[specimen].on(data))

    for specimen in zoo.values():
        if data.name not in specimen.corpora:
            continue
        counts = specimen.cause is None or must_be_found(specimen, quality(specimen.name), quality(specimen.twin))
        for seed in SEEDS if specimen.cause is None else SEEDS[:1]:
            report = examine(specimen.on(data), seed, with_cases)
            verdict = verdict_of(specimen, report)
            named = "".join(f"; {entry.area}/{entry.cause}" for entry in report.diagnosis)
            small = "" if counts else " (a small fault)"
            print(f"{data.name} {specimen.name} seed {seed}: {verdict}{small}{named}", flush=True)
            is_placed = has_area(specimen, report)
            yield Outcome(name, data.name, specimen.name, seed, counts, verdict, is_placed, report.probes)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--set", choices=SETS, default="zoo", help="which retrievers; see CONTRIBUTING.md")
    parser.add_argument("--no-cases", action="store_true", help="give the checks only the corpus")
    parser.add_argument("--corpus", choices=CORPORA, help="only this data set")
    parser.add_argument("--record", action="store_true", help="keep these runs as the ones that the docs report")
    arguments = parser.parse_args()
    if arguments.record and arguments.no_cases:
        parser.error("the docs report runs with cases")
    public_data = Path(os.environ.get("RAGCHECK_DATA", ROOT.parent / "shared" / "data"))
    programs = find_programs()
    if programs is None or not public_data.is_dir():
        parser.error("PostgreSQL and the public data sets are needed; see CONTRIBUTING.md")

    outcomes = []
    with ExitStack() as stack:
        url = stack.enter_context(running_server(programs))
        for name in [arguments.corpus] if arguments.corpus else CORPORA:
            folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
            with redirect_stdout(sys.stderr):
                data = load(name, public_data, folder, lambda: url)
            outcomes += measure(arguments.set, data, not arguments.no_cases)
    probes = [each.probes for each in outcomes if each.verdict.endswith("alarm")]
    print(f"faulty runs | caught | area | cause | wrong cause | false alarms\n{figures_of(outcomes)}")
    print(f"probes of a sound retriever: median {median(probes):.0f}, at most {max(probes)}")
    if arguments.record:
        replaced = {each[:2] for each in outcomes}
        write_record([*outcomes, *(each for each in read_record() if each[:2] not in replaced)])


if __name__ == "__main__":
    main()
