"""What a miss's own hits show: a copy of its gold, or a part of its quote."""

from collections.abc import Sequence
from functools import lru_cache

from ...gold.chunks import Chunk, from_different_documents
from ...gold.documents import is_from_document
from ...gold.locating import Locator
from ...gold.matching import meets
from ...gold.near_misses import holds_a_part
from ...gold.quotes import is_long, shared_words
from ...gold.readings import Reading, as_written
from ...model.corpus import Corpus, Passage
from ...model.gold import Gold
from ...model.hits import Hit
from ...text.folding import Words, words

# A shorter text, such as "See also", stands in many passages.
_FEWEST_WORDS_IN_A_COPY = 8
# A near copy has this share of a text's runs of words. In a short text, the words that differ may be the answer.
_WORDS_IN_A_RUN = 3
_SHARED_RUNS = 0.8
_FEWEST_RUNS = 20
# Fewer words of a long quote are a common phrase.
_FEWEST_WORDS_OF_LONG_QUOTE = 10
# With no corpus to tell where a quote stands, a part of fewer words may be chance.
_FEWEST_WORDS_OF_UNPLACED_PART = 3


def copy_among(hits: Sequence[Hit], leaf: Gold, locator: Locator | None) -> Hit | None:
    """The first hit that has the entry's text, and is known to be another passage, document or page."""
    for hit in hits:
        if hit.text and _is_elsewhere(hit, leaf, locator) and _has_its_text(hit, leaf, locator):
            return hit
    return None


def _is_elsewhere(hit: Hit, leaf: Gold, locator: Locator | None) -> bool:
    """A hit that lacks its doc or its page may be the gold itself."""
    if leaf.id is not None:
        return True
    if leaf.doc is None or not hit.doc:
        return False
    return hit.page is not None or not is_from_document(hit, leaf.doc, locator.corpus if locator else None)


def _has_its_text(hit: Hit, leaf: Gold, locator: Locator | None) -> bool:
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
    """Another ingest may lack the title, keep markup or footnotes, or have slips."""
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


def part_among(hits: Sequence[Hit], leaf: Gold, passages: Sequence[Passage], corpus: Corpus | None) -> Hit | None:
    """The first hit that holds a part of the entry's quote. `passages` are those that hold it, alone or together."""
    if leaf.quote is None:
        return None
    quote = as_written(leaf.quote)
    homes = [Chunk(passage, corpus) for passage in passages]
    for hit in hits:
        if leaf.doc is not None and not is_from_document(hit, leaf.doc, corpus):
            continue
        if any(hit.id == passage.id and hit.text == passage.text for passage in passages):
            # It is one of the pieces, unless it missed for its page.
            if not meets(hit, Gold(quote=leaf.quote), corpus):
                return hit
            continue
        chunk = Chunk(hit, corpus)
        if homes and all(from_different_documents(chunk, home) for home in homes):
            continue
        if _holds_enough(chunk, quote, is_placed=leaf.doc is not None or bool(homes and hit.doc)):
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


def _holds_enough(chunk: Chunk, quote: Reading, is_placed: bool) -> bool:
    if is_long(quote):
        return shared_words(chunk, quote) >= _FEWEST_WORDS_OF_LONG_QUOTE
    if is_placed:
        return holds_a_part(chunk, quote)
    return holds_a_part(chunk, quote, _FEWEST_WORDS_OF_UNPLACED_PART)
