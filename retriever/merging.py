"""The ways to merge what several collections found for one query."""

from collections.abc import Callable, Sequence

from .ranking import Candidates, ScoredIds, ranked


def by_branch(by_collection: Sequence[Candidates], depth: int) -> Candidates:
    """The `global` merge: each branch's best from all collections. Unlike the others, it comes before fusion."""
    merged = {}
    for branch in by_collection[0]:
        scored = []
        for candidates in by_collection:
            scored.extend(candidates[branch])
        merged[branch] = ranked(scored)[:depth]
    return merged


def by_cosine(rankings: Sequence[ScoredIds], k: int, similarity: Callable[[str], float]) -> ScoredIds:
    """The top k of each ranking, scored again by their similarity to the query."""
    scored = []
    for ranking in rankings:
        for id, _ in ranking[:k]:
            scored.append((id, similarity(id)))
    return ranked(scored)


def interleaved(rankings: Sequence[ScoredIds]) -> ScoredIds:
    """The first hit of every ranking, then the second of every ranking, and so on."""
    scored = []
    for ranking in rankings:
        for rank, (id, _) in enumerate(ranking, 1):
            scored.append((id, 1 / rank))
    return ranked(scored)


def by_quota(rankings: Sequence[ScoredIds], k: int) -> ScoredIds:
    """k / collections from each. Slots left by the division go to the best of the hits next in line."""
    share, spare = divmod(k, len(rankings))
    chosen = []
    next_in_line = []
    for ranking in rankings:
        chosen.extend(ranking[:share])
        if len(ranking) > share:
            next_in_line.append(ranking[share])
    chosen.extend(ranked(next_in_line)[:spare])
    return ranked(chosen)
