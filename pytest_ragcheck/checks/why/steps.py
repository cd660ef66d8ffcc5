"""The way of a gold entry through a retriever's branches and stages."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from ...model.gold import Gold
from ...model.hits import Hit
from ...model.misses import FUSION, LAST_STEP
from ...running.results import Result, completed
from ...scoring.matching import find


@dataclass(frozen=True)
class Trail:
    """One entry's rank in each branch and each stage; None where it is absent."""

    branches: Mapping[str, int | None]
    stages: Mapping[str, int | None]

    @property
    def ranks(self) -> dict[str, int | None]:
        """All of them in order. A stage that has a branch's name is told apart."""
        ranks = dict(self.branches)
        for name, rank in self.stages.items():
            if name in self.branches:
                name += " (stage)"
            ranks[name] = rank
        return ranks

    @property
    def best(self) -> int | None:
        """Its best rank at any step."""
        return min(filter(None, self.ranks.values()), default=None)

    def dropped_at(self, k: int) -> str | None:
        """The last step that took it out of the top k; None if it never was there."""
        was_in = any(rank is not None and rank <= k for rank in self.branches.values())
        if not self.stages:
            return FUSION if was_in else None
        step = None
        for name, rank in (*self.stages.items(), (LAST_STEP, None)):
            is_in = rank is not None and rank <= k
            if was_in and not is_in:
                step = name
            was_in = is_in
        return step


def trail_of(entry: Gold, result: Result, branches: Mapping[str, Sequence[Hit]]) -> Trail:
    """Where the entry stood in these branches, and in the result's stages."""
    return Trail(_ranks(entry, result, branches), _ranks(entry, result, result.response.stages))


def rank_in(hits: Sequence[Hit], entry: Gold, result: Result) -> int | None:
    """The rank at which some other hits for the result's case meet the entry."""
    return find(entry, completed(hits, result.corpus, result.case), result.corpus).rank


def _ranks(entry: Gold, result: Result, rankings: Mapping[str, Sequence[Hit]]) -> dict[str, int | None]:
    ranks = {}
    for name, hits in rankings.items():
        rank = rank_in(hits, entry, result)
        if rank is not None or not _lacks_fields(hits, entry, result):
            ranks[name] = rank
    return ranks


def _lacks_fields(hits: Sequence[Hit], entry: Gold, result: Result) -> bool:
    """A step that gives bare ids cannot show that a quote or a document is absent."""
    if not hits or entry.id is not None:
        return False
    hits = completed(hits[:1], result.corpus, result.case)
    for leaf in entry.leaves():
        if leaf.quote and hits[0].text is None:
            return True
        if leaf.doc and hits[0].doc is None and any(hit.doc for hit in result.hits):
            return True
    return False
