"""What a retriever returned, as hits or as an error."""

import itertools
import math
import uuid
from collections.abc import Callable, Iterable, Mapping, Set, Sized
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from ..errors import InputError
from ..formats.values import as_id, as_text
from ..model.hits import Hit
from ..text.wording import clip
from .adapters import library_hit


class Question(NamedTuple):
    query: str
    scope: tuple[str, ...] | None = None


@dataclass(frozen=True, slots=True)
class Answer:
    hits: tuple[Hit, ...] = ()
    error: str | None = None
    # The hit that came after the k asked for, if any did.
    surplus: Hit | None = None

    def to_json(self) -> list[Any]:
        rows = [
            [hit.id, hit.score, hit.text, hit.doc, hit.collection, hit.explanation] if hit else None
            for hit in (*self.hits, self.surplus)
        ]
        return [self.error, *rows]

    @classmethod
    def from_json(cls, data: list[Any]) -> "Answer":
        error, *rows, surplus = data
        return cls(tuple(Hit(*row) for row in rows), error, Hit(*surplus) if surplus else None)


def read_answer(returned: object, k: int) -> Answer:
    try:
        items = list(itertools.islice(_ranking(returned), k + 1))
    except InputError as error:
        return Answer(error=str(error))
    hits: list[Hit] = []
    for rank, item in enumerate(items, 1):
        try:
            hits.append(to_hit(item))
        except InputError as error:
            if rank <= k:
                return Answer(error=f"hit {rank} {error}")
    return Answer(tuple(hits[:k]), None, hits[k] if len(hits) > k else None)


def _ranking(returned: Any) -> Iterable[object]:
    if type(returned) is list:
        return returned
    # Tables iterate over their columns, which would pass for hits.
    if hasattr(returned, "to_pylist"):
        return list(returned.to_pylist())
    if hasattr(returned, "columns") and isinstance(returned, Sized):
        return list(returned.to_dicts() if hasattr(returned, "to_dicts") else returned.to_dict("records"))  # type: ignore[attr-defined]
    unordered = isinstance(returned, Set) and not hasattr(returned, "mapping")
    if unordered or isinstance(returned, str | bytes | Mapping) or not isinstance(returned, Iterable):
        raise InputError(f"the retriever returned {clip(repr(returned), 60)}; return a list of hits, best first")
    return returned


def to_hit(item: Any) -> Hit:
    if type(item) is str and item.isascii() and item.strip():
        return Hit(item)
    if isinstance(item, tuple | list) and len(item) == 2 and not hasattr(item, "id"):
        first = item[0]
        if type(first) is str:
            return Hit(id := _id(first), _score(item[1], id))
        hit = to_hit(first)
        return replace(hit, score=_score(item[1], hit.id))
    if type(item) is not Hit and type(item) is not dict:
        item = library_hit(item) or item
    get: Callable[[str], Any] = item.get if isinstance(item, Mapping) else lambda name: getattr(item, name, None)
    if (given := get("id")) is None:
        return Hit(_id(item))
    id = _id(given)
    text, doc, collection, explanation = get("text"), get("doc"), get("collection"), get("explanation")
    return Hit(
        id,
        _score(get("score"), id),
        as_text(text, "text") if isinstance(text, str) else None,
        _label(doc),
        _label(collection),
        explanation if isinstance(item, Hit) else None,
    )


def _id(value: object) -> str:
    try:
        return str(as_id(str(value) if isinstance(value, uuid.UUID) else value, "id"))
    except InputError:
        forms = "an id, an (id, score) pair, or a mapping or object with id"
        raise InputError(f"is {clip(repr(value), 60)}; a hit is {forms}") from None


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
        raise InputError(f"({id}) has the score {clip(repr(value), 40)}; a score is a number") from None
    if math.isnan(score):
        raise InputError(f"({id}) has the score NaN, so its rank means nothing; look for a zero vector or 0/0")
    return score
