"""Plain JSON data as dataclasses, checked against their annotations."""

import math
from collections.abc import Mapping
from dataclasses import MISSING, fields, is_dataclass
from enum import Enum
from functools import cache
from types import UnionType
from typing import Any, get_args, get_origin, get_type_hints

from ..errors import InputError
from ..text.wording import clip

_WORDS = {str: "text", int: "a whole number", bool: "true or false", list: "a list", dict: "an object"}


def typed(kind: Any, value: Any, place: str) -> Any:
    """The value as this type, or InputError with its place. Fields that a dataclass lacks are ignored."""
    if kind is float:
        return _number(value, place)
    # What the caller has already converted passes here too.
    if kind is Any or type(value) is kind:
        return value
    origin = get_origin(kind)
    if origin is UnionType:
        # The only unions are of a type and None.
        if value is None:
            return None
        return typed(get_args(kind)[0], value, place)
    if origin is tuple:
        return _tuple(get_args(kind), typed(list, value, place), place)
    if origin is Mapping:
        item_kind = get_args(kind)[1]
        return {key: typed(item_kind, item, f"{place}.{key}") for key, item in typed(dict, value, place).items()}
    if is_dataclass(kind):
        return _instance(kind, typed(dict, value, place), place)
    if issubclass(kind, Enum):
        if value not in list(kind):
            raise _wrong(place, f"one of {', '.join(map(str, kind))}", value)
        return kind(value)
    raise _wrong(place, _WORDS[kind], value)


def _number(value: Any, place: str) -> float:
    if type(value) is float and math.isfinite(value):
        return value
    if type(value) is int and abs(value) < 2**53:
        return float(value)
    raise _wrong(place, "a number", value)


def _tuple(kinds: tuple[Any, ...], items: list[Any], place: str) -> tuple[Any, ...]:
    if kinds[-1] is Ellipsis:
        kinds = kinds[:1] * len(items)
    if len(kinds) != len(items):
        raise _wrong(place, f"a list of {len(kinds)}", items)
    return tuple(typed(kinds[number], item, f"{place}[{number}]") for number, item in enumerate(items))


def _instance(kind: Any, data: dict[str, Any], place: str) -> Any:
    values = {}
    for name, field_kind, required in _fields(kind):
        field_place = f"{place}.{name}".removeprefix(".")
        if name in data:
            values[name] = typed(field_kind, data[name], field_place)
        elif required:
            raise InputError(f"{field_place} is missing")
    return kind(**values)


@cache
def _fields(kind: Any) -> list[tuple[str, Any, bool]]:
    """Each field's name and type, and whether it must be given."""
    hints = get_type_hints(kind)
    found = []
    for field in fields(kind):
        found.append((field.name, hints[field.name], field.default is MISSING and field.default_factory is MISSING))
    return found


def _wrong(place: str, wanted: str, value: object) -> InputError:
    return InputError(f"{place} must be {wanted}, not {clip(repr(value), 40)}")
