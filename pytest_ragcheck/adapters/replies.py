"""What the adapters of stores share. A reply is all that a store's client returns for one call."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from ..errors import InputError
from ..text.wording import count


@dataclass(frozen=True)
class Rows:
    """The hits or passages of a reply, and what it says of those that it leaves out."""

    items: Iterable[Any]
    # How many the store has for this request, if it says so.
    total: int | None = None
    # Whether there is a further page, if it says so.
    has_more: bool | None = None


def has_only(reply: Any, keys: Collection[str]) -> bool:
    """Whether this is a mapping with no value under any other key, which might be its scores, its texts or an error."""
    return isinstance(reply, Mapping) and all(key in keys or value is None for key, value in reply.items())


def only_ranking(rankings: Sequence[Any], what: str) -> Any:
    """The one ranking of a reply that could hold those of many queries."""
    if len(rankings) != 1:
        remedy = "search for one query, or return this from search_batch"
        raise InputError(f"{what} holds the hits of {count(len(rankings), 'query')}; {remedy}")
    return rankings[0]


def as_scores(values: Sequence[float]) -> list[float]:
    """The numbers of an engine that puts the best first, under any metric. If they rise, they are distances."""
    if values and values[0] < values[-1]:
        return [0.0 - value for value in values]
    return list(values)
