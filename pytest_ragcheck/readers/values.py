"""The single values of a record, a setting or a flag: found by name, checked, and given their type.

Each `as_...` function takes a value and `what`, the words that name it in an error, and returns it typed or raises.
"""

import numbers
import re
from collections.abc import Iterable, Mapping
from enum import Enum
from typing import Any, Self

from ..core.errors import BadValueError, DuplicateError, FormatError, MissingError
from ..core.wording import excerpt

# The deepest request. Each case keeps up to k hits, so memory grows with it.
MAX_K = 100_000

_SURROGATE = re.compile("[\ud800-\udfff]")
_TRUTH = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}


def key_of(name: str) -> str:
    """A field's name as the readers spell it: "Relevant IDs" and "relevantIds" are relevant_ids."""
    if name.islower() and name.isidentifier():
        return name
    split_at_capitals = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name.strip())
    return re.sub(r"[\s-]+", "_", split_at_capitals).lower()


def by_key(record: Mapping[Any, Any]) -> dict[str, tuple[str, Any]]:
    """Each field's name as written and its value, by `key_of` its name. Two names for one key are an error."""
    fields: dict[str, tuple[str, Any]] = {}
    for name, value in record.items():
        key = key_of(str(name))
        if key in fields:
            raise DuplicateError(f"the fields {fields[key][0]!r} and {name!r} are one field; keep one")
        fields[key] = (name, value)
    return fields


def split_flag(text: str, flag: str, form: str, at_last: bool = False) -> tuple[str, str]:
    """The two sides of a flag's KEY=VALUE, split at the first = or the last. `form` says how it must read."""
    key, equals, value = text.rpartition("=") if at_last else text.partition("=")
    if not equals:
        raise FormatError(f"{flag} {text!r} must read {form}")
    return key, value


class DoubtfulCell(str):
    """The text of a cell that may not be what its author meant, such as #N/A, or a date made of the id 1-2.

    It stops a run only where it is used: `as_id`, `as_whole` and `as_flag` refuse it, and so does `as_text`
    unless it `is_text`. Any method of str gives a plain str, so call `check_cell` before a cell is split or changed.
    """

    place: str
    problem: str
    is_text: bool

    def __new__(cls, text: str, place: str = "", problem: str = "", is_text: bool = False) -> Self:
        """Make the cell. `place` is such as Sheet1!B2, and `problem` goes on to say what is wrong and what to do."""
        cell = super().__new__(cls, text)
        cell.place = place
        cell.problem = problem
        cell.is_text = is_text
        return cell


def check_cell(value: object, what: str) -> None:
    """Refuse a DoubtfulCell, with its place and the remedy. `what` names the value in the error."""
    if type(value) is DoubtfulCell:
        raise BadValueError(f"{what} cannot be read: {value.place} {value.problem}")


class Fields:
    """A record whose fields are found by name, in any letter case. A null or blank field is absent."""

    def __init__(self, record: object) -> None:
        if type(record) is not dict and not isinstance(record, Mapping):
            raise FormatError(f'expected an object such as {{"id": ...}}, found {excerpt(repr(record), 40)}')
        self._untaken = by_key(record)

    def has(self, *keys: str) -> bool:
        """Whether one of these fields is there and not yet taken, even if it is null or blank."""
        return any(key in self._untaken for key in keys)

    def take(self, *keys: str) -> Any:
        """Remove and return the value under the first of these keys that has one; None if none has."""
        for key in keys:
            if key not in self._untaken:
                continue
            _, value = self._untaken.pop(key)
            is_blank = isinstance(value, str) and not value.strip()
            if value is not None and not is_blank:
                return value
        return None

    def rest(self) -> dict[str, Any]:
        """The fields that were not taken, under their names as written."""
        return dict(self._untaken.values())


def as_text(value: object, what: str) -> str:
    """A string or a number as text that can be encoded. `what` names the value in an error."""
    if isinstance(value, str):
        if type(value) is DoubtfulCell and not value.is_text:
            check_cell(value, what)
        if value.isascii():
            return value
        return _SURROGATE.sub("\ufffd", value)
    # NaN, which is how pandas writes an empty cell, is the one number that differs from itself.
    if isinstance(value, numbers.Real) and not isinstance(value, bool) and value == value:
        return str(value)
    raise BadValueError(f"{what} must be text, not {excerpt(repr(value), 40)}")


def as_id(value: object, what: str) -> str:
    """An id, which is always text: 7 and 7.0 are "7", and "007" stays as it is."""
    check_cell(value, what)
    if isinstance(value, float):
        if not value.is_integer() or abs(value) > 2**53:
            raise BadValueError(f"{what} is the number {value!r}, which may have been rounded; put it in quotes")
        value = int(value)
    text = as_text(value, what)
    if not text.strip():
        raise MissingError(f"{what} is blank; give it a value")
    return text


def as_list(value: object) -> list[Any]:
    """A list's items, a single value as a list of one, or None as an empty list."""
    if value is None:
        return []
    if isinstance(value, (list, tuple)):
        return list(value)
    return [value]


def as_ids(value: object, what: str) -> tuple[str, ...]:
    """The ids in a list, or a single id, or none for None."""
    return tuple(as_id(item, what) for item in as_list(value))


def listed_names(text: str) -> list[str]:
    """The names in a text, if it is taken for a list as people type one."""
    names = [name.strip(" \t\"'[]") for name in re.split(r"[,;|\n]", text)]
    return [name for name in names if name]


def all_numbers(values: Iterable[object]) -> bool:
    """Whether every value is a number, as in a mapping of ids to grades."""
    return all(isinstance(value, int | float) for value in values)


def as_whole(value: object, what: str, least: int | None = None) -> int:
    """A whole number, written as 3, 3.0 or "3", and not under `least`."""
    check_cell(value, what)
    if isinstance(value, str):
        match = re.fullmatch(r"\s*([+-]?[0-9]{1,15})(\.0*)?\s*", value)
        if match:
            value = int(match[1])
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    if type(value) is int and abs(value) < 1e15 and (least is None or value >= least):
        return value
    expected = "a whole number"
    if least is not None:
        expected += f" of {least} or more"
    raise BadValueError(f"{what} must be {expected}, not {excerpt(repr(value), 40)}")


def as_k(value: object, what: str) -> int:
    """A number of hits to ask for, from 1 to MAX_K."""
    try:
        k = as_whole(value, what, 1)
    except BadValueError as error:
        raise BadValueError(f"{error}; the limit is {MAX_K:,}") from None
    if k > MAX_K:
        raise BadValueError(f"{what} is {k:,}, and the limit is {MAX_K:,}; ask for as many hits as production does")
    return k


def as_number(value: object, what: str) -> float:
    """A finite number that is not negative."""
    if isinstance(value, int | float) and not isinstance(value, bool) and 0 <= value < 1e300:
        return float(value)
    raise BadValueError(f"{what} must be a number of 0 or more, not {excerpt(repr(value), 40)}")


def as_flag(value: object, what: str) -> bool:
    """A truth value: true or false, also written as yes or no, or as 1 or 0."""
    check_cell(value, what)
    spelling = str(value).strip().lower()
    if spelling not in _TRUTH:
        raise BadValueError(f"{what} must be true or false, not {excerpt(repr(value), 40)}")
    return _TRUTH[spelling]


def comparable(value: Any) -> str:
    """One value as text. Stores differ in their types, so 2, 2.0 and "2" are one, and so are true and "true"."""
    if isinstance(value, Enum):
        value = value.value
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return str(value)


def comparable_values(value: Any) -> tuple[str, ...]:
    """Each item of a list, such as the groups that may see a passage, or else the one value."""
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, list | tuple | set | frozenset):
        return tuple(sorted(map(comparable, value)))
    return (comparable(value),)
