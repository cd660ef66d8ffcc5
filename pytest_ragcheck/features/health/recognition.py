"""Recognizing, among a probe's hits, the passage that the probe was made of.

A retriever may chunk the corpus in its own way, and a catalogue has many passages that are nearly alike. So a hit
counts if it is the passage, a piece of it, or another text that has what the query took from it.
"""

import math
from collections.abc import Sequence
from itertools import pairwise

from ...core.corpus import Passage
from ...core.hits import Hit
from ...core.words import Words, words
from .passages import is_that_passage, runs_of
from .prober import Prober

# A hit is as good as the passage if it has this share of the query's words, each weighed by how rare it is.
_AS_GOOD = 0.8
# A stemmer leaves at least about this much of a word.
STEM = 4
_FEWEST_WORDS_OF_PIECE = 3
_FEWEST_TO_SHOW_A_SHAPE = 4


def rank_of(prober: Prober, passage: Passage, query: str, hits: Sequence[Hit]) -> int | None:
    """The rank of the first hit that answers the query as the passage does; None if none does."""
    if hits and _has_id_of(hits[0], passage):
        return 1
    own = words(passage.content)
    weights = {}
    for word in set(words(query)).intersection(own):
        weights[word] = math.log((len(prober.passages) + 1) / max(1, prober.bm25.passages_with(word)))
    for rank, hit in enumerate(hits, 1):
        if _has_id_of(hit, passage):
            return rank
        stored = stored_passage(prober, hit)
        given = words(stored.content if stored else hit.text or "")
        if stored is None and _is_piece(given, own):
            return rank
        if weights and _share_of(weights, given) >= _AS_GOOD:
            return rank
    return None


def stored_passage(prober: Prober, hit: Hit) -> Passage | None:
    """The passage of the corpus that the hit is, by its id and its text."""
    passage = prober.passages.by_id.get(hit.id)
    if passage is not None and is_that_passage(hit, passage):
        return passage
    return None


def best_first(hits: Sequence[Hit]) -> Sequence[Hit]:
    """The hits as they are, unless they were arranged for a prompt."""
    if has_best_at_both_ends(scores_of(hits)):
        return sorted(hits, key=lambda hit: -(hit.score or 0))
    return hits


def scores_of(hits: Sequence[Hit]) -> list[float]:
    """The scores of those hits that have one."""
    return [hit.score for hit in hits if hit.score is not None]


def has_best_at_both_ends(scores: Sequence[float]) -> bool:
    """Whether hits were dealt to the two ends in turn, so that a long prompt has the worst in its middle."""
    if len(scores) < _FEWEST_TO_SHOW_A_SHAPE or max(scores) == min(scores):
        return False
    for ordered in (scores, scores[::-1]):
        in_turn = []
        for front, back in zip(ordered, reversed(ordered), strict=True):
            in_turn += [front, back]
        if all(first >= second for first, second in pairwise(in_turn[: len(scores)])):
            return True
    return False


def _has_id_of(hit: Hit, passage: Passage) -> bool:
    return passage.id in (hit.id, hit.doc) or hit.id == passage.doc


def _is_piece(given: Words, own: Words) -> bool:
    if len(given) >= _FEWEST_WORDS_OF_PIECE and " ".join(given) in " ".join(own):
        return True
    return not runs_of(given).isdisjoint(runs_of(own))


def _share_of(weights: dict[str, float], given: Words) -> float:
    if len(weights) == 1:
        # A stemmer may fill the answer to one word with its other forms.
        (word,) = weights
        stem = word[: max(STEM, len(word) - STEM - 1)]
        return any(each.startswith(stem) for each in given)
    return sum(weights[word] for word in weights.keys() & given) / sum(weights.values())
