import random

import pytest

from pytest_ragcheck.scoring.grouping import Grouped
from pytest_ragcheck.scoring.spread import spread_of


@pytest.mark.parametrize("cases", [2, 3, 7, 8, 9, 17, 127, 128, 129, 257, 1000, 10_001])
@pytest.mark.parametrize("group_size", [1, 3, 40])
def test_the_figures_are_those_that_numpy_gives_to_the_last_digit(cases, group_size):
    draw = random.Random(cases)
    values = [draw.choice([0.0, 1.0, 1 / 3, draw.random()]) for _ in range(cases)]
    groups = list(range(cases))
    if group_size > 1:
        groups = [-1, *(draw.randrange(1 + cases // group_size) for _ in range(cases - 1))]
    grouped = Grouped.of(values, groups)
    expected = (cases, grouped.sizes.max(), grouped.mean, grouped.effective_groups, grouped.standard_error)
    assert spread_of(values, groups) == expected


@pytest.mark.parametrize(("values", "groups"), [([], None), ([1.0], None), ([0.0, 1.0], ["a", "a"])])
def test_fewer_than_two_groups_have_no_spread(values, groups):
    assert spread_of(values, groups) is None
