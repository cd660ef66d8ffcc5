"""Queries made of a gold entry's own words, which any index that holds it should answer."""

from collections.abc import Sequence

from ...gold.matching import find
from ...model.corpus import Corpus, Passage
from ...model.gold import Gold
from ...model.hits import Hit
from ...text.folding import opening, word_count, words
from ..health.probes import OWN_WORDS, WHOLE_TEXT, ProbeKind
from ..health.recognizing import OPENING_WORDS, is_that_passage
from .in_hits import part_among

# A shorter quote, such as "within 30 days", need not find its passage.
_FEWEST_WORDS_OF_QUOTE = 8
_MOST_WORDS = 200
# One passage of a document, or one alternative, may be lost while the others are indexed.
_MOST_TEXTS = 2


def own_queries(entry: Gold, passages: Sequence[Passage]) -> list[tuple[str, ProbeKind]]:
    """Short queries and then, for models that need it, a long one. None if the entry's words are not known."""
    texts = []
    for leaf in entry.leaves():
        if leaf.quote and word_count(words(leaf.quote)) >= _FEWEST_WORDS_OF_QUOTE:
            texts.append(leaf.quote)
    longest_first = sorted(passages, key=lambda passage: -len(passage.text))
    texts += [passage.content for passage in longest_first[:_MOST_TEXTS] if words(passage.content)]
    queries = {}
    for text in texts[:_MOST_TEXTS]:
        queries[opening(text, OPENING_WORDS)] = OWN_WORDS
    if texts:
        queries.setdefault(opening(max(texts, key=len), _MOST_WORDS), WHOLE_TEXT)
    return list(queries.items())


def returns_it(hits: Sequence[Hit], entry: Gold, passages: Sequence[Passage], corpus: Corpus | None) -> bool:
    """Whether the hits have the entry, one of its passages, or a part of its quote."""
    if find(entry, hits, corpus).rank is not None:
        return True
    by_id = {passage.id: passage for passage in passages}
    if any(hit.id in by_id and is_that_passage(hit, by_id[hit.id]) for hit in hits):
        return True
    return any(part_among(hits, leaf, passages, corpus) for leaf in entry.leaves())
