"""The passage that comes nearest to a stale label."""

from collections.abc import Iterable, Sequence

from ..model.corpus import Corpus, Passage
from ..model.gold import Gold
from ..text.wording import excerpt, first_few
from .documents import documents_of
from .likeness import Likeness, likeness
from .matching import meets
from .word_index import WordIndex

_CANDIDATES = 8
_CANDIDATES_IN_A_DOCUMENT = 3
_MOST_NAMESAKES = 5
# With less of the quote than this, a passage is another text, and its differences say nothing.
SHARE_OF_A_VERSION = 0.5


class Nearest:
    """Finds what is like a label. `texts` are all the quotes and queries that it will be asked about."""

    def __init__(self, corpus: Corpus, texts: Iterable[str]) -> None:
        self._documents = documents_of(corpus)
        self.index = WordIndex(corpus, frozenset(texts))
        self._versions: dict[tuple[str | None, str], list[Likeness]] = {}

    def describe(self, leaf: Gold, query: str) -> str:
        """A line on the passage nearest to the label's quote or, if it has none, to its case's query."""
        if leaf.quote is None:
            return self._describe_for_query(leaf, query)
        versions = self.versions(leaf.doc, leaf.quote)
        if not versions:
            return "nearest: none, as no passage has a word of the quote"
        best = versions[0]
        if best.share < SHARE_OF_A_VERSION:
            unlike = f"has little of the quote: {excerpt(best.passage.text)}"
            return f"nearest: {place_of(best.passage)} {unlike}"
        if not best.differences:
            same = f"nearest: {place_of(best.passage)} has the same words"
            if meets(best.passage, Gold(quote=leaf.quote)):
                return same
            return f"{same}, but with another symbol, or as a part of a longer word or number"
        return f"nearest: {place_of(best.passage)} {first_few(best.differences)}"

    def versions(self, doc: str | None, quote: str) -> list[Likeness]:
        """The few passages most like a quote, best first. Of two that are as like it, the document's own is first."""
        if (doc, quote) not in self._versions:
            candidates = []
            for path in self.homes(doc):
                candidates += self.index.best(quote, _CANDIDATES_IN_A_DOCUMENT, path)
            candidates += self.index.best(quote, _CANDIDATES)
            found = [likeness(quote, passage) for passage in dict.fromkeys(candidates)]
            self._versions[doc, quote] = sorted(found, key=lambda each: -each.share)
        return self._versions[doc, quote]

    def homes(self, doc: str | None) -> Sequence[str]:
        """The documents that a name fits, or else a few that have its file's name."""
        if doc is None:
            return []
        return (self._documents.fitting(doc) or self.namesakes(doc))[:_MOST_NAMESAKES]

    def namesakes(self, doc: str) -> Sequence[str]:
        """The documents that have this name, but for folders, letter case and extension."""
        return self._documents.paths.namesakes(doc)

    def _describe_for_query(self, leaf: Gold, query: str) -> str:
        name = leaf.doc or (leaf.id or "").partition("#")[0]
        homes = self.homes(name)
        best = []
        if len(homes) == 1:
            best = self.index.best(query, 1, homes[0]) or self._documents.passages[homes[0]]
        best = best or self.index.best(query, 1)
        if not best:
            return "nearest: none, as no passage has a word of the query"
        return f"nearest to the query: {place_of(best[0])}: {excerpt(best[0].text)}"


def place_of(passage: Passage) -> str:
    """A passage's id, with its document and page if it has them."""
    parts = []
    if passage.doc:
        parts.append(f"doc {passage.doc}")
    if passage.page is not None:
        parts.append(f"page {passage.page}")
    if not parts:
        return passage.id
    return f"{passage.id} ({', '.join(parts)})"
