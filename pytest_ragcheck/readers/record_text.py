"""Changing the text of one JSON object, so that all but the changed field stays as its owner wrote it."""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from ..model.gold import Gold
from .gold import parse_gold
from .values import as_list, key_of

_DECODER = json.JSONDecoder()
_BETWEEN = re.compile(r"[\s,:]*")
# Half of a pair cannot be encoded, and many editors take the others for line ends.
_ALWAYS_ESCAPED = re.compile("[\ud800-\udfff\x85\u2028\u2029]")


@dataclass(frozen=True)
class _Member:
    """A field of an object, and where it stands in the object's text."""

    key: str
    value: Any
    start: int
    value_start: int
    end: int


def to_text(value: object, ascii_only: bool = False) -> str:
    """A value as JSON on one line."""
    text = json.dumps(value, ensure_ascii=ascii_only)
    return _ALWAYS_ESCAPED.sub(lambda match: f"\\u{ord(match[0]):04x}", text)


def spelling(text: str, keys: Sequence[str]) -> str | None:
    """How the object spells the field that is read under these keys; None if it has none."""
    member = _find(_members(text), keys)
    if member is None:
        return None
    return member.key


def with_field(text: str, keys: Sequence[str], value: object, ascii_only: bool = False) -> str:
    """The object with this value in the field that is read under `keys`, or in a last field. None removes it."""
    members = _members(text)
    member = _find(members, keys)
    if member is None:
        if value is None:
            return text
        end = members[-1].end
        return f"{text[:end]}, {to_text(keys[0])}: {to_text(value, ascii_only)}{text[end:]}"
    if value is not None:
        return text[: member.value_start] + to_text(value, ascii_only) + text[member.end :]
    position = members.index(member)
    if position + 1 < len(members):
        return text[: member.start] + text[members[position + 1].start :]
    if position == 0:
        return "{}"
    return text[: members[position - 1].end] + text[member.end :]


def _members(text: str) -> list[_Member]:
    members = []
    start = _skip(text, 1)
    while text[start] != "}":
        key, key_end = _DECODER.raw_decode(text, start)
        value_start = _skip(text, key_end)
        value, end = _DECODER.raw_decode(text, value_start)
        members.append(_Member(key, value, start, value_start, end))
        start = _skip(text, end)
    return members


def _skip(text: str, position: int) -> int:
    match = _BETWEEN.match(text, position)
    if match is None:
        return position
    return match.end()


def _find(members: list[_Member], keys: Sequence[str]) -> _Member | None:
    """The member that `Fields.take` reads: the first by the order of the keys that has a value, else a blank one."""
    blank = None
    for key in keys:
        for member in members:
            if key_of(member.key) != key:
                continue
            if member.value is not None and str(member.value).strip():
                return member
            blank = blank or member
    return blank


def gold_items(value: object) -> list[Any]:
    """Gold in any of its forms, as a list of entries. Those of a list stay as they were written."""
    if not isinstance(value, Mapping):
        return as_list(value)
    return [entry.to_json() for entry in parse_gold(value)]


def with_entry_replaced(value: object, old: Gold, new: Gold) -> Any:
    """Gold as a file holds it, with `new` for `old`, also inside "any". An entry keeps its grade."""
    if isinstance(value, list):
        return [_replace_in_entry(item, old, new) for item in value]
    entries = parse_gold(value)
    if isinstance(value, Mapping) and list(value) == [entry.id for entry in entries]:
        if old.id not in value:
            return value
        if new.id is None or new.id in value:
            return with_entry_replaced(gold_items(value), old, new)
        grades = {}
        for id, grade in value.items():
            if id == old.id:
                id = new.id
            grades[id] = grade
        return grades
    return _replace_in_entry(value, old, new)


def _replace_in_entry(item: Any, old: Gold, new: Gold) -> Any:
    (entry,) = parse_gold([item])
    if entry == replace(old, grade=entry.grade):
        return replace(new, grade=entry.grade).to_json()
    if not entry.any:
        return item
    changed = dict(item)
    for key, alternatives in item.items():
        if key_of(key) == "any":
            changed[key] = with_entry_replaced(as_list(alternatives), old, new)
    return changed
