"""Probes made of passages' own words, which several checks share."""

import random
from collections.abc import Sequence

from ...model.corpus import Passage
from ...model.requests import Request, Response
from ...model.verdicts import NotChecked
from ...settings.values import Options
from ...text.folding import opening, word_count, words
from .inspection import Inspection

OPENING_WORDS = 30
WHOLE_TEXT_WORDS = 300
TINY_CORPUS = 40

_ACROSS_CORPUS = 80
_PER_COLLECTION = 6
_MOST_COLLECTIONS = 16
_MOST_DECOYS = 4
# A passage meets a decoy only if it has this many words that the decoy's passage lacks.
_CLEAR_LEAD = 5


def sample_passages(inspection: Inspection) -> list[Passage]:
    """Evenly spaced through the corpus and in its order, with a few from each collection."""
    corpus, rng = inspection.corpus, random.Random(inspection.seed)
    # A very short passage may be all stop words, or a part of many others, so longer ones are preferred.
    for least in (6, 3):
        chosen = _spread(corpus.passages, _ACROSS_CORPUS, least, rng)
        for name in inspection.shuffled(corpus.collections)[:_MOST_COLLECTIONS]:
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


def ask_own_words(
    inspection: Inspection,
    passages: Sequence[Passage],
    options: Options,
    length: int = OPENING_WORDS,
    decoys: bool = True,
) -> list[Response]:
    corpus = inspection.corpus.passages
    queries = [opening(each.content, length) for each in passages]
    if decoys and len(corpus) < TINY_CORPUS:
        queries = [
            " ".join([query, *_decoys(each, query, corpus)]) for each, query in zip(passages, queries, strict=True)
        ]
    return inspection.probe(list(map(Request, queries)), {**options, "k": max(inspection.k, 10)})


def _decoys(passage: Passage, query: str, corpus: Sequence[Passage]) -> list[str]:
    """One word from each of a few other passages.

    A dead index may still return only the passages that match, in storage order. In a tiny corpus a passage can be the
    one match for its words, so rivals are brought in, each of which a sound ranking puts far below it.
    """
    own, position, found = set(words(query)), corpus.index(passage), []
    for other in (*reversed(corpus[:position]), *reversed(corpus[position + 1 :])):
        theirs = set(words(other.content))
        if theirs - own and word_count(own - theirs) >= _CLEAR_LEAD:
            found.append(max(sorted(theirs - own), key=len))
    return found[: min(_MOST_DECOYS, int(word_count(own)) // 2)]


def own_word_responses(inspection: Inspection, options: Options) -> list[Response]:
    """The shared probes' answers, for checks that can do without them: none if they cannot be had."""
    try:
        return ask_own_words(inspection, sample_passages(inspection), options)
    except NotChecked:
        return []
