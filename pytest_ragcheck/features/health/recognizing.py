"""Telling a passage among the hits that its own words returned."""

from collections.abc import Sequence

from ...core.corpus import Corpus, Passage
from ...core.hits import Hit
from ...core.words import Words, opening, words

OPENING_WORDS = 30
# A hit is a piece of a passage if its last words are in it.
_FEWEST_WORDS_OF_PIECE = 3
_LAST_WORDS_OF_PIECE = 10
_RUN = 7
_SAME_WORDS = 0.8


def rank_of(passage: Passage, hits: Sequence[Hit], corpus: Corpus) -> int | None:
    """Where the passage stands, or a duplicate of it, or a piece of it if the retriever chunks in its own way."""
    own_words = words(passage.content)
    own_opening = " ".join(words(opening(passage.text, OPENING_WORDS)))
    for rank, hit in enumerate(hits, 1):
        if passage.id in (hit.id, hit.doc) or hit.id == passage.doc:
            return rank
        stored = corpus.by_id.get(hit.id)
        if stored is not None and is_that_passage(hit, stored):
            hit_words = words(stored.content)
        else:
            hit_words = words(hit.text or "")
            if _is_piece(hit_words, own_words) or not runs_of(hit_words).isdisjoint(runs_of(own_words)):
                return rank
        if own_opening in " ".join(hit_words) or set(hit_words) == set(own_words):
            return rank
    return None


def is_that_passage(hit: Hit, passage: Passage) -> bool:
    """Whether a hit with the passage's id holds little else. Another chunking may be numbered just as ours is."""
    if not hit.text or hit.text in (passage.text, passage.content):
        return True
    given = set(words(hit.text))
    stored = set(words(passage.content))
    return len(given & stored) >= _SAME_WORDS * len(given)


def runs_of(some_words: Words) -> set[Words]:
    """Each run of words that is too long for two texts to share by chance."""
    return {some_words[start : start + _RUN] for start in range(len(some_words) - _RUN + 1)}


def _is_piece(hit_words: Words, own_words: Words) -> bool:
    if len(hit_words) < _FEWEST_WORDS_OF_PIECE:
        return False
    ending = " ".join(hit_words[-_LAST_WORDS_OF_PIECE:])
    return ending in " ".join(own_words)
