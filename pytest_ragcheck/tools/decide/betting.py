"""A test of which system is better that may be looked at after every label.

The difference in mean DCG is a sum over the passages on which two systems disagree: each one's weight if it answers its
query, and 0 if not. They are labelled in a random order, each next one drawn in proportion to the size of its weight,
so every label gives an unbiased estimate of the part of the sum that is still unlabelled.

Against each value that the whole sum might have, a gambler bets that the estimates will come out higher, and another
that they will come out lower. If the value is the true one, neither can expect to gain, and the chance that one ever
multiplies the stake by 40 is at most 2.5% (Ville's inequality). So a value is ruled out for good once that happens. The
method is that of Waudby-Smith and Ramdas, "Estimating means of bounded random variables by betting", arXiv 2010.09686.
"""

import math

import numpy as np

from ...measures.statistics import ALPHA, Array

# The gambler splits the stake, and each part bets another share of what it has. Large differences reward large bets.
_BETS = np.array([0.7, 0.5, 0.3, 0.12, 0.04])[:, None, None]
_STAKES = np.array([0.25, 0.3, 0.3, 0.1, 0.05])[:, None, None]
_ENOUGH = math.log(2 / ALPHA)
# One row of every array bets on a higher sum, and the other on a lower one.
_SIGNS = np.array([[1.0], [-1.0]])
_GRID = 301
# In standard deviations of a label that is wrong one time in ten. It is over 2, since it is looked at many times.
_SLIP = 3 * math.sqrt(0.1 * 0.9)
# A larger lead is taken at its word, even if it rests on a few labels of queries that are asked very often.
_MOST_FOR_SLIPS = 0.3
_TINY = 1e-12


class BettingTest:
    """The evidence so far on a sum of weights. A positive weight speaks for the rival.

    Attributes:
        labels: How many labels it has been given.
    """

    def __init__(self, for_rival: float, for_current: float, margin: float) -> None:
        """The first two are the sums of the positive weights and of the sizes of the negative ones."""
        self.labels = 0
        self._answers = 0
        self._known = 0.0
        self._squares = 0.0
        self._unlabelled = np.array([[for_rival], [for_current]])
        # For each row, the values that its sum is to be shown to exceed: 0, minus the margin, and a grid that is
        # finest near 0, for the interval.
        steps = np.linspace(-1, 1, _GRID)
        self._values = np.concatenate([[0, -margin], steps * np.abs(steps) * (for_rival + for_current)])
        self._log_wealth = np.zeros((len(_BETS), 2, len(self._values)))
        self._evidence = np.zeros((2, len(self._values)))
        self._rule_out_the_impossible()

    def add(self, weight: float, answers: bool) -> None:
        """Take the label of the next passage that was drawn."""
        size = float(self._unlabelled.sum())
        # To count each label from the share of answers so far changes no mean, and makes the estimates vary less.
        usual = (self._answers + 0.2) / (self.labels + 1)
        expected = usual * float(self._unlabelled[0, 0] - self._unlabelled[1, 0])
        estimate = expected + math.copysign(size, weight) * (answers - usual)
        bound = abs(expected) + size * max(usual, 1 - usual)
        returns = (bound + _SIGNS * estimate) / np.maximum(bound + self._left_if_true(), _TINY)
        self._log_wealth += np.log(1 - _BETS + _BETS * np.maximum(returns, 0))
        wealth = np.logaddexp.reduce(self._log_wealth + np.log(_STAKES))
        self._evidence = np.maximum(self._evidence, wealth)

        self.labels += 1
        self._answers += answers
        self._known += weight * answers
        self._squares += weight**2
        self._unlabelled[int(weight < 0)] -= abs(weight)
        self._rule_out_the_impossible()

    @property
    def lead(self) -> int:
        """1 if the rival is shown to be better, -1 if the current system is, and else 0."""
        return int(self._evidence[0, 0] >= _ENOUGH) - int(self._evidence[1, 0] >= _ENOUGH)

    @property
    def is_within_margin(self) -> bool:
        """Whether the difference is shown to be under the margin, both ways."""
        return bool(self._evidence[:, 1].min() >= _ENOUGH)

    @property
    def nearness(self) -> float:
        """How near a decision is, from 0 to 1. It does not tell for whom, and never falls."""
        return min(1.0, float(max(self._evidence[:, 0].max(), self._evidence[:, 1].min())) / _ENOUGH)

    @property
    def interval(self) -> tuple[float, float]:
        """The values of the sum that are not ruled out. It contains the true one in 95% of runs, whenever they stop."""
        ruled_out = np.where(self._evidence >= _ENOUGH, self._values, -np.inf).max(axis=1)
        low, minus_high = np.maximum(ruled_out, self._least()[:, 0])
        return min(float(low), -float(minus_high)), max(float(low), -float(minus_high))

    def _least(self) -> Array:
        """For each row, its sum if every passage that is left speaks against it."""
        least: Array = _SIGNS * self._known - self._unlabelled[::-1]
        return least

    def _left_if_true(self) -> Array:
        """For each value, the unlabelled part of the sum if that is the whole."""
        left: Array = self._values - _SIGNS * self._known
        # Once most passages are labelled, a few wrong labels would decide a tie. So towards naming a winner, the
        # lead among the labelled ones counts only as far as slips could not have made it.
        left[:, 0] += np.clip(-left[:, 0], 0, min(_SLIP * math.sqrt(self._squares), _MOST_FOR_SLIPS))
        return left

    def _rule_out_the_impossible(self) -> None:
        self._evidence[self._left_if_true() < -self._unlabelled[::-1] - 1e-9] = np.inf
