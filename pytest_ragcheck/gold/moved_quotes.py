"""Where the quote of a stale label stands now.

That a quote stands in one other document does not show that it moved there: the two may have shared the sentence.
So other documents are only suggested, and a quote is followed within its own document alone.
"""

import json
from collections.abc import Sequence

from ..model.corpus import Passage
from ..model.gold import Gold
from ..text.wording import count, first_few
from .chunks import Chunk
from .locating import Locator
from .nearest import SHARE_OF_A_VERSION, Nearest, document_of, place_of
from .pieces import join
from .quotes import holds_whole
from .readings import quote_readings


class Uncertain(Exception):
    """A stale label has no certain repair. The message says why."""


class MovedQuotes:
    """Looks for quotes word for word. To meet a label, half of a long quote or a cut word may do; here it does not."""

    def __init__(self, locator: Locator, nearest: Nearest) -> None:
        self._locator = locator
        self._nearest = nearest

    def holding(self, doc: str, quote: str) -> list[Passage]:
        """The passages of a document that contain every word of the quote, alone or together."""
        passages = self._locator.candidates(quote, doc)
        chunks = [Chunk(passage, self._locator.corpus) for passage in passages]
        for wanted in quote_readings(quote):
            indexes = [index for index, chunk in enumerate(chunks) if holds_whole(chunk, wanted)]
            if not indexes and len(chunks) > 1:
                indexes = list(join(chunks, wanted, strict=True))
            if indexes:
                return [passages[index] for index in indexes]
        return []

    def only_page(self, doc: str, quote: str, holding: Sequence[Passage]) -> int | None:
        """The page of the passages that contain a quote. Raises Uncertain if another has it, or an edited form."""
        pages = {passage.page for passage in holding}
        if len(pages) > 1:
            raise Uncertain(f"the quote stands on the pages {first_few(sorted(map(str, pages)))} of {doc}")
        (page,) = pages
        for version in self._nearest.versions(doc, quote):
            passage = version.passage
            is_on_another_page = document_of(passage) == document_of(holding[0]) and passage.page != page
            if is_on_another_page and version.share >= SHARE_OF_A_VERSION:
                changed = first_few(version.differences) or "has nearly the same"
                raise Uncertain(f"the quote may have been edited, and an old copy kept: {place_of(passage)} {changed}")
        return page

    def suggestion(self, leaf: Gold, quote: str) -> str:
        """What to tell the user of a quote that is missing from its document: where it is, and what to write."""
        likely = dict.fromkeys(document_of(each.passage) for each in self._nearest.versions(leaf.doc, quote))
        found = {}
        for path in sorted(likely):
            holding = self.holding(path, quote)
            if holding:
                found[path] = holding
        if not found:
            return "the quote was not found word for word, and other words may give another answer"
        if len(found) > 1:
            return f"the quote stands in {count(len(found), 'document')} or more: {first_few(found)}"
        ((passage, *_),) = found.values()
        if not passage.doc:
            return f"the quote is in the passage {passage.id}, which has no doc"
        fields = f'"doc": {json.dumps(passage.doc, ensure_ascii=False)}'
        if leaf.page is not None and passage.page is not None:
            fields += f', "page": {passage.page}'
        return f"{passage.doc} has the quote, but may have had it all along; if it moved there, write {fields}"
