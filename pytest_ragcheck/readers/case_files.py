"""The cases of a run, from files of any kind. Nothing is guessed here: a file has our names, or comes with a map."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from ..errors import Problems
from ..files import display_path
from ..model.cases import Case
from .case_inputs import check_passed
from .cases import GOLD_KEYS, QUERY_KEYS, check_unique, parse_cases
from .decoding import kind_of, read_text
from .mapping.field_map import FieldMap, split_ignored
from .records import first_record, json_records
from .sources import JSON_KINDS, Source, read_source
from .unread_rules import check_for_unread_rules
from .values import key_of


def read_cases(paths: Sequence[Path], passed: Sequence[str] = (), fields: FieldMap | None = None) -> tuple[Case, ...]:
    """The cases in these files, whose `passed` fields go to the retriever. All errors are raised together."""
    problems = Problems()
    fields, ignored = split_ignored(fields)
    cases: list[Case] = []
    if fields:
        sources = [read_source(path, fields.get("query", QUERY_KEYS), problems) for path in paths]
        problems.raise_any()
        cases = mapped_cases(sources, fields, passed, problems)
    else:
        for path in paths:
            cases += _file_cases(path, passed, problems)
    check_unique(cases, problems)
    problems.raise_any()
    check_passed(cases, passed)
    check_for_unread_rules(cases, ignored)
    return tuple(cases)


def mapped_cases(sources: Sequence[Source], fields: FieldMap, passed: Sequence[str], problems: Problems) -> list[Case]:
    """The cases that the map finds in these sources."""
    from .shaped_files import cases_by_map

    return cases_by_map(sources, fields, passed, problems)


def _file_cases(path: Path, passed: Sequence[str], problems: Problems) -> list[Case]:
    """Our own JSONL is read as it streams by, which is far quicker than to look at its shape."""
    if kind_of(path) in JSON_KINDS:
        text = read_text(path)
        if _is_our_case(first_record(text)):
            return parse_cases(json_records(text, display_path(path), problems), path, problems, passed)
    from .shaped_files import cases_by_name

    return cases_by_name(path, passed, problems)


def _is_our_case(record: object) -> bool:
    if not isinstance(record, Mapping):
        return False
    values = {key_of(name): value for name, value in record.items()}
    return any(isinstance(values.get(key), str) for key in QUERY_KEYS) and not values.keys().isdisjoint(GOLD_KEYS)
