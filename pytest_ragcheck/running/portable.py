"""A response that can cross to another process. A hit's metadata may hold anything: a connection, or the hit itself."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from ..model.hits import Hit
from ..model.requests import Response
from ..model.traces import CompactHits
from ..readers.in_memory import number_or_text

# What lies deeper is left out.
_DEEPEST = 8


def portable(response: Response) -> Response:
    """The response with only what JSON can hold in its hits' metadata."""
    surplus = None
    if response.surplus is not None:
        surplus = _hit(response.surplus)
    return replace(
        response,
        hits=_hits(response.hits),
        surplus=surplus,
        branches=_rankings(response.branches),
        stages=_rankings(response.stages),
    )


def _rankings(rankings: Mapping[str, Sequence[Hit]]) -> dict[str, Sequence[Hit]]:
    plain: dict[str, Sequence[Hit]] = {}
    for name, hits in rankings.items():
        if isinstance(hits, CompactHits):
            plain[name] = hits
        else:
            plain[name] = _hits(hits)
    return plain


def _hits(hits: Iterable[Hit]) -> tuple[Hit, ...]:
    return tuple(map(_hit, hits))


def _hit(hit: Hit) -> Hit:
    if not hit.metadata:
        return hit
    return replace(hit, metadata=_plain(hit.metadata, ()))


def _plain(value: Any, inside: tuple[int, ...]) -> Any:
    """`inside` has the ids of the containers that hold the value."""
    if value is None or type(value) in (str, int, float, bool):
        return value
    if id(value) in inside or len(inside) > _DEEPEST:
        return None
    inside = (*inside, id(value))
    if isinstance(value, Mapping):
        return {str(key): _plain(each, inside) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(each, inside) for each in value]
    return _plain(number_or_text(value), inside)
