"""The cases of a run, from files of any kind. Nothing is guessed here: a file has our names, or comes with a map."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from ..core.cases import Case
from ..core.errors import Problems
from ..core.files import display_path
from .cases import GOLD_KEYS, QUERY_KEYS, check_passed, check_unique, parse_cases
from .decoding import kind_of, read_text
from .mapping.field_map import CaseMap, check_for_unread_rules
from .records import JSON_KINDS, first_record, json_records
from .sources import Source, read_source
from .values import key_of

NO_MAP = CaseMap()


def read_cases(paths: Sequence[Path], case_map: CaseMap = NO_MAP) -> tuple[Case, ...]:
    """The cases in these files. All errors are raised together."""
    problems = Problems()
    query_paths = case_map.fields.get("query", QUERY_KEYS)
    if not case_map.is_plain:
        sources = [read_source(path, query_paths, problems) for path in paths]
        return checked_suite(mapped_cases(sources, case_map, problems), case_map, problems)
    cases: list[Case] = []
    for path in paths:
        text = read_text(path) if kind_of(path) in JSON_KINDS else ""
        # Our own JSONL is read as it streams by, which is far quicker than to look at its shape.
        if _is_our_case(first_record(text)):
            cases += parse_cases(json_records(text, display_path(path), problems), path, problems, case_map.passed)
        else:
            cases += mapped_cases([read_source(path, query_paths, problems)], case_map, problems)
    return checked_suite(cases, case_map, problems)


def mapped_cases(sources: Sequence[Source], case_map: CaseMap, problems: Problems) -> list[Case]:
    """The cases that the map finds in these sources."""
    # A suite in our own JSONL does not pay for this import.
    from .mapping.asking import cases_by_map

    if problems and not all(source.records for source in sources):
        problems.raise_any()
    return cases_by_map(sources, case_map, problems)


def checked_suite(cases: Sequence[Case], case_map: CaseMap, problems: Problems) -> tuple[Case, ...]:
    """The cases of a suite, if their ids are unique and none has a rule that would go unread."""
    check_unique(cases, problems)
    problems.raise_any()
    check_passed(cases, case_map.passed)
    check_for_unread_rules(cases, case_map)
    return tuple(cases)


def _is_our_case(record: object) -> bool:
    if not isinstance(record, Mapping):
        return False
    values = {key_of(name): value for name, value in record.items()}
    return any(isinstance(values.get(key), str) for key in QUERY_KEYS) and not values.keys().isdisjoint(GOLD_KEYS)
