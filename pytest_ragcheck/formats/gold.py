"""What a case says should be found."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

from .errors import InputError, suggest
from .folding import words
from .values import Fields, as_id, as_list, as_text, as_whole
from .wording import clip

_KEYS = ("id", "doc", "quote", "any", "grade")


@dataclass(frozen=True, slots=True)
class Gold:
    """One judged entry: a passage's id, a document and/or a quote, or any one of several entries."""

    id: str | None = None
    doc: str | None = None
    quote: str | None = None
    any: tuple["Gold", ...] = ()
    grade: int = 1

    @property
    def relevant(self) -> bool:
        return self.grade >= 1

    def leaves(self) -> Iterator["Gold"]:
        if not self.any:
            yield self
        for each in self.any:
            yield from each.leaves()

    def to_json(self) -> Any:
        fields = {"id": self.id, "doc": self.doc, "quote": self.quote, "any": [each.to_json() for each in self.any]}
        if self.grade != 1:
            return {key: value for key, value in fields.items() if value} | {"grade": self.grade}
        return self.id or {key: value for key, value in fields.items() if value}

    def __str__(self) -> str:
        if self.any:
            return f"any of ({', '.join(map(str, self.any))})"
        parts = [self.id, self.quote and f'"{clip(self.quote, 60)}"', self.doc and f"doc {self.doc}"]
        return " in ".join(part for part in parts if part)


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
