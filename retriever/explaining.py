"""A query's hits, each with the reasons for its place."""

from typing import Any

from pytest_ragcheck.core.corpus import Corpus
from pytest_ragcheck.core.hits import CompactHits, Hit, TracedHits

from .boost import Contest
from .ranking import Candidates, ScoredIds
from .stages import BOOSTED, FUSED, RERANKED, Trace


def explained_hits(trace: Trace, corpus: Corpus, k: int) -> TracedHits:
    """The top k of the last stage, in a list that also gives the plugin the branches and stages."""
    ranks_by_branch = _ranks_by_branch(trace.candidates)
    ranks_before_reranking = {}
    if RERANKED in trace.stages:
        ranks_before_reranking = _ranks(trace.stages.get(BOOSTED, trace.stages[FUSED]))
    hits = []
    for id, score in trace.final[:k]:
        passage = corpus.by_id[id]
        explanation = _explanation(id, ranks_by_branch, trace.contest)
        if ranks_before_reranking:
            explanation["reranked_from"] = ranks_before_reranking[id]
        hits.append(Hit(id, score, passage.text, passage.doc, passage.collection, explanation, passage.page))
    return TracedHits(hits, _compact(trace.branches), _compact(trace.stages))


def _compact(rankings: dict[str, ScoredIds]) -> dict[str, CompactHits]:
    return {name: CompactHits.of(ranking) for name, ranking in rankings.items()}


def _ranks(ranking: ScoredIds) -> dict[str, int]:
    return {id: rank for rank, (id, _) in enumerate(ranking, 1)}


def _ranks_by_branch(found: list[Candidates]) -> dict[str, dict[str, int]]:
    """For each branch, the rank of every id in the ranking that holds it."""
    ranks_by_branch: dict[str, dict[str, int]] = {}
    for candidates in found:
        for branch, ranking in candidates.items():
            ranks_by_branch.setdefault(branch, {}).update(_ranks(ranking))
    return ranks_by_branch


def _explanation(id: str, ranks_by_branch: dict[str, dict[str, int]], contest: Contest | None) -> dict[str, Any]:
    own_ranks = {}
    for branch, ranks in ranks_by_branch.items():
        own_ranks[branch] = ranks.get(id)
    explanation: dict[str, Any] = {"ranks": own_ranks}
    if contest:
        explanation["list"] = contest.strongest.name
        explanation["lead"] = contest.lead
        explanation["won"] = contest.won
        explanation["boosted"] = contest.won and id in contest.strongest.ids
    return explanation
