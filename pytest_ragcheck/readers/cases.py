"""A record with our own field names, checked and made into a `Case`.

Every case is parsed here, whatever file it came from: `mapping` renames other people's fields first. A case has a
query, gold that should be found, rules on its hits, and fields that are passed to the retriever.
"""

import hashlib
import json
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from ..core.cases import DEFAULT_ORIGIN, Case, Gold, marker_name
from ..core.errors import (
    AmbiguousError,
    BadValueError,
    ConflictError,
    DuplicateError,
    InputError,
    MissingError,
    Problems,
    UnknownNameError,
    suggest,
)
from ..core.files import display_path
from ..core.hits import PassedFields
from ..core.wording import clip, first_few
from ..core.words import words
from .records import Records
from .values import (
    Fields,
    all_numbers,
    as_flag,
    as_id,
    as_ids,
    as_list,
    as_text,
    as_whole,
    comparable,
    key_of,
    listed_names,
)

ENTRY_KEYS = ("id", "doc", "page", "quote", "any", "grade")

QUERY_KEYS = ("query", "question", "user_input", "input")
GOLD_KEYS = ("gold", "expected_ids", "relevant_ids", "relevant_doc_ids", "reference_context_ids")


def parse_case(record: Any, file: Path = Path(), line: int = 0, passed: Sequence[str] = ()) -> Case:
    """The case that a record describes. Fields that are not known go to its `meta`."""
    fields = Fields(record)
    query = fields.take(*QUERY_KEYS)
    if query is None:
        raise MissingError(f'the case has no query; add "query": "..." (its fields are: {first_few(fields.rest(), 8)})')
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
    every_hit = _parse_every_hit(fields.take("every_hit"))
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


def parse_cases(records: Records, file: Path, problems: Problems, passed: Sequence[str] = ()) -> list[Case]:
    """The cases in records numbered by line. A record that is not a valid case goes to `problems`."""
    cases = []
    for line, record in records:
        try:
            cases.append(parse_case(record, file, line, passed))
        except InputError as error:
            problems.add(f"{display_path(file)}:{line}", error)
    return cases


def parse_gold(value: object) -> tuple[Gold, ...]:
    """The distinct entries of a case's gold, given as one entry, a list of them, or a mapping of ids to grades."""
    if type(value) is list and len(value) == 1:
        return (_parse_entry(value[0]),)
    if isinstance(value, Mapping) and not _is_entry(value):
        entries = [Gold(as_id(id, "a gold id"), grade=_parse_grade(grade, id)) for id, grade in value.items()]
    else:
        entries = [_parse_entry(item) for item in as_list(value)]
    distinct: dict[tuple[object, ...], Gold] = {}
    for entry in entries:
        first = distinct.setdefault((entry.id, entry.doc, entry.page, entry.quote, entry.any), entry)
        if first.grade != entry.grade:
            raise ConflictError(f"gold {entry} has the grades {first.grade} and {entry.grade}; keep one")
    return tuple(distinct.values())


def passed_fields(record: Mapping[str, Any], names: Sequence[str]) -> PassedFields:
    """The named fields that the record has, each with its value as JSON. A null or blank one is absent."""
    if not names:
        return ()
    values = {key_of(name): value for name, value in record.items()}
    passed = []
    for name in sorted(names):
        value = values.get(key_of(name))
        if value is None or (isinstance(value, str) and not value.strip()):
            continue
        try:
            passed.append((name, json.dumps(value, default=_as_list)))
        except (TypeError, ValueError) as error:
            raise BadValueError(f"{name} is passed, so it must be what JSON can hold ({error})") from None
    return tuple(passed)


def check_passed(cases: Sequence[Case], names: Iterable[str]) -> None:
    """Raise an error for a field that is to be passed and that no case has."""
    for name in names:
        if not any(name in dict(case.passed) for case in cases):
            known = {key for case in cases for key in case.meta} - {name}
            problem = f"no case has a value for {name!r}, so there is nothing to pass"
            raise UnknownNameError(f"{problem}; {suggest(name, known)}")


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
        problems.add(case.place, DuplicateError(f"duplicate id {case.id!r}, first at {first.place}; {remedy}"))


def _is_entry(value: Mapping[str, Any]) -> bool:
    """Whether a mapping is one gold entry, and not ids with their grades."""
    keys = {str(key).strip().lower() for key in value}
    if keys and keys.issubset(ENTRY_KEYS):
        return True
    # Among other keys, one such as "doc" may be an id.
    if all_numbers(value.values()):
        return False
    return not keys.isdisjoint(("id", "doc", "quote", "any", "grade"))


def _parse_grade(value: object, entry: object) -> int:
    return as_whole(value, f"the grade of {clip(str(entry), 40)!r}")


def _parse_entry(value: object) -> Gold:
    if type(value) is str or not isinstance(value, Mapping):
        return Gold(as_id(value, "a gold id"))
    fields = Fields(value)
    id, doc, page, quote, any_of, grade = map(fields.take, ENTRY_KEYS)
    unknown = next(iter(fields.rest()), None)
    if unknown is not None:
        raise UnknownNameError(f"a gold entry has no field {unknown!r}; {suggest(unknown, ENTRY_KEYS)}")

    if id is not None:
        id = as_id(id, "a gold id")
    if doc is not None:
        doc = as_id(doc, "a gold doc")
    if page is not None:
        page = as_whole(page, "a gold page", least=0)
    if quote is not None:
        quote = as_text(quote, "a gold quote")
    entry = Gold(id=id, doc=doc, quote=quote, any=tuple(map(_parse_entry, as_list(any_of))), page=page)
    _check_entry(entry)
    if grade is None:
        return entry
    return replace(entry, grade=_parse_grade(grade, entry))


def _check_entry(entry: Gold) -> None:
    if entry.page is not None and not entry.doc:
        raise MissingError(f'a gold page needs its document; write {{"doc": "NAME", "page": {entry.page}}}')
    kinds_given = [bool(entry.id), bool(entry.doc or entry.quote), bool(entry.any)]
    if kinds_given.count(True) != 1:
        raise BadValueError("a gold entry needs exactly one of: id; doc and/or quote; any")
    if entry.quote and not words(entry.quote):
        raise BadValueError(f"the gold quote {clip(entry.quote, 40)!r} has no words; quote some of the passage")
    if any(alternative.grade != 1 for alternative in entry.any):
        raise BadValueError('a grade inside "any" has no meaning; put it beside "any"')


def _as_list(value: Any) -> Any:
    if hasattr(value, "tolist"):
        return value.tolist()
    raise TypeError(f"it holds {clip(repr(value), 40)}")


def _parse_every_hit(value: Any) -> dict[str, tuple[str, ...]]:
    """The values that a hit may have under each key, in the form in which they are compared."""
    if value is None:
        return {}
    form = '{"tenant": "acme", "version": ["2", "3"]}'
    if isinstance(value, str):
        # A spreadsheet has it as text.
        with suppress(ValueError, RecursionError):
            value = json.loads(value)
    if not isinstance(value, Mapping):
        raise BadValueError(f"every_hit is {clip(repr(value), 40)}; write an object, such as {form}")
    rules = {}
    for key, wanted in value.items():
        allowed = as_list(wanted)
        if not allowed or any(each is None or isinstance(each, Mapping | list) for each in allowed):
            what = f"every_hit wants {clip(repr(wanted), 40)} for {key!r}"
            raise BadValueError(f"{what}; give a value or a list of them, and a nested key as a.b, such as {form}")
        rules[str(key)] = tuple(map(comparable, allowed))
    return rules


def _parse_scope(value: object) -> tuple[str, ...] | None:
    if value is None:
        return None
    collections = set(as_ids(value, "a scope"))
    if not collections:
        raise MissingError("the scope is empty, so nothing could be found; name a collection or leave it out")
    return tuple(sorted(collections))


def _parse_forbidden(value: object) -> tuple[str, ...]:
    if isinstance(value, str) and len(listed_names(value)) > 1:
        several, one = (json.dumps(names, ensure_ascii=False) for names in (listed_names(value), [value]))
        raise AmbiguousError(f"forbidden may be several names or one; write a list: {several}, or {one}")
    return as_ids(value, "a forbidden id")


def _parse_origin(value: object) -> str:
    if value is None:
        return DEFAULT_ORIGIN
    return marker_name(as_text(value, "origin"), "origin")


def _parse_tags(value: object) -> tuple[str, ...]:
    tags = [marker_name(as_text(tag, "a tag"), "tag") for tag in as_list(value)]
    return tuple(dict.fromkeys(tags))


def _check_consistent(case: Case) -> None:
    relevant = case.relevant
    if case.unanswerable and (relevant or case.within):
        raise ConflictError('an unanswerable case has no gold and no "within"; remove them, or "unanswerable"')
    if not case.unanswerable and not relevant:
        raise MissingError(
            'the case has no relevant gold; add "gold": ["id"] (grade 1 or more) or "unanswerable": true'
        )
    forbidden_gold = [entry.id for entry in relevant if entry.id in case.forbidden]
    if forbidden_gold:
        raise ConflictError(f"{first_few(forbidden_gold)} is both gold and forbidden; keep it in one")


def _default_id(case: Case) -> str:
    return hashlib.sha256(json.dumps(case.inputs).encode()).hexdigest()[:12]
