"""Cases: a query, its gold, and who wrote it."""

import hashlib
import json
import warnings
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from ..errors import InputError, InputWarning, Problems, closest
from ..files import display_path
from ..model.cases import RULE_KEYS, Case
from ..model.cohorts import DEFAULT_ORIGIN, marker_name
from ..text.wording import first_few
from .decoding import kind_of, read_text
from .gold import parse_gold
from .records import json_records
from .values import Fields, as_flag, as_id, as_list, as_text, as_whole

QUERY_KEYS = ("query", "question", "user_input", "input")
GOLD_KEYS = ("gold", "expected_ids", "relevant_ids", "relevant_doc_ids", "reference_context_ids")


def read_cases(paths: Sequence[Path]) -> tuple[Case, ...]:
    problems = Problems()
    cases: list[Case] = []
    for path in paths:
        name = display_path(path)
        if kind_of(path) in ("csv", "tsv"):
            raise InputError(f"{name}: cases are JSONL; convert a spreadsheet with: rag-cases import {name} --out DIR")
        text = read_text(path)
        before = len(problems)
        found = parse_cases(json_records(text, name, problems), path, problems)
        if not found and len(problems) == before:
            problems.add(name, 'there are no cases; write one a line, such as {"query": "...", "gold": ["id"]}')
        cases += found
    check_unique(cases, problems)
    problems.raise_any()
    warn_of_typos(cases)
    return tuple(cases)


def parse_cases(records: Iterable[tuple[int, Any]], file: Path, problems: Problems) -> list[Case]:
    cases = []
    for line, record in records:
        try:
            cases.append(parse_case(record, file, line))
        except InputError as error:
            problems.add(f"{display_path(file)}:{line}", error)
    return cases


def check_unique(cases: Iterable[Case], problems: Problems) -> None:
    seen: dict[str, Case] = {}
    for case in cases:
        if (first := seen.setdefault(case.id, case)) is not case:
            problems.add(case.place, f"duplicate id {case.id!r}, first at {first.place}; give each case its own id")


def parse_case(record: object, file: Path = Path(), line: int = 0) -> Case:
    fields = Fields(record)
    if (query := fields.take(*QUERY_KEYS)) is None:
        raise InputError(f'the case has no query; add "query": "..." (its fields are: {first_few(fields.rest(), 8)})')
    query = as_text(query, "query")
    gold = parse_gold(fields.take(*GOLD_KEYS))
    id = fields.take("id", "_id")
    origin, tags, scope, group, within, forbidden, unanswerable = (fields.take(key) for key in RULE_KEYS)
    if scope is not None:
        scope = tuple(sorted({as_id(name, "a scope") for name in as_list(scope)}))
        if not scope:
            raise InputError("the scope is empty, so nothing could be found; name a collection or leave it out")
    case = Case(
        id=_default_id(query, scope) if id is None else as_id(id, "id"),
        query=query,
        gold=gold,
        origin=DEFAULT_ORIGIN if origin is None else marker_name(as_text(origin, "origin"), "origin"),
        tags=tuple(dict.fromkeys(marker_name(as_text(tag, "a tag"), "tag") for tag in as_list(tags))),
        scope=scope,
        group=None if group is None else as_id(group, "group"),
        within=None if within is None else as_whole(within, "within", 1),
        forbidden=tuple(as_id(each, "a forbidden id") for each in as_list(forbidden)),
        unanswerable=unanswerable is not None and as_flag(unanswerable, "unanswerable"),
        meta=fields.rest(),
        file=file,
        line=line,
    )
    _check_consistent(case)
    return case


def _check_consistent(case: Case) -> None:
    relevant = case.relevant
    if case.unanswerable and (relevant or case.within):
        raise InputError('an unanswerable case has no gold and no "within"; remove them, or "unanswerable"')
    if not case.unanswerable and not relevant:
        raise InputError('the case has no relevant gold; add "gold": ["id"] (grade 1 or more) or "unanswerable": true')
    if both := [entry.id for entry in relevant if entry.id in case.forbidden]:
        raise InputError(f"{first_few(both)} is both gold and forbidden; keep it in one")


def _default_id(query: str, scope: tuple[str, ...] | None) -> str:
    return hashlib.sha256(json.dumps([query, scope]).encode()).hexdigest()[:12]


def warn_of_typos(cases: Iterable[Case]) -> None:
    """A misspelt rule lands in `meta`, where it checks nothing."""
    for key, case in {name: each for each in cases for name in each.meta}.items():
        if meant := closest(key, RULE_KEYS, cutoff=0.82):
            message = f"{case.place}: the field {key!r} is only kept in case.meta; did you mean {meant!r}?"
            warnings.warn(message, InputWarning, stacklevel=1)
