"""The causes that the plugin gives to planted misses."""

from dataclasses import dataclass

from pytest_ragcheck import evaluate
from pytest_ragcheck.features.health.feature import CHECKS

from planted.hybrid import K
from planted.scenes import Plant

CAUSES = ("stale", "duplicate", "cut", "dropped", "filtered", "ranked_low", "not_indexed", "unmatched")
TRACED = "branches and stages"
HITS_ALONE = "hits alone"


@dataclass(frozen=True)
class Naming:
    """A planted miss, and the plugin's `why` for it, which is None if it saw no miss."""

    cause: str
    plant: Plant
    why: object

    @property
    def named(self):
        if self.why is None:
            return "no miss"
        return str(self.why.cause)

    @property
    def right(self):
        if self.named != self.cause:
            return False
        return self.cause != "dropped" or self.why.stage == self.plant.stage

    def __str__(self):
        planted = f"{self.cause} ({self.plant.manner}), stage {self.plant.stage}"
        return f"{self.plant.to_case()}\n  planted: {planted}\n  named: {self.why}"


def measure(scenes, setup, why):
    """What the plugin names each planted miss."""
    namings = []
    for scene in scenes:
        search = scene.retriever.hits_alone
        if setup == TRACED:
            search = scene.retriever.traced
        report = evaluate(
            [plant.to_case() for plant in scene.plants],
            search,
            corpus=list(scene.corpus.values()),
            k=K,
            why=why,
            pass_=["filters"],
            health={"off": list(CHECKS)},
        )
        outcomes = {case.id: case for case in report.cases}
        for plant in scene.plants:
            assert outcomes[plant.id].error is None, outcomes[plant.id].error
            namings.append(Naming(scene.cause, plant, outcomes[plant.id].why))
    return namings


def can_be_seen(cause, setup):
    """Hits alone cannot show that a branch or stage had the gold."""
    return setup == TRACED or cause != "dropped"
