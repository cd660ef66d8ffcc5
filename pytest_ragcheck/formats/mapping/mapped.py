"""A file's rows as records of cases, by a map of its fields."""

import warnings
from collections.abc import Iterator, Sequence
from typing import Any

from ...errors import InputError, InputWarning, Problems
from ...text.wording import clip, count, first_few
from ..cases import GOLD_KEYS
from ..merging import RowMerger, has_rules
from ..samples import with_repeats_numbered
from ..sheets import other_cells
from ..sources import Source
from ..values import Fields, key_of
from .entries import Parts, entries_of
from .field_map import GOLD_PARTS, NAMING, RULES, FieldMap, paths_in
from .looks import flag_in, says_no_answer
from .lookup import Lookup
from .paths import is_empty, without
from .rows import Row

Records = list[tuple[int, dict[str, Any]]]

_LISTS = ("tags", "scope", "forbidden")
# A field that has one of our names and another meaning keeps its value under this prefix.
_THEIRS = "their_"


def own_records(rows: Sequence[Row]) -> Iterator[tuple[int, Any]]:
    """The records of rows that have our names."""
    for row in rows:
        yield row.line, _with_its_key(row.record, row)


def mapped_records(
    source: Source, rows: Sequence[Row], fields: FieldMap, problems: Problems, passed: Sequence[str], strict: bool
) -> Iterator[tuple[int, Any]]:
    """The records, under our names. `fields` names the query and the gold.

    One whose gold is empty is left out, and counted. So is one with no field for it, unless `strict`.
    """
    lookup = Lookup(rows, fields, source.is_sheet)
    grade = next(iter(fields.get("grade", ())), None)
    # In a list of judgments, as in any sheet, a query may have a row for each.
    has_row_for_each = source.is_sheet or (grade is not None and _has_one_grade_a_row(rows, lookup))
    merger = RowMerger(source.name, grade)
    records: Records = []
    unrated = 0
    for row in rows:
        try:
            Fields(row.record)
            parts = Parts(**{ours: lookup.values(row, ours) for ours in GOLD_PARTS})
            gold, left_out = entries_of(parts, grade)
            for record in _records_of(row, fields, lookup, source.is_sheet):
                if strict and not has_rules(record) and not any(lookup.whole(row, ours) for ours in NAMING):
                    raise InputError(_no_field_message(fields))
                if has_row_for_each:
                    merger.add(row.line, record, gold)
                else:
                    records.append((row.line, record | {"gold": gold}))
                    unrated += left_out
        except InputError as error:
            problems.add(f"{source.name}:{row.line}", error)
    if unrated:
        _warn(f"{source.name}: left out {count(unrated, 'unrated result')}; to keep one, fill in its {grade}")
    kept = _with_gold([*records, *merger.records()], source.name)
    return with_repeats_numbered(kept, source.name, problems, passed)


def _with_its_key(record: Any, row: Row) -> Any:
    if row.key is None or any(key_of(name) in ("id", "_id") for name in record):
        return record
    return record | {"id": row.key}


def _has_one_grade_a_row(rows: Sequence[Row], lookup: Lookup) -> bool:
    for row in rows:
        for found in lookup.whole(row, "grade"):
            if found.position or isinstance(found.value, list):
                return False
    return True


def _no_field_message(fields: FieldMap) -> str:
    names = " or ".join(map(repr, paths_in(fields, NAMING)))
    return f'the case has no {names}; add it, even if empty, or "unanswerable": true (rag-cases import leaves it out)'


def _records_of(row: Row, fields: FieldMap, lookup: Lookup, in_sheet: bool) -> Iterator[dict[str, Any]]:
    """The row's record without its gold: one for each wording, if it has a list of them."""
    record = _unmapped(row, fields, in_sheet)
    for ours in ("id", *RULES):
        values = [found.value for found in lookup.values(row, ours)]
        if values:
            record |= _rule(ours, values)
    if "id" not in fields:
        record = _with_its_key(record, row)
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
            left[_THEIRS + name] = value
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


def _with_gold(records: Records, name: str) -> Records:
    """Those that have relevant gold, or say that they have none."""
    kept: Records = []
    left_out = []
    for line, record in records:
        if has_rules(record) or any(entry.get("grade", 1) >= 1 for entry in record["gold"]):
            kept.append((line, record))
        else:
            left_out.append(line)
    if left_out:
        found = f"{name}: left out {count(len(left_out), 'query')} with no relevant gold (line {first_few(left_out)})"
        _warn(f"{found}; if that means no answer, name the field that says so as unanswerable or answerable")
    return kept


def _warn(message: str) -> None:
    warnings.warn(message, InputWarning, stacklevel=1)
