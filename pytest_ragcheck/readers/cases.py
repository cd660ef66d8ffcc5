"""Cases: a query, its gold, and who wrote it."""

import hashlib
import json
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from ..errors import InputError, Problems
from ..files import display_path
from ..model.cases import Case
from ..model.cohorts import DEFAULT_ORIGIN, marker_name
from ..text.wording import first_few
from .case_inputs import parse_every_hit, passed_fields
from .gold import parse_gold
from .values import Fields, as_flag, as_id, as_ids, as_list, as_text, as_whole, listed_names

QUERY_KEYS = ("query", "question", "user_input", "input")
GOLD_KEYS = ("gold", "expected_ids", "relevant_ids", "relevant_doc_ids", "reference_context_ids")


def parse_cases(
    records: Iterable[tuple[int, Any]], file: Path, problems: Problems, passed: Sequence[str] = ()
) -> list[Case]:
    """The cases in records numbered by line. A record that is not a valid case goes to `problems`."""
    cases = []
    for line, record in records:
        try:
            cases.append(parse_case(record, file, line, passed))
        except InputError as error:
            problems.add(f"{display_path(file)}:{line}", error)
    return cases


def check_unique(cases: Iterable[Case], problems: Problems) -> None:
    """Add a problem for each case whose id an earlier case has."""
    seen: dict[str, Case] = {}
    for case in cases:
        first = seen.setdefault(case.id, case)
        if first is case:
            continue
        remedy = "give each case its own id"
        differing = [key for key in {**first.meta, **case.meta} if first.meta.get(key) != case.meta.get(key)]
        if differing and case.id == _default_id(case):
            remedy += f", or --rag-pass {differing[0]} if the retriever should get that"
        problems.add(case.place, f"duplicate id {case.id!r}, first at {first.place}; {remedy}")


def parse_case(record: Any, file: Path = Path(), line: int = 0, passed: Sequence[str] = ()) -> Case:
    """The case that a record describes. Fields that are not known go to its `meta`."""
    fields = Fields(record)
    query = fields.take(*QUERY_KEYS)
    if query is None:
        raise InputError(f'the case has no query; add "query": "..." (its fields are: {first_few(fields.rest(), 8)})')
    query = as_text(query, "query")
    gold = parse_gold(fields.take(*GOLD_KEYS))
    scope = _parse_scope(fields.take("scope"))
    given = passed_fields(record, passed)
    id = fields.take("id", "_id")
    if id is None:
        id = _default_id(Case("", query, scope=scope, passed=given))
    id = as_id(id, "id")
    origin = _parse_origin(fields.take("origin"))
    tags = _parse_tags(fields.take("tags"))
    group = fields.take("group")
    if group is not None:
        group = as_id(group, "group")
    within = fields.take("within")
    if within is not None:
        within = as_whole(within, "within", 1)
    forbidden = _parse_forbidden(fields.take("forbidden"))
    every_hit = parse_every_hit(fields.take("every_hit"))
    unanswerable = fields.take("unanswerable")
    case = Case(
        id=id,
        query=query,
        gold=gold,
        origin=origin,
        tags=tags,
        scope=scope,
        group=group,
        within=within,
        forbidden=forbidden,
        unanswerable=unanswerable is not None and as_flag(unanswerable, "unanswerable"),
        meta=fields.rest(),
        file=file,
        line=line,
        every_hit=every_hit,
        passed=given,
    )
    _check_consistent(case)
    return case


def _parse_scope(value: object) -> tuple[str, ...] | None:
    if value is None:
        return None
    collections = set(as_ids(value, "a scope"))
    if not collections:
        raise InputError("the scope is empty, so nothing could be found; name a collection or leave it out")
    return tuple(sorted(collections))


def _parse_forbidden(value: object) -> tuple[str, ...]:
    if isinstance(value, str) and len(listed_names(value)) > 1:
        several, one = (json.dumps(names, ensure_ascii=False) for names in (listed_names(value), [value]))
        raise InputError(f"forbidden may be several names or one; write a list: {several}, or {one}")
    return as_ids(value, "a forbidden id")


def _parse_origin(value: object) -> str:
    if value is None:
        return DEFAULT_ORIGIN
    return marker_name(as_text(value, "origin"), "origin")


def _parse_tags(value: object) -> tuple[str, ...]:
    if value is None:
        return ()
    tags = []
    for tag in as_list(value):
        tags.append(marker_name(as_text(tag, "a tag"), "tag"))
    return tuple(dict.fromkeys(tags))


def _check_consistent(case: Case) -> None:
    relevant = case.relevant
    if case.unanswerable and (relevant or case.within):
        raise InputError('an unanswerable case has no gold and no "within"; remove them, or "unanswerable"')
    if not case.unanswerable and not relevant:
        raise InputError('the case has no relevant gold; add "gold": ["id"] (grade 1 or more) or "unanswerable": true')
    forbidden_gold = []
    for entry in relevant:
        if entry.id in case.forbidden:
            forbidden_gold.append(entry.id)
    if forbidden_gold:
        raise InputError(f"{first_few(forbidden_gold)} is both gold and forbidden; keep it in one")


def _default_id(case: Case) -> str:
    return hashlib.sha256(json.dumps(case.inputs).encode()).hexdigest()[:12]
