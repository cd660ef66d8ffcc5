"""Values summed by group, since cases of one group are not independent."""

import math
from collections.abc import Hashable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]


def group_of(id: str, group: str | None) -> tuple[str, str]:
    """The unit that a case counts in: its group, or else the case alone."""
    if group:
        return "group", group
    return "case", id


@dataclass(frozen=True, eq=False)
class Grouped:
    """Each group's sum and size, in an order that does not depend on the order of the cases."""

    sums: Array
    sizes: Array

    @classmethod
    def of(cls, values: Sequence[float], groups: Sequence[Hashable] | None = None) -> "Grouped":
        """Sum the values by group. With no groups, each value is one."""
        if groups is None or len(set(groups)) == len(values):
            sums = np.asarray(values, dtype=float)
            sizes = np.ones(len(values))
        else:
            numbers: dict[Hashable, int] = {}
            group_numbers = [numbers.setdefault(group, len(numbers)) for group in groups]
            sums = np.bincount(group_numbers, weights=values).astype(float)
            sizes = np.bincount(group_numbers).astype(float)
        sums = np.round(sums, 12)
        order = np.lexsort((sizes, sums))
        return cls(sums[order], sizes[order])

    def __len__(self) -> int:
        return len(self.sums)

    @property
    def mean(self) -> float:
        """The mean over cases."""
        return float(self.sums.sum() / self.sizes.sum())

    @property
    def effective_groups(self) -> float:
        """How many groups of equal size these are worth (Kish's formula)."""
        return float(self.sizes.sum() ** 2 / (self.sizes**2).sum())

    @property
    def standard_error(self) -> float:
        """The mean's cluster-robust error (Bell and McCaffrey's CR2). It needs two groups."""
        total = self.sizes.sum()
        residuals = self.sums - self.sizes * self.mean
        # A large group pulls the mean towards itself, which makes its own residual look small.
        return math.sqrt((residuals**2 / (1 - self.sizes / total)).sum()) / float(total)
