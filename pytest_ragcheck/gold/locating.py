"""Where gold lies in a corpus."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

from ..model.corpus import Corpus, Passage
from ..model.gold import Gold
from .chunks import Chunk
from .documents import documents_of
from .matching import find_quote
from .quotes import holds_whole, is_long
from .readings import quote_readings
from .text_search import TextSearch, text_search_of

# A document with more passages than this is searched for a quote, and not compared with it passage by passage.
_MOST_COMPARED = 16


class Locator:
    """Finds the passages of a corpus that meet a gold entry or, if none does alone, that hold its quote together."""

    def __init__(self, corpus: Corpus) -> None:
        self._corpus = corpus
        self._found: dict[Gold, tuple[Passage, ...]] = {}
        self._pages: dict[str, dict[int | None, list[Passage]]] = {}
        self._searches: dict[tuple[str, int | None], TextSearch] = {}

    @property
    def corpus(self) -> Corpus:
        """The corpus that is searched."""
        return self._corpus

    def __call__(self, entry: Gold) -> tuple[Passage, ...]:
        if entry.id is not None:
            passage = self._corpus.by_id.get(entry.id)
            if passage is None:
                return ()
            return (passage,)
        if entry.any:
            passages: list[Passage] = []
            for alternative in entry.any:
                passages += self(alternative)
            return tuple(passages)
        if entry not in self._found:
            self._found[entry] = tuple(self._locate(entry))
        return self._found[entry]

    def candidates(self, doc: str, quote: str, page: int | None = None) -> Sequence[Passage]:
        """The passages of a document, or of one page of it, that may be needed to meet the quote, in order."""
        passages = self._passages_of(doc, page)
        if len(passages) <= _MOST_COMPARED:
            return passages
        if (doc, page) not in self._searches:
            self._searches[doc, page] = TextSearch(passages)
        search = self._searches[doc, page]
        positions: set[int] = set()
        for reading in quote_readings(quote):
            holding = search.holding(reading)
            positions |= holding
            if is_long(reading):
                positions |= search.overlapping(reading, any_run=True) | search.with_pieces(reading)
            elif not any(holds_whole(Chunk(passages[position], None), reading) for position in holding):
                positions |= search.with_pieces(reading)
        return [passages[position] for position in sorted(positions)]

    def _locate(self, entry: Gold) -> Sequence[Passage]:
        if entry.doc is None:
            return self._anywhere(entry.quote or "")
        if entry.page is None:
            return self._within(entry.doc, entry.quote, None)
        on_page = self._within(entry.doc, entry.quote, entry.page)
        if on_page:
            return on_page
        # Hits may know pages that the corpus does not, so such a passage may be the gold, and the label is not stale.
        return [passage for passage in self(replace(entry, page=None)) if passage.page is None]

    def _within(self, doc: str, quote: str | None, page: int | None) -> Sequence[Passage]:
        if quote is None:
            return self._passages_of(doc, page)
        return self._among(self.candidates(doc, quote, page), quote)

    def _passages_of(self, doc: str, page: int | None) -> list[Passage]:
        if page is None:
            return documents_of(self._corpus).passages_of(doc)
        if doc not in self._pages:
            pages: dict[int | None, list[Passage]] = {}
            for passage in documents_of(self._corpus).passages_of(doc):
                pages.setdefault(passage.page, []).append(passage)
            self._pages[doc] = pages
        return self._pages[doc].get(page, [])

    def _among(self, passages: Sequence[Passage], quote: str) -> Sequence[Passage]:
        found = find_quote(quote, passages, self._corpus)
        return [passages[index] for index in found.alone or found.together]

    def _anywhere(self, quote: str) -> Sequence[Passage]:
        positions: set[int] = set()
        for reading in quote_readings(quote):
            if is_long(reading):
                positions |= self._search.overlapping(reading)
            else:
                positions |= self._search.holding(reading)
        found = self._among(self._at(positions), quote)
        if found:
            return found
        for reading in quote_readings(quote):
            positions |= self._search.with_pieces(reading)
        return self._among(self._at(positions), quote)

    def _at(self, positions: set[int]) -> list[Passage]:
        return [self._corpus.passages[position] for position in sorted(positions)]

    @cached_property
    def _search(self) -> TextSearch:
        return text_search_of(self._corpus)
