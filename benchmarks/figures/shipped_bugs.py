"""What the health checks make of each bug that shipped, and of its fix, with a corpus and no cases."""

import argparse
import os
import sys
import textwrap
import time
from collections import Counter
from pathlib import Path

ROOT = Path(__file__).parents[2]
sys.path.insert(0, str(ROOT / "tests" / "support"))

from shipped.bugs import BUGS  # noqa: E402
from shipped.running import run  # noqa: E402

SHORTFALLS = ("MISSED", "WRONG CAUSE", "FALSE ALARM")


def verdict_of(bug, fixed, outcome):
    if fixed:
        return "passes" if outcome.passed else "FALSE ALARM"
    if not outcome.checks("failed"):
        return "MISSED"
    if outcome.wrong_causes(bug):
        return "WRONG CAUSE"
    return "caught"


def line_of(bug, fixed, outcome, seconds):
    version = bug.pins(fixed)[0].partition("==")[2]
    if fixed and bug.remedy:
        version = "remedy"
    found = ", ".join(f"{entry['area'] or 'null'}/{entry['cause'] or 'null'}" for entry in outcome.diagnosis)
    line = f"{bug.name:30} {version:6} {verdict_of(bug, fixed, outcome):11} "
    line += f"{outcome.report['probes']:4} probes {seconds:3.0f} s  {found or 'no diagnosis'}"
    if not fixed and found != f"{bug.area}/{bug.cause}":
        line += f" (true: {bug.area}/{bug.cause})"
    if failed := outcome.checks("failed"):
        line += f"; failed: {', '.join(check['name'] for check in failed)}"
    return line


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=BUGS, default=list(BUGS), metavar="NAME", help=", ".join(BUGS))
    parser.add_argument("--seed", type=int, default=0, help="the seed of the health checks")
    parser.add_argument("-v", "--verbose", action="store_true", help="print each finding and the diagnosis")
    arguments = parser.parse_args()
    public_data = Path(os.environ.get("RAGCHECK_DATA", ROOT.parent / "shared" / "data"))
    if not public_data.is_dir():
        parser.error("the public data sets are needed; see CONTRIBUTING.md")

    tally = Counter()
    for name in arguments.only:
        bug = BUGS[name]
        for fixed in (False, True):
            start = time.monotonic()
            outcome = run(bug, fixed, public_data, arguments.seed)
            tally[verdict_of(bug, fixed, outcome)] += 1
            print(line_of(bug, fixed, outcome, time.monotonic() - start), flush=True)
            if arguments.verbose and outcome.details():
                print(textwrap.indent(outcome.details(), "    "), flush=True)
    for verdict, runs in sorted(tally.items()):
        print(f"{runs:4} {verdict}")
    return int(any(tally[verdict] for verdict in SHORTFALLS))


if __name__ == "__main__":
    sys.exit(main())
