"""The passages that probes are made of."""

import math
import random
from collections import Counter
from collections.abc import Sequence

from ...core.corpus import Corpus, Passage
from ...core.verdicts import NotChecked
from ...core.words import word_count, words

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
