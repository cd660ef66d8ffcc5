"""The way of a gold entry through a retriever's branches and stages: its rank in each, and where it dropped out."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from ...core.cases import Gold
from ...core.hits import Hit
from ...core.verdicts import FUSION, LAST_STEP
from ...evaluation.results import Result, completed
from ...gold.matching import find
from ...gold.mismatches import lacking_field

_Rankings = Mapping[str, Sequence[Hit]]


@dataclass(frozen=True)
class Trail:
    """One entry's rank in each branch and each stage; None where it is absent."""

    branches: Mapping[str, int | None]
    stages: Mapping[str, int | None]

    @property
    def ranks(self) -> dict[str, int | None]:
        """The ranks in the branches and then in the stages. A stage that has a branch's name is told apart."""
        ranks = dict(self.branches)
        for name, rank in self.stages.items():
            if name in self.branches:
                name += " (stage)"
            ranks[name] = rank
        return ranks

    @property
    def best(self) -> int | None:
        """The entry's best rank at any step; None if no step has it."""
        return min(filter(None, self.ranks.values()), default=None)

    def dropped_at(self, k: int) -> str | None:
        """The last step that took the entry out of the top k; None if it never was there."""
        was_in = any(rank is not None and rank <= k for rank in self.branches.values())
        if was_in and not self.stages:
            return FUSION
        step = None
        for name, rank in (*self.stages.items(), (LAST_STEP, None)):
            is_in = rank is not None and rank <= k
            if was_in and not is_in:
                step = name
            was_in = is_in
        return step


class Steps:
    """A result's branches and stages. One that gives bare ids takes their text and doc from the others."""

    def __init__(self, result: Result, branches: _Rankings) -> None:
        self._result = result
        self._branches = branches
        self._stages = result.response.stages
        if any(entry.id is None for entry in result.case.relevant):
            known = _described_hits([result.hits, *branches.values(), *self._stages.values()])
            self._branches = self._filled(branches, known)
            self._stages = self._filled(self._stages, known)

    def trail_of(self, entry: Gold) -> Trail:
        """The entry's rank at each step. If no step has it, the steps that could not have shown it are left out."""
        branches = {name: rank_in(hits, entry, self._result) for name, hits in self._branches.items()}
        stages = {name: rank_in(hits, entry, self._result) for name, hits in self._stages.items()}
        if any(branches.values()) or any(stages.values()):
            return Trail(branches, stages)
        return Trail(self._absent_from(entry, self._branches), self._absent_from(entry, self._stages))

    def whole_stages(self) -> list[Sequence[Hit]]:
        """The stages that would show any of the case's gold."""
        relevant = self._result.case.relevant
        return [hits for hits in self._stages.values() if all(self._can_show(entry, hits) for entry in relevant)]

    def _absent_from(self, entry: Gold, rankings: _Rankings) -> dict[str, int | None]:
        return {name: None for name, hits in rankings.items() if self._can_show(entry, hits)}

    def _can_show(self, entry: Gold, hits: Sequence[Hit]) -> bool:
        if entry.id is not None:
            return True
        # Doc gold is also met by ids. Then the result's own hits have no doc either.
        expected = lacking_field([entry], self._result.hits)
        if expected and any(leaf.quote for leaf in entry.leaves()):
            expected = None
        return all(lacking_field([entry], [hit]) in (None, expected) for hit in hits)

    def _filled(self, rankings: _Rankings, known: Mapping[str, Hit]) -> _Rankings:
        filled = {}
        for name, hits in rankings.items():
            described = [hit if hit.text else known.get(hit.id, hit) for hit in hits]
            filled[name] = completed(described, self._result.corpus, self._result.case)
        return filled


def rank_in(hits: Sequence[Hit], entry: Gold, result: Result) -> int | None:
    """The rank at which some other hits for the result's case meet the entry."""
    corpus = result.corpus
    if entry.id is not None and not any(hit.metadata for hit in hits[:1]):
        return find(entry, hits).rank
    return find(entry, completed(hits, corpus, result.case), corpus).rank


def _described_hits(rankings: Iterable[Sequence[Hit]]) -> dict[str, Hit]:
    """For each id, the first hit that has a text or a doc."""
    known: dict[str, Hit] = {}
    for hits in rankings:
        for hit in hits:
            if hit.text or hit.doc:
                known.setdefault(hit.id, hit)
    return known
