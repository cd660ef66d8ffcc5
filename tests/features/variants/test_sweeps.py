"""What a sweep gains."""

import random
from statistics import fmean

from pytest_ragcheck.measures.statistics import cross_validated_gain

from plain import evaluate_alone
from project import case

GATE = ["R@5 >= 0"]


def test_a_sweep_of_k_shows_what_each_k_gains():
    def search(query, k):
        return [{"id": "a" if rank == int(query) else f"x{rank}", "text": "four"} for rank in range(1, k + 1)]

    report = evaluate_alone([case(str(rank)) for rank in range(1, 21)], search, gates=GATE, sweeps={"k": [5, 10, 20]})
    rows = [" ".join(line.split()) for line in report.summary(verbose=True).split("\n") if line.startswith("k=")]
    for row, figures in zip(rows, ["0.250 5 -0.250", "0.500 10 +0.000", "1.000 20 +0.500"], strict=True):
        assert figures in row
    assert "best: k=20, +0.500 in R@k on these cases, and +0.500 cross-validated over 20 groups" in str(report)


def noise(query, k, seed=0):
    return ["a"] if random.Random(f"{query} {seed}").random() < 0.5 else []


def test_a_gain_that_only_fits_the_cases_is_said_to():
    cases = [case(f"q{n}") for n in range(60)]
    best = evaluate_alone(cases, noise, gates=GATE, sweeps={"seed": range(1, 21)}).sweeps["seed"]["all"]
    assert best.cross_validated_gain < best.gain - 0.05


def test_it_is_about_zero_on_average_where_every_setting_is_as_good():
    rng = random.Random(0)
    in_sample = []
    held_out = []
    for _ in range(40):
        present = [rng.random() < 0.5 for _ in range(50)]
        changes = [[(rng.random() < 0.5) - old for old in present] for _ in range(10)]
        in_sample.append(max(map(fmean, changes)))
        held_out.append(cross_validated_gain(changes, range(50)))
    assert fmean(in_sample) > 0.08
    assert abs(fmean(held_out)) < 0.03


def test_a_group_is_never_on_both_sides():
    # The setting helps twenty cases of one group, and no other.
    changes = [[1] * 20 + [0] * 9]
    assert cross_validated_gain(changes, ["one"] * 20 + list("abcdefghi")) == 0
    assert cross_validated_gain(changes, range(29)) > 0.68


def test_too_few_groups_and_no_better_point_are_said():
    cases = [case(f"q{n}", group=f"g{n % 2}") for n in range(6)]

    def search(query, k, good=0, idle=0):
        return ["a"] * good

    text = str(evaluate_alone(cases, search, gates=GATE, sweeps={"good": [1], "idle": [1]}))
    assert "it takes 5 groups to cross-validate that, and they have 2" in text
    assert "no value of idle has a better R@5 than the full system" in text
