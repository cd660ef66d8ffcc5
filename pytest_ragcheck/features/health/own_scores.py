"""What passages score against their own whole text. One model that embedded both gives a cosine of about 1."""

from collections.abc import Sequence
from statistics import median
from typing import NamedTuple

from ...core.corpus import Passage
from ...core.hits import Hit
from ...core.verdicts import Verdict
from .findings import Cause, advice, fault
from .own_words import ask_whole_text, whole_query
from .prober import Prober
from .probes import BRANCH_OWN_SCORES, OWN_SCORES, WHOLE, Target
from .single_words import any_word_trials, is_lexical
from .survey import Trial, survey_of, uses_other_chunking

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


def own_scores(prober: Prober, target: Target = WHOLE) -> list[OwnScore]:
    """The own scores of a few passages at random, and of a few suspects; none unless they may be cosines."""
    if target.name and not target.carried:
        allowance = prober.allowances[BRANCH_OWN_SCORES] // sum(
            branch.is_vector(name) for name, branch in prober.branches.items()
        )
        return prober.shared(f"own scores of {target}", allowance, lambda: _own_scores(prober, target))
    if target.carried:
        # The whole retriever's probes carry the branch, so it spends only what they left.
        return _own_scores(prober, target)
    return prober.shared(OWN_SCORES, prober.allowances[OWN_SCORES], lambda: _own_scores(prober, target))


def other_model(prober: Prober, target: Target) -> Verdict | None:
    """A finding if all passages, or some, score too low for one model to have embedded them and the query."""
    is_vector = target.branch.is_vector(target.name)
    if target.name and not is_vector:
        return None
    scores = own_scores(prober, target)
    at_random = [own.score for own in scores if not own.suspect]
    if len(at_random) < _SEVERAL:
        return None
    finding = _some_score_low(target, scores)
    if finding is None:
        finding = _most_score_low(target, scores, median(at_random))
    if finding is None or is_vector:
        return finding
    # A search by words may have scores that only look like cosines.
    if is_lexical(any_word_trials(prober), prober):
        return None
    return finding


def _own_scores(prober: Prober, target: Target) -> list[OwnScore]:
    # A hit's text, or a passage of another chunking, is not what was embedded.
    if prober.dataset.corpus is None or uses_other_chunking(prober):
        return []
    trials = survey_of(prober, target)
    opening_scores = [trial.opening_score for trial in trials if trial.opening_score is not None]
    if not _may_be_cosines(opening_scores):
        return []
    number = _number_at_random(prober.log.room)
    at_random = trials[:number]
    suspects = _lowest_scoring(trials[number:], number)
    chosen = {trial.passage: trial for trial in [*at_random, *suspects]}

    scores = []
    for passage, hits in ask_whole_text(prober, list(chosen), target).items():
        score = _score_of(passage, hits)
        if score is not None:
            trial = chosen[passage]
            scores.append(OwnScore(trial, _as_cosine(score), suspect=trial not in at_random))
    if any(own.score > _HIGHEST_COSINE for own in scores):
        return []
    return scores


def _number_at_random(room: int) -> int:
    """Half of the room is left for the suspects, unless too few passages would then be taken at random."""
    if room >= _PASSAGES:
        return min(room // 2, _PASSAGES)
    return min(room, _PASSAGES // 2)


def _lowest_scoring(trials: Sequence[Trial], number: int) -> list[Trial]:
    """Of the passages that were found, those that scored lowest against their first words."""
    found = [trial for trial in trials if trial.rank]
    found.sort(key=lambda trial: trial.opening_score or 0)
    return found[:number]


def _score_of(passage: Passage, hits: Sequence[Hit]) -> float | None:
    for hit in hits:
        if hit.id == passage.id and hit.score is not None:
            return hit.score
    return None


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


def _probe_form(passage: Passage) -> tuple[bool, bool]:
    """Whether the passage's probe adds a title to its text, and whether that probe contains all of the text."""
    return passage.content != passage.text, len(whole_query(passage).split()) >= len(passage.content.split())


def _some_score_low(target: Target, scores: Sequence[OwnScore]) -> Verdict | None:
    """A fault if several passages score 1, and several like them far less."""
    exact = [own for own in scores if own.score >= _EXACT]
    # A title that was not embedded, or a text longer than the probe, is reason enough for a lower score.
    forms = {_probe_form(own.trial.passage) for own in exact}
    low = []
    for own in scores:
        if own.score < _FAR_FROM_EXACT and _probe_form(own.trial.passage) in forms:
            low.append(own)
    if len(exact) < _SEVERAL or len(low) < _SEVERAL:
        return None
    return fault(
        f"{target} scores some passages 1 against their own whole text, and {len(low)} of {len(scores)} far less",
        _example(scores),
        "a part of the index was embedded by another model, or from another text; embed all of it again",
        causes=[Cause.OTHER_MODEL, Cause.STALE_TEXT],
    )


def _most_score_low(target: Target, scores: Sequence[OwnScore], typical: float) -> Verdict | None:
    """A fault if the typical score is far under 1. In a vector branch, a smaller gap gets advice."""
    lines = [
        f"{target} scores a passage about {typical:.2f} against its own whole text (one model gives about 1)",
        _example(scores),
        "if these are cosines, queries and passages have different models, or the vectors are quantized too far",
    ]
    if typical < _WRONG:
        return fault(*lines, causes=[Cause.OTHER_MODEL, Cause.APPROXIMATE_INDEX])
    if typical < _DOUBTFUL and target.branch.is_vector(target.name):
        return advice(*lines)
    return None


def _example(scores: Sequence[OwnScore]) -> str:
    lowest = min(scores, key=lambda own: own.score)
    return f"e.g. {lowest.trial.passage.id} has a cosine of about {lowest.score:.2f}"
