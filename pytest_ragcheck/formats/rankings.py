"""The rankings of a stored run, as they are kept in memory."""

from collections.abc import Collection, Iterator, Mapping, Sequence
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

    def __init__(
        self, queries: Sequence[str], ids: Sequence[str], scores: "NDArray[np.float64]", bounds: Sequence[int]
    ) -> None:
        """Each query has a text with an id on each line, and the scores from its own bound up to the next."""
        self._positions = {query: position for position, query in enumerate(queries)}
        self._ids = ids
        self._scores = scores
        self._bounds = bounds

    def top(self, query: str, depth: int) -> Ranking:
        """The query's first hits."""
        position = self._positions[query]
        ids = self._ids[position].split("\n", depth)
        del ids[depth:]
        start = self._bounds[position]
        return Ranking(ids, self._scores[start : start + len(ids)].tolist())

    def places(self, query: str, depth: int, wanted: Collection[str]) -> list[str]:
        """The query's first ids. Any may be left empty, but for the first place of each that is `wanted`."""
        length = self._length(query)
        depth = min(depth, length)
        if len(wanted) * length > depth * _SEARCH_GAIN:
            return self.top(query, depth).ids
        text = f"\n{self._ids[self._positions[query]]}\n"
        ids = [""] * depth
        for id in wanted:
            offset = text.find(f"\n{id}\n")
            if offset >= 0 and "\n" not in id:
                index = text.count("\n", 0, offset)
                if index < depth:
                    ids[index] = id
        return ids

    def _length(self, query: str) -> int:
        position = self._positions[query]
        return self._bounds[position + 1] - self._bounds[position]

    def __getitem__(self, query: str) -> Ranking:
        return self.top(query, self._length(query))

    def __contains__(self, query: object) -> bool:
        return query in self._positions

    def __iter__(self) -> Iterator[str]:
        return iter(self._positions)

    def __len__(self) -> int:
        return len(self._positions)
