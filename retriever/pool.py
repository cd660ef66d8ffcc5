"""A pool: every title that holds gold, and other titles up to a budget."""

import hashlib
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from pytest_ragcheck.model.cases import Case
from pytest_ragcheck.model.corpus import Corpus
from pytest_ragcheck.model.gold import Gold
from pytest_ragcheck.scoring.locating import Locator


@dataclass(frozen=True)
class Pool:
    corpus: Corpus
    gold_titles: int
    # The passages of the gold titles: the least that a pool can hold.
    floor: int
    # Gold that the corpus lacks.
    stale: tuple[Gold, ...]

    @property
    def distractors(self) -> int:
        return len(self.corpus) - self.floor


def draw_pool(corpus: Corpus, cases: Sequence[Case], budget: int, seed: int) -> Pool:
    locate = Locator(corpus)
    gold = list(dict.fromkeys(entry for case in cases for entry in case.relevant))
    kept = {passage.unit for entry in gold for passage in locate(entry)}
    sizes = Counter(passage.unit for passage in corpus)
    gold_titles, floor = len(kept), sum(sizes[title] for title in kept)
    # Left out, a forbidden passage could never be returned, and its case would pass for nothing.
    kept |= {corpus.by_id[id].unit for case in cases for id in case.forbidden if id in corpus.by_id}
    room = budget - sum(sizes[title] for title in kept)
    for title in sorted(sizes.keys() - kept, key=lambda title: hashlib.sha256(f"{seed}\0{title}".encode()).digest()):
        if sizes[title] <= room:
            kept.add(title)
            room -= sizes[title]
    passages = Corpus(passage for passage in corpus if passage.unit in kept)
    return Pool(passages, gold_titles, floor, tuple(entry for entry in gold if not locate(entry)))
