"""A corpus that keeps its ids or its texts under other names than ours."""

import warnings
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from ..errors import InputError, InputWarning
from ..text.wording import as_lines, clip, excerpt, first_lines
from .field_names import ID_NAMES, TEXT_NAMES
from .values import key_of

ID_KEYS = ("id", "_id")
_PASSAGE_IDS = (*ID_NAMES, "pid")
# Where no field names the passage, each record is a whole document.
_DOCUMENT_IDS = ("doc_id", "docid", "docno", "document_id")
OTHER_IDS = (*_PASSAGE_IDS, *_DOCUMENT_IDS)
OTHER_TEXTS = tuple(map(key_of, TEXT_NAMES))


def with_our_names(records: Iterable[tuple[int, Any]], name: str) -> Iterator[tuple[int, Any]]:
    """The records. If they all keep the id or the text under another name, that is one warning or one error."""
    rest = iter(records)
    seen = []
    lacking = ["id", "text"]
    for line, record in rest:
        seen.append((line, record))
        lacking = [field for field in lacking if _lacks(record, field)]
        if not lacking:
            break
    if not seen or not lacking:
        yield from seen
        yield from rest
        return
    ours = _our_names(seen[0][1], lacking)
    if len(ours) < len(lacking):
        raise InputError(_other_names_message(name, lacking, *seen[0]))
    read = " and ".join(f"{theirs!r} as the {field}" for theirs, field in ours.items())
    warnings.warn(f"{name}: read {read} of each passage", InputWarning, stacklevel=1)
    for line, record in seen:
        yield line, {ours.get(key, key): value for key, value in record.items()}


def _our_names(record: Mapping[str, Any], lacking: list[str]) -> dict[str, str]:
    """By their name, each lacking field that just one of the record's stands for."""
    groups = {"id": (_PASSAGE_IDS, _DOCUMENT_IDS), "text": (OTHER_TEXTS,)}
    ours = {}
    for field in lacking:
        for names in groups[field]:
            theirs = [name for name in record if key_of(name) in names]
            if len(theirs) == 1:
                ours[theirs[0]] = field
            if theirs:
                break
    return ours


def _lacks(record: object, field: str) -> bool:
    if not isinstance(record, Mapping):
        return False
    keys = {key_of(name) for name in record}
    if field == "id":
        return keys.isdisjoint(ID_KEYS)
    return field not in keys


def _other_names_message(name: str, lacking: list[str], line: int, record: Mapping[str, Any]) -> str:
    samples = [f"  {clip(field, 40)}: {excerpt(repr(value), 60)}" for field, value in record.items()]
    wanted = " and ".join(f'"{field}"' for field in lacking)
    return as_lines(
        [
            f"{name}:{line}: the passage has no {' and no '.join(lacking)}, nor has any other. Its fields are:",
            *first_lines(samples, 20),
            f"rename the right ones to {wanted}, or give as the corpus a function, module:name, that yields "
            '{"id": ..., "text": ...} for each record',
        ]
    )
