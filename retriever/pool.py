"""A pool: a smaller corpus of every title that contains gold, and other titles as distractors up to a budget.

Titles are taken whole, so that a gold passage still competes with its neighbours.
"""

import hashlib
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from pytest_ragcheck import Case
from pytest_ragcheck.core.corpus import Corpus
from pytest_ragcheck.gold.documents import documents_of
from pytest_ragcheck.gold.forbidden import ForbiddenName
from pytest_ragcheck.gold.locating import Locator


@dataclass(frozen=True)
class Pool:
    """The passages that were drawn, and how much of them is gold."""

    corpus: Corpus
    gold_titles: int
    # The passages of the gold titles: the least that a pool can contain.
    floor: int
    # The gold entries that are missing from the corpus, as messages show them.
    stale: tuple[str, ...]

    @property
    def distractors(self) -> int:
        """How many passages lie outside the gold titles."""
        return len(self.corpus) - self.floor


def draw_pool(corpus: Corpus, cases: Sequence[Case], budget: int, seed: int) -> Pool:
    """Take whole titles: those with gold or anything forbidden, then others, in an order that the seed decides."""
    sizes = Counter(passage.unit for passage in corpus)
    gold_titles, stale = _locate_gold(corpus, cases)
    # Left out, a forbidden passage could never be returned, and its case would pass for nothing.
    kept = gold_titles | _forbidden_titles(corpus, cases) | _same_name_titles(corpus, cases)
    room = budget - _passage_count(kept, sizes)
    for title in _stable_shuffle(sizes.keys() - kept, seed):
        if sizes[title] <= room:
            kept.add(title)
            room -= sizes[title]
    drawn = Corpus(passage for passage in corpus if passage.unit in kept)
    return Pool(drawn, len(gold_titles), _passage_count(gold_titles, sizes), tuple(stale))


def _locate_gold(corpus: Corpus, cases: Sequence[Case]) -> tuple[set[str], list[str]]:
    """The titles that contain gold, and the gold that is missing from the corpus."""
    locate = Locator(corpus)
    gold = [entry for case in cases for entry in case.relevant]
    titles = set()
    stale = []
    for entry in dict.fromkeys(gold):
        passages = locate(entry)
        if not passages:
            stale.append(str(entry))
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


def _same_name_titles(corpus: Corpus, cases: Sequence[Case]) -> set[str]:
    """The titles of documents that share a gold name. With only one in the pool, the name would seem to mean it."""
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


def _stable_shuffle(titles: set[str], seed: int) -> list[str]:
    """The titles in the order of a hash, so that the order of the corpus does not matter."""
    return sorted(titles, key=lambda title: hashlib.sha256(f"{seed}\0{title}".encode()).digest())
