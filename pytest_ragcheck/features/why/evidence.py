"""What hits show of a miss's gold, short of meeting it.

A hit may be a copy of the gold under another id, or contain only a part of its quote. And if a query made of the gold's
own words does not return it, the gold is not in the index.
"""

from collections.abc import Sequence
from functools import lru_cache

from ...core.cases import Gold
from ...core.corpus import Corpus, Passage
from ...core.hits import Hit
from ...core.words import Words, word_count, words
from ...gold.chunks import Chunk, from_different_documents
from ...gold.documents import is_from_document
from ...gold.locating import Locator
from ...gold.matching import find, meets
from ...gold.mismatches import holds_a_part
from ...gold.quotes import is_long, shared_words
from ...gold.readings import Reading, as_written
from ..health.passages import is_that_passage, ways_to_ask
from ..health.probes import ProbeKind

# A shorter text, such as "See also", occurs in many passages.
_FEWEST_WORDS_IN_A_COPY = 8
# A near copy has this share of a text's runs of words. In a short text, the words that differ may be the answer.
_WORDS_IN_A_RUN = 3
_SHARED_RUNS = 0.8
_FEWEST_RUNS = 20
# Fewer words of a long quote are a common phrase.
_FEWEST_WORDS_OF_LONG_QUOTE = 10
# With no corpus to tell where a quote is, a part of fewer words may be chance.
_FEWEST_WORDS_OF_UNPLACED_PART = 3


# A shorter quote, such as "within 30 days", need not find its passage.
_FEWEST_WORDS_OF_QUOTE = 8
# One passage of a document, or one alternative, may be lost while the others are indexed.
_MOST_TEXTS = 2


def copy_among(hits: Sequence[Hit], leaf: Gold, locator: Locator | None) -> Hit | None:
    """The first hit that has the entry's text, and is known to be another passage, document or page."""
    for hit in hits:
        if hit.text and _is_elsewhere(hit, leaf, locator) and _has_gold_text(hit, leaf, locator):
            return hit
    return None


def part_among(hits: Sequence[Hit], leaf: Gold, passages: Sequence[Passage], corpus: Corpus | None) -> Hit | None:
    """The first hit that contains a part of the entry's quote, which `passages` contain alone or together."""
    if leaf.quote is None:
        return None
    quote = as_written(leaf.quote)
    sources = [Chunk(passage, corpus) for passage in passages]
    for hit in hits:
        if leaf.doc is not None and not is_from_document(hit, leaf.doc, corpus):
            continue
        if any(hit.id == passage.id and hit.text == passage.text for passage in passages):
            # It is one of the pieces, unless it missed for its page.
            if not meets(hit, Gold(quote=leaf.quote), corpus):
                return hit
            continue
        chunk = Chunk(hit, corpus)
        if sources and all(from_different_documents(chunk, source) for source in sources):
            continue
        if _contains_enough(chunk, quote, is_placed=leaf.doc is not None or bool(sources and hit.doc)):
            return hit
    return None


def emptied_among(hits: Sequence[Hit], leaf: Gold, passages: Sequence[Passage]) -> Hit | None:
    """The first hit that is one of the quote's passages, with an empty text. The corpus fills only an absent one."""
    if leaf.quote is None:
        return None
    ids = {passage.id for passage in passages}
    for hit in hits:
        if hit.id in ids and not (hit.text or "").strip():
            return hit
    return None


def own_queries(entry: Gold, passages: Sequence[Passage]) -> list[tuple[str, ProbeKind]]:
    """Queries made of the entry's own words, if those are known. They are those that the health checks use."""
    texts = []
    for leaf in entry.leaves():
        if leaf.quote and word_count(words(leaf.quote)) >= _FEWEST_WORDS_OF_QUOTE:
            texts.append(leaf.quote)
    longest_first = sorted(passages, key=lambda passage: -len(passage.text))
    texts += [passage.content for passage in longest_first[:_MOST_TEXTS] if words(passage.content)]
    queries: dict[str, ProbeKind] = {}
    for text in texts[:_MOST_TEXTS]:
        queries |= ways_to_ask(text)
    return list(queries.items())


def contains_gold(hits: Sequence[Hit], entry: Gold, passages: Sequence[Passage], corpus: Corpus | None) -> bool:
    """Whether the hits contain the entry, one of its passages, or a part of its quote."""
    if find(entry, hits, corpus).rank is not None:
        return True
    by_id = {passage.id: passage for passage in passages}
    if any(hit.id in by_id and is_that_passage(hit, by_id[hit.id]) for hit in hits):
        return True
    return any(part_among(hits, leaf, passages, corpus) for leaf in entry.leaves())


def _is_elsewhere(hit: Hit, leaf: Gold, locator: Locator | None) -> bool:
    """Whether the hit is known not to be the gold. One with no doc or no page may be the gold itself."""
    if leaf.id is not None:
        return True
    if leaf.doc is None or not hit.doc:
        return False
    return hit.page is not None or not is_from_document(hit, leaf.doc, locator.corpus if locator else None)


def _has_gold_text(hit: Hit, leaf: Gold, locator: Locator | None) -> bool:
    if leaf.quote is not None:
        return meets(hit, Gold(quote=leaf.quote), locator.corpus if locator else None)
    if locator is None:
        return False
    passages = locator(leaf)
    page = None
    if leaf.page is not None:
        # A corpus that knows no pages gives the whole document.
        passages = tuple(passage for passage in passages if passage.page == leaf.page)
        page = hit.page
    if not any(_is_copy(hit.text or "", passage.text, leaf) for passage in passages):
        return False
    if leaf.id is not None:
        return True
    # Two documents or pages that share a footer are no copies.
    others = {passage.text for passage in locator(Gold(doc=hit.doc, page=page))}
    shared = sum(passage.text in others for passage in passages)
    return len(passages) == 1 or not others or 2 * shared > len(passages)


def _is_copy(text: str, original_text: str, leaf: Gold) -> bool:
    """Whether a text is the original or nearly: another ingest may drop the title, keep markup, or have typos."""
    letters = as_written(text).letters
    original = as_written(original_text)
    if not original.letters:
        return False
    if leaf.id is not None and original.letters == letters:
        return True
    if original.words() < _FEWEST_WORDS_IN_A_COPY:
        return False
    if original.letters in letters:
        return True
    runs = _runs_of(original_text)
    return len(runs) >= _FEWEST_RUNS and len(runs & _runs_of(text)) >= _SHARED_RUNS * len(runs)


@lru_cache(maxsize=4096)
def _runs_of(text: str) -> frozenset[Words]:
    some = words(text)
    return frozenset(some[start : start + _WORDS_IN_A_RUN] for start in range(len(some) - _WORDS_IN_A_RUN + 1))


def _contains_enough(chunk: Chunk, quote: Reading, is_placed: bool) -> bool:
    if is_long(quote):
        return shared_words(chunk, quote) >= _FEWEST_WORDS_OF_LONG_QUOTE
    if is_placed:
        return holds_a_part(chunk, quote)
    return holds_a_part(chunk, quote, _FEWEST_WORDS_OF_UNPLACED_PART)
