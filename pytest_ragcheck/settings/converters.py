"""Checks and converts the value of one setting, where that needs no other setting and no folder."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ..core.description import Branch
from ..core.errors import InputError
from ..readers.cases import GOLD_KEYS, QUERY_KEYS
from ..readers.in_memory import without_numpy
from ..readers.values import as_list, as_text, as_whole, key_of
from .values import SystemSetting


def as_table(value: object, what: str) -> dict[str, Any]:
    """A table, with its keys as text."""
    if not isinstance(value, Mapping):
        raise InputError(f"{what} must be a table of KEY = VALUE")
    return {str(key): each for key, each in value.items()}


def as_positive(value: object, key: str) -> int:
    """A whole number of 1 or more."""
    return as_whole(value, key, 1)


def as_not_negative(value: object, key: str) -> int:
    """A whole number of 0 or more."""
    return as_whole(value, key, 0)


def as_switch(value: object, key: str) -> bool:
    """True or false, and no text that looks like one."""
    if not isinstance(value, bool):
        raise InputError(f"{key} must be true or false, with no quotes")
    return value


def as_function_or_name(value: object, key: str) -> object:
    """A function, or the text that names one."""
    if callable(value):
        return value
    return as_text(value, key)


def as_retriever_or_name(value: object, name: str) -> object:
    """The retriever of the system `name`, or the text that names it."""
    if value is None or isinstance(value, int | float | list | Mapping):
        raise InputError(f'the retriever of the system {name} must read module:name, such as "myapp.search:search"')
    return value


def system_named(text: str, path: Path) -> SystemSetting:
    """The rival that is given as module:name, or as the file of a stored run. `path` is where that file would be."""
    if ":" in text and not os.path.exists(path):
        return SystemSetting(retriever=text)
    return SystemSetting(run=path)


def parse_passed(value: object, what: str) -> tuple[str, ...]:
    """The names of the fields to pass. What a case is judged by is never among them."""
    names = []
    for each in as_list(value):
        name = as_text(each, f"each of {what}").strip()
        if key_of(name) in (*GOLD_KEYS, "forbidden", "within", "every_hit", "unanswerable"):
            raise InputError(f"{name} is what the hits are judged by, and is never passed; remove it from {what}")
        if key_of(name) in (*QUERY_KEYS, "scope", "k"):
            raise InputError(f"the retriever gets the query, k and the scope as it is; remove {name} from {what}")
        if not name.isidentifier():
            raise InputError(f"{name!r} cannot be a keyword argument; give {what} one field's name each time")
        names.append(name)
    return tuple(dict.fromkeys(names))


def parse_prompts(value: object, what: str) -> dict[str, str]:
    """The text to put before a query and before a document."""
    prompts = {}
    for role, text in as_table(value, what).items():
        if role not in ("query", "document"):
            raise InputError(f'{what} has the keys query and document, not {role!r}; such as document = "passage: "')
        prompts[role] = as_text(text, f"the {role} prompt")
    return prompts


def as_path_text(value: object, key: str) -> str:
    """Text, or a path as text."""
    if isinstance(value, os.PathLike):
        return os.fsdecode(value)
    return as_text(value, key)


def parse_sweeps(value: object, key: str) -> dict[str, tuple[Any, ...]]:
    """The values that each swept option takes."""
    sweeps = {}
    for name, given in as_table(value, key).items():
        values = without_numpy(given)
        if not isinstance(values, list | tuple | range) or not values:
            raise InputError("each sweep is a list of values, such as k = [5, 10, 20]")
        sweeps[name] = tuple(values)
    return sweeps


def parse_branches(value: object, key: str) -> dict[str, Branch]:
    """The branches, by their names."""
    return {name: _branch(each, name) for name, each in as_table(value, key).items()}


def _branch(value: object, name: str) -> Branch:
    if isinstance(value, Branch):
        return value
    table = as_table(value, f"the branch {name}")
    # Any other table is all options, since a retriever may well have an option called kind.
    if table.keys() == {"kind", "set"} and isinstance(table["set"], Mapping):
        return Branch(dict(table["set"]), table["kind"])
    return Branch(table)
