"""What the health checks make of a specimen, given its corpus and no branches."""

import csv
from pathlib import Path
from typing import NamedTuple

from pytest_ragcheck import evaluate
from pytest_ragcheck.features.health.causes import CAUSES
from pytest_ragcheck.features.health.feature import CHECKS
from pytest_ragcheck.features.health.findings import Cause

# These must be found whatever they cost in recall.
WRONG_HITS = (Cause.LEAK, Cause.DUPLICATES, Cause.STALE_TEXT, Cause.DELETED_ROWS)
COSTLY = 0.05


# Every run behind the figures of docs/measurements.md. benchmarks/figures/zoo.py writes it.
RECORD = Path(__file__).with_name("outcomes.tsv")


class Outcome(NamedTuple):
    """One run. `verdict` is "no alarm" or "false alarm"; or "missed", "wrong cause", "no cause" or "cause"."""

    set: str
    corpus: str
    specimen: str
    seed: int
    # Whether it is a sound retriever, or a fault that must be found.
    counts: bool
    verdict: str
    # Whether the diagnosis's first entry has the fault's area.
    has_area: bool
    probes: int


def examine(built, seed=0, with_cases=True):
    return evaluate(built.cases if with_cases else None, built.search, corpus=built.corpus, health={"seed": seed})


def failures(report):
    return [check.message for check in report.checks if check.kind == "health" and check.status == "failed"]


def verdict_of(specimen, report):
    """A cause is right only if no other is named beside it."""
    if specimen.cause is None:
        return "false alarm" if failures(report) else "no alarm"
    if not failures(report):
        return "missed"
    causes = {entry.cause for entry in report.diagnosis} - {None}
    if causes - {specimen.cause}:
        return "wrong cause"
    return "cause" if causes else "no cause"


def has_area(specimen, report):
    """A cause with no area, such as `unstable`, must be named."""
    if specimen.cause is None or not report.diagnosis:
        return False
    first = report.diagnosis[0]
    return first.cause == specimen.cause or first.area == (CAUSES[specimen.cause].area or "")


def read_record():
    with RECORD.open(newline="") as file:
        rows = list(csv.reader(file, delimiter="\t"))[1:]
    return [Outcome(*row[:3], int(row[3]), row[4] == "True", row[5], row[6] == "True", int(row[7])) for row in rows]


def write_record(outcomes):
    with RECORD.open("w", newline="") as file:
        csv.writer(file, delimiter="\t", lineterminator="\n").writerows([Outcome._fields, *sorted(outcomes)])


def figures_of(outcomes):
    """The cells of one set's row in the table of docs/measurements.md."""
    sound = [each for each in outcomes if each.verdict.endswith("alarm")]
    faulty = [each for each in outcomes if each.counts and each not in sound]
    numbers = [
        sum(each.verdict != "missed" for each in faulty),
        sum(each.has_area for each in faulty),
        sum(each.verdict == "cause" for each in faulty),
        sum(each.verdict == "wrong cause" for each in faulty),
    ]
    shares = [f"{number} ({number / len(faulty):.0%})" for number in numbers]
    alarms = sum(each.verdict == "false alarm" for each in sound)
    return " | ".join([str(len(faulty)), *shares, f"{alarms} of {len(sound)}"])


def quality_of(built):
    """R@10 and nDCG@10."""
    report = evaluate(built.cases, built.search, health={"off": list(CHECKS)})
    return report.mean("R@10"), report.mean("nDCG@10")


def must_be_found(specimen, own, twins):
    """Whether a fault returns wrong hits, or costs 5 points of either measure. Both are from `quality_of`."""
    cost = max(sound - faulty for sound, faulty in zip(twins, own, strict=True))
    return specimen.cause in WRONG_HITS or cost >= COSTLY
