"""From a query's candidates to its hits: fusion and merging, the boost, then the reranker.

Every ranking on the way is kept in a `Trace`, from which each hit gets its explanation.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, TextIO

from pytest_ragcheck import Hit
from pytest_ragcheck.toolkit import Corpus, TracedHits

from .branches import Branches, ScopedQuery
from .options import SearchOptions
from .ranking import (
    Booster,
    Candidates,
    ListMatch,
    ScoredIds,
    boosted,
    fuse_minmax,
    fuse_rrf,
    merge_by_quota,
    merge_by_similarity,
    merge_global,
    merge_interleaved,
    ranked,
)
from .reranking import Reranker

_FUSED = "fused"
_BOOSTED = "boosted"
_RERANKED = "reranked"


@dataclass(frozen=True)
class Trace:
    """Every ranking that was made for one query."""

    query: str
    # What went into fusion: one for each collection, or one for all after the global merge.
    candidates: list[Candidates]
    # What each branch would return alone.
    branches: dict[str, ScoredIds]
    # In the order in which they ran.
    stages: dict[str, ScoredIds]
    list_match: ListMatch | None

    @property
    def final(self) -> ScoredIds:
        """The ranking of the last stage."""
        return next(reversed(self.stages.values()))


class Stages:
    """The stages of a search with these options and this k."""

    def __init__(self, corpus: Corpus, branches: Branches, booster: Booster, options: SearchOptions, k: int) -> None:
        self._corpus = corpus
        self._branches = branches
        self._booster = booster
        self._options = options
        self._shortlist = options.shortlist(k)
        self._branch_depth = options.branch_depth(k)
        self._kept = max(self._branch_depth, self._shortlist)

    def fuse_and_boost(self, query: ScopedQuery, found: list[Candidates]) -> Trace:
        """One query's rankings up to the reranker, from what was found in each of its collections."""
        options = self._options
        if options.merge == "global" and len(found) > 1:
            found = [merge_global(found, self._branch_depth)]
        branches = {}
        if not options.native:
            for name in options.branches:
                alone = self._merge(query.text, [candidates[name] for candidates in found])
                branches[name] = alone[: self._kept]

        rankings = [_fuse(candidates, options) for candidates in found]
        ranking = self._merge(query.text, rankings)
        stages = {_FUSED: ranking[: self._kept]}
        list_match = None
        if options.boost and self._booster.has_lists:
            list_match = self._booster.match(query.text, query.collections, options.margin)
            if list_match and list_match.won:
                ranking = self._boost(query.text, rankings, ranking, list_match)
            stages[_BOOSTED] = ranking[: self._kept]
        return Trace(query.text, found, branches, stages, list_match)

    def rerank(
        self, traces: Sequence[Trace], reranker: Reranker, progress: TextIO | None, recompute: bool
    ) -> list[Trace]:
        """The traces with one more stage: each shortlist in the order of its new scores, and nothing from below it."""
        pairs = []
        for trace in traces:
            for id, _ in trace.final[: self._shortlist]:
                pairs.append((trace.query, self._corpus.by_id[id].content))
        scores = dict(zip(pairs, reranker.scores(pairs, progress, recompute), strict=True))
        reranked = []
        for trace in traces:
            scored = []
            for id, _ in trace.final[: self._shortlist]:
                scored.append((id, scores[trace.query, self._corpus.by_id[id].content]))
            reranked.append(replace(trace, stages={**trace.stages, _RERANKED: ranked(scored)}))
        return reranked

    def _boost(self, query: str, rankings: list[ScoredIds], merged: ScoredIds, list_match: ListMatch) -> ScoredIds:
        ids = list_match.strongest.ids
        if self._options.merge == "quota":
            # A quota is a cut, and the boost comes before the cut.
            return self._merge(query, [boosted(ranking, ids, self._options.boost) for ranking in rankings])
        return boosted(merged, ids, self._options.boost)

    def _merge(self, query: str, rankings: list[ScoredIds]) -> ScoredIds:
        if not rankings:
            return []
        merge = self._options.merge
        if merge == "cosine":
            return merge_by_similarity(rankings, self._shortlist, self._similarity_to(query))
        if merge == "quota":
            return merge_by_quota(rankings, self._shortlist)
        if merge == "interleave":
            return merge_interleaved(rankings)
        # The global merge came before fusion, and left one ranking.
        return rankings[0]

    def _similarity_to(self, query: str) -> Callable[[str], float]:
        (vector,) = self._branches.vectors([query])
        collections = self._branches.index.collections
        passages = self._corpus.by_id

        def similarity(id: str) -> float:
            name = passages[id].collection or ""
            return collections[name].similarity(id, vector)

        return similarity


def _fuse(candidates: Candidates, options: SearchOptions) -> ScoredIds:
    if len(candidates) == 1:
        (ranking,) = candidates.values()
        return ranking
    if options.fusion == "rrf":
        return fuse_rrf(candidates["vector"], candidates["fts"])
    return fuse_minmax(candidates["vector"], candidates["fts"], options.weight)


def explained_hits(trace: Trace, corpus: Corpus, k: int) -> TracedHits:
    """The top k of the last stage, in a list that also gives the plugin the branches and stages."""
    ranks_by_branch = _ranks_by_branch(trace.candidates)
    ranks_before_reranking = {}
    if _RERANKED in trace.stages:
        ranks_before_reranking = _ranks(trace.stages.get(_BOOSTED, trace.stages[_FUSED]))
    hits = []
    for id, score in trace.final[:k]:
        passage = corpus.by_id[id]
        explanation = _explanation(id, ranks_by_branch, trace.list_match)
        if ranks_before_reranking:
            explanation["reranked_from"] = ranks_before_reranking[id]
        hits.append(Hit(id, score, passage.text, passage.doc, passage.collection, explanation, passage.page))
    return TracedHits(hits, trace.branches, trace.stages)


def _ranks(ranking: ScoredIds) -> dict[str, int]:
    return {id: rank for rank, (id, _) in enumerate(ranking, 1)}


def _ranks_by_branch(found: list[Candidates]) -> dict[str, dict[str, int]]:
    """For each branch, the rank of every id in the ranking that contains it."""
    ranks_by_branch: dict[str, dict[str, int]] = {}
    for candidates in found:
        for branch, ranking in candidates.items():
            ranks_by_branch.setdefault(branch, {}).update(_ranks(ranking))
    return ranks_by_branch


def _explanation(id: str, ranks_by_branch: dict[str, dict[str, int]], list_match: ListMatch | None) -> dict[str, Any]:
    own_ranks = {branch: ranks.get(id) for branch, ranks in ranks_by_branch.items()}
    explanation: dict[str, Any] = {"ranks": own_ranks}
    if list_match:
        explanation["list"] = list_match.strongest.name
        explanation["lead"] = list_match.lead
        explanation["won"] = list_match.won
        explanation["boosted"] = list_match.won and id in list_match.strongest.ids
    return explanation
