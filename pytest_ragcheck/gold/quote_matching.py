"""Hits set against a quote."""

from collections.abc import Sequence

from ..model.corpus import Corpus, Passage
from ..model.hits import Hit
from .chunks import Chunk
from .folded import Folded, fold
from .matching import Finding, earliest
from .overlap import overlaps
from .pieces import join
from .quotes import Leeway, holds_whole, is_long
from .text_search import text_search_of


def quote_finding(quote: str, hits: Sequence[Hit | Passage], corpus: Corpus | None = None) -> Finding:
    """Where the hits hold a quote, whatever their documents and pages."""
    chunks = [Chunk(hit, corpus) for hit in hits]
    found = _find_readings(quote, chunks, Leeway.SOME)
    if corpus is None or not found.together:
        return found
    exact = _find_readings(quote, chunks, Leeway.NONE)
    # To search the corpus is slow, and seldom makes a difference.
    if exact != found and _corpus_holds_whole(quote, corpus):
        return exact
    return found


def _corpus_holds_whole(quote: str, corpus: Corpus) -> bool:
    for reading in fold(quote):
        for position in text_search_of(corpus).holding(reading):
            chunk = Chunk(corpus.passages[position], corpus)
            if any(holds_whole(passage, reading) for passage in chunk.readings):
                return True
    return False


def _find_readings(quote: str, chunks: Sequence[Chunk], leeway: Leeway) -> Finding:
    return earliest([_find_folded(reading, chunks, leeway) for reading in fold(quote)])


def _find_folded(quote: Folded, chunks: Sequence[Chunk], leeway: Leeway) -> Finding:
    holds = overlaps if is_long(quote) else holds_whole
    alone = []
    for index, chunk in enumerate(chunks):
        if any(holds(reading, quote) for reading in chunk.readings):
            alone.append(index)
    earlier = chunks
    if alone:
        earlier = chunks[: alone[0]]
    if len(earlier) < 2:
        return Finding(tuple(alone))
    return Finding(tuple(alone), tuple(join(earlier, quote, leeway)))
