"""A case's `every_hit`, set against the metadata of its hits and of their passages."""

from collections.abc import Mapping, Sequence
from typing import Any

from ..model.corpus import Passage
from ..model.hits import Hit
from ..readers.comparing import comparable_values
from ..running.results import Result
from ..text.wording import excerpt, first_few, one_line

_OWN_FIELDS = ("id", "doc", "collection", "page", "title")


def every_hit_faults(result: Result) -> list[str]:
    """Why `every_hit` fails the case: some hit has another value, or none is known for it."""
    found = []
    for key, allowed in result.case.every_hit.items():
        differing = []
        unknown = []
        for hit in result.hits:
            statements = _statements(hit, result, key)
            wrong = [values for values in statements if set(values).isdisjoint(allowed)]
            if wrong:
                differing.append(f"{hit.id} ({excerpt(first_few(wrong[0]), 40) or 'none'})")
            elif not statements:
                unknown.append(hit.id)
        rule = f"every hit must have {one_line(key)} = {one_line(' or '.join(allowed))}"
        if differing:
            found.append(f"{rule}, and these do not: {first_few(differing)}{_unpassed_hint(result)}")
        if unknown:
            remedy = "return it with each hit, or give --rag-corpus a corpus that has it"
            found.append(f"{rule}, which cannot be checked for {first_few(unknown)}; {remedy}")
    return found


def value_of(item: Hit | Passage, key: str) -> Any:
    """What a hit or a passage has under a key, which may be a dotted path; None if it has nothing."""
    if key in item.metadata:
        return item.metadata[key]
    if key in _OWN_FIELDS:
        return getattr(item, key, None)
    value: Any = item.metadata
    for step in key.removeprefix("metadata.").split("."):
        if not isinstance(value, Mapping):
            return None
        value = value.get(step)
    return value


def _statements(hit: Hit, result: Result, key: str) -> list[Sequence[str]]:
    """What the hit says, and what its passage says. Either may be the one that is right, so both must hold."""
    values = [value_of(hit, key), hit.metadata.get(f"metadata.{key}")]
    if result.corpus is not None and hit.id in result.corpus.by_id:
        values.append(value_of(result.corpus.by_id[hit.id], key))
    return [comparable_values(value) for value in values if value is not None]


def _unpassed_hint(result: Result) -> str:
    if result.case.passed or not result.case.meta:
        return ""
    return f"; the retriever was given none of the case's fields ({first_few(result.case.meta)}): see --rag-pass"
