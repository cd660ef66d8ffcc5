"""Finding the records of cases in a file, however they are wrapped."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from ..paths import Found, is_empty, step, values_at
from ..values import key_of

Trail = tuple[str, ...]

# In a trail, this stands for any key of an object that keeps its records by id.
_ANY_KEY = "*"
# An object with more lists and objects than this keeps cases by topic or document, and they say nothing of each other.
_MOST_PARTS = 50


@dataclass(frozen=True)
class Row:
    """The record of one case, or of one of its judgments, and what it stands in."""

    line: int
    record: Any
    # The keys that lead to it, and the objects that have them, both from the outside in.
    trail: Trail = ()
    wrappers: tuple[Mapping[str, Any], ...] = ()
    # Its own key, where records are kept by id.
    key: str | None = None

    def own_path(self, path: str) -> str | None:
        """The path from the record, where it may be written from further out. None if the record lacks it."""
        if not isinstance(self.record, Mapping):
            return None
        for candidate in _from_inside(path, self.trail):
            if step(self.record, candidate):
                return candidate
        return None

    def find(self, path: str) -> list[Found]:
        """What stands at the path in the record."""
        own_path = self.own_path(path)
        if own_path is None:
            return []
        return list(values_at(self.record, own_path))

    def find_around(self, path: str) -> list[Found]:
        """What stands at the path in the nearest object around the record that has it."""
        for depth in reversed(range(len(self.wrappers))):
            for candidate in _from_inside(path, self.trail[:depth]):
                found = list(values_at(self.wrappers[depth], candidate, "^"))
                if found:
                    return found
        return []


def find_rows(records: Sequence[tuple[int, Any]], lines: Mapping[int, int], query_paths: Sequence[str]) -> list[Row]:
    """The objects that have a query, and all that stand in a list beside one, since those should have it too.

    `lines` has the line of each object by its id(). If no object has a query, the rows are the records themselves.
    """
    trails = set()
    for row in all_rows(records, lines):
        if _has_query(row, query_paths):
            trails.add(row.trail)
    # A case may hold an object that has a query of its own.
    outermost = {trail for trail in trails if not any(trail[:end] in trails for end in range(len(trail)))}
    return [row for row in all_rows(records, lines) if row.trail in (outermost or {()})]


def all_rows(records: Sequence[tuple[int, Any]], lines: Mapping[int, int]) -> Iterator[Row]:
    """Every record, and every item of a list inside one, in the order of the file."""
    for line, record in records:
        row = Row(line, record)
        yield row
        yield from _inside(row, lines)


def _inside(outer: Row, lines: Mapping[int, int]) -> Iterator[Row]:
    if not isinstance(outer.record, Mapping):
        return
    if _is_by_id(outer.record) and outer.key is None:
        for key, item in outer.record.items():
            row = Row(lines.get(id(item), outer.line), item, (*outer.trail, _ANY_KEY), (*outer.wrappers, {}), key)
            yield row
            yield from _inside(row, lines)
        return
    nested = {key: value for key, value in outer.record.items() if isinstance(value, Mapping) or _holds_records(value)}
    around = outer.record
    if len(nested) > _MOST_PARTS:
        around = {key: value for key, value in outer.record.items() if key not in nested}
    for key, value in nested.items():
        trail = (*outer.trail, key)
        # With the list left in, each record would have the values of all.
        wrappers = (*outer.wrappers, {name: each for name, each in around.items() if name != key})
        if isinstance(value, Mapping):
            yield from _inside(Row(outer.line, value, trail, wrappers), lines)
            continue
        for item in value:
            row = Row(lines.get(id(item), outer.line), item, trail, wrappers)
            yield row
            yield from _inside(row, lines)


def _holds_records(value: object) -> bool:
    return isinstance(value, list) and any(isinstance(item, Mapping) for item in value)


def _is_by_id(record: Mapping[str, Any]) -> bool:
    """Whether an object's values are records of one kind."""
    values = list(record.values())
    if len(values) < 2 or not all(isinstance(value, Mapping) for value in values):
        return False
    return bool(set(values[0]).intersection(*values[1:]))


def _has_query(row: Row, query_paths: Sequence[str]) -> bool:
    for path in query_paths:
        own_path = row.own_path(path)
        if own_path is None:
            continue
        for found in values_at(row.record, own_path):
            # A path that goes through a list leads to records further in.
            if not found.position and _is_query(found.value):
                return True
    return False


def _is_query(value: object) -> bool:
    if isinstance(value, list):
        return bool(value) and all(isinstance(item, str) for item in value)
    return not isinstance(value, Mapping) and not is_empty(value)


def _from_inside(path: str, trail: Trail) -> Iterator[str]:
    """The path as it is, and without each beginning of it with which the trail ends."""
    yield path
    names = [key_of(name) for name in trail if name != _ANY_KEY]
    parts = path.split(".")
    for length in range(1, min(len(parts) - 1, len(names)) + 1):
        if names[-length:] == [key_of(part) for part in parts[:length]]:
            yield ".".join(parts[length:])


def path_from_outside(path: str, trail: Trail) -> str:
    """A record's path with the keys that lead to the record in front."""
    return ".".join([*(name for name in trail if name != _ANY_KEY), path])
