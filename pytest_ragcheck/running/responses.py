"""What a retriever returned, as a response."""

import itertools
import math
import os
import uuid
from collections.abc import Iterable, Mapping, Set
from dataclasses import replace
from typing import Any

from ..adapters import read_hit
from ..errors import InputError, at
from ..formats.in_memory import rows_if_table
from ..formats.metadata import metadata_of
from ..formats.pages import page_or_none
from ..formats.values import as_id, as_text
from ..model.hits import Hit, Hits
from ..model.requests import Response
from ..text.wording import clip, one_line

# A branch or a stage may be much longer than k, and is cut here.
_MOST_CANDIDATES = 1000
_HIT_FIELDS = ("id", "score", "text", "doc", "collection", "page")
# No adapter is asked about these.
_PLAIN_TYPES = frozenset({Hit, dict, tuple, list, str, int})


def read_response(returned: object, k: int) -> Response:
    """From a ranking, or a mapping with one under "hits". What cannot be read becomes the response's error."""
    try:
        if type(returned) is list or not isinstance(returned, Mapping) or "hits" not in returned:
            return _ranked(returned, k)
        return replace(
            _ranked(returned["hits"], k),
            branches=_named_rankings(returned.get("branches"), "branches", k),
            stages=_named_rankings(returned.get("stages"), "stages", k),
        )
    except InputError as error:
        return Response(error=str(error))


def _ranked(returned: object, k: int) -> Response:
    hits: list[Hit] = []
    surplus = None
    for rank, item in enumerate(itertools.islice(_items(returned), k + 1), 1):
        try:
            hit = to_hit(item)
        except InputError as error:
            if rank <= k:
                raise InputError(f"hit {rank} {error}") from None
            break
        if rank <= k:
            hits.append(hit)
        else:
            surplus = hit
    return Response(Hits(hits), None, surplus)


def _named_rankings(value: object, what: str, k: int) -> dict[str, tuple[Hit, ...]]:
    if value is None:
        return {}
    if not isinstance(value, Mapping):
        raise InputError(f"the {what} are {clip(repr(value), 60)}; return a mapping from each name to its hits")
    rankings = {}
    for name, ranking in value.items():
        with at(f"{name} of the {what}"):
            rankings[str(name)] = _ranked(ranking, max(k, _MOST_CANDIDATES)).hits
    return rankings


def _items(returned: Any) -> Iterable[object]:
    if type(returned) is list:
        return returned
    returned = rows_if_table(returned)
    # The keys and items of a dict are sets, but ordered ones.
    unordered = isinstance(returned, Set) and not hasattr(returned, "mapping")
    if unordered or isinstance(returned, str | bytes | Mapping) or not isinstance(returned, Iterable):
        raise InputError(f"the retriever returned {clip(repr(returned), 60)}; return a list of hits, best first")
    return returned


def to_hit(item: Any) -> Hit:
    """From an id, a pair with a score, a mapping, an object with an id, or anything that an adapter reads."""
    if type(item) is str and item.isascii() and item.strip():
        return Hit(item)
    if type(item) not in _PLAIN_TYPES:
        item = read_hit(item)
    if isinstance(item, tuple | list) and len(item) == 2 and not hasattr(item, "id"):
        return _scored(item[0], item[1])
    if isinstance(item, Mapping):
        id, score, text, doc, collection, page = map(item.get, _HIT_FIELDS)
    else:
        id, score, text, doc, collection, page = (getattr(item, name, None) for name in _HIT_FIELDS)
    if id is None:
        return Hit(_id(item))
    id = _id(id)
    explanation = None
    if isinstance(item, Hit):
        explanation = item.explanation
    labels = (_label(doc), _label(collection))
    return Hit(id, _score(score, id), _text(text), *labels, explanation, page_or_none(page), _metadata(item))


def _metadata(item: Any) -> Mapping[str, Any]:
    if isinstance(item, Hit):
        return item.metadata
    if isinstance(item, Mapping):
        return metadata_of(item, _HIT_FIELDS)
    names = [*getattr(item, "_fields", ()), *getattr(item, "__slots__", ()), *getattr(item, "__dict__", ()), "metadata"]
    return metadata_of({name: getattr(item, name, None) for name in names if not name.startswith("_")}, _HIT_FIELDS)


def _scored(item: object, score: object) -> Hit:
    if type(item) is str:
        id = _id(item)
        return Hit(id, _score(score, id))
    hit = to_hit(item)
    return replace(hit, score=_score(score, hit.id))


def _id(value: object) -> str:
    if isinstance(value, uuid.UUID):
        return str(value)
    if isinstance(value, os.PathLike):
        value = os.fsdecode(value)
    try:
        return str(as_id(value, "id"))
    except InputError:
        forms = "an id, an (id, score) pair, or a mapping or object with id"
        raise InputError(f"is {clip(repr(value), 60)}; a hit is {forms}") from None


def _text(value: object) -> str | None:
    if isinstance(value, str):
        return as_text(value, "text")
    return None


def _label(value: object) -> str | None:
    if value is None:
        return None
    try:
        return _id(value)
    except InputError:
        return None


def _score(value: Any, id: str) -> float | None:
    if value is None:
        return None
    try:
        score = float(value)
    except (TypeError, ValueError, OverflowError):
        raise InputError(f"({one_line(id)}) has the score {clip(repr(value), 40)}; a score is a number") from None
    if math.isnan(score):
        raise InputError(
            f"({one_line(id)}) has the score NaN, so its rank means nothing; look for a zero vector or 0/0"
        )
    return score
