"""The test is valid whenever it stops, and needs few labels."""

import random
from statistics import median

import pytest

import deciding


def simulated(seed, queries, chances):
    """Two runs with no passage in common, whose first hits answer with these chances."""
    rng = random.Random(seed)
    names = [f"q{number}" for number in range(queries)]
    runs = [{query: [f"{side}{rank}" for rank in range(3)] for query in names} for side in "ab"]
    relevant = {
        query: {f"{side}0" for side, chance in zip("ab", chances, strict=True) if rng.random() < chance}
        for query in names
    }
    truth = sum(("b0" in ids) - ("a0" in ids) for ids in relevant.values()) / queries
    return runs, relevant, truth


@pytest.mark.parametrize("errs", [0, 0.1])
def test_a_true_tie_seldom_has_a_winner(errs):
    runs, relevant, _ = simulated(0, 20, (0.3, 0.6))
    rows = deciding.rows_of(*runs, relevant, as_a_tie=True)
    decisions = [deciding.decide(rows, relevant, seed, errs) for seed in range(60)]
    assert sum(decision.winner is not None for decision in decisions) <= 3
    assert {decision.outcome for decision in decisions} - {"winner"} <= {"within_margin", "too_close"}


@pytest.mark.parametrize(("chances", "winner"), [((0.2, 0.7), "rival"), ((0.7, 0.2), "current")])
def test_the_better_system_wins_early_and_the_interval_has_the_truth(chances, winner):
    runs, relevant, truth = simulated(1, 300, chances)
    decisions = [deciding.decide(deciding.rows_of(*runs, relevant), relevant, seed) for seed in range(20)]
    assert {decision.winner for decision in decisions} == {winner}
    assert median(decision.test.labels for decision in decisions) < 1800 / 10
    assert sum(low <= truth <= high for low, high in (decision.test.interval for decision in decisions)) >= 19


def test_a_wide_margin_is_reached_long_before_the_end():
    runs, relevant, _ = simulated(2, 300, (0.4, 0.4))
    decision = deciding.decide(deciding.rows_of(*runs, relevant, as_a_tie=True), relevant, 0, margin=0.3)
    assert (decision.outcome, decision.test.nearness) == ("within_margin", 1)
    assert decision.test.labels < decision.disputes.total / 4


def test_what_matters_most_is_asked_first():
    runs, relevant, _ = simulated(3, 200, (0, 0))
    rows = deciding.rows_of(*runs, relevant)
    rows[7][0].times = 10_000
    first = deciding.decide(rows, relevant, 0).disputes.drawn[:6]
    assert sum(dispute.logged.case.id == "q7" for dispute in first) >= 5


def test_public_runs_that_differ_by_a_tenth_take_at_most_200_labels(public_data):
    runs, relevant = deciding.read_runs(public_data)
    decisions = []
    for gap, worse, better in deciding.pairs(runs, relevant):
        if gap >= 0.1:
            rows = deciding.rows_of(runs[worse], runs[better], relevant)
            decisions += [deciding.decide(rows, relevant, seed) for seed in range(40)]
    assert {decision.winner for decision in decisions} == {"rival"}
    assert median(decision.test.labels for decision in decisions) <= 200
