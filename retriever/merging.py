"""One ranking from each collection's own. (`global` is not here: it merges the branches before they are fused.)"""

from collections.abc import Callable, Sequence

from .ranking import ScoredIds, ranked


def by_cosine(rankings: Sequence[ScoredIds], k: int, similarity: Callable[[str], float]) -> ScoredIds:
    return ranked((id, similarity(id)) for ranking in rankings for id, _ in ranking[:k])


def interleaved(rankings: Sequence[ScoredIds]) -> ScoredIds:
    return ranked((id, 1 / rank) for ranking in rankings for rank, (id, _) in enumerate(ranking, 1))


def by_quota(rankings: Sequence[ScoredIds], k: int) -> ScoredIds:
    """k / collections from each. Slots left by the division go to the best of the hits next in line."""
    share, spare = divmod(k, len(rankings))
    next_in_line = ranked(pair for ranking in rankings for pair in ranking[share : share + 1])
    return ranked([*(pair for ranking in rankings for pair in ranking[:share]), *next_in_line[:spare]])
