"""What a case says should be found."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from ..errors import InputError, suggest
from ..model.gold import Gold
from ..text.folding import words
from ..text.wording import clip
from .values import Fields, as_id, as_list, as_text, as_whole

_KEYS = ("id", "doc", "quote", "any", "grade")


def parse_gold(value: object) -> tuple[Gold, ...]:
    if isinstance(value, Mapping) and not _is_entry(value):
        entries = [Gold(as_id(id, "a gold id"), grade=_grade(grade, id)) for id, grade in value.items()]
    else:
        entries = [_entry(each) for each in as_list(value)]
    distinct: dict[tuple[object, ...], Gold] = {}
    for entry in entries:
        first = distinct.setdefault((entry.id, entry.doc, entry.quote, entry.any), entry)
        if first.grade != entry.grade:
            raise InputError(f"gold {entry} has the grades {first.grade} and {entry.grade}; keep one")
    return tuple(distinct.values())


def _is_entry(value: Mapping[str, Any]) -> bool:
    graded = all(isinstance(each, int | float) for each in value.values())
    return not graded and any(key.lower() in _KEYS for key in value)


def _grade(value: object, of: object) -> int:
    return as_whole(value, f"the grade of {clip(str(of), 40)!r}")


def _entry(value: object) -> Gold:
    if not isinstance(value, Mapping):
        return Gold(as_id(value, "a gold id"))
    fields = Fields(value)
    id, doc, quote, options, grade = (fields.take(key) for key in _KEYS)
    if unknown := next(iter(fields.rest()), None):
        raise InputError(f"a gold entry has no field {unknown!r}; {suggest(unknown, _KEYS)}")
    entry = Gold(
        id=None if id is None else as_id(id, "a gold id"),
        doc=None if doc is None else as_id(doc, "a gold doc"),
        quote=None if quote is None else as_text(quote, "a gold quote"),
        any=tuple(_entry(each) for each in as_list(options)),
    )
    if sum(map(bool, (entry.id, entry.doc or entry.quote, entry.any))) != 1:
        raise InputError("a gold entry needs exactly one of: id; doc and/or quote; any")
    if entry.quote and not words(entry.quote):
        raise InputError(f"the gold quote {clip(entry.quote, 40)!r} has no words; quote some of the passage")
    if any(each.grade != 1 for each in entry.any):
        raise InputError('a grade inside "any" has no meaning; put it beside "any"')
    return entry if grade is None else replace(entry, grade=_grade(grade, entry))
