"""Where gold lies in a corpus, by the same rules that judge hits.

An entry that no passage meets is a stale label, and `describe_stale` says what the corpus has in its place.
"""

from collections.abc import Sequence
from dataclasses import replace

from ..core.cases import Gold
from ..core.corpus import Corpus, Passage
from ..core.wording import count, first_few
from .documents import Documents, documents_of
from .names import section_of
from .quotes import find_quote, is_long
from .readings import quote_readings
from .text_search import TextSearch, text_search_of

# A document with more passages than this is searched for a quote, and not compared with it passage by passage.
_MOST_COMPARED = 16


class Locator:
    """Finds the passages of a corpus that meet a gold entry or, if none does alone, that contain its quote together."""

    def __init__(self, corpus: Corpus) -> None:
        self.corpus = corpus
        self._found: dict[Gold, tuple[Passage, ...]] = {}
        self._pages: dict[str, dict[int | None, list[Passage]]] = {}
        self._searches: dict[tuple[str, int | None], TextSearch] = {}

    def __call__(self, entry: Gold) -> tuple[Passage, ...]:
        if entry.id is not None:
            passage = self.corpus.by_id.get(entry.id)
            return () if passage is None else (passage,)
        if entry.any:
            passages: list[Passage] = []
            for alternative in entry.any:
                passages += self(alternative)
            return tuple(passages)
        if entry not in self._found:
            self._found[entry] = tuple(self._locate(entry))
        return self._found[entry]

    def candidates(self, quote: str, doc: str | None, page: int | None = None, cut: bool = True) -> Sequence[Passage]:
        """The passages of the corpus, a document or a page that may meet the quote or, if `cut`, have a piece of it."""
        if doc is None:
            search = text_search_of(self.corpus)
        else:
            passages = self._passages_of(doc, page)
            if len(passages) <= _MOST_COMPARED:
                return passages
            if (doc, page) not in self._searches:
                self._searches[doc, page] = TextSearch(passages)
            search = self._searches[doc, page]
        positions: set[int] = set()
        for reading in quote_readings(quote):
            positions |= search.overlapping(reading) if is_long(reading) else search.containing(reading)
            if cut:
                positions |= search.with_pieces(reading)
        return [search.passages[position] for position in sorted(positions)]

    def _locate(self, entry: Gold) -> Sequence[Passage]:
        found = self._within(entry.doc, entry.quote, entry.page)
        if found or entry.doc is None or entry.page is None:
            return found
        # Hits may know pages that the corpus does not, so such a passage may be the gold, and the label is not stale.
        return [passage for passage in self(replace(entry, page=None)) if passage.page is None]

    def _within(self, doc: str | None, quote: str | None, page: int | None) -> Sequence[Passage]:
        if quote is None:
            return self._passages_of(doc or "", page)
        compared: Sequence[Passage] = []
        for cut in (False, True):
            passages = self.candidates(quote, doc, page, cut)
            if passages != compared:
                alone, together = find_quote(quote, passages, self.corpus)
                if alone or together:
                    return [passages[index] for index in alone or together]
            compared = passages
        return []

    def _passages_of(self, doc: str, page: int | None) -> list[Passage]:
        if page is None:
            return documents_of(self.corpus).passages_of(doc)
        if doc not in self._pages:
            pages: dict[int | None, list[Passage]] = {}
            for passage in documents_of(self.corpus).passages_of(doc):
                pages.setdefault(passage.page, []).append(passage)
            self._pages[doc] = pages
        return self._pages[doc].get(page, [])


def describe_stale(entry: Gold, locator: Locator) -> str:
    """The entry, and what the corpus has in its place if anything. Too slow for more entries than a message shows."""
    for leaf in entry.leaves():
        if hint := _hint(leaf, locator):
            return f"{entry}: {hint}"
    return str(entry)


def _hint(entry: Gold, locator: Locator) -> str | None:
    documents = documents_of(locator.corpus)
    if entry.id is not None:
        for path in documents.fitting(entry.id):
            if documents.passages[path][0].doc and not section_of(entry.id):
                return f'{entry.id} is a document, not a passage; write {{"doc": "{entry.id}"}}'
        return None
    if entry.doc is None:
        return None
    if not locator(Gold(doc=entry.doc)):
        # If its quote is nowhere, the document is gone, and one with a similar name is another.
        may_be_misspelt = not entry.quote or bool(_documents_with(entry.quote, locator))
        return _other_name(entry.doc, documents, may_be_misspelt)
    if entry.page is not None:
        pages = sorted({each.page for each in locator(replace(entry, page=None)) if each.page is not None})
        if pages and entry.quote:
            return f"the quote is on page {first_few(pages)}"
        if pages:
            return f"no passage has that page; the first is {pages[0]} and the last {pages[-1]}"
    if entry.quote is None:
        return None
    elsewhere = _documents_with(entry.quote, locator)
    if elsewhere:
        return f"the quote is in {first_few(elsewhere)}"
    return None


def _documents_with(quote: str, locator: Locator) -> list[str]:
    return list(dict.fromkeys(each.doc or each.id for each in locator(Gold(quote=quote))))


def _other_name(doc: str, documents: Documents, may_be_misspelt: bool) -> str | None:
    """A hint at the name that the corpus has for a missing document, or None."""
    fitting = [documents.name_of(path) for path in documents.fitting(doc)]
    if len(fitting) == 1:
        return f"the corpus has other sections of {fitting[0]}; leave out the fragment, or name one of them"
    if fitting:
        remedy = "write its whole name" if documents.is_stem(doc) else "write more of its path"
        return f"that name fits {count(len(fitting), 'document')} ({first_few(fitting)}); {remedy}"
    alike = documents.paths.same_file_name(doc)
    if not alike and may_be_misspelt:
        alike = documents.paths.nearest(doc, cutoff=0.8)
    if alike:
        return f"did you mean {first_few([documents.name_of(path) for path in alike])}?"
    return None
