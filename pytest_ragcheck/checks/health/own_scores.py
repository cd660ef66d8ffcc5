"""What passages score against their own whole text. One model that embedded both gives a cosine of about 1."""

from collections.abc import Sequence
from statistics import median
from typing import NamedTuple

from ...model.causes import Cause
from ...model.corpus import Passage
from ...model.verdicts import Verdict
from .budget import BRANCH_OWN_SCORES, OWN_SCORES
from .findings import advice, fault
from .inspection import Inspection
from .own_words import ask_whole_text, whole_query
from .single_words import any_word_trials, goes_by_words
from .survey import Trial, chunks_its_own_way, survey
from .targets import WHOLE, Target

_PASSAGES = 8
# A prompt for queries, or a heading that was embedded with each passage, lowers the cosine somewhat.
_DOUBTFUL = 0.8
_WRONG = 0.65
_EXACT = 0.99
_FAR_FROM_EXACT = 0.85
# Scores under this are not cosines, but reciprocal ranks or the like.
_OTHER_SCALE = 0.1
# Rounding can put a cosine a little over 1.
_HIGHEST_COSINE = 1.001
_SEVERAL = 3


class OwnScore(NamedTuple):
    """A passage's score against its whole text. It is a `suspect` if its first words scored among the lowest."""

    trial: Trial
    score: float
    suspect: bool

    @property
    def opening(self) -> float | None:
        """Its score against its first words, on the same scale."""
        if self.trial.opening_score is None:
            return None
        return _as_cosine(self.trial.opening_score)


def own_scores(inspection: Inspection, target: Target = WHOLE) -> list[OwnScore]:
    """Those of a few passages at random, and of a few suspects; none unless the scores may be cosines."""
    if target.name and not target.carried:
        allowance = inspection.allowances[BRANCH_OWN_SCORES] // sum(
            branch.is_vector(name) for name, branch in inspection.branches.items()
        )
        return inspection.shared(f"own scores of {target}", allowance, lambda: _own_scores(inspection, target))
    if target.carried:
        # The whole retriever's probes carry the branch, so it spends only what they left.
        return _own_scores(inspection, target)
    return inspection.shared(OWN_SCORES, inspection.allowances[OWN_SCORES], lambda: _own_scores(inspection, target))


def _own_scores(inspection: Inspection, target: Target) -> list[OwnScore]:
    # A hit's text, or a passage of another chunking, is not what was embedded.
    if inspection.dataset.corpus is None or chunks_its_own_way(inspection):
        return []
    trials = survey(inspection, target)
    scored = [trial for trial in trials if trial.opening_score is not None]
    if not _may_be_cosines([trial.opening_score or 0 for trial in scored]):
        return []
    each = min(_PASSAGES, max(inspection.log.room // 2, min(inspection.log.room, _PASSAGES // 2)))
    at_random = trials[:each]
    suspects = [trial for trial in trials[each:] if trial.rank]
    suspects.sort(key=lambda trial: trial.opening_score or 0)
    chosen = {trial.passage: trial for trial in [*at_random, *suspects[:each]]}
    scores = []
    for passage, hits in ask_whole_text(inspection, list(chosen), target).items():
        for hit in hits:
            if hit.id == passage.id and hit.score is not None:
                scores.append(OwnScore(chosen[passage], _as_cosine(hit.score), chosen[passage] not in at_random))
                break
    if any(own.score > _HIGHEST_COSINE for own in scores):
        return []
    return scores


def _as_cosine(score: float) -> float:
    """A score of 0 or less is taken for a negated distance. Halving suits a squared one, and errs high for others."""
    if score <= _HIGHEST_COSINE - 1:
        return 1 + score / 2
    return score


def _may_be_cosines(scores: Sequence[float]) -> bool:
    # A score that is the same for many passages comes from a rank or a weight.
    distinct = {round(score, 4) for score in scores}
    if len(distinct) < max(_SEVERAL, len(scores) / 2):
        return False
    if max(scores) <= _HIGHEST_COSINE - 1:
        return min(scores) > -2
    return max(scores) <= _HIGHEST_COSINE and median(scores) > _OTHER_SCALE


def _shape(passage: Passage) -> tuple[bool, bool]:
    """Whether its probe has a title that its text lacks, and whether that probe holds all of the text."""
    return passage.content != passage.text, len(whole_query(passage).split()) >= len(passage.content.split())


def other_model(inspection: Inspection, target: Target) -> Verdict | None:
    """A finding if all passages, or some, score too low for one model to have embedded them and the query."""
    is_vector = target.branch.is_vector(target.name)
    if target.name and not is_vector:
        return None
    scores = own_scores(inspection, target)
    at_random = [own.score for own in scores if not own.suspect]
    if len(at_random) < _SEVERAL:
        return None
    typical = median(at_random)
    lowest = min(scores, key=lambda own: own.score)
    example = f"e.g. {lowest.trial.passage.id} has a cosine of about {lowest.score:.2f}"
    exact = [own for own in scores if own.score >= _EXACT]
    # A title that was not embedded, or a text longer than the probe, is reason enough for a lower score.
    shapes = {_shape(own.trial.passage) for own in exact}
    low = [own for own in scores if own.score < _FAR_FROM_EXACT and _shape(own.trial.passage) in shapes]
    if len(exact) >= _SEVERAL and len(low) >= _SEVERAL:
        lines = [
            f"{target} scores some passages 1 against their own whole text, and {len(low)} of {len(scores)} far less",
            example,
            "a part of the index was embedded by another model, or from another text; embed all of it again",
        ]
        causes = [Cause.OTHER_MODEL, Cause.STALE_TEXT]
    elif typical < _WRONG or (is_vector and typical < _DOUBTFUL):
        lines = [
            f"{target} scores a passage about {typical:.2f} against its own whole text (one model gives about 1)",
            example,
            "if these are cosines, queries and passages have different models, or the vectors are quantized too far",
        ]
        causes = [Cause.OTHER_MODEL, Cause.APPROXIMATE_INDEX]
        if typical >= _WRONG:
            return advice(*lines)
    else:
        return None
    if not is_vector and goes_by_words(any_word_trials(inspection), inspection):
        return None
    return fault(*lines, causes=causes)
