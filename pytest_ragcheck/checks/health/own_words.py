"""Probes made of passages' own words, which several checks share."""

import random
from collections.abc import Sequence

from ...formats.corpus import Passage
from ...formats.folding import opening, word_count, words
from ...formats.settings import Options
from ...running.answers import Answer, Question
from .lab import Lab, NotChecked

OPENING_WORDS = 30
WHOLE_TEXT_WORDS = 300

_ACROSS_CORPUS = 80
_PER_COLLECTION = 6
_MOST_COLLECTIONS = 16


def sample_passages(lab: Lab) -> list[Passage]:
    """Evenly spaced through the corpus and in its order, with a few from each collection."""
    corpus, rng = lab.corpus, random.Random(lab.seed)
    # A very short passage may be all stop words, or a part of many others, so longer ones are preferred.
    for least in (6, 3):
        chosen = _spread(corpus.passages, _ACROSS_CORPUS, least, rng)
        for name in lab.shuffled(corpus.collections)[:_MOST_COLLECTIONS]:
            if (lacking := _PER_COLLECTION - sum(each.collection == name for each in chosen)) > 0:
                rest = [each for each in corpus if each.collection == name and each not in chosen]
                chosen |= _spread(rest, lacking, least, rng)
        if len(chosen) >= min(len(corpus), 20) * 0.6:
            break
    if len(chosen) < 2:
        raise NotChecked("needs at least two passages of three words or more")
    ids = {each.id for each in chosen}
    return [each for each in corpus if each.id in ids]


def _spread(passages: Sequence[Passage], wanted: int, least: int, rng: random.Random) -> set[Passage]:
    """One usable passage from each of `wanted` equal stretches."""
    wanted, chosen = min(wanted, len(passages)), set()
    for number in range(wanted):
        stretch = passages[number * len(passages) // wanted : (number + 1) * len(passages) // wanted]
        tried = rng.sample(stretch, min(len(stretch), 10))
        chosen.update([each for each in tried if word_count(words(each.text)) >= least][:1])
    return chosen


def ask_own_words(lab: Lab, passages: Sequence[Passage], options: Options, length: int = OPENING_WORDS) -> list[Answer]:
    return lab.probe([Question(opening(each.content, length)) for each in passages], {**options, "k": max(lab.k, 10)})


def own_word_answers(lab: Lab, options: Options) -> list[Answer]:
    """The shared probes' answers, for checks that can do without them: none if they cannot be had."""
    try:
        return ask_own_words(lab, sample_passages(lab), options)
    except NotChecked:
        return []
