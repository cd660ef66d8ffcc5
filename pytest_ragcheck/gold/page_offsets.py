"""How far the pages of hits lie from those of the gold."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from ..model.corpus import Corpus
from ..model.gold import Gold
from ..model.hits import Hit
from .matching import find


def page_offsets(gold: Iterable[Gold], hits: Sequence[Hit], corpus: Corpus | None) -> Iterator[tuple[Gold, int]]:
    """For each entry with a page: the page of the best hit that meets the rest of the entry, less the gold's page."""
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
