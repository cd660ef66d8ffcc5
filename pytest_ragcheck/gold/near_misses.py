"""Why hits that look like a case's document, page or quote do not meet it."""

from collections.abc import Iterable, Sequence

from ..core.cases import Gold
from ..core.hits import Hit
from ..core.wording import clip, first_few
from .chunks import Chunk
from .documents import is_from_document
from .mismatches import off_by_one
from .names import as_path, bare_name, is_same_document
from .quotes import FEWEST_SHARED_WORDS, is_long, pieces_in, shared_words
from .readings import Reading, as_written

_FEWEST_WORDS_IN_A_PART = 2


def near_miss(gold: Iterable[Gold], hits: Sequence[Hit]) -> str | None:
    """A hint, if one of the hits comes close to one of these entries, none of which is met."""
    for entry in gold:
        for leaf in entry.leaves():
            if hint := _hint(leaf, hits):
                return hint
    return None


def holds_a_part(chunk: Chunk, quote: Reading, fewest_words: int = _FEWEST_WORDS_IN_A_PART) -> bool:
    """Whether the chunk ends inside the quote, or starts inside it, and has a quarter of it or more."""
    least = max(fewest_words, quote.words() / 4)
    return any(quote.words(piece.start, piece.end) >= least for piece in pieces_in(chunk, quote))


def _hint(entry: Gold, hits: Sequence[Hit]) -> str | None:
    if entry.doc is None:
        return _part_of_quote(entry.quote, hits)
    of_document = [hit for hit in hits if is_from_document(hit, entry.doc)]
    if not of_document:
        return _other_spelling(entry.doc, hits)
    if entry.page is not None and all(hit.page != entry.page for hit in of_document):
        return _other_page(entry, of_document)
    return _part_of_quote(entry.quote, of_document) or _longer_path(entry.doc, of_document)


def _other_spelling(doc: str, hits: Sequence[Hit]) -> str | None:
    for hit in hits:
        found = hit.doc or hit.id
        if bare_name(found) == bare_name(doc):
            remedy = "if they are one document, write the hit's doc, or the end of its path, in the gold"
            if is_same_document(found, doc):
                remedy += (
                    "; better, keep the folders in the hit's doc (Haystack's converters need store_full_path=True)"
                )
            return f"the gold's doc is {clip(doc, 200)} and the hit's is {clip(found, 200)}; {remedy}"
    return None


def _longer_path(doc: str, hits: Sequence[Hit]) -> str | None:
    found = [hit.doc or hit.id for hit in hits]
    if any(as_path(name) == as_path(doc) for name in found):
        return None
    rule = "a longer path counts unless the corpus shows it to be another document"
    return f"the gold's doc is {clip(doc, 200)} and the hit's is {clip(found[0], 200)}; {rule}"


def _other_page(entry: Gold, hits: Sequence[Hit]) -> str:
    unknown = [hit.id for hit in hits if hit.page is None]
    if unknown:
        remedy = "return it as a whole number, or give the corpus a page column"
        return f"page gold is matched on a hit's page, and {first_few(unknown)} came with none; {remedy}"
    pages = sorted({hit.page for hit in hits if hit.page is not None})
    hint = f"the gold is page {entry.page} of {entry.doc}, and its hits have page {first_few(pages, 10)}"
    for hit in hits:
        if hit.page is not None and entry.page is not None and abs(hit.page - entry.page) == 1:
            return f"{hint}, which is off by one; {off_by_one(hit.page - entry.page)}"
    return hint


def _part_of_quote(quote: str | None, hits: Sequence[Hit]) -> str | None:
    if quote is None:
        return None
    wanted = as_written(quote)
    for hit in hits:
        chunk = Chunk(hit, None)
        if is_long(wanted):
            shared = int(shared_words(chunk, wanted))
            if shared:
                rule = f"it takes half of the shorter of the two, and {FEWEST_SHARED_WORDS} words or more"
                return f"{hit.id} shares {shared} words with the quote; {rule}"
        elif any(wanted.letters in text.letters for text in chunk.readings):
            return (
                f"{hit.id} has the quote's letters, but in another number, inside a longer word or with another symbol"
            )
        elif holds_a_part(chunk, wanted):
            remedy = "the hits must hold all of it, so quote no more than the answer"
            return f"{hit.id} holds only a part of the quote; {remedy}"
    return None
