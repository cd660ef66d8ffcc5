"""One returned passage."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True, slots=True)
class Hit:
    """A passage that a retriever returned. Only its id is needed."""

    id: str
    score: float | None = None
    text: str | None = field(default=None, repr=False)
    doc: str | None = None
    collection: str | None = None
    # Why the hit stands where it does, in the retriever's own terms.
    explanation: Mapping[str, Any] | None = field(default=None, compare=False, repr=False)


class Hits(tuple[Hit, ...]):
    """A ranking. `in` also takes an id, so that `assert "x" not in hits` cannot pass by a mismatch of types."""

    __slots__ = ()

    def __contains__(self, item: object) -> bool:
        if isinstance(item, Hit):
            return super().__contains__(item)
        return any(hit.id == str(item) for hit in self)
