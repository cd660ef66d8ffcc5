"""The values that the rows of one file have for each of our fields."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from ..cells import cell_list
from ..paths import Found, is_empty, is_under, unpacked, values_at
from ..tables import plain_number
from .field_map import LITERAL, NAMING, FieldMap, paths_in
from .looks import is_nothing, names_in, quotes_in
from .rows import Row


class Lookup:
    """A path is of the records if any record has it, and else of the objects around them."""

    def __init__(self, rows: Sequence[Row], fields: FieldMap, in_sheet: bool) -> None:
        self._fields = fields
        self._in_sheet = in_sheet
        self._own = set()
        self._around = set()
        for path in paths_in(fields):
            if any(row.find(path) for row in rows):
                self._own.add(path)
            elif any(row.find_around(path) for row in rows):
                self._around.add(path)

    def has(self, path: str) -> bool:
        """Whether the file has the path anywhere."""
        return path in self._own or path in self._around or path.startswith(LITERAL)

    def is_shared(self, ours: str) -> bool:
        """Whether the records have nothing of their own for this field."""
        return self._own.isdisjoint(self._fields.get(ours, ()))

    def whole(self, row: Row, ours: str) -> list[Found]:
        """What stands at each path of this field, empty or not."""
        found = []
        for path in self._fields.get(ours, ()):
            found += self._at(row, path)
        return found

    def values(self, row: Row, ours: str) -> list[Found]:
        """The single values of this field: the items of a list, and the parts of a text that holds several."""
        values = []
        for path in self._fields.get(ours, ()):
            is_alternative = any(is_under(path, outer) for outer in self._fields.get("any", ()))
            for found in self._taken_apart(row, path, ours):
                is_listed = ours == "grade" and isinstance(unpacked(found.value), list)
                for index, item in enumerate(items_of(found.value, ours, self._in_sheet)):
                    if is_empty(item) or (is_nothing(item) and ours not in ("query", "id")):
                        continue
                    position = (*found.position, (f"{ours} {path}", index))
                    values.append(Found(item, position, is_alternative, is_listed))
        return values

    def unnamed_items(self, row: Row) -> int:
        """How many items of its lists of gold have none of the fields that say what should be found."""
        paths = paths_in(self._fields, NAMING)
        unnamed = 0
        for outer in {path.rpartition(".")[0] for path in paths if "." in path}:
            inner = [path.removeprefix(f"{outer}.") for path in paths if path.startswith(f"{outer}.")]
            for found in row.find(outer):
                items = unpacked(found.value)
                if isinstance(items, list):
                    unnamed += sum(_lacks(item, inner) for item in items)
        return unnamed

    def _taken_apart(self, row: Row, path: str, ours: str) -> Iterator[Found]:
        """One path for both doc and page leads to an object, whose keys are the documents."""
        is_both = path in self._fields.get("doc", ()) and path in self._fields.get("page", ())
        for found in self._at(row, path):
            value = unpacked(found.value)
            if not is_both or not isinstance(value, Mapping):
                yield found
                continue
            for index, (doc, pages) in enumerate(value.items()):
                yield Found([doc] if ours == "doc" else pages, (*found.position, (path, index)))

    def _at(self, row: Row, path: str) -> list[Found]:
        if path.startswith(LITERAL):
            return [Found(path.removeprefix(LITERAL))]
        if path in self._own:
            return row.find(path)
        if path in self._around:
            return row.find_around(path)
        return []


def _lacks(item: Any, paths: Sequence[str]) -> bool:
    return not is_empty(item) and all(is_empty(found.value) for path in paths for found in values_at(item, path))


def items_of(value: Any, ours: str, in_sheet: bool) -> Iterator[Any]:
    """The items in a value, when it is read as this field of ours."""
    if ours != "query":
        value = unpacked(value)
    if isinstance(value, list):
        yield from value
    elif not isinstance(value, str):
        yield value
    elif ours in ("gold", "doc", "forbidden"):
        yield from names_in(value, in_sheet)
    elif ours == "quote":
        yield from quotes_in(value, in_sheet)
    elif ours == "page" and ";" in value:
        yield from value.split(";")
    elif ours in ("tags", "scope") and in_sheet:
        yield from cell_list(value)
    elif ours == "within":
        yield plain_number(value)
    else:
        yield value
