"""Cases from a spreadsheet saved as CSV, in which a cell may hold a list and a case may take several rows."""

import json
import re
from collections.abc import Iterator
from typing import Any

from ..errors import InputError, Problems
from ..text.wording import clip
from .cases import GOLD_KEYS, QUERY_KEYS
from .tables import csv_records
from .values import Fields, all_numbers

_ID_COLUMNS = (*GOLD_KEYS, "gold_id", "gold_ids", "passage_id", "passage_ids")
_GOLD_COLUMNS = (*_ID_COLUMNS, "doc", "quote", "reference_contexts")
_LIST_COLUMNS = ("tags", "scope", "forbidden", "reference_contexts")
_QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
_ESCAPE = re.compile(r"\\(x[0-9a-f]{2}|u[0-9a-f]{4}|U000[0-9a-f]{5}|.)")
_LETTER_ESCAPES = {"n": "\n", "t": "\t", "r": "\r"}


def sheet_records(text: str, name: str, problems: Problems) -> Iterator[tuple[int, dict[str, Any]]]:
    """Each case's record with its first line. Rows that differ only in their gold are one case."""
    merged: dict[str, tuple[int, dict[str, Any]]] = {}
    for line, row in csv_records(text, name, [QUERY_KEYS, _GOLD_COLUMNS], problems):
        try:
            fields = Fields(row)
            gold = _take_gold(fields)
            record = _other_fields(fields)
        except InputError as error:
            problems.add(f"{name}:{line}", error)
            continue
        key = json.dumps(record)
        if key not in merged:
            merged[key] = (line, record | {"gold": []})
        _, case = merged[key]
        case["gold"] += gold
    yield from merged.values()


def _take_gold(fields: Fields) -> list[Any]:
    ids = fields.take(*_ID_COLUMNS)
    doc = fields.take("doc")
    quote = fields.take("quote")
    grade = fields.take("grade")
    gold: list[Any] = []
    if ids:
        gold = _cell_list(ids)
    for id in gold:
        if re.fullmatch(r"\d[.,]\d+E\+\d+", str(id)):
            raise InputError(f"the id {id} was rounded by a spreadsheet; format the column as text and enter it again")
    if not gold:
        if quote:
            gold = [{"doc": doc, "quote": quote}]
        elif doc:
            for name in _cell_list(doc):
                gold.append({"doc": name})
    if grade is None:
        return gold
    return [_with_grade(entry, grade) for entry in gold]


def _with_grade(entry: object, grade: str) -> dict[str, Any]:
    if isinstance(entry, dict):
        return entry | {"grade": grade}
    return {"id": entry, "grade": grade}


def _other_fields(fields: Fields) -> dict[str, Any]:
    """The cells that are left and not blank, with those of list columns split."""
    lists = {}
    for key in _LIST_COLUMNS:
        cell = fields.take(key)
        if cell:
            lists[key] = _cell_list(cell)
    filled = {}
    for key, cell in fields.rest().items():
        if cell:
            filled[key] = cell
    return filled | lists


def _cell_list(cell: str) -> list[Any]:
    """A JSON list, a list as Python or NumPy prints one, or values between line breaks, semicolons, bars or commas."""
    bracketed = cell.startswith("{") or (cell.startswith("[") and cell.endswith("]"))
    if not bracketed:
        return _separated_list(cell)
    try:
        value = json.loads(cell)
    except (ValueError, RecursionError):
        return _printed_list(cell)
    if isinstance(value, list):
        return value
    if not all_numbers(value.values()):
        return [value]
    entries = []
    for id, grade in value.items():
        entries.append({"id": id, "grade": grade})
    return entries


def _separated_list(cell: str) -> list[str]:
    separator = ","
    for mark in "\n;|":
        if mark in cell:
            separator = mark
            break
    items = []
    for part in cell.split(separator):
        if part.strip():
            items.append(part.strip())
    return items


def _printed_list(cell: str) -> list[str]:
    """The items of a flat list as Python or NumPy prints one."""
    outside_quotes = re.sub(_QUOTED, "", cell)
    if cell.startswith("{") or re.search(r"[{}]|\.\.\.", outside_quotes):
        raise InputError(f"{clip(cell, 40)} is not valid JSON; correct it, or list ids with ; between") from None
    if not cell[1:].lstrip().startswith(("'", '"')):
        return re.findall(r"[^\s,;]+", cell[1:-1])
    items = []
    for quoted in re.findall(_QUOTED, cell):
        items.append(_ESCAPE.sub(_unescaped, quoted[1:-1]))
    return items


def _unescaped(match: re.Match[str]) -> str:
    code = match[1]
    if len(code) > 1:
        return chr(int(code[1:], 16))
    return _LETTER_ESCAPES.get(code, code)
