"""A pool: a smaller corpus of every title that contains gold, and other titles as distractors up to a budget.

Titles are taken whole, so that a gold passage still competes with its neighbours.
"""

import hashlib
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from pytest_ragcheck import Case
from pytest_ragcheck.toolkit import Corpus, needed_passages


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
    """Take whole titles: those with a passage that the cases need, then others, in an order that the seed decides."""
    sizes = Counter(passage.unit for passage in corpus)
    needed = needed_passages(corpus, cases)
    gold_titles = {passage.unit for passage in needed.gold}
    kept = gold_titles | {passage.unit for passage in needed.others}
    room = budget - _passage_count(kept, sizes)
    for title in _stable_shuffle(sizes.keys() - kept, seed):
        if sizes[title] <= room:
            kept.add(title)
            room -= sizes[title]
    drawn = Corpus(passage for passage in corpus if passage.unit in kept)
    return Pool(drawn, len(gold_titles), _passage_count(gold_titles, sizes), tuple(needed.stale))


def _passage_count(titles: set[str], sizes: Counter[str]) -> int:
    return sum(sizes[title] for title in titles)


def _stable_shuffle(titles: set[str], seed: int) -> list[str]:
    """The titles in the order of a hash, so that the order of the corpus does not matter."""
    return sorted(titles, key=lambda title: hashlib.sha256(f"{seed}\0{title}".encode()).digest())
