"""The causes that the plugin gives to misses planted in a hybrid retriever on ClapNQ."""

from collections import Counter

import pytest

from planted.faults import plant_all
from planted.measuring import CAUSES, HITS_ALONE, TRACED, can_be_seen, measure

pytestmark = pytest.mark.model


@pytest.fixture(scope="module")
def scenes(clapnq, public_data):
    return plant_all(clapnq, public_data / "mtrag")


def test_every_cause_and_stage_is_planted(scenes):
    counts = Counter()
    stages = set()
    for scene in scenes:
        counts[scene.cause] += len(scene.plants)
        stages.update(plant.stage for plant in scene.plants)
    assert [cause for cause in CAUSES if counts[cause] < 25] == []
    assert stages == {None, "fusion", "fused", "reranked", "diversified"}


@pytest.mark.parametrize("setup", [TRACED, HITS_ALONE])
def test_95_percent_of_planted_misses_get_their_cause(scenes, setup):
    namings = measure([scene for scene in scenes if can_be_seen(scene.cause, setup)], setup, why=True)
    misnamed = [str(naming) for naming in namings if not naming.right]
    assert len(misnamed) <= 0.05 * len(namings), "\n".join(misnamed)
