"""From candidates to a final ranking: fusion and merging, the boost, then the reranker."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import TextIO

from pytest_ragcheck.core.corpus import Corpus

from .boost import Booster, Contest, boosted
from .branches import Branches
from .candidates import ScopedQuery
from .merging import by_branch, by_cosine, by_quota, interleaved
from .options import SearchOptions
from .ranking import Candidates, ScoredIds, fuse_minmax, fuse_rrf, ranked
from .reranking import Reranker

FUSED = "fused"
BOOSTED = "boosted"
RERANKED = "reranked"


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
    contest: Contest | None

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
            found = [by_branch(found, self._branch_depth)]
        branches = {}
        if not options.native:
            for name in options.branches:
                alone = self._merge(query.text, [candidates[name] for candidates in found])
                branches[name] = alone[: self._kept]

        rankings = [_fuse(candidates, options) for candidates in found]
        ranking = self._merge(query.text, rankings)
        stages = {FUSED: ranking[: self._kept]}
        contest = None
        if options.boost and self._booster.has_lists:
            contest = self._booster.contest(query.text, query.collections, options.margin)
            if contest and contest.won:
                ranking = self._boost(query.text, rankings, ranking, contest)
            stages[BOOSTED] = ranking[: self._kept]
        return Trace(query.text, found, branches, stages, contest)

    def rerank(self, traces: Sequence[Trace], reranker: Reranker, progress: TextIO | None, afresh: bool) -> list[Trace]:
        """The traces with one more stage: each shortlist in the order of its new scores, and nothing from below it."""
        pairs = []
        for trace in traces:
            for id, _ in trace.final[: self._shortlist]:
                pairs.append((trace.query, self._corpus.by_id[id].content))
        scores = dict(zip(pairs, reranker.scores(pairs, progress, afresh), strict=True))
        reranked = []
        for trace in traces:
            scored = []
            for id, _ in trace.final[: self._shortlist]:
                scored.append((id, scores[trace.query, self._corpus.by_id[id].content]))
            reranked.append(replace(trace, stages={**trace.stages, RERANKED: ranked(scored)}))
        return reranked

    def _boost(self, query: str, rankings: list[ScoredIds], merged: ScoredIds, contest: Contest) -> ScoredIds:
        ids = contest.strongest.ids
        if self._options.merge == "quota":
            # A quota is a cut, and the boost comes before the cut.
            return self._merge(query, [boosted(ranking, ids, self._options.boost) for ranking in rankings])
        return boosted(merged, ids, self._options.boost)

    def _merge(self, query: str, rankings: list[ScoredIds]) -> ScoredIds:
        if not rankings:
            return []
        merge = self._options.merge
        if merge == "cosine":
            return by_cosine(rankings, self._shortlist, self._similarity_to(query))
        if merge == "quota":
            return by_quota(rankings, self._shortlist)
        if merge == "interleave":
            return interleaved(rankings)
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
