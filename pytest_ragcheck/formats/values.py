"""Single fields of a record, checked and given their type."""

import numbers
import re
from collections.abc import Mapping
from typing import Any

from ..errors import InputError
from ..text.wording import clip

_SURROGATE = re.compile("[\ud800-\udfff]")
_TRUTH = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}


def key_of(name: str) -> str:
    """A field's name as the readers spell it: "Relevant IDs" and "relevantIds" are relevant_ids."""
    if name.islower() and name.isidentifier():
        return name
    return re.sub(r"[\s-]+", "_", re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name.strip())).lower()


class Fields:
    """A record whose fields are found by name, in any letter case. A null or blank field is absent."""

    def __init__(self, record: object) -> None:
        if not isinstance(record, Mapping):
            raise InputError(f'expected an object such as {{"id": ...}}, found {clip(repr(record), 40)}')
        self._left: dict[str, tuple[str, Any]] = {}
        for name, value in record.items():
            key = key_of(name)
            if key in self._left:
                raise InputError(f"the fields {self._left[key][0]!r} and {name!r} are one field; keep one")
            self._left[key] = (name, value)

    def has(self, *keys: str) -> bool:
        return any(key in self._left for key in keys)

    def take(self, *keys: str) -> Any:
        """The value under the first of these keys that has one."""
        for key in keys:
            _, value = self._left.pop(key, ("", None))
            if value is not None and not (isinstance(value, str) and not value.strip()):
                return value
        return None

    def rest(self) -> dict[str, Any]:
        return dict(self._left.values())


def as_text(value: object, what: str) -> str:
    if isinstance(value, str):
        return value if value.isascii() else _SURROGATE.sub("\ufffd", value)
    if isinstance(value, numbers.Real) and not isinstance(value, bool) and value == value:
        return str(value)
    raise InputError(f"{what} must be text, not {clip(repr(value), 40)}")


def as_id(value: object, what: str) -> str:
    """Ids are text: 7 and 7.0 are "7", and "007" stays as it is."""
    if isinstance(value, float):
        if not value.is_integer() or abs(value) > 2**53:
            raise InputError(f"{what} is the number {value!r}, which may have been rounded; put it in quotes")
        value = int(value)
    text = as_text(value, what)
    if not text.strip():
        raise InputError(f"{what} is blank; give it a value")
    return text


def as_list(value: object) -> list[Any]:
    if value is None:
        return []
    return list(value) if isinstance(value, list | tuple) else [value]


def as_whole(value: object, what: str, least: int | None = None) -> int:
    if isinstance(value, str) and (whole := re.fullmatch(r"\s*([+-]?[0-9]{1,15})(\.0*)?\s*", value)):
        value = int(whole[1])
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    if type(value) is int and abs(value) < 1e15 and (least is None or value >= least):
        return value
    bound = "" if least is None else f" of {least} or more"
    raise InputError(f"{what} must be a whole number{bound}, not {clip(repr(value), 40)}")


def as_number(value: object, what: str) -> float:
    """A finite number that is not negative."""
    if isinstance(value, int | float) and not isinstance(value, bool) and 0 <= value < 1e300:
        return float(value)
    raise InputError(f"{what} must be a number of 0 or more, not {clip(repr(value), 40)}")


def as_flag(value: object, what: str) -> bool:
    if (truth := _TRUTH.get(str(value).strip().lower())) is None:
        raise InputError(f"{what} must be true or false, not {clip(repr(value), 40)}")
    return truth
