"""The fields that a file's rows have, each with its values."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from ..paths import is_empty, unpacked
from .looks import grades_by_name, is_nothing, is_pages_by_document
from .names import PAGE, head_of
from .rows import Row

# More than this, around the cases, is other data and says nothing of them.
_MOST_AROUND = 20


@dataclass
class Column:
    """One dotted path, and what the rows have there."""

    path: str
    # The path of the innermost list of objects that it is in; empty if it is in none.
    list_path: str = ""
    # Whether it is of an object around the records.
    is_around: bool = False
    is_list: bool = False
    # The values that are not empty, by the number of their row. Of {name: grade}, these are the names.
    by_row: dict[int, list[Any]] = field(default_factory=dict)
    is_graded: bool = False
    # Its values are then the documents.
    has_pages_by_document: bool = False

    @property
    def name(self) -> str:
        """The last part of its path."""
        return self.path.rpartition(".")[2]

    @property
    def values(self) -> list[Any]:
        """All its values."""
        return [value for values in self.by_row.values() for value in values]

    @property
    def has_one_a_row(self) -> bool:
        """Whether no row has several values."""
        return all(len(values) == 1 for values in self.by_row.values())

    def meets(self, other: "Column") -> bool:
        """Whether some row has a value in both."""
        return not self.by_row.keys().isdisjoint(other.by_row)


def survey(rows: Sequence[Row]) -> list[Column]:
    """The columns of the records in the order in which they first occur, then those of the objects around them."""
    columns: dict[str, Column] = {}
    for number, row in enumerate(rows):
        if isinstance(row.record, Mapping):
            for path, list_path, value in _leaves(row.record, "", ""):
                _add(columns.setdefault(path, Column(path, list_path)), number, value)
    own_names = {path.partition(".")[0] for path in columns}
    for number, row in enumerate(rows):
        for path, value in _around(row).items():
            if path.partition(".")[0] not in own_names:
                _add(columns.setdefault(path, Column(path, is_around=True)), number, value)
    # A list that is empty in one row has fields in another.
    return [each for each in columns.values() if each.by_row or not _has_children(each, columns)]


def _has_children(column: Column, columns: Mapping[str, Column]) -> bool:
    return any(path.startswith(f"{column.path}.") for path in columns)


def _around(row: Row) -> dict[str, Any]:
    """The plain fields of the objects around a record. Their lists of objects are other data, such as a corpus."""
    found: dict[str, Any] = {}
    for wrapper in row.wrappers:
        for key, value in wrapper.items():
            if isinstance(value, Mapping) and len(value) <= _MOST_AROUND:
                found |= {f"{key}.{name}": each for name, each in value.items() if _is_plain(each)}
            elif _is_plain(value):
                found[key] = value
    return found


def _is_plain(value: object) -> bool:
    if isinstance(value, list):
        return len(value) <= _MOST_AROUND and not any(isinstance(item, Mapping | list) for item in value)
    return not isinstance(value, Mapping)


def _leaves(node: Mapping[str, Any], prefix: str, list_path: str) -> Iterator[tuple[str, str, Any]]:
    for key, value in node.items():
        path = f"{prefix}{key}"
        value = unpacked(value)
        if head_of(path) in PAGE and is_pages_by_document(value):
            yield path, list_path, value
        elif isinstance(value, Mapping) and value and grades_by_name(value) is None:
            yield from _leaves(value, f"{path}.", list_path)
        elif isinstance(value, list) and any(isinstance(item, Mapping) for item in value):
            for item in value:
                if isinstance(item, Mapping):
                    yield from _leaves(item, f"{path}.", path)
                else:
                    yield path, list_path, [item]
        else:
            yield path, list_path, value


def _add(column: Column, row: int, value: Any) -> None:
    values = [value]
    if head_of(column.path) in PAGE and is_pages_by_document(value):
        column.has_pages_by_document = True
        values = list(value)
    elif isinstance(value, Mapping):
        column.is_graded = True
        values = list(grades_by_name(value) or ())
    elif isinstance(value, list):
        column.is_list = True
        values = []
        for item in value:
            values += item if isinstance(item, list) else [item]
    for each in values:
        if not is_empty(each) and not is_nothing(each):
            column.by_row.setdefault(row, []).append(each)
