"""Rankings and their fusion. Ties go by ascending id, here and nowhere else."""

from collections.abc import Iterable

# (id, score), best first.
ScoredIds = list[tuple[str, float]]
# One query's rankings, by the name of their branch.
Candidates = dict[str, ScoredIds]

RRF_CONSTANT = 60


def ranked(scored: Iterable[tuple[str, float]]) -> ScoredIds:
    """The pairs in descending order of score, and equal scores in ascending order of id."""
    return sorted(scored, key=lambda pair: (-pair[1], pair[0]))


def fuse_minmax(vector: ScoredIds, text: ScoredIds, weight: float) -> ScoredIds:
    """Each branch's scores are spread over 0 to 1, and a passage that a branch did not find gets 0 from it."""
    fused: dict[str, float] = {}
    for branch, share in ((vector, weight), (text, 1 - weight)):
        if not branch:
            continue
        high = branch[0][1]
        low = branch[-1][1]
        for id, score in branch:
            scaled = (score - low) / (high - low) if high > low else 1.0
            fused[id] = fused.get(id, 0.0) + share * scaled
    return ranked(fused.items())


def fuse_rrf(vector: ScoredIds, text: ScoredIds) -> ScoredIds:
    """Reciprocal rank fusion, which uses each branch's order and not its scores."""
    fused: dict[str, float] = {}
    for branch in (vector, text):
        for rank, (id, _) in enumerate(branch, 1):
            fused[id] = fused.get(id, 0.0) + 1 / (RRF_CONSTANT + rank)
    return ranked(fused.items())
