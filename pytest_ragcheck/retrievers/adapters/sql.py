"""The cursors and rows of database drivers, such as psycopg and sqlite3.

A row becomes a mapping by its columns' names. With only one or two columns, the names may be any: they are then taken
as an id and a score.
"""

import numbers
from collections.abc import AsyncIterable, Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from typing import Any

from ...core.errors import ReplyError
from ...core.hits import ALL_DOCS
from ...core.wording import first_few
from ...readers import field_paths

_SCORE_NAMES = ("score", *field_paths.SIMILARITY_NAMES, *field_paths.DISTANCE_NAMES, *field_paths.RANK_NAMES)
_NOT_IDS = frozenset({*field_paths.TEXT_NAMES, *_SCORE_NAMES})
_TEXT_OR_ID = ("chunk", "passage")
_KNOWN = frozenset({*_NOT_IDS, *field_paths.ID_NAMES, *field_paths.DOC_NAMES, *field_paths.PAGE_NAMES, "collection"})


def is_cursor(value: object) -> bool:
    """Whether this is a cursor of the DB-API."""
    # Of its class, since some objects make up any attribute that they are asked for.
    has_rows = hasattr(type(value), "fetchall") and isinstance(value, Iterable | AsyncIterable)
    return has_rows and hasattr(value, "description")


def named_rows(cursor: Any, rows: Iterable[Any]) -> Iterator[Any]:
    """The rows of a cursor, with its columns' names given to those that have none."""
    names = None
    for row in rows:
        if type(row) not in (tuple, list):
            yield row
            continue
        if names is None:
            names = tuple(column[0] for column in cursor.description)
        yield _fields(names, row)


def check_executed(cursor: Any) -> None:
    """Raise ReplyError for a cursor that has no result, which would pass for an empty one."""
    # A named cursor of psycopg2 has no description until its first row is fetched.
    if cursor.description is None and not getattr(cursor, "name", None):
        raise ReplyError("the cursor holds no result; execute a SELECT on it, and leave it open")


def row_fields(row: Any) -> dict[str, Any] | None:
    """The fields of a row that knows its columns' names, such as a named tuple. None for anything else."""
    if hasattr(type(row), "_fields"):
        names = tuple(row._fields)
        if "id" in names:
            # A record, and not a pair, even if it has two fields.
            return dict(zip(_keys(names), row, strict=True))
        return _fields(names, tuple(row))
    if hasattr(type(row), "keys") and hasattr(type(row), "__getitem__") and not isinstance(row, Mapping):
        names = tuple(row.keys())
        if len(set(names)) < len(names):
            return _fields(names, tuple(row))
        return _fields(names, [row[name] for name in names])
    return None


def _fields(names: tuple[str, ...], values: Sequence[Any]) -> dict[str, Any]:
    keys = _keys(names)
    fields = dict(zip(keys, values, strict=True))
    if len(keys) > 2:
        return fields
    has_id = any(key in field_paths.ID_NAMES for key in keys)
    if not has_id and keys[0] in _TEXT_OR_ID and " " not in str(values[0]):
        del fields[keys[0]]
    elif keys[0] in _NOT_IDS:
        return fields
    # One column is the id and two are a pair, unless their names say otherwise.
    if not has_id:
        fields["id"] = values[0]
        # In a pair such as (doc, score), that may be a passage, whose document the corpus knows.
        if keys[0] == "doc":
            fields[ALL_DOCS] = [str(values[0])]
    if len(keys) == 2 and keys[1] not in _KNOWN and isinstance(values[1], numbers.Number):
        fields["score"] = values[1]
    return fields


@lru_cache(maxsize=256)
def _keys(names: tuple[str, ...]) -> tuple[str, ...]:
    keys: list[str] = []
    for name in names:
        # SQLite names a column after its expression, such as bm25(chunks).
        key = str(name).lower().partition("(")[0]
        if key not in _KNOWN:
            key = name
        elif key in keys:
            raise ReplyError(f"the rows have two columns named {key} ({first_few(names, 12)}); rename one with AS")
        keys.append(key)
    return tuple(keys)
