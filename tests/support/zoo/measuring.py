"""What the health checks make of a specimen, given its corpus and no branches."""

from dataclasses import dataclass

from pytest_ragcheck import evaluate
from pytest_ragcheck.model.causes import Cause

# These must be found whatever they cost in recall.
WRONG_HITS = (Cause.LEAK, Cause.DUPLICATES, Cause.STALE_TEXT, Cause.DELETED_ROWS)
COSTLY = 0.05


@dataclass(frozen=True)
class Findings:
    """The failed health checks of one run, those that lead first."""

    failed: tuple
    probes: int
    # R@10 and nDCG@10, if the run had cases.
    quality: tuple

    @property
    def leads(self):
        return [check for check in self.failed if "effect_of" not in check.data]

    @property
    def causes(self):
        """Those that the first leading finding names."""
        if not self.leads:
            return []
        return self.leads[0].data.get("causes", [])


def examine(built, seed=0, with_cases=True):
    cases = None
    if with_cases:
        cases = built.cases
    report = evaluate(cases, built.search, corpus=built.corpus, health={"seed": seed})
    failed = [check for check in report.checks if check.kind == "health" and check.status == "failed"]
    quality = ()
    if with_cases:
        quality = (report.mean("R@10"), report.mean("nDCG@10"))
    return Findings(tuple(failed), report.probes, quality)


def must_be_found(specimen, own, twins):
    """Whether a fault returns wrong hits, or costs 5 points of either measure. Both are `Findings.quality`."""
    cost = max(sound - faulty for sound, faulty in zip(twins, own, strict=True))
    return specimen.cause in WRONG_HITS or cost >= COSTLY
