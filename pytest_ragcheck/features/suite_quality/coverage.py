"""Coverage: the documents and collections that no case's gold is in. A fault that is confined to those would pass."""

import heapq
from collections.abc import Iterable, Set
from dataclasses import dataclass, replace
from enum import StrEnum

from ...core.cases import Case, Gold
from ...core.corpus import Corpus, Passage
from ...core.redaction import hides_passages
from ...gold.documents import documents_of
from ...gold.locating import Locator
from ...gold.names import as_path

_MOST_LISTED = 20


class CountedBy(StrEnum):
    """What counts as a document in a corpus: a doc if passages have one, else a title, else each passage."""

    DOCUMENT = "document"
    TITLE = "title"
    PASSAGE = "passage"


@dataclass(frozen=True)
class UnreachedPart:
    """A document or a collection in which no gold lies, and its size."""

    name: str
    passages: int
    characters: int


@dataclass(frozen=True)
class Reach:
    """Of `n` documents or collections: how many no gold touches, the passages in those, and the largest of them."""

    n: int
    unreached: int
    unreached_passages: int
    largest: tuple[UnreachedPart, ...]


@dataclass(frozen=True)
class Coverage:
    """What the cases reach of a corpus with so many `passages`."""

    passages: int
    by: CountedBy
    documents: Reach
    collections: Reach


class _Sizes:
    """The size of each part of a corpus, given the name of each passage's part."""

    def __init__(self, corpus: Corpus, names: Iterable[str | None]) -> None:
        self.passages: dict[str, int] = {}
        self._characters: dict[str, int] = {}
        for passage, name in zip(corpus, names, strict=True):
            if name is not None:
                self.passages[name] = self.passages.get(name, 0) + 1
                self._characters[name] = self._characters.get(name, 0) + len(passage.text)

    def sort_key(self, name: str) -> tuple[int, int, str]:
        """A key that sorts the largest first."""
        return -self.passages[name], -self._characters[name], name

    def reach(self, reached: Set[str | None]) -> Reach:
        """What is left when the parts of these names are reached."""
        unreached = [name for name in self.passages if name not in reached]
        largest = []
        for name in heapq.nsmallest(_MOST_LISTED, unreached, key=self.sort_key):
            largest.append(UnreachedPart(name, self.passages[name], self._characters[name]))
        passages = sum(self.passages[name] for name in unreached)
        return Reach(len(self.passages), len(unreached), passages, tuple(largest))


def coverage_unit(passage: Passage) -> str:
    """What coverage counts a passage under: its doc, the same for all spellings, or else its title or its id."""
    if passage.doc:
        return as_path(passage.doc)
    return passage.title or passage.id


def coverage_of(cases: Iterable[Case], locator: Locator) -> Coverage:
    """How much of the corpus the cases' gold reaches. Gold that is stale or of grade 0 reaches nothing."""
    corpus = locator.corpus
    reached = _gold_passages(cases, locator)
    documents = _Sizes(corpus, map(coverage_unit, corpus))
    collections = _Sizes(corpus, (passage.collection for passage in corpus))
    reach = documents.reach(set(map(coverage_unit, reached)))
    return Coverage(
        len(corpus),
        _counted_by(corpus),
        _as_shown(reach, corpus),
        collections.reach({passage.collection for passage in reached}),
    )


def unreached_documents(cases: Iterable[Case], locator: Locator) -> list[str]:
    """The `coverage_unit` of every document that no gold is in, largest first."""
    sizes = _Sizes(locator.corpus, map(coverage_unit, locator.corpus))
    reached = set(map(coverage_unit, _gold_passages(cases, locator)))
    return sorted(sizes.passages.keys() - reached, key=sizes.sort_key)


def _as_shown(reach: Reach, corpus: Corpus) -> Reach:
    """Each document under the name that the corpus writes. A hidden title gives way to the id of its first passage."""
    documents = documents_of(corpus)
    names = {part.name: documents.name_of(part.name) for part in reach.largest if part.name in documents.passages}
    if hides_passages():
        names |= {passage.title: passage.id for passage in reversed(corpus.passages) if passage.title}
    largest = [replace(part, name=names.get(part.name, part.name)) for part in reach.largest]
    return replace(reach, largest=tuple(largest))


def _gold_passages(cases: Iterable[Case], locator: Locator) -> list[Passage]:
    # Many cases may name one long document, whose passages are taken once.
    entries: set[Gold] = set()
    for case in cases:
        for entry in case.relevant:
            entries.update(entry.leaves())
    passages: list[Passage] = []
    for entry in entries:
        passages += locator(entry)
    return passages


def _counted_by(corpus: Corpus) -> CountedBy:
    if any(passage.doc for passage in corpus):
        return CountedBy.DOCUMENT
    if any(passage.title for passage in corpus):
        return CountedBy.TITLE
    return CountedBy.PASSAGE
