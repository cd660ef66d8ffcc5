"""What the interval of a mean needs to know of its values. Every run has one, so it is worked out without numpy."""

import math
from collections.abc import Hashable, Sequence
from functools import reduce
from operator import add
from typing import NamedTuple

# The sizes at which numpy's summation changes its way.
_LANES = 8
_BLOCK = 128


class Spread(NamedTuple):
    """The figures of `Grouped`, to the last digit."""

    cases: float
    largest_group: float
    mean: float
    effective_groups: float
    standard_error: float


def spread_of(values: Sequence[float], groups: Sequence[Hashable] | None = None) -> Spread | None:
    """The spread of the values by group; None for fewer than two groups. With no groups, each value is one."""
    pairs = _sums_and_sizes(values, groups)
    if len(pairs) < 2:
        return None
    cases = float(len(values))
    mean = _pairwise_sum([total for total, _ in pairs]) / cases
    squares = []
    for total, size in pairs:
        residual = total - size * mean
        squares.append(residual * residual / (1 - size / cases))
    sizes = [size for _, size in pairs]
    return Spread(
        cases=cases,
        largest_group=float(max(sizes)),
        mean=mean,
        effective_groups=cases**2 / sum(size * size for size in sizes),
        standard_error=math.sqrt(_pairwise_sum(squares)) / cases,
    )


def _sums_and_sizes(values: Sequence[float], groups: Sequence[Hashable] | None) -> list[tuple[float, int]]:
    """Of each group, in an order that does not depend on the order of the cases."""
    if groups is None or len(set(groups)) == len(values):
        pairs = [(value, 1) for value in values]
    else:
        by_group: dict[Hashable, tuple[float, int]] = {}
        for group, value in zip(groups, values, strict=True):
            total, size = by_group.get(group, (0.0, 0))
            by_group[group] = (total + value, size + 1)
        pairs = list(by_group.values())
    return sorted([(round(total * 1e12) / 1e12, size) for total, size in pairs])


def _pairwise_sum(values: list[float]) -> float:
    """Added in the order that numpy takes, so that both round alike. The built-in sum differs between Pythons."""
    if len(values) < _LANES:
        return reduce(add, values, 0.0)
    if len(values) > _BLOCK:
        half = len(values) // 2 // _LANES * _LANES
        return _pairwise_sum(values[:half]) + _pairwise_sum(values[half:])
    whole = len(values) // _LANES * _LANES
    a, b, c, d, e, f, g, h = (reduce(add, values[lane:whole:_LANES]) for lane in range(_LANES))
    return float(reduce(add, values[whole:], ((a + b) + (c + d)) + ((e + f) + (g + h))))
