"""The language of maps: a dotted path through keys, attributes and lists.

A path goes through every item of a list. A number takes one item alone, so `*` stands for every item before a number:
`facts.0` is the first of the facts, and `facts.*.0` is the first half of each.
"""

import ast
import json
import math
import warnings
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from .cells import cell_list, grade_in, is_file, is_list_of_texts
from .values import key_of

# Each list on the way to a value: its path, and the index taken in it.
Position = tuple[tuple[str, int], ...]


class Found(NamedTuple):
    """A value, and where it is in the lists on its path."""

    value: Any
    position: Position = ()


def is_empty(value: object) -> bool:
    """Whether a field has nothing in it. NaN is how pandas writes that."""
    if isinstance(value, str):
        return not value.strip()
    if isinstance(value, float):
        return math.isnan(value)
    return value is None or (isinstance(value, list | dict) and not value)


def is_under(path: str, outer: str) -> bool:
    """Whether the path is the outer one, or goes on from it."""
    return f"{key_of(path)}.".startswith(f"{key_of(outer)}.")


def step(node: Mapping[str, Any], path: str) -> tuple[str, str] | None:
    """The object's key with which the path begins, and the rest of the path. A key may itself contain dots."""
    parts = path.split(".")
    for end in range(len(parts), 0, -1):
        name = ".".join(parts[:end])
        rest = ".".join(parts[end:])
        if name in node:
            return name, rest
        wanted = key_of(name)
        for key in node:
            if key_of(str(key)) == wanted:
                return key, rest
    return None


def values_at(node: Any, path: str, trail: str = "", position: Position = ()) -> Iterator[Found]:
    """The values at the path, empty or not. A list at its end is one value."""
    if not path:
        yield Found(node, position)
        return
    node = unpacked(node)
    name, _, rest = path.partition(".")
    # A client's list may have attributes of its own.
    is_list = (
        isinstance(node, list | tuple) and not hasattr(node, "_fields") and name not in getattr(node, "__dict__", ())
    )
    if is_list and name.isdecimal():
        for item in node[int(name) : int(name) + 1]:
            yield from values_at(item, rest, f"{trail}.{name}", position)
    elif is_list:
        for index, item in enumerate(node):
            yield from values_at(item, rest if name == "*" else path, trail, _inside(position, trail[1:], index))
    elif isinstance(node, Mapping):
        taken = step(node, path)
        if taken is not None:
            key, rest = taken
            yield from values_at(node[key], rest, f"{trail}.{key}", position)
    elif not isinstance(node, str | bytes | int | float | None) and hasattr(node, name):
        yield from values_at(getattr(node, name), rest, f"{trail}.{name}", position)
    if is_empty(node):
        # An empty list of sources has no files either.
        yield Found(None, position)


def walk(node: Any, path: str = "", position: Position = ()) -> Iterator[tuple[str, Found]]:
    """Every path into a JSON value, with the value there."""
    if isinstance(node, Mapping):
        for key, value in node.items():
            inner = f"{path}.{key}" if path else str(key)
            yield inner, Found(value, position)
            if isinstance(nested := unpacked(value), dict | list):
                yield from walk(nested, inner, position)
    elif isinstance(node, list):
        for index, item in enumerate(node):
            if is_pair(item):
                yield from walk(dict(enumerate(item)), f"{path}.*", _inside(position, path, index))
            elif isinstance(item, dict | list):
                yield from walk(item, path, _inside(position, path, index))


def is_pair(value: object) -> bool:
    """Whether a list has things of two kinds, as ["kiln.pdf", 14] or [id, grade] has, and not several of one."""
    if not isinstance(value, list) or any(isinstance(item, dict | list) for item in value):
        return False
    texts = list(map(str, value))
    return len({(text.isdecimal(), is_file(text), grade_in(text, {}) in range(5)) for text in texts}) > 1


def without(node: Any, path: str) -> Any:
    """A copy without the value at the path, and without any object or list that contained nothing else."""
    node = unpacked(node)
    if isinstance(node, list):
        items = [without(item, path) for item in node]
        return [item for item in items if not is_empty(item)]
    if not isinstance(node, Mapping):
        return node
    taken = step(node, path)
    if taken is None:
        return node
    key, rest = taken
    copy = dict(node)
    if rest:
        copy[key] = without(node[key], rest)
    if not rest or is_empty(copy[key]):
        del copy[key]
    return copy


def unpacked(value: Any) -> Any:
    """The list or object in a text, as JSON or Python writes it into a cell. Any other value stays as it is."""
    if not isinstance(value, str) or value[:1] + value[-1:] not in ("[]", "{}"):
        return value
    try:
        return json.loads(value)
    except (ValueError, RecursionError):
        pass
    try:
        if is_list_of_texts(value):
            # Not as Python would, which joins the texts of a list that NumPy printed.
            return cell_list(value)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            return json.loads(json.dumps(ast.literal_eval(value)))
    except (ValueError, TypeError, SyntaxError, RecursionError, MemoryError):
        return value


def _inside(position: Position, path: str, index: int) -> Position:
    # A list inside a list has the same path.
    return (*position, (f"{path}/{len(position)}", index))
