"""What the health checks make of a specimen, given its corpus and no branches."""

from dataclasses import dataclass

from pytest_ragcheck import evaluate
from pytest_ragcheck.features.health.feature import CHECKS
from pytest_ragcheck.features.health.findings import Cause

# These must be found whatever they cost in recall.
WRONG_HITS = (Cause.LEAK, Cause.DUPLICATES, Cause.STALE_TEXT, Cause.DELETED_ROWS)
COSTLY = 0.05


@dataclass(frozen=True)
class Findings:
    """The failed health checks of one run, and how many probes all the checks sent."""

    failed: tuple
    probes: int

    @property
    def leads(self):
        return [check for check in self.failed if not check.effect_of]

    @property
    def causes(self):
        """Those that the leading finding names. One fault must have just one."""
        if len(self.leads) != 1:
            return []
        return self.leads[0].data.get("causes", [])


def examine(built, seed=0, with_cases=True):
    cases = None
    if with_cases:
        cases = built.cases
    report = evaluate(cases, built.search, corpus=built.corpus, health={"seed": seed})
    failed = [check for check in report.checks if check.kind == "health" and check.status == "failed"]
    return Findings(tuple(failed), report.probes)


def quality_of(built):
    """R@10 and nDCG@10."""
    report = evaluate(built.cases, built.search, health={"off": list(CHECKS)})
    return report.mean("R@10"), report.mean("nDCG@10")


def must_be_found(specimen, own, twins):
    """Whether a fault returns wrong hits, or costs 5 points of either measure. Both are from `quality_of`."""
    cost = max(sound - faulty for sound, faulty in zip(twins, own, strict=True))
    return specimen.cause in WRONG_HITS or cost >= COSTLY
