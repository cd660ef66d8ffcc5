"""Why hits that look like the gold do not meet it, as hints for messages. Nothing here changes a judgment.

Ids may be in another form, pages may be counted from another base, a field may be missing, a document may be spelt
otherwise, or a hit may have only a part of a quote.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from ..core.cases import Gold
from ..core.corpus import Corpus, Passage
from ..core.hits import Hit
from ..core.naming import passage_name, passage_names
from ..core.wording import HIDDEN, clip, first_few
from .chunks import Chunk
from .documents import is_from_document
from .matching import find
from .names import as_path, bare_name, is_same_document
from .quotes import FEWEST_SHARED_WORDS, is_long, pieces_in, shared_words
from .readings import Reading, as_written

_FEWEST_WORDS_IN_A_PART = 2


def id_mismatch(gold: Iterable[Gold], hits: Iterable[Hit | Passage]) -> str | None:
    """A hint, if a gold id seems to mean one of these hits though it is not that hit's id."""
    ids = gold_ids(gold)
    if not ids:
        return None
    for hit in hits:
        for id in ids:
            if hint := _id_hint(id, hit):
                return hint
    return None


def near_miss(gold: Iterable[Gold], hits: Sequence[Hit]) -> str | None:
    """A hint, if one of the hits comes close to one of these entries, none of which is met."""
    for entry in gold:
        for leaf in entry.leaves():
            if hint := _near_miss_hint(leaf, hits):
                return hint
    return None


def lacking_field(gold: Iterable[Gold], hits: Sequence[Hit]) -> str | None:
    """What to say if these entries need a text or a doc, and none of the hits has one."""
    if not hits:
        return None
    leaves = [leaf for entry in gold for leaf in entry.leaves()]
    # A report that hides its quotes has no text of the hits either.
    if any(leaf.quote and not leaf.quote.startswith(HIDDEN) for leaf in leaves) and not any(hit.text for hit in hits):
        return "quote gold is matched on a hit's text, and none has one"
    if any(leaf.doc for leaf in leaves) and not any(hit.doc for hit in hits):
        return "doc gold is matched on a hit's doc, and none has one"
    return None


def gold_ids(gold: Iterable[Gold]) -> list[str]:
    """The passage ids that these entries name."""
    return [leaf.id for entry in gold for leaf in entry.leaves() if leaf.id]


def shape(id: str) -> str:
    """The form of an id: doc12#3 and doc7#0 both read a9#9."""
    if re.fullmatch(r"[0-9a-f-]{32,}", id):
        return "hash"
    return re.sub(r"\d+", "9", re.sub(r"[^\W\d_]+(?:[ _-][^\W\d_]+)*", "a", id))


def page_offsets(gold: Iterable[Gold], hits: Sequence[Hit], corpus: Corpus | None) -> Iterator[tuple[Gold, int]]:
    """Each entry with a page, and the page of the best hit that meets the rest of it, less the gold's page."""
    for entry in gold:
        offsets = []
        for leaf in entry.leaves():
            if leaf.page is None:
                continue
            found = find(replace(leaf, page=None), hits, corpus).alone
            page = hits[found[0]].page if found else None
            if page is not None:
                offsets.append((leaf, page - leaf.page))
        if offsets:
            yield min(offsets, key=lambda pair: abs(pair[1]))


def off_by_one(offset: int) -> str:
    """The likely cause of hits that lie one page before the gold, or one after."""
    if offset < 0:
        return "if the retriever counts pages from 0, as LangChain does, the gold must too"
    return "if the retriever counts pages from 1, as Haystack and LlamaIndex do, the gold must too"


def holds_a_part(chunk: Chunk, quote: Reading, fewest_words: int = _FEWEST_WORDS_IN_A_PART) -> bool:
    """Whether the chunk ends inside the quote, or starts inside it, and has a quarter of it or more."""
    least = max(fewest_words, quote.words() / 4)
    return any(quote.words(piece.start, piece.end) >= least for piece in pieces_in(chunk, quote))


def _id_hint(id: str, hit: Hit | Passage) -> str | None:
    if id == hit.id:
        return None
    mismatch = f"id mismatch: the gold is {id} and the hit is {hit.id}"
    if id == hit.doc:
        return f'{mismatch}; to accept any chunk of a document, write {{"doc": "{id}"}}'
    if _extends(hit.id, id):
        return f'{mismatch}; to accept any chunk of a document, write {{"doc": "{id}"}} and give hits a doc'
    if id.count(" ") >= 2 and id in (hit.text or ""):
        return f'the gold is read as an id, and is text of the hit {passage_name(hit)}; write it as {{"quote": ...}}'
    if _extends(id, hit.id) or _ends_with(hit.id, id) or _ends_with(id, hit.id) or _bare(id) == _bare(hit.id):
        return f'{mismatch}; ids are compared as exact text, so give both one form, or use {{"doc": ...}} gold'
    return None


def _extends(longer: str, id: str) -> bool:
    return longer.startswith(id) and not longer[len(id)].isalnum()


def _ends_with(longer: str, id: str) -> bool:
    return longer.endswith(id) and longer[-len(id) - 1] in "/:_-\\"


def _bare(id: str) -> str:
    return id.strip().casefold().lstrip("0")


def _near_miss_hint(entry: Gold, hits: Sequence[Hit]) -> str | None:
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
                remedy += "; better, keep the folders in the hit's doc"
                # Haystack writes a file's bare name under this key.
                if hit.metadata.get("file_path") == found:
                    remedy += " (Haystack's converters need store_full_path=True)"
            return f"the gold's doc is {clip(doc, 200)} and the hit's is {clip(found, 200)}; {remedy}"
    return None


def _longer_path(doc: str, hits: Sequence[Hit]) -> str | None:
    found = [hit.doc or hit.id for hit in hits]
    if any(as_path(name) == as_path(doc) for name in found):
        return None
    rule = "a longer path counts unless the corpus shows it to be another document"
    return f"the gold's doc is {clip(doc, 200)} and the hit's is {clip(found[0], 200)}; {rule}"


def _other_page(entry: Gold, hits: Sequence[Hit]) -> str:
    unknown = [hit for hit in hits if hit.page is None]
    if unknown:
        remedy = "return it as a whole number, or give the corpus a page column"
        return f"page gold is matched on a hit's page, and {passage_names(unknown)} came with none; {remedy}"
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
                return f"{passage_name(hit)} shares {shared} words with the quote; {rule}"
        elif any(wanted.letters in text.letters for text in chunk.readings):
            where = "in another number, inside a longer word or with another symbol"
            return f"{passage_name(hit)} has the quote's letters, but {where}"
        elif holds_a_part(chunk, wanted):
            remedy = "the hits must contain all of it, so quote no more than the answer"
            return f"{passage_name(hit)} contains only a part of the quote; {remedy}"
    return None
