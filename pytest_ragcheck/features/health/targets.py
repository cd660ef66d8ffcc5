"""What a check looks at: the whole retriever, or one branch of it."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from ...core.description import Branch, BranchKind
from ...core.hits import Hit, Response

_FEWEST_TO_SHOW_A_SHAPE = 4


@dataclass(frozen=True)
class Target:
    """A branch is run alone by its options, unless it is `carried`: the retriever's responses hold its hits."""

    name: str
    branch: Branch
    carried: bool = False

    @classmethod
    def carried_as(cls, name: str, declared: Branch | None) -> "Target":
        """A carried branch. If it is also declared, that tells its kind."""
        kind: str | None = None
        if declared is not None and declared.is_full_text(name):
            kind = BranchKind.FULL_TEXT
        elif declared is not None and declared.is_vector(name):
            kind = BranchKind.VECTOR
        elif declared is not None:
            kind = declared.kind
        return cls(name, Branch({}, kind), carried=True)

    def __str__(self) -> str:
        if self.name:
            return f"the {self.name} branch"
        return "the retriever"

    def hits_in(self, response: Response, k: int) -> Sequence[Hit] | None:
        """Its first k hits, best first; None if the response does not carry them."""
        if not self.carried:
            return best_first(response.hits)
        if self.name not in response.branches:
            return None
        return response.branches[self.name][:k]


WHOLE = Target("", Branch({}, BranchKind.OTHER))


def best_first(hits: Sequence[Hit]) -> Sequence[Hit]:
    """The hits as they are, unless they were arranged for a prompt."""
    if has_best_at_both_ends([hit.score for hit in hits if hit.score is not None]):
        return sorted(hits, key=lambda hit: -(hit.score or 0))
    return hits


def has_best_at_both_ends(scores: Sequence[float]) -> bool:
    """Whether hits were dealt to the two ends in turn, so that a long prompt has the worst in its middle."""
    if len(scores) < _FEWEST_TO_SHOW_A_SHAPE or max(scores) == min(scores):
        return False
    for ordered in (scores, scores[::-1]):
        in_turn = []
        for front, back in zip(ordered, reversed(ordered), strict=True):
            in_turn += [front, back]
        if all(first >= second for first, second in pairwise(in_turn[: len(scores)])):
            return True
    return False
