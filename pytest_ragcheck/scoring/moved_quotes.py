"""Where a quote stands that has left its document or page, if that is certain."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

from ..model.corpus import Passage
from ..model.gold import Gold
from ..text.wording import count, first_few
from .chunks import Chunk
from .documents import documents_of
from .folded import fold
from .locating import Locator
from .nearest import SHARE_OF_A_VERSION, Nearest, place_of
from .pieces import join
from .quotes import Leeway, holds_whole
from .word_index import document_of

# A shorter quote may stand in another document by chance.
FEWEST_WORDS = 6
# Anywhere in the corpus, a passage with this much of a quote may be its edited form.
_SHARE_OF_A_TWIN = 0.75
_MOST_DOCUMENTS = 100


class Uncertain(Exception):
    """A stale label has no certain repair. The message says why."""


@dataclass(frozen=True)
class Relocation:
    """What a stale label should be, and how that is known."""

    entry: Gold
    evidence: str


class MovedQuotes:
    """Follows quotes that have a document."""

    def __init__(self, locator: Locator, nearest: Nearest) -> None:
        self._locator = locator
        self._nearest = nearest
        self._documents = documents_of(locator.corpus)

    def relocate(self, leaf: Gold, doc: str, quote: str) -> Relocation:
        """The label with the one place where its quote stands. Raises Uncertain if there is not just one."""
        fitting = self._documents.fitting(doc)
        if len(fitting) == 1 and self._locator(Gold(doc=doc, quote=quote)):
            entry = self.within(leaf, fitting[0], quote)
            self._refuse_other_versions(leaf, quote, entry)
            return Relocation(replace(entry, doc=doc), "the quote stands on that page and no other")
        holders = self._holders(doc, quote)
        if not holders:
            raise Uncertain("no document has the quote as it is, and other words may give another answer")
        if len(holders) > 1:
            raise Uncertain(f"the quote stands in {count(len(holders), 'document')}: {first_few(holders)}")
        (path,) = holders
        entry = self.within(leaf, path, quote)
        if fold(quote)[-1].words() < FEWEST_WORDS and list(self._nearest.namesakes(doc)) != [path]:
            raise Uncertain(f"a quote of under {FEWEST_WORDS} words may stand in {path} by chance")
        self._refuse_other_versions(leaf, quote, entry)
        if self._is_repeated(entry, quote):
            raise Uncertain(f"the quote stands in several places of {path}, so it is a stock phrase there")
        return Relocation(entry, "the quote stands in that document and no other")

    def has_vanished(self, doc: str, quote: str) -> bool:
        """Whether nothing in the corpus is even an edited form of the quote."""
        for version in self._nearest.versions(doc, quote):
            if version.share >= _SHARE_OF_A_TWIN:
                return False
            # It may lie in pieces, of which this is one.
            if self._locator(Gold(doc=document_of(version.passage), quote=quote)):
                return False
        return True

    def _is_repeated(self, entry: Gold, quote: str) -> bool:
        """Whether the entry's document has its quote more than once. Two neighbouring chunks may overlap in it."""
        letters = fold(quote)[-1].letters
        positions = []
        for passage in self._locator(entry):
            times = fold(passage.text)[-1].letters.count(letters)
            positions += [self._locator.corpus.positions[passage.id]] * times
        return any(later - earlier != 1 for earlier, later in pairwise(positions))

    def _holders(self, doc: str, quote: str) -> list[str]:
        """The documents in which the quote would be met."""
        paths = self._nearest.index.documents_with(quote)
        if paths is None or len(paths) > _MOST_DOCUMENTS:
            raise Uncertain("the words of the quote are too common to tell its document")
        # These may hold it with a word split or joined, or hold enough of a long one.
        paths += [document_of(each.passage) for each in self._nearest.versions(doc, quote)]
        return [path for path in sorted(set(paths)) if self._locator(Gold(doc=path, quote=quote))]

    def within(self, leaf: Gold, path: str, quote: str) -> Gold:
        """The label for a document that meets its quote, with the page on which that stands."""
        passages = self._documents.passages[path]
        if not passages[0].doc:
            raise Uncertain(f"the quote is in the passage {passages[0].id}, which has no doc")
        holding = self._holding_exactly(self._locator.candidates(path, quote), quote)
        if not holding:
            raise Uncertain(f"{path} does not have the quote word for word, and other words may give another answer")
        entry = replace(leaf, doc=passages[0].doc)
        pages = {passage.page for passage in holding}
        if leaf.page is None:
            return entry
        if len(pages) > 1:
            raise Uncertain(f"the quote stands on the pages {first_few(sorted(map(str, pages)))} of {path}")
        return replace(entry, page=pages.pop())

    def _holding_exactly(self, passages: Sequence[Passage], quote: str) -> list[Passage]:
        """Those that hold every word, alone or together. To meet a label, half of a long quote or a cut word may do."""
        chunks = [Chunk(passage, self._locator.corpus) for passage in passages]
        for wanted in fold(quote):
            indexes = []
            for index, chunk in enumerate(chunks):
                if any(holds_whole(reading, wanted, Leeway.NONE) for reading in chunk.readings):
                    indexes.append(index)
            if not indexes and len(chunks) > 1:
                indexes = list(join(chunks, wanted, Leeway.NONE))
            if indexes:
                return [passages[index] for index in indexes]
        return []

    def _refuse_other_versions(self, leaf: Gold, quote: str, entry: Gold) -> None:
        """The text may have been edited, and what has the old words be an archived copy."""
        homes = self._nearest.homes(leaf.doc)
        is_gone = not self._documents.fitting(leaf.doc or "")
        found = self._locator(entry)
        if not found:
            raise Uncertain(f"the corpus lacks {entry} too")
        for version in self._nearest.versions(leaf.doc, quote):
            passage = version.passage
            if passage in found:
                continue
            path = document_of(passage)
            if path == document_of(found[0]):
                is_at_home = not is_gone and path in homes and leaf.page is not None and passage.page == leaf.page
            else:
                is_at_home = path in homes
            is_twin = is_gone and version.share >= _SHARE_OF_A_TWIN
            if is_twin or (is_at_home and version.share >= SHARE_OF_A_VERSION):
                changed = first_few(version.differences) or "has nearly the same"
                raise Uncertain(f"the quote may have been edited, and an old copy kept: {place_of(passage)} {changed}")
