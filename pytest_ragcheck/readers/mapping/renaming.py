"""One row's fields other than its gold, under our names."""

from collections.abc import Iterator
from typing import Any

from ...errors import InputError
from ...text.wording import clip, first_few
from ..cases import GOLD_KEYS
from ..paths import is_empty, without
from ..sheets import other_cells
from ..values import Fields, key_of
from .field_map import RULES, THEIRS, FieldMap, paths_in
from .looks import flag_in, says_no_answer
from .lookup import Lookup
from .rows import Row

_LISTS = ("tags", "scope", "forbidden")


def with_its_key(record: Any, row: Row) -> Any:
    """The record, with the key under which it is kept as its id, unless it has one."""
    if row.key is None or any(key_of(name) in ("id", "_id") for name in record):
        return record
    return record | {"id": row.key}


def records_of(row: Row, fields: FieldMap, lookup: Lookup, in_sheet: bool) -> Iterator[dict[str, Any]]:
    """The row's record without its gold: one for each wording, if it has a list of them."""
    record = _unmapped(row, fields, in_sheet)
    for ours in ("id", *RULES):
        values = [found.value for found in lookup.values(row, ours)]
        if values:
            record |= _rule(ours, values)
    if "id" not in fields:
        record = with_its_key(record, row)
    queries = _queries(row, fields, lookup)
    if len(queries) == 1:
        yield {"query": queries[0]} | record
        return
    rest = Fields(record)
    id = rest.take("id", "_id")
    for number, query in enumerate(queries, 1):
        wording = {"query": query} | rest.rest()
        if id is not None:
            wording["id"] = f"{id}-{number}"
        yield wording


def _queries(row: Row, fields: FieldMap, lookup: Lookup) -> list[Any]:
    queries = [found.value for found in lookup.values(row, "query")]
    if not queries:
        names = " or ".join(map(repr, fields["query"]))
        raise InputError(f"the case has no query in {names}; add it (its fields are: {first_few(row.record, 8)})")
    return queries


def _unmapped(row: Row, fields: FieldMap, in_sheet: bool) -> dict[str, Any]:
    """The fields that are left. One of our name keeps our meaning, unless the map gives that to another."""
    record = row.record
    # A category that says "unanswerable" says more than that.
    for path in paths_in(fields, [ours for ours in fields if ours != "unanswerable"]):
        own_path = row.own_path(path)
        if own_path is not None:
            record = without(record, own_path)
    taken = {*fields, "query", *GOLD_KEYS}
    if "id" in fields:
        taken.add("_id")
    if "answerable" in fields:
        taken.add("unanswerable")
    left = {}
    for name, value in record.items():
        if key_of(name) not in taken:
            left[name] = value
        elif not is_empty(value):
            left[THEIRS + name] = value
    if in_sheet and all(isinstance(value, str) for value in left.values()):
        return other_cells(Fields(left))
    return left


def _rule(ours: str, values: list[Any]) -> dict[str, Any]:
    if ours in _LISTS:
        return {ours: values}
    if ours == "unanswerable":
        return {ours: any(flag_in(value) or says_no_answer(value) for value in values)}
    if len(set(map(str, values))) > 1:
        raise InputError(
            f"the case has {len(values)} values for its {ours}: {first_few(values)}; name a field with one"
        )
    if ours != "answerable":
        return {ours: values[0]}
    flag = flag_in(values[0])
    if flag is None:
        raise InputError(f"answerable must be true or false, not {clip(repr(values[0]), 40)}")
    return {"unanswerable": not flag}
