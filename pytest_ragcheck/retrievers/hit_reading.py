"""One item of a ranking, as a hit."""

import math
import numbers
import os
import uuid
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from ..adapters import opensearch, read_hit, sql
from ..errors import InputError
from ..model.hits import ALL_DOCS, Hit
from ..readers.field_names import ID_NAMES, TEXT_NAMES, doc_in, first_named, page_in, score_in, take_text
from ..readers.metadata import metadata_of
from ..readers.pages import page_or_none
from ..readers.values import as_id, as_text
from ..text.wording import excerpt, first_few, one_line

_HIT_FIELDS = ("id", "score", "text", "doc", "collection", "page")
_HIT_FIELD_SET = frozenset(_HIT_FIELDS)
# No adapter is asked about these.
_PLAIN_TYPES = frozenset({Hit, dict, tuple, list, str, int})
_CELL_TYPES = (str, numbers.Number, uuid.UUID)
NAME_THE_COLUMNS = 'return the cursor itself, or mappings such as {"id": ..., "text": ..., "score": ...}'


def to_hit(item: Any) -> Hit:
    """From an id, a pair with a score, a mapping, a row, an object with an id, or anything that an adapter reads."""
    kind = type(item)
    if kind is str and item.isascii() and item.strip():
        return Hit(item)
    if kind is tuple and len(item) == 2:
        return _scored(item[0], item[1])
    if kind is int:
        return Hit(str(item))
    fields = fields_of(item)
    if isinstance(fields, Mapping):
        return hit_from(fields)
    if isinstance(fields, Hit):
        return _checked(fields)
    if isinstance(fields, tuple | list):
        return _from_bare_row(fields)
    return Hit(_id(fields))


def fields_of(item: Any) -> Any:
    """The item's fields by name, if it has names for them. If not, the item itself."""
    if type(item) not in _PLAIN_TYPES:
        item = read_hit(item)
    if type(item) not in _PLAIN_TYPES and not isinstance(item, Mapping | Hit):
        item = _named_fields(item)
    if isinstance(item, Mapping) and opensearch.is_hit(item):
        return opensearch.hit_fields(item)
    return item


def _named_fields(item: Any) -> Any:
    if type(item).__module__ == "numpy" and not item.dtype.names:
        return item
    row = sql.row_fields(item)
    if row is not None and getattr(item, "id", None) is None:
        # A named pair may hold a whole hit and its score.
        if isinstance(item, tuple) and len(item) == 2 and not isinstance(item[0], _CELL_TYPES):
            return tuple(item)
        return row
    if all(getattr(item, name, None) is None for name in ID_NAMES):
        return item
    fields = row or {}
    names = [*getattr(item, "__slots__", ()), *getattr(item, "__dict__", ()), "metadata", *ID_NAMES, *TEXT_NAMES]
    for name in names:
        if not name.startswith("_") or name in ID_NAMES:
            fields.setdefault(name, getattr(item, name, None))
    for name in _HIT_FIELDS:
        if fields.get(name) is None:
            fields[name] = getattr(item, name, None)
    return fields


def hit_from(fields: Mapping[str, Any]) -> Hit:
    """From named fields. Our own names come first, and then those that stores and frameworks use."""
    id, score, text, doc, collection, page = map(fields.get, _HIT_FIELDS)
    if id is None:
        id = _other_id(fields)
    id = _id(id)
    page = page_or_none(page)
    taken = _HIT_FIELD_SET
    if text is not None and not isinstance(text, str):
        # A list or bytes stays among the other fields, so that the corpus's text is not scored in its place.
        taken = taken - {"text"}
        text = None
    metadata = None
    if not taken.issuperset(fields):
        metadata = metadata_of(fields, taken)
        if score is None:
            score = score_in(fields)
        if text is None:
            text = _other_text(fields, metadata)
        if doc is None:
            doc = _label(doc_in(metadata))
            # A field such as `source` may hold a URL or a key, so the corpus's name for the document counts too.
            if doc is not None:
                metadata.setdefault(ALL_DOCS, [doc])
        if collection is None:
            collection = metadata.get("collection")
        if page is None:
            page = page_in(metadata)
    return Hit(id, _score(score, id), _text(text), _label(doc), _label(collection), None, page, metadata)


def _other_id(fields: Mapping[str, Any]) -> object:
    name = first_named(fields, ID_NAMES)
    if name is None:
        found = first_few([str(each) for each in fields], 12) or "none"
        raise InputError(f"has no id (its fields are {found}); name one of them id, in SQL with AS id")
    return fields[name]


def _other_text(fields: Mapping[str, Any], metadata: dict[str, Any]) -> object:
    # LangChain's table in PostgreSQL.
    if "cmetadata" in fields and "document" in metadata:
        return metadata.pop("document")
    return take_text(metadata)


def _checked(hit: Hit) -> Hit:
    id = _id(hit.id)
    labels = (_label(hit.doc), _label(hit.collection))
    page = page_or_none(hit.page)
    return Hit(id, _score(hit.score, id), _text(hit.text), *labels, hit.explanation, page, hit.metadata)


def _from_bare_row(row: Sequence[Any]) -> Hit:
    if len(row) == 1:
        return to_hit(row[0])
    if len(row) == 2:
        return _scored(row[0], row[1])
    raise InputError(f"is {excerpt(repr(row), 60)}, whose {len(row)} values have no names; {NAME_THE_COLUMNS}")


def _scored(item: object, score: object) -> Hit:
    if type(item) is str or isinstance(item, numbers.Integral):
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
        raise InputError(f"is {excerpt(repr(value), 60)}; a hit is {forms}") from None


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
        remedy = "a score is a number"
        if isinstance(value, str):
            remedy += f"; if this is something else, {NAME_THE_COLUMNS}"
        raise InputError(f"({one_line(id)}) has the score {excerpt(repr(value), 40)}; {remedy}") from None
    if math.isnan(score):
        raise InputError(
            f"({one_line(id)}) has the score NaN, so its rank means nothing; look for a zero vector or 0/0"
        )
    return score
