"""What the lifecycle checks make of each held-out application, beside what langchain-tests did."""

import argparse
import sys
import time
import warnings
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from pytest_ragcheck import evaluate

sys.path.insert(0, str(Path(__file__).parents[2] / "tests" / "support"))

from applications.held_out import APPLICATIONS


def check(application):
    """The verdict, the seconds that it took, and the failed checks."""
    warnings.simplefilter("ignore")
    start = time.monotonic()
    report = evaluate(lifecycle=application.target)
    verdicts = ("MISSED", "found") if application.fault else ("passes", "FALSE ALARM")
    failed = [each for each in report.checks if each.status == "failed"]
    return verdicts[not report.passed], time.monotonic() - start, failed


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("-v", "--verbose", action="store_true", help="print each fault, and each failure")
    arguments = parser.parse_args()
    ours, peers = Counter(), Counter()
    with ProcessPoolExecutor(2, max_tasks_per_child=1) as pool:
        for application, (verdict, seconds, failed) in zip(APPLICATIONS, pool.map(check, APPLICATIONS), strict=True):
            ours[verdict] += 1
            peers["faulty" if application.fault else "sound", application.peer] += 1
            how = ", ".join(f"{each.data.get('symptom')} in {len(each.data.get('steps', ()))}" for each in failed)
            print(f"{application.name:40} {verdict:11} {seconds:4.0f} s  {how}; peer: {application.peer}", flush=True)
            if arguments.verbose:
                print(application.fault, *(each.message for each in failed), sep="\n")
    print(f"the lifecycle checks: {dict(ours)}\nlangchain-tests: {dict(peers)}")


if __name__ == "__main__":
    main()
