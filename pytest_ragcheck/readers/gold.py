"""What a case says should be found."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from ..errors import InputError, suggest
from ..model.gold import Gold
from ..text.folding import words
from ..text.wording import clip
from .values import Fields, all_numbers, as_id, as_list, as_text, as_whole

ENTRY_KEYS = ("id", "doc", "page", "quote", "any", "grade")


def parse_gold(value: object) -> tuple[Gold, ...]:
    """The distinct entries of a case's gold, given as one entry, a list of them, or a mapping of ids to grades."""
    if type(value) is list and len(value) == 1:
        return (_parse_entry(value[0]),)
    entries = []
    if isinstance(value, Mapping) and not _is_entry(value):
        for id, grade in value.items():
            entries.append(Gold(as_id(id, "a gold id"), grade=_parse_grade(grade, id)))
    else:
        for item in as_list(value):
            entries.append(_parse_entry(item))
    distinct: dict[tuple[object, ...], Gold] = {}
    for entry in entries:
        first = distinct.setdefault((entry.id, entry.doc, entry.page, entry.quote, entry.any), entry)
        if first.grade != entry.grade:
            raise InputError(f"gold {entry} has the grades {first.grade} and {entry.grade}; keep one")
    return tuple(distinct.values())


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
    id = fields.take("id")
    doc = fields.take("doc")
    page = fields.take("page")
    quote = fields.take("quote")
    any_of = fields.take("any")
    grade = fields.take("grade")
    unknown = next(iter(fields.rest()), None)
    if unknown is not None:
        raise InputError(f"a gold entry has no field {unknown!r}; {suggest(unknown, ENTRY_KEYS)}")

    if id is not None:
        id = as_id(id, "a gold id")
    if doc is not None:
        doc = as_id(doc, "a gold doc")
    if page is not None:
        page = as_whole(page, "a gold page", least=0)
    if quote is not None:
        quote = as_text(quote, "a gold quote")
    alternatives = []
    for item in as_list(any_of):
        alternatives.append(_parse_entry(item))
    entry = Gold(id=id, doc=doc, quote=quote, any=tuple(alternatives), page=page)
    _check_entry(entry)
    if grade is None:
        return entry
    return replace(entry, grade=_parse_grade(grade, entry))


def _check_entry(entry: Gold) -> None:
    if entry.page is not None and not entry.doc:
        raise InputError(f'a gold page needs its document; write {{"doc": "NAME", "page": {entry.page}}}')
    kinds_given = [bool(entry.id), bool(entry.doc or entry.quote), bool(entry.any)]
    if kinds_given.count(True) != 1:
        raise InputError("a gold entry needs exactly one of: id; doc and/or quote; any")
    if entry.quote and not words(entry.quote):
        raise InputError(f"the gold quote {clip(entry.quote, 40)!r} has no words; quote some of the passage")
    for alternative in entry.any:
        if alternative.grade != 1:
            raise InputError('a grade inside "any" has no meaning; put it beside "any"')
