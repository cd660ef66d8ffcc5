"""Where gold lies in a corpus."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

from ..model.corpus import Corpus, Passage
from ..model.gold import Gold
from .documents import documents_of, is_from_document
from .folded import fold
from .matching import find_quote
from .quotes import is_long
from .text_search import TextSearch, text_search_of


class Locator:
    """Finds the passages of a corpus that meet a gold entry or, if none does alone, that hold its quote together."""

    def __init__(self, corpus: Corpus) -> None:
        self._corpus = corpus
        self._found: dict[Gold, tuple[Passage, ...]] = {}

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

    def _locate(self, entry: Gold) -> Sequence[Passage]:
        if entry.doc is None:
            return self._anywhere(entry.quote or "")
        passages = self._passages_of(entry.doc)
        if entry.page is None:
            return self._among(passages, entry.quote)
        on_page = self._among([passage for passage in passages if passage.page == entry.page], entry.quote)
        if on_page:
            return on_page
        # Hits may know pages that the corpus does not, so such a passage may be the gold, and the label is not stale.
        return [passage for passage in self(replace(entry, page=None)) if passage.page is None]

    def _passages_of(self, doc: str) -> list[Passage]:
        documents = documents_of(self._corpus)
        fitting = documents.fitting(doc)
        passages = []
        if len(fitting) == 1:
            passages = documents.passages[fitting[0]]
        with_that_id = self._corpus.by_id.get(doc)
        if (
            with_that_id is not None
            and with_that_id not in passages
            and is_from_document(with_that_id, doc, self._corpus)
        ):
            return [*passages, with_that_id]
        return passages

    def _among(self, passages: Sequence[Passage], quote: str | None) -> Sequence[Passage]:
        if quote is None:
            return passages
        found = find_quote(quote, passages, self._corpus)
        return [passages[index] for index in found.alone or found.together]

    def _anywhere(self, quote: str) -> Sequence[Passage]:
        positions: set[int] = set()
        for reading in fold(quote):
            if is_long(reading):
                positions |= self._search.overlapping(reading)
            else:
                positions |= self._search.holding(reading)
        found = self._among(self._at(positions), quote)
        if found:
            return found
        for reading in fold(quote):
            positions |= self._search.with_pieces(reading)
        return self._among(self._at(positions), quote)

    def _at(self, positions: set[int]) -> list[Passage]:
        return [self._corpus.passages[position] for position in sorted(positions)]

    @cached_property
    def _search(self) -> TextSearch:
        return text_search_of(self._corpus)
