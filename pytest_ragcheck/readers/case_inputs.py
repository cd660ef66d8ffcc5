"""What a case gives its retriever besides the query, and what it demands of every hit."""

import json
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from ..errors import InputError, suggest
from ..model.cases import Case
from ..model.requests import PassedFields
from ..text.wording import clip
from .comparing import comparable
from .values import key_of


def passed_fields(record: Mapping[str, Any], names: Sequence[str]) -> PassedFields:
    """Those of the named fields that the record has. A null or blank one is absent."""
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
            raise InputError(f"{name} is passed, so it must be what JSON can hold ({error})") from None
    return tuple(passed)


def _as_list(value: Any) -> Any:
    if hasattr(value, "tolist"):
        return value.tolist()
    raise TypeError(f"it holds {clip(repr(value), 40)}")


def check_passed(cases: Sequence[Case], names: Iterable[str]) -> None:
    """Raise InputError for a field that is to be passed and that no case has."""
    for name in names:
        if any(name in dict(case.passed) for case in cases):
            continue
        known: set[str] = set()
        for case in cases:
            known.update(case.meta)
        raise InputError(
            f"no case has a value for {name!r}, so there is nothing to pass; {suggest(name, known - {name})}"
        )


def parse_every_hit(value: Any) -> dict[str, tuple[str, ...]]:
    """For each key, the values that a hit may have, as they are compared."""
    if value is None:
        return {}
    form = '{"tenant": "acme", "version": ["2", "3"]}'
    if isinstance(value, str):
        # As a spreadsheet's cell holds it.
        try:
            value = json.loads(value)
        except (ValueError, RecursionError):
            raise InputError(f"every_hit is {clip(repr(value), 40)}; write an object, such as {form}") from None
    if not isinstance(value, Mapping):
        raise InputError(f"every_hit is {clip(repr(value), 40)}; write an object, such as {form}")
    rules = {}
    for key, wanted in value.items():
        allowed = wanted
        if not isinstance(wanted, list | tuple):
            allowed = [wanted]
        if not allowed or any(each is None or isinstance(each, Mapping | list) for each in allowed):
            what = f"every_hit wants {clip(repr(wanted), 40)} for {key!r}"
            raise InputError(f"{what}; give a value or a list of them, and a nested key as a.b, such as {form}")
        rules[str(key)] = tuple(map(comparable, allowed))
    return rules
