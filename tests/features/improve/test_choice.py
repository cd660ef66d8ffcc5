"""The choice among many settings: how often it offers what is no gain, and how often it finds what is one."""

import random
from statistics import fmean

import numpy as np
import pytest

from pytest_ragcheck.features.improve.choice import choose

KINDS = ["fusion"] * 16 + ["add_bm25"] * 8 + ["neighbours"] * 18


def noise(rng, cases, groups=None):
    """Changes with a mean of 0. A third of the cases move, and the settings of one kind move them alike."""
    moved = rng.random((len(KINDS), cases)) < 1 / 3
    shared = {kind: rng.normal(size=cases if groups is None else groups) for kind in dict.fromkeys(KINDS)}
    rows = np.array([np.resize(shared[kind], cases) for kind in KINDS])
    return 0.25 * moved * (rows + rng.normal(size=rows.shape)) / 2**0.5


@pytest.mark.slow
@pytest.mark.parametrize(("cases", "groups"), [(30, None), (300, None), (200, 25)])
def test_where_nothing_helps_it_seldom_offers_a_change(cases, groups):
    names = [number % (groups or cases) for number in range(cases)]
    offered = [
        bool(choose(KINDS, noise(np.random.default_rng(seed), cases, groups), names).held) for seed in range(200)
    ]
    assert fmean(offered) <= 0.05


@pytest.mark.slow
def test_it_finds_a_gain_of_005_on_300_cases_and_promises_about_that():
    gains = []
    for seed in range(100):
        changes = noise(np.random.default_rng(seed), 300)
        changes[20] += 0.05
        gains += [choice.gain for choice in choose(KINDS, changes, range(300)).held[:1] if choice.position == 20]
    assert len(gains) >= 90
    assert fmean(gains) == pytest.approx(0.05, abs=0.005)


@pytest.mark.slow
def test_the_smallest_gain_that_it_states_is_found_about_nine_times_in_ten():
    found = []
    for seed in range(100):
        changes = noise(np.random.default_rng(seed), 300)
        changes[3] += choose(KINDS, changes, range(300)).smallest_gain
        found.append(3 in [choice.position for choice in choose(KINDS, changes, range(300)).held])
    assert 0.8 <= fmean(found) <= 0.98


def test_settings_that_barely_vary_do_not_make_a_tiny_gain_look_findable():
    assert choose(KINDS, noise(np.random.default_rng(0), 60) / 100, range(60)).smallest_gain > 0.05


def test_a_gain_in_one_group_alone_is_not_offered():
    changes = np.zeros((1, 200))
    changes[0, :40] = 1
    assert choose(["fusion"], changes, range(200)).held
    assert not choose(["fusion"], changes, [0] * 40 + list(range(1, 161))).held


def test_the_order_of_the_cases_does_not_matter():
    changes = noise(np.random.default_rng(0), 100)
    changes[0] += 0.1
    order = random.Random(0).sample(range(100), 100)
    (first,), (again,) = (choose(KINDS, changes[:, each], each).held for each in (list(range(100)), order))
    assert (again.position, again.gain) == (first.position, pytest.approx(first.gain))
