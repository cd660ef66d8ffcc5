"""Telling a passage among the hits that its own words returned."""

from collections.abc import Sequence

from ...model.corpus import Corpus, Passage
from ...model.hits import Hit
from ...text.folding import Words, opening, words

OPENING_WORDS = 30
# A hit is a piece of a passage if its last words are in it.
_FEWEST_WORDS_OF_PIECE = 3
_LAST_WORDS_OF_PIECE = 10


def rank_of(passage: Passage, hits: Sequence[Hit], corpus: Corpus) -> int | None:
    """Where the passage stands, or a duplicate of it, or a piece of it if the retriever chunks in its own way."""
    own_words = words(passage.content)
    own_opening = " ".join(words(opening(passage.text, OPENING_WORDS)))
    for rank, hit in enumerate(hits, 1):
        if passage.id in (hit.id, hit.doc) or hit.id == passage.doc:
            return rank
        in_corpus = hit.id in corpus.by_id
        if in_corpus:
            hit_words = words(corpus.by_id[hit.id].content)
        else:
            hit_words = words(hit.text or "")
        is_duplicate = own_opening in " ".join(hit_words) or set(hit_words) == set(own_words)
        if is_duplicate:
            return rank
        if not in_corpus and _is_piece(hit_words, own_words):
            return rank
    return None


def _is_piece(hit_words: Words, own_words: Words) -> bool:
    if len(hit_words) < _FEWEST_WORDS_OF_PIECE:
        return False
    ending = " ".join(hit_words[-_LAST_WORDS_OF_PIECE:])
    return ending in " ".join(own_words)
