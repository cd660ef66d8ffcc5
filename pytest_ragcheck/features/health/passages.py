"""The passages that probes are made of: sampling them from a corpus, and recognizing one among the hits.

A retriever may chunk the corpus in its own way, so a passage is recognized by its words as well as by its id.
"""

import math
import random
from collections import Counter
from collections.abc import Sequence

from ...core.corpus import Corpus, Passage
from ...core.hits import Hit
from ...core.verdicts import NotChecked
from ...core.words import Words, opening, word_count, words

FIRST_SPREAD = 80

_PER_COLLECTION = 6
_MOST_COLLECTIONS = 16
# A very short passage may be all stop words, or a part of many others, so longer ones are preferred.
_PREFERRED_WORDS = 6
_FEWEST_WORDS = 3
# Shorter passages are let in if the longer ones fill less than this share of a small sample.
_SMALL_SAMPLE = 20
_ENOUGH_OF_SAMPLE = 0.6
_TRIES_PER_PASSAGE = 10
# Steps of this length round a circle leave even gaps, however many are taken.
_GOLDEN_STEP = (math.sqrt(5) - 1) / 2

OPENING_WORDS = 30
# A hit is a piece of a passage if its last words are in it.
_FEWEST_WORDS_OF_PIECE = 3
_LAST_WORDS_OF_PIECE = 10
_WORDS_IN_A_RUN = 7
_SAME_WORDS = 0.8


def sample_passages(corpus: Corpus, most: int, seed: int) -> list[Passage]:
    """Any first part of the sample is spread evenly through the corpus. Small collections get a few places early on."""
    rng = random.Random(seed)
    start = rng.random()
    most = max(most, FIRST_SPREAD)
    fewest_words = _PREFERRED_WORDS
    spread = _spread(corpus.passages, most, fewest_words, start)
    if len(spread) < min(len(corpus), _SMALL_SAMPLE) * _ENOUGH_OF_SAMPLE:
        fewest_words = _FEWEST_WORDS
        spread = _spread(corpus.passages, most, fewest_words, start)
    if len(spread) < 2:
        raise NotChecked("needs at least two passages of three words or more")

    first = spread[:_SMALL_SAMPLE]
    taken = Counter(passage.collection for passage in spread[:FIRST_SPREAD])
    for name in rng.sample(corpus.collections, min(len(corpus.collections), _MOST_COLLECTIONS)):
        if taken[name] < _PER_COLLECTION:
            members = [passage for passage in corpus if passage.collection == name]
            first += _spread(members, _PER_COLLECTION, fewest_words, start)
    return list(dict.fromkeys([*first, *spread]))


def is_usable(passage: Passage, fewest_words: int = _PREFERRED_WORDS) -> bool:
    """Whether a passage has words enough to be found by."""
    return word_count(words(passage.text)) >= fewest_words


def rank_of(passage: Passage, hits: Sequence[Hit], corpus: Corpus) -> int | None:
    """The rank of the passage, a duplicate of it, or a piece of it from another chunking; None if no hit is one."""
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
    """Whether a hit with the passage's id contains little else. Another chunking may be numbered just as ours is."""
    if not hit.text or hit.text in (passage.text, passage.content):
        return True
    given = set(words(hit.text))
    stored = set(words(passage.content))
    return len(given & stored) >= _SAME_WORDS * len(given)


def runs_of(some_words: Words) -> set[Words]:
    """Each run of words that is too long for two texts to share by chance."""
    return {some_words[start : start + _WORDS_IN_A_RUN] for start in range(len(some_words) - _WORDS_IN_A_RUN + 1)}


def _spread(passages: Sequence[Passage], wanted: int, fewest_words: int, start: float) -> list[Passage]:
    chosen: list[Passage] = []
    tried = set()
    # Three times as many steps as there are passages reach every one.
    for step in range(min(3 * len(passages), _TRIES_PER_PASSAGE * wanted)):
        position = int((start + step * _GOLDEN_STEP) % 1 * len(passages))
        if position not in tried and is_usable(passages[position], fewest_words):
            chosen.append(passages[position])
            if len(chosen) == wanted:
                break
        tried.add(position)
    return chosen


def _is_piece(hit_words: Words, own_words: Words) -> bool:
    if len(hit_words) < _FEWEST_WORDS_OF_PIECE:
        return False
    ending = " ".join(hit_words[-_LAST_WORDS_OF_PIECE:])
    return ending in " ".join(own_words)
