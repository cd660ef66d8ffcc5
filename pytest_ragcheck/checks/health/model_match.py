"""Queries embedded by another model than the passages. Related models still find a passage, but with a low cosine."""

from collections.abc import Sequence
from statistics import median

from ...model.branches import Branch
from ...model.corpus import Passage
from ...model.verdicts import Verdict
from .findings import advice, fault
from .inspection import Inspection
from .own_words import WHOLE_TEXT_WORDS, ask_own_words

_PASSAGES = 8
# One model gives a text a cosine of 1 with itself, or somewhat less if it has a prompt for queries.
_DOUBTFUL, _WRONG = 0.8, 0.6
# Scores under this are not cosines, but reciprocal ranks or the like.
_OTHER_SCALE = 0.1


def other_model(inspection: Inspection, target: str, passages: Sequence[Passage], branch: Branch) -> Verdict | None:
    is_vector = branch.is_vector(target)
    if not is_vector and inspection.branches:
        return None
    chosen = inspection.shuffled(passages, lambda each: each.id)[:_PASSAGES]
    responses = zip(
        chosen, ask_own_words(inspection, chosen, branch.options, WHOLE_TEXT_WORDS, decoys=False), strict=True
    )
    own = {
        hit.id: hit.score for each, response in responses for hit in response.hits if hit.id == each.id and hit.score
    }
    # A score that is the same for every passage comes from a rank or a weight.
    if len({round(score, 3) for score in own.values()}) < max(3, len(own) / 2) or max(own.values()) > 1.001:
        return None
    typical = median(own.values())
    if not _OTHER_SCALE < typical < (_DOUBTFUL if is_vector else _WRONG):
        return None
    id = min(own, key=own.__getitem__)
    return (fault if is_vector and typical < _WRONG else advice)(
        f"{target} scores a passage about {typical:.2f} against its own whole text (one model gives a cosine near 1)",
        f"e.g. {id} scores {own[id]:.2f}",
        "if these scores are cosines, check that queries and passages are embedded by the same model",
    )
