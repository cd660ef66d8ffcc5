"""Queries embedded by another model than the passages. Related models still find a passage, but with a low cosine."""

from collections.abc import Sequence
from statistics import median

from ...model.branches import Branch
from ...model.corpus import Passage
from ...model.verdicts import Verdict
from .findings import advice, fault
from .inspection import Inspection
from .own_words import ask_whole_text

_PASSAGES = 8
# One model gives a text a cosine of 1 with itself, or somewhat less if it has a prompt for queries.
_DOUBTFUL = 0.8
_WRONG = 0.6
# Scores under this are not cosines, but reciprocal ranks or the like.
_OTHER_SCALE = 0.1
# Rounding can put a cosine a little over 1.
_HIGHEST_COSINE = 1.001
_FEWEST_DISTINCT_SCORES = 3


def other_model(inspection: Inspection, target: str, passages: Sequence[Passage], branch: Branch) -> Verdict | None:
    """A finding if passages score too low against their own text for one model to have embedded both."""
    is_vector = branch.is_vector(target)
    if not is_vector and inspection.branches:
        return None
    scores = _own_scores(inspection, passages, branch)
    if not _may_be_cosines(list(scores.values())):
        return None
    typical = median(scores.values())
    if is_vector:
        lowest_sound = _DOUBTFUL
    else:
        lowest_sound = _WRONG
    if not _OTHER_SCALE < typical < lowest_sound:
        return None

    lowest_id = min(scores, key=lambda id: scores[id])
    lines = [
        f"{target} scores a passage about {typical:.2f} against its own whole text (one model gives a cosine near 1)",
        f"e.g. {lowest_id} scores {scores[lowest_id]:.2f}",
        "if these scores are cosines, check that queries and passages are embedded by the same model",
    ]
    if is_vector and typical < _WRONG:
        return fault(*lines)
    return advice(*lines)


def _own_scores(inspection: Inspection, passages: Sequence[Passage], branch: Branch) -> dict[str, float]:
    """By id, what a few of the passages score when the query is their whole text."""
    chosen = inspection.shuffled(passages, lambda passage: passage.id)[:_PASSAGES]
    scores = {}
    for passage, response in ask_whole_text(inspection, chosen, branch.options, decoys=False).items():
        for hit in response.hits:
            if hit.id == passage.id and hit.score:
                scores[hit.id] = hit.score
    return scores


def _may_be_cosines(scores: Sequence[float]) -> bool:
    # A score that is the same for every passage comes from a rank or a weight.
    distinct = {round(score, 3) for score in scores}
    if len(distinct) < max(_FEWEST_DISTINCT_SCORES, len(scores) / 2):
        return False
    return max(scores) <= _HIGHEST_COSINE
