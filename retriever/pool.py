"""A pool: every title that holds gold, and other titles up to a budget."""

import hashlib
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from pytest_ragcheck.core.cases import Case, Gold
from pytest_ragcheck.core.corpus import Corpus
from pytest_ragcheck.gold.documents import documents_of
from pytest_ragcheck.gold.forbidden import ForbiddenName
from pytest_ragcheck.gold.locating import Locator


@dataclass(frozen=True)
class Pool:
    """The passages that were drawn, and how they stand to the gold."""

    corpus: Corpus
    gold_titles: int
    # The passages of the gold titles: the least that a pool can hold.
    floor: int
    # Gold that the corpus lacks.
    stale: tuple[Gold, ...]

    @property
    def distractors(self) -> int:
        """How many passages lie outside the gold titles."""
        return len(self.corpus) - self.floor


def draw_pool(corpus: Corpus, cases: Sequence[Case], budget: int, seed: int) -> Pool:
    """Take whole titles: those with gold or anything forbidden, then others, in an order that the seed decides."""
    sizes = Counter(passage.unit for passage in corpus)
    gold_titles, stale = _locate_gold(corpus, cases)
    # Left out, a forbidden passage could never be returned, and its case would pass for nothing.
    kept = gold_titles | _forbidden_titles(corpus, cases) | _namesake_titles(corpus, cases)
    room = budget - _passage_count(kept, sizes)
    for title in _shuffled(sizes.keys() - kept, seed):
        if sizes[title] <= room:
            kept.add(title)
            room -= sizes[title]
    passages = []
    for passage in corpus:
        if passage.unit in kept:
            passages.append(passage)
    return Pool(Corpus(passages), len(gold_titles), _passage_count(gold_titles, sizes), tuple(stale))


def _locate_gold(corpus: Corpus, cases: Sequence[Case]) -> tuple[set[str], list[Gold]]:
    """The titles that hold gold, and the gold that the corpus lacks."""
    locate = Locator(corpus)
    gold: list[Gold] = []
    for case in cases:
        gold.extend(case.relevant)
    titles = set()
    stale = []
    for entry in dict.fromkeys(gold):
        passages = locate(entry)
        if not passages:
            stale.append(entry)
        for passage in passages:
            titles.add(passage.unit)
    return titles, stale


def _forbidden_titles(corpus: Corpus, cases: Sequence[Case]) -> set[str]:
    names: set[str] = set()
    for case in cases:
        names.update(case.forbidden)
    titles = set()
    for name in names:
        for id in ForbiddenName(name, corpus).passage_ids():
            titles.add(corpus.by_id[id].unit)
    return titles


def _namesake_titles(corpus: Corpus, cases: Sequence[Case]) -> set[str]:
    """The documents that a gold name fits alike. With only one of them in the pool, the name would seem to mean it."""
    names: set[str] = set()
    for case in cases:
        for entry in case.relevant:
            names.update(leaf.doc for leaf in entry.leaves() if leaf.doc)
    titles: set[str] = set()
    for name in names:
        documents = documents_of(corpus)
        fitting = documents.fitting(name)
        if len(fitting) > 1:
            for path in fitting:
                titles.update(passage.unit for passage in documents.passages[path])
    return titles


def _passage_count(titles: set[str], sizes: Counter[str]) -> int:
    return sum(sizes[title] for title in titles)


def _shuffled(titles: set[str], seed: int) -> list[str]:
    """Ordered by hash, so that the order of the corpus does not matter."""
    return sorted(titles, key=lambda title: hashlib.sha256(f"{seed}\0{title}".encode()).digest())
