"""The language of maps: a dotted path through keys, attributes and lists."""

import ast
import json
import math
import warnings
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from ..errors import InputError
from .cells import cell_list, is_list_of_texts
from .values import key_of

# Each list on the way to a value: its path, and the index taken in it.
Position = tuple[tuple[str, int], ...]


@dataclass(frozen=True)
class Found:
    """A value, and where it stands in the lists on its path."""

    value: Any
    position: Position = ()
    is_alternative: bool = False
    # Whether it is a grade in a list of grades, and so that of one piece of gold.
    is_listed: bool = False

    def goes_with(self, other: "Found") -> bool:
        """Whether the two are in the same item of every list that both are in."""
        indexes = dict(self.position)
        return all(indexes.get(path, index) == index for path, index in other.position)


class Placed:
    """Values, indexed by where they stand: a query may have a thousand judgments."""

    def __init__(self, values: Iterable[Found]) -> None:
        self._values = list(values)
        # By the index that they have in the outermost list. Where they are not all in one list, there is no index.
        self._list = None
        self._by_index: dict[int, list[Found]] = {}
        outermost = {found.position[0][0] for found in self._values}
        if len(outermost) == 1:
            (self._list,) = outermost
            for found in self._values:
                self._by_index.setdefault(found.position[0][1], []).append(found)

    def __iter__(self) -> Iterator[Found]:
        return iter(self._values)

    def __len__(self) -> int:
        return len(self._values)

    def beside(self, found: Found) -> list[Found]:
        """Those that go with this value."""
        near = self._values
        path, index = found.position[0]
        if path == self._list:
            near = self._by_index.get(index, [])
        return [other for other in near if found.goes_with(other)]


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
    """The object's key with which the path begins, and the rest of the path. A key may itself hold dots."""
    parts = path.split(".")
    for end in range(len(parts), 0, -1):
        name = ".".join(parts[:end])
        rest = ".".join(parts[end:])
        if name in node:
            return name, rest
        wanted = key_of(name)
        for key in node:
            if key_of(key) == wanted:
                return key, rest
    return None


def values_at(node: Any, path: str, trail: str = "", position: Position = ()) -> Iterator[Found]:
    """What stands at the path, empty or not. A list at its end is one value."""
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
            yield from values_at(item, path, trail, (*position, (trail, index)))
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


def without(node: Any, path: str) -> Any:
    """A copy that lacks what is at the path, and any object or list that held nothing else."""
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
    except (InputError, ValueError, TypeError, SyntaxError, RecursionError, MemoryError):
        return value
