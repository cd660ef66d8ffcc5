"""What probes are made of: a sample of the passages, and the queries that should find each one.

`--rag-why` asks for a missed passage by the same queries.
"""

import math
import random
from collections import Counter
from collections.abc import Sequence

from ...core.corpus import Corpus, Passage
from ...core.hits import Hit
from ...core.verdicts import NotChecked
from ...core.words import Words, opening, word_count, words
from .probes import OWN_WORDS, WHOLE_TEXT, ProbeKind

OPENING_WORDS = 30
_WHOLE_TEXT_WORDS = 300

# Among the first so many passages of a sample, each of some collections gets a few places.
_FIRST = 80
_PER_COLLECTION = 6
_MOST_COLLECTIONS = 16
# A very short passage may be all stop words, so it is taken only if there are too few longer ones.
_PREFERRED_WORDS = 6
_FEWEST_WORDS = 3
_SMALL_SAMPLE = 20
# Steps of this length round a circle leave even gaps, however many are taken.
_GOLDEN_STEP = (math.sqrt(5) - 1) / 2

_WORDS_IN_A_RUN = 7
_SAME_WORDS = 0.8


def whole_text(text: str) -> str:
    """The text, up to a length that engines take."""
    return opening(text, _WHOLE_TEXT_WORDS)


def few_words(text: str, number: int = 4) -> str:
    """The longest few of the text's first words, which tend to be its rarest."""
    first = opening(text, OPENING_WORDS).split()
    longest = sorted(first, key=len)[-number:]
    return " ".join(word for word in dict.fromkeys(first) if word in longest)


def ways_to_ask(text: str) -> dict[str, ProbeKind]:
    """Queries that should each find the text. A text is not called missing until all of them have failed."""
    queries = {opening(text, OPENING_WORDS): OWN_WORDS}
    queries.setdefault(whole_text(text), WHOLE_TEXT)
    queries.setdefault(few_words(text), OWN_WORDS)
    return queries


def sample_passages(corpus: Corpus, most: int, seed: int) -> list[Passage]:
    """Any first part of the sample is spread evenly through the corpus. Small collections get a few places early on."""
    rng = random.Random(seed)
    start = rng.random()
    most = max(most, _FIRST)
    fewest_words = _PREFERRED_WORDS
    spread = _spread(corpus.passages, most, fewest_words, start)
    if len(spread) <= min(len(corpus), _SMALL_SAMPLE) / 2:
        fewest_words = _FEWEST_WORDS
        spread = _spread(corpus.passages, most, fewest_words, start)
    if len(spread) < 2:
        raise NotChecked("needs at least two passages of three words or more")

    first = spread[:_SMALL_SAMPLE]
    taken = Counter(passage.collection for passage in spread[:_FIRST])
    for name in rng.sample(corpus.collections, min(len(corpus.collections), _MOST_COLLECTIONS)):
        if taken[name] < _PER_COLLECTION:
            members = [passage for passage in corpus if passage.collection == name]
            first += _spread(members, _PER_COLLECTION, fewest_words, start)
    return list(dict.fromkeys([*first, *spread]))


def is_usable(text: str, fewest_words: int = _PREFERRED_WORDS) -> bool:
    """Whether a text has words enough to be found by."""
    return word_count(words(text)) >= fewest_words


def is_that_passage(hit: Hit, passage: Passage) -> bool:
    """Whether a hit with the passage's id contains little else. Another chunking may be numbered just as ours is."""
    if not hit.text or hit.text in (passage.text, passage.content):
        return True
    given = set(words(hit.text))
    stored = set(words(passage.content))
    return len(given & stored) >= _SAME_WORDS * len(given)


def runs_of(some_words: Words, length: int = _WORDS_IN_A_RUN) -> set[Words]:
    """Each run of words that is too long for two texts to share by chance."""
    return {some_words[start : start + length] for start in range(len(some_words) - length + 1)}


def _spread(passages: Sequence[Passage], wanted: int, fewest_words: int, start: float) -> list[Passage]:
    chosen: list[Passage] = []
    tried = set()
    # Three times as many steps as there are passages reach every one.
    for step in range(min(3 * len(passages), 10 * wanted)):
        position = int((start + step * _GOLDEN_STEP) % 1 * len(passages))
        if position not in tried and is_usable(passages[position].text, fewest_words):
            chosen.append(passages[position])
            if len(chosen) == wanted:
                break
        tried.add(position)
    return chosen
