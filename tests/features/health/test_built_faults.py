"""What the mutants predict, against the same faults in a real engine."""

import pytest

from zoo.built_faults import Bench, on_tantivy
from zoo.specimen import load


def test_the_predicted_loss_is_within_three_hundredths_of_the_real_one(public_data, tmp_path):
    bench = Bench(load("scifact", public_data, tmp_path, postgres=None), on_tantivy, draws=1)
    losses = [
        next(bench.collection_dropped()),
        *bench.ingested_twice(),
        *bench.sorted_the_wrong_way(),
        *bench.limit_halved(),
        *bench.timeouts_swallowed(),
    ]
    for loss in losses:
        assert loss.real > 0.02, loss
        assert loss.predicted == pytest.approx(loss.real, abs=0.03), loss
