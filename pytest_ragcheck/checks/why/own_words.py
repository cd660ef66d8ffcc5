"""Queries made of a gold entry's own words, which any index that holds it should answer."""

from collections.abc import Sequence

from ...model.corpus import Passage
from ...model.gold import Gold
from ...model.hits import Hit
from ...running.results import Result, completed
from ...scoring.matching import find
from ...text.folding import opening, word_count, words
from ..health.probes import OWN_WORDS, WHOLE_TEXT, ProbeKind
from ..health.recognizing import OPENING_WORDS, is_that_passage
from .in_hits import part_among

# A shorter quote, such as "within 30 days", need not find its passage.
_FEWEST_WORDS_OF_QUOTE = 8
_MOST_WORDS = 200


def own_queries(entry: Gold, passages: Sequence[Passage]) -> list[tuple[str, ProbeKind]]:
    """A short query and then, for models that need it, a long one. None if the entry's words are not known."""
    texts = []
    for leaf in entry.leaves():
        if leaf.quote and word_count(words(leaf.quote)) >= _FEWEST_WORDS_OF_QUOTE:
            texts.append(leaf.quote)
    if passages:
        texts.append(max(passages, key=lambda passage: len(passage.text)).content)
    texts = [text for text in texts if words(text)]
    if not texts:
        return []
    short = opening(texts[0], OPENING_WORDS)
    long = opening(texts[-1], _MOST_WORDS)
    if long == short:
        return [(short, OWN_WORDS)]
    return [(short, OWN_WORDS), (long, WHOLE_TEXT)]


def returns_it(hits: Sequence[Hit], entry: Gold, passages: Sequence[Passage], result: Result) -> bool:
    """Whether the hits have the entry, one of its passages, or a part of its quote."""
    corpus = result.corpus
    hits = completed(hits, corpus, result.case)
    if find(entry, hits, corpus).rank is not None:
        return True
    by_id = {passage.id: passage for passage in passages}
    if any(hit.id in by_id and is_that_passage(hit, by_id[hit.id]) for hit in hits):
        return True
    return any(part_among(hits, leaf, passages, corpus) for leaf in entry.leaves())
