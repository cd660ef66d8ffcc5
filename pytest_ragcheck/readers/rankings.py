"""The rankings of a stored run, as they are kept in memory."""

from collections.abc import Collection, Iterator, Mapping
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

# To make an object of one id takes about as long as to search past this many.
_SEARCH_GAIN = 10


class Ranking(NamedTuple):
    """One query's hits in a TREC run, as parallel lists."""

    ids: list[str]
    scores: list[float]


class PackedRankings(Mapping[str, Ranking]):
    """Rankings by query, with no Python object for a hit until it is asked for. No score is NaN."""

    def __init__(self, packed: Mapping[str, tuple[str, "NDArray[np.float64]"]]) -> None:
        """Each query has a text with an id on each line, and the scores."""
        self._packed = packed

    def top(self, query: str, depth: int) -> Ranking:
        """The query's first hits."""
        text, scores = self._packed[query]
        ids = text.split("\n", depth)
        del ids[depth:]
        return Ranking(ids, scores[:depth].tolist())

    def places(self, query: str, depth: int, wanted: Collection[str]) -> list[str]:
        """The query's first ids. Any may be left empty, but for the first place of each that is `wanted`."""
        text, scores = self._packed[query]
        depth = min(depth, len(scores))
        if len(wanted) * len(scores) > depth * _SEARCH_GAIN:
            return text.split("\n", depth)[:depth]
        text = f"\n{text}\n"
        ids = [""] * depth
        for id in wanted:
            offset = text.find(f"\n{id}\n")
            if offset >= 0 and "\n" not in id:
                index = text.count("\n", 0, offset)
                if index < depth:
                    ids[index] = id
        return ids

    def __getitem__(self, query: str) -> Ranking:
        text, scores = self._packed[query]
        return Ranking(text.split("\n"), scores.tolist())

    def __contains__(self, query: object) -> bool:
        return query in self._packed

    def __iter__(self) -> Iterator[str]:
        return iter(self._packed)

    def __len__(self) -> int:
        return len(self._packed)
