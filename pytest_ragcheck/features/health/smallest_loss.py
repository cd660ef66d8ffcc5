"""The smallest loss of passages that the survey can find with its share of the budget."""

import numpy as np

from .budget import SURVEY
from .prober import Prober
from .shares import fewest_clearly_over
from .survey import is_clearly_sound, ordinary_loss, round_ends

_SURE_TO_FIND = 0.95


def smallest_loss(prober: Prober) -> float | None:
    """The lowest share of lost passages, in steps of 1%, that the survey would show in 19 runs of 20."""
    for percent in range(1, 100):
        share = percent / 100
        # A lost passage takes two probes.
        most = min(len(prober.passages), int(prober.allowances[SURVEY] / (1 + share)))
        if _chance_to_show(share, most, ordinary_loss(prober)) >= _SURE_TO_FIND:
            return share
    return None


def _chance_to_show(share: float, most: int, ordinary: float) -> float:
    # For each number of losses so far, the chance that the survey has met just so many and goes on.
    chances = np.ones(1)
    for end in round_ends(most):
        while len(chances) <= end:
            chances = np.convolve(chances, [1 - share, share])
        lost = 0
        while is_clearly_sound(lost, end):
            chances[lost] = 0
            lost += 1
    return float(chances[fewest_clearly_over(most, ordinary) :].sum())
