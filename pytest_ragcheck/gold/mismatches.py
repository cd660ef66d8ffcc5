"""Hits that cannot be compared with gold: ids in another form, pages from another base, or a missing field."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from ..core.cases import Gold
from ..core.corpus import Corpus, Passage
from ..core.hits import Hit
from ..core.wording import HIDDEN
from .matching import find


def gold_ids(gold: Iterable[Gold]) -> list[str]:
    """The passage ids that these entries name."""
    return [leaf.id for entry in gold for leaf in entry.leaves() if leaf.id]


def id_mismatch(gold: Iterable[Gold], hits: Iterable[Hit | Passage]) -> str | None:
    """A hint, if a gold id seems to mean one of these hits though it is not that hit's id."""
    ids = gold_ids(gold)
    if not ids:
        return None
    for hit in hits:
        for id in ids:
            if hint := _hint(id, hit):
                return hint
    return None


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


def _hint(id: str, hit: Hit | Passage) -> str | None:
    if id == hit.id:
        return None
    mismatch = f"id mismatch: the gold is {id} and the hit is {hit.id}"
    if id == hit.doc:
        return f'{mismatch}; to accept any chunk of a document, write {{"doc": "{id}"}}'
    if _extends(hit.id, id):
        return f'{mismatch}; to accept any chunk of a document, write {{"doc": "{id}"}} and give hits a doc'
    if id.count(" ") >= 2 and id in (hit.text or ""):
        return f'the gold is read as an id, and is text of the hit {hit.id}; write it as {{"quote": ...}}'
    if _extends(id, hit.id) or _ends_with(hit.id, id) or _ends_with(id, hit.id) or _bare(id) == _bare(hit.id):
        return f'{mismatch}; ids are compared as exact text, so give both one form, or use {{"doc": ...}} gold'
    return None


def _extends(longer: str, id: str) -> bool:
    return longer.startswith(id) and not longer[len(id)].isalnum()


def _ends_with(longer: str, id: str) -> bool:
    return longer.endswith(id) and longer[-len(id) - 1] in "/:_-\\"


def _bare(id: str) -> str:
    return id.strip().casefold().lstrip("0")
