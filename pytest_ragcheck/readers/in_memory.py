"""Cases and passages that were given as Python values. They are checked as the lines of a file are."""

import math
import os
from collections.abc import Iterable, Mapping, Sized
from enum import Enum
from typing import Any

from ..core.cases import NO_FILE, RULE_KEYS, Case, Gold
from ..core.corpus import Corpus
from ..core.errors import BadValueError, MissingError, Problems, at
from ..core.wording import excerpt
from .case_files import NO_MAP, checked_suite, mapped_cases
from .cases import parse_cases
from .corpus import corpus_of_records
from .field_paths import NO_PATHS, FieldPaths
from .mapping.field_map import CaseMap
from .sources import Source


def rows_if_table(value: Any) -> Any:
    """The rows of an Arrow, Polars or pandas table, which would iterate over its columns; anything else as it is."""
    # Of its class, since some objects make up any attribute that they are asked for.
    if hasattr(type(value), "to_pylist"):
        return list(value.to_pylist())
    if not hasattr(type(value), "columns") or not isinstance(value, Sized):
        return value
    table: Any = value
    if hasattr(table, "to_dicts"):
        return list(table.to_dicts())
    return list(table.to_dict("records"))


def without_numpy(value: Any) -> Any:
    """A NumPy number or array as a Python number or list; anything else as it is."""
    if hasattr(value, "dtype") and hasattr(value, "tolist"):
        return value.tolist()
    return value


def number_or_text(value: Any) -> Any:
    """A value that json.dumps can write: NumPy's values and sets as numbers and lists, and anything else as text."""
    if isinstance(value, set | frozenset):
        return sorted(value, key=str)
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, Enum):
        return value.value
    plain = without_numpy(value)
    if plain is value:
        return str(value)
    return plain


def cases_from(records: Iterable[object], case_map: CaseMap = NO_MAP) -> tuple[Case, ...]:
    """Cases from mappings or Case objects. A case's place is its position in the list, counted from 1."""
    problems = Problems()
    numbered = list(enumerate(map(_fields_of, records), 1))
    if not numbered:
        raise MissingError('the list of cases is empty; add some, such as {"query": "...", "gold": ["id"]}')
    if case_map.is_plain:
        cases = parse_cases(numbered, NO_FILE, problems, case_map.passed)
    else:
        cases = mapped_cases([Source(NO_FILE, "list", numbered)], case_map, problems)
    return checked_suite(cases, case_map, problems)


def corpus_from(records: object, paths: FieldPaths = NO_PATHS) -> Corpus:
    """A corpus from mappings or Passage objects."""
    if isinstance(records, Corpus):
        return records
    records = rows_if_table(records)
    if isinstance(records, str | bytes | Mapping) or not isinstance(records, Iterable):
        remedy = 'give a list of passages, such as {"id": "a", "text": "..."}'
        raise BadValueError(f"the corpus is {excerpt(repr(records), 40)}; {remedy}")
    with at("the corpus"):
        return corpus_of_records(enumerate(records, 1), paths, fields_of=_fields_of)


def _fields_of(record: object) -> Any:
    if isinstance(record, Case):
        return _fields_of_case(record)
    if isinstance(record, Mapping):
        return {str(name): _cell(value) for name, value in record.items()}
    return record


def _fields_of_case(case: Case) -> dict[str, Any]:
    fields = dict(case.meta or {})
    for key in ("id", "query", "gold", *RULE_KEYS):
        fields[key] = getattr(case, key)
    # A user has no Gold to put into a Case, and writes its entries as a cases file would.
    if isinstance(case.gold, list | tuple):
        fields["gold"] = [entry.to_json() if isinstance(entry, Gold) else entry for entry in case.gold]
    return fields


def _cell(value: Any) -> Any:
    """A field's value as JSON would have it. Data frames have NaN where a cell is empty."""
    value = without_numpy(value)
    if isinstance(value, float) and math.isnan(value):
        return None
    if isinstance(value, os.PathLike):
        return os.fsdecode(value)
    if isinstance(value, set | frozenset):
        return sorted(value, key=str)
    return value
