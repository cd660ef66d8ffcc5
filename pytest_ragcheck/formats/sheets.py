"""Cases from a spreadsheet saved as CSV, in which a cell may hold a list and a case may take several rows."""

import json
import re
from collections.abc import Iterator
from typing import Any

from ..errors import InputError, Problems
from ..text.wording import clip
from .cases import GOLD_KEYS, QUERY_KEYS
from .tables import csv_records
from .values import Fields

_ID_COLUMNS = (*GOLD_KEYS, "gold_id", "gold_ids", "passage_id", "passage_ids")
_GOLD_COLUMNS = (*_ID_COLUMNS, "doc", "quote", "reference_contexts")
_LIST_COLUMNS = ("tags", "scope", "forbidden", "reference_contexts")
_QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
_ESCAPE = re.compile(r"\\(x[0-9a-f]{2}|u[0-9a-f]{4}|U000[0-9a-f]{5}|.)")


def sheet_records(text: str, name: str, problems: Problems) -> Iterator[tuple[int, dict[str, Any]]]:
    """Rows that differ only in their gold are one case."""
    merged: dict[str, tuple[int, dict[str, Any]]] = {}
    for line, row in csv_records(text, name, [QUERY_KEYS, _GOLD_COLUMNS], problems):
        try:
            record = _record(Fields(row))
        except InputError as error:
            problems.add(f"{name}:{line}", error)
            continue
        gold = record.pop("gold")
        merged.setdefault(json.dumps(record), (line, record | {"gold": []}))[1]["gold"] += gold
    yield from merged.values()


def _record(fields: Fields) -> dict[str, Any]:
    ids, doc, quote, grade = fields.take(*_ID_COLUMNS), fields.take("doc"), fields.take("quote"), fields.take("grade")
    gold: list[Any] = _cell_list(ids) if ids else []
    if rounded := next((id for id in gold if re.fullmatch(r"\d[.,]\d+E\+\d+", str(id))), None):
        raise InputError(f"the id {rounded} was rounded by a spreadsheet; format the column as text and enter it again")
    if not gold and (doc or quote):
        gold = [{"doc": doc, "quote": quote}] if quote else [{"doc": each} for each in _cell_list(doc)]
    if grade is not None:
        gold = [(each if isinstance(each, dict) else {"id": each}) | {"grade": grade} for each in gold]
    lists = {key: _cell_list(cell) for key in _LIST_COLUMNS if (cell := fields.take(key))}
    return {key: value for key, value in fields.rest().items() if value} | lists | {"gold": gold}


def _cell_list(cell: str) -> list[Any]:
    """A JSON list, a list as Python or NumPy prints one, or values between line breaks, semicolons, bars or commas."""
    if cell.startswith("{") or (cell.startswith("[") and cell.endswith("]")):
        try:
            value = json.loads(cell)
        except (ValueError, RecursionError):
            if cell.startswith("{") or re.search(r"[{}]|\.\.\.", re.sub(_QUOTED, "", cell)):
                raise InputError(
                    f"{clip(cell, 40)} is not valid JSON; correct it, or list ids with ; between"
                ) from None
            if cell[1:].lstrip().startswith(("'", '"')):
                return [_ESCAPE.sub(_unescaped, each[1:-1]) for each in re.findall(_QUOTED, cell)]
            return re.findall(r"[^\s,;]+", cell[1:-1])
        if isinstance(value, list):
            return value
        graded = all(isinstance(each, int | float) for each in value.values())
        return [{"id": id, "grade": grade} for id, grade in value.items()] if graded else [value]
    separator = next((mark for mark in "\n;|" if mark in cell), ",")
    return [part.strip() for part in cell.split(separator) if part.strip()]


def _unescaped(match: re.Match[str]) -> str:
    code = match[1]
    return chr(int(code[1:], 16)) if len(code) > 1 else {"n": "\n", "t": "\t", "r": "\r"}.get(code, code)
