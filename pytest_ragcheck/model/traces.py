"""The rankings that a retriever made on the way to its hits, in a form that costs little to carry."""

from array import array
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import overload

from .hits import Hit


class CompactHits(Sequence[Hit]):
    """A ranking of ids and scores. Each response may have hundreds, of which few are read, so hits are made on use."""

    __slots__ = ("ids", "scores")

    def __init__(self, ids: Iterable[str], scores: Iterable[float]) -> None:
        self.ids = tuple(ids)
        self.scores = array("d", scores)

    @classmethod
    def of(cls, scored: Sequence[tuple[str, float]]) -> "CompactHits":
        """From pairs of an id and its score."""
        return cls([id for id, _ in scored], [score for _, score in scored])

    def __len__(self) -> int:
        return len(self.ids)

    def __iter__(self) -> Iterator[Hit]:
        return map(Hit, self.ids, self.scores)

    @overload
    def __getitem__(self, index: int) -> Hit: ...

    @overload
    def __getitem__(self, index: slice) -> tuple[Hit, ...]: ...

    def __getitem__(self, index: int | slice) -> Hit | tuple[Hit, ...]:
        if isinstance(index, slice):
            return tuple(map(Hit, self.ids[index], self.scores[index]))
        return Hit(self.ids[index], self.scores[index])

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, CompactHits | tuple):
            return NotImplemented
        return tuple(self) == tuple(other)

    def __repr__(self) -> str:
        return repr(tuple(self))


class TracedHits(list[Hit]):
    """A list of hits like any other, which also holds the branches and stages that led to it."""

    def __init__(
        self,
        hits: Iterable[Hit] = (),
        branches: Mapping[str, CompactHits] | None = None,
        stages: Mapping[str, CompactHits] | None = None,
    ) -> None:
        super().__init__(hits)
        self.branches = branches or {}
        self.stages = stages or {}
