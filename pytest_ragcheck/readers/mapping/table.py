"""A file of cases as rows and columns, however it is nested.

A row is an object that has a query. A column is one dotted path into the rows, or into the objects around them.
"""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from typing import Any

from ...core.wording import clip, excerpt, first_lines
from ..cells import form_of, is_nothing
from ..paths import Found, is_empty, is_pair, unpacked, values_at, walk
from ..sources import Source
from ..values import key_of

# The keys that lead to a list of records.
Trail = tuple[str, ...]

# Where cases come from several lists, each has the name of its own under this path.
LIST_NAME = "list"
_LISTED = 30
_JOINER = re.compile(r" ?[+,;|] ?| [&/] | and ")
_MOST_FIELDS = 60

_key = lru_cache(maxsize=4096)(key_of)


@dataclass(eq=False, slots=True)
class Row:
    """The record of a case or of one of its judgments, and the record that it is in."""

    line: int
    record: Any
    trail: Trail = ()
    outer: "Row | None" = None
    # Its key, where an object keeps records by id.
    key: str | None = None


@dataclass(eq=False)
class Column:
    """The values that the rows have at one path."""

    path: str
    is_around: bool = False
    # By the record that has it, which for a column around the cases is the outer one.
    found: dict[Row, list[Found]] = field(default_factory=dict)
    # The rows of its table.
    all_rows: Sequence[Row] = ()

    @cached_property
    def key(self) -> str:
        """Its path as paths are compared."""
        return _key(self.path)

    def at(self, row: Row | None) -> list[Found]:
        """The values at the path for this row, empty or not."""
        while row is not None and row not in self.found:
            row = row.outer
        return self.found[row] if row else []

    def texts_at(self, row: Row) -> list[str]:
        """The row's single values as text, with lists taken apart, and the names in {name: grade}."""
        return [text for found in self.at(row) for text in _texts_in(found.value, self.is_keyed)]

    @cached_property
    def texts(self) -> list[str]:
        """The single values of all rows."""
        return [text for row in self.found for text in self.texts_at(row)]

    @cached_property
    def rows(self) -> set[Row]:
        """The rows that have a value here."""
        if self.is_around:
            filled = {id(found) for found in self.found.values() if any(_is_filled(each.value) for each in found)}
            return {row for row in self.all_rows if id(self.at(row)) in filled}
        return {row for row, found in self.found.items() if any(_is_filled(each.value) for each in found)}

    def parts_of(self, name: str) -> list[str]:
        """The names in a text such as "D1+D4", if each has the form of one that is alone in this column."""
        parts = _JOINER.split(name)
        return parts if len(parts) > 1 and all(form_of(part) in self._lone_forms for part in parts) else [name]

    @cached_property
    def _lone_forms(self) -> set[str]:
        return {form_of(text) for text in self.texts if not _JOINER.search(text)}

    @cached_property
    def has_one_a_row(self) -> bool:
        """Whether no row has two values here."""
        return all(len(self.texts_at(row)) <= 1 for row in self.found)

    @cached_property
    def is_keyed(self) -> bool:
        """Whether it has objects whose keys are data, as in {name: grade} or {document: [pages]}, and not fields."""
        values = [unpacked(found.value) for each in self.found.values() for found in each if not is_empty(found.value)]
        if not values or not all(isinstance(value, dict) for value in values):
            return False
        inner = [each for value in values for each in value.values()]
        keys = {key for value in values for key in value}
        has_odd_keys = sum(not _is_name_of_a_field(key) for key in keys) * 2 >= len(keys) or len(keys) > _MOST_FIELDS
        has_own_keys = len({frozenset(value) for value in values}) > 1
        if all(each is None or isinstance(each, int | float) for each in inner):
            return has_odd_keys or has_own_keys or len(values) == 1
        if all(isinstance(each, list) for each in inner):
            return has_odd_keys or (has_own_keys and all(type(item) is int for each in inner for item in each))
        return has_odd_keys and has_own_keys

    @cached_property
    def lists(self) -> tuple[str, ...]:
        """The lists of objects that its path goes through."""
        return tuple(name for name, _ in next(iter(self.found.values()))[0].position)

    @cached_property
    def has_several(self) -> bool:
        """Whether a row has a list of values here, even a list of one."""
        values = (unpacked(found.value) for each in self.found.values() for found in each)
        return bool(self.lists) or any(isinstance(value, list | dict) for value in values)

    @property
    def has_only_flags(self) -> bool:
        """Whether all its values are true or false."""
        return all(text.lower() in ("true", "false") for text in self.texts)

    @property
    def is_shared(self) -> bool:
        """Whether it is around all the cases alike, so that it can tell no case from another."""
        return self.is_around and len(self.found) == 1

    def sample(self) -> str:
        """A few of its values, for a message."""
        return excerpt(", ".join(map(repr, list(dict.fromkeys(self.texts[:200]))[:4])), 70) or "(empty)"


class Table:
    """The rows of a file that have a query at one of these paths, and all that are in a list beside one.

    If no object has a query, the rows are the file's records.
    """

    def __init__(self, source: Source, query_paths: Sequence[str]) -> None:
        self.source = source
        self._by_path: dict[str, Column | None] = {}
        lists = lists_in(source)
        with_query = [trail for trail, rows in lists.items() if any(_has_query(row, query_paths) for row in rows)]
        # A case may contain an object that has a query of its own.
        inside = set(with_query)
        self.trails = [trail for trail in with_query if not any(trail[:end] in inside for end in range(len(trail)))]
        self.rows = [row for trail in self.trails or [()] for row in lists.get(trail, ())]

    @cached_property
    def _columns(self) -> dict[tuple[bool, str], Column]:
        """The columns by whether they are around the cases, and by their path from the case or from outside."""
        columns: dict[tuple[bool, str], Column] = {}

        def add(row: Row, cells: Iterable[tuple[str, Found]], is_around: bool) -> None:
            for path, found in cells:
                key = (is_around, _key(".".join((*row.trail, path)) if is_around else path))
                if key not in columns:
                    columns[key] = Column(path, is_around, all_rows=self.rows)
                columns[key].found.setdefault(row, []).append(found)

        outers: dict[Row, None] = {}
        list_names = {(row.trail, row.outer): _list_name(row) for row in self.rows}
        has_lists = len(set(list_names.values())) > 1
        for row in self.rows:
            add(row, walk(row.record) if isinstance(row.record, Mapping) else (), False)
            if has_lists:
                column = columns.setdefault((True, LIST_NAME), Column(LIST_NAME, True, all_rows=self.rows))
                column.found[row] = [Found(list_names[row.trail, row.outer])]
            while row.outer is not None:
                row = row.outer
                outers[row] = None
        lists = set(self.trails) | {outer.trail for outer in outers}
        for outer in outers:
            add(outer, walk(_without_lists(outer.record, outer.trail, lists)), True)
        return columns

    @cached_property
    def columns(self) -> list[Column]:
        """The columns that have values, less those inside an object whose keys are data."""
        columns = []
        keyed: dict[str, bool] = {}
        for column in self._columns.values():
            outer = next((each for each in keyed if column.key.startswith(each)), None)
            # A few keys that are plain words may be the names of fields after all.
            if column.texts and (outer is None or (keyed[outer] and _is_name_of_a_field(column.key[len(outer) :]))):
                columns.append(column)
                if column.is_keyed:
                    keyed[f"{column.key}."] = len(set(column.texts)) <= _MOST_FIELDS
        return columns

    def column(self, path: str) -> Column | None:
        """The column at a path, which may be written from further out. The cases' own comes before one around them."""
        if path not in self._by_path:
            self._by_path[path] = self._find(path)
        return self._by_path[path]

    def _find(self, path: str) -> Column | None:
        for own in dict.fromkeys(each for trail in self.trails or [()] for each in from_inside(path, trail)):
            if (False, _key(own)) in self._columns:
                return self._columns[False, _key(own)]
            if any(map(str.isdecimal, own.split("."))):
                found = {row: each for row in self.rows if (each := list(values_at(row.record, own)))}
                if any(_is_filled(value) for each in found.values() for value, _ in each):
                    return Column(own, found=found, all_rows=self.rows)
        around = [
            (len(next(iter(column.found)).trail), -len(key), index, column)
            for index, ((is_around, key), column) in enumerate(self._columns.items())
            if is_around and f".{key}".endswith(f".{_key(path)}")
        ]
        return max(around)[-1] if around else None

    def columns_at(self, paths: Iterable[str]) -> list[Column]:
        """The columns at those of the paths that the file has."""
        return [column for column in map(self.column, paths) if column is not None]

    def named(self, keys: Sequence[str]) -> tuple[str, ...]:
        """The cases' own fields that have these names, as the file spells them."""
        return tuple(self._columns[False, key].path for key in keys if (False, key) in self._columns)

    def rows_with(self, columns: Sequence[Column]) -> set[Row]:
        """The rows that have a value in one of these columns."""
        return {row for column in columns for row in column.rows}

    def has_any(self, words: Collection[str]) -> bool:
        """Whether some value is one of these words, which are in lower case."""
        return any(text.strip().casefold() in words for column in self._columns.values() for text in column.texts)

    def listing(self) -> list[str]:
        """A line for each column, with a sample of it."""
        width = max((len(clip(column.path, 40)) for column in self.columns), default=0)
        lines = [f"  {clip(column.path, 40):{width}}  {column.sample()}" for column in self.columns]
        return first_lines(lines, _LISTED)


def lists_in(source: Source) -> dict[Trail, list[Row]]:
    """Every list of records in a file, by the keys that lead to it. The file's own records are at the empty trail."""
    lists: dict[Trail, list[Row]] = {}

    def add(row: Row) -> None:
        lists.setdefault(row.trail, []).append(row)
        if isinstance(row.record, Mapping) and not source.is_sheet:
            look_inside(row.record, row, row.trail)

    def look_inside(record: Mapping[str, Any], outer: Row, trail: Trail) -> None:
        is_by_id = _is_by_id(record) and not (outer.key and record is outer.record)
        for key, value in record.items():
            if is_by_id and isinstance(value, Mapping):
                add(Row(source.lines.get(id(value), outer.line), value, (*trail, "*"), outer, key))
            elif isinstance(value, Mapping):
                look_inside(value, outer, (*trail, key))
            elif isinstance(value, list) and any(isinstance(item, Mapping) for item in value):
                for item in value:
                    add(Row(source.lines.get(id(item), outer.line), item, (*trail, key), outer))

    for line, record in source.records:
        add(Row(line, record))
    return lists


def table_of(source: Source, rows: Sequence[Row]) -> Table:
    """A table of just these records, with nothing around them."""
    return Table(Source(source.path, source.kind, [(row.line, row.record) for row in rows]), ())


def longest_list(source: Source) -> Table:
    """The records to show of a file whose query is not known."""
    return table_of(source, max(lists_in(source).values(), key=len, default=[]))


def from_inside(path: str, trail: Trail) -> Iterator[str]:
    """The path as it is, and without each beginning of it with which the trail ends."""
    yield path
    names = [_key(name) for name in trail if name != "*"]
    parts = path.split(".")
    for length in range(1, min(len(parts) - 1, len(names)) + 1):
        if names[-length:] == [_key(part) for part in parts[:length]]:
            yield ".".join(parts[length:])


def from_outside(path: str, trail: Trail) -> str:
    """A record's path, with the keys that lead to the record in front."""
    return ".".join([*(name for name in trail if name != "*"), path])


def _is_name_of_a_field(key: str) -> bool:
    return re.search(r"[\d./:#]", key) is None


def _is_filled(value: Any) -> bool:
    value = unpacked(value)
    return any(map(_is_filled, value)) if isinstance(value, list) else not (is_empty(value) or is_nothing(value))


def _texts_in(value: Any, is_keyed: bool) -> Iterator[str]:
    value = unpacked(value)
    if isinstance(value, list):
        for item in value:
            if not is_pair(item):
                yield from _texts_in(item, is_keyed)
    elif isinstance(value, dict):
        if is_keyed:
            yield from value
    elif not is_nothing(value):
        yield str(value)


def _list_name(row: Row) -> str:
    """The keys that lead to a row's list, with those under which the records around it are kept."""
    keys = []
    outer = row.outer
    while outer is not None:
        keys += [outer.key] if outer.key else []
        outer = outer.outer
    return ".".join(keys.pop() if key == "*" else key for key in row.trail if key != "*" or keys)


def _is_by_id(record: Mapping[str, Any]) -> bool:
    """Whether most of an object's values are records of one kind."""
    shared = Counter(key for value in record.values() if isinstance(value, Mapping) for key in value)
    most = max(shared.values(), default=0)
    return most >= 2 and most * 2 >= len(record)


def _without_lists(record: Mapping[str, Any], trail: Trail, lists: set[Trail]) -> dict[str, Any]:
    """An outer record without the lists that lead to cases. With those, each case would have the values of all."""
    kept = {}
    for key, value in record.items():
        if (*trail, key) not in lists and not ((*trail, "*") in lists and isinstance(value, Mapping)):
            kept[key] = _without_lists(value, (*trail, key), lists) if isinstance(value, Mapping) else value
    return kept


def _has_query(row: Row, query_paths: Sequence[str]) -> bool:
    for path in query_paths:
        for own in from_inside(path, row.trail):
            for value, position in values_at(row.record, own) if isinstance(row.record, Mapping) else ():
                texts = value if isinstance(value, list) else [value]
                # A path that goes through a list leads to records further in.
                if not position and not is_empty(value) and not any(isinstance(each, Mapping) for each in texts):
                    return True
    return False
