"""What the scores of a hybrid tell of its branches, when those cannot be run alone."""

import math
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise
from statistics import median

from ...core.hits import Hit
from ...core.verdicts import Verdict
from ...core.wording import excerpt
from .causes import Cause
from .findings import fault
from .prober import Prober
from .questions import case_questions, made_up_questions
from .single_words import any_word_trials, has_stem
from .survey import any_trials

_FEWEST_RANKINGS = 12
_FEWEST_HITS = 5
_MOST = 0.75
_NEARLY_ALL = 0.95
# The constant of reciprocal rank fusion is usually 60. Scores such as 1 / rank are only a way to state an order.
_LOWEST_CONSTANT = 10
_LOWEST_WEIGHT = 0.1
# Cosines in a top k differ by a few tenths at most, so they cannot reorder scores that differ by this much.
_DROWNING_SPREAD = 3
_NAME_THE_BRANCHES = "return the branches with the hits, or give --rag-branch, to see which"


def silent_branch(prober: Prober) -> Verdict | None:
    """A fault if the scores are those of a fusion to which only one branch has given anything."""
    rankings = _scores([each.hits for each in (*case_questions(prober), *made_up_questions(prober))])
    if len(rankings) < _FEWEST_RANKINGS:
        return None
    for is_of_one_branch, share, sign in (
        (_are_reciprocal_ranks, _MOST, "are the reciprocal ranks of one list"),
        (_WeightOfOneBranch(rankings), _NEARLY_ALL, "start at one branch's weight"),
    ):
        alone = [scores for scores in rankings if is_of_one_branch(scores)]
        if len(alone) < share * len(rankings):
            continue
        lines = [
            f"one branch of a hybrid adds nothing: the scores {sign} in {len(alone)} of {len(rankings)} rankings",
            f"e.g. {', '.join(f'{score:.4g}' for score in alone[0][:3])}, ...",
        ]
        openings = _scores([trial.hits for trial in any_trials(prober)])
        if sum(map(is_of_one_branch, openings)) < len(openings) / 2:
            remedy = "it does answer a passage's own words, so it requires every word or has too high a threshold"
            return fault(*lines, f"{remedy}; {_NAME_THE_BRANCHES}", causes=[Cause.ALL_WORDS, Cause.THRESHOLD])
        remedy = "its index covers no rows, or its errors are swallowed"
        return fault(*lines, f"{remedy}; {_NAME_THE_BRANCHES}", causes=[Cause.DEAD_INDEX])
    return None


def _scores(rankings: Sequence[Sequence[Hit]]) -> list[list[float]]:
    every = [[hit.score for hit in hits if hit.score is not None] for hits in rankings]
    return [scores for scores in every if len(scores) >= _FEWEST_HITS]


def _are_reciprocal_ranks(scores: Sequence[float]) -> bool:
    """Whether they are w / (c + rank). Then their inverses rise in equal steps."""
    if min(scores) <= 0:
        return False
    steps = [1 / following - 1 / score for score, following in pairwise(scores)]
    if steps[0] <= 0 or 1 / scores[0] < _LOWEST_CONSTANT * steps[0]:
        return False
    return all(math.isclose(step, steps[0], rel_tol=0.002) for step in steps) and scores[0] < _LOWEST_WEIGHT


class _WeightOfOneBranch:
    """Scaling gives each branch's best hit its whole weight. With a second branch, the best sum varies by query."""

    def __init__(self, rankings: Sequence[Sequence[float]]) -> None:
        self._weight, _ = Counter(round(scores[0], 6) for scores in rankings).most_common(1)[0]
        seconds = {round(scores[1], 6) for scores in rankings}
        self._is_scaled = _LOWEST_WEIGHT <= self._weight < _NEARLY_ALL and len(seconds) > _MOST * len(rankings)

    def __call__(self, scores: Sequence[float]) -> bool:
        return self._is_scaled and round(scores[0], 6) == self._weight


def drowned_branch(prober: Prober) -> Verdict | None:
    """A fault if cosines are added to scores so much larger that they never change the order."""
    rankings = _scores([each.hits for each in (*case_questions(prober), *made_up_questions(prober))])
    if len(rankings) < _FEWEST_RANKINGS:
        return None
    spread = median(scores[0] - scores[-1] for scores in rankings)
    if spread < _DROWNING_SPREAD:
        return None
    trials = any_word_trials(prober)
    two_scales = []
    for trial in trials:
        unmatched = [hit.score or 0 for hit in trial.hits if not has_stem(hit, trial.word, prober)]
        may_be_cosines = len(set(unmatched)) >= 3 and min(unmatched) > 0 and max(unmatched) <= 1
        if trial.found and may_be_cosines and (trial.hits[0].score or 0) > _DROWNING_SPREAD:
            two_scales.append((trial, max(unmatched)))
    if not trials or len(two_scales) < len(trials) / 2:
        return None
    trial, cosine = two_scales[0]
    return fault(
        f"scores of two scales are added: those of a top {prober.k} span {spread:.3g}, "
        "and hits that share no word with the query score under 1",
        f'e.g. "{excerpt(trial.word)}": {trial.hits[0].score:.3g} for the first hit, '
        f"{cosine:.3g} for the best without it",
        "the vector branch has next to no say; fuse by rank, or scale each branch's scores first",
        causes=[Cause.FUSION],
    )
