"""What one cell of a spreadsheet holds: a list of ids, contexts, pages or a grade."""

import json
import re
from typing import Any

from ..errors import InputError
from ..text.wording import clip
from .tables import plain_number
from .values import all_numbers, as_whole

_QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
_ESCAPE = re.compile(r"\\(x[0-9a-f]{2}|u[0-9a-f]{4}|U000[0-9a-f]{5}|.)")
_LETTER_ESCAPES = {"n": "\n", "t": "\t", "r": "\r"}
_FLAG_GRADES = {"true": 1, "yes": 1, "y": 1, "relevant": 1}
_FLAG_GRADES |= {"false": 0, "no": 0, "n": 0, "irrelevant": 0, "not relevant": 0}
_NO_VALUE = ("-", "n/a", "#n/a", "na", "nan", "none", "null")
_PAGES = re.compile(r"(?:(?:pp?|pg|pages?)\.?\s*)?([0-9]{1,6})(?:\.0*)?(?:\s*[-\u2013]\s*([0-9]{1,6}))?", re.IGNORECASE)
_LONGEST_RANGE = 100


def is_blank(cell: str | None) -> bool:
    """Whether a cell for a number is empty, or says that it has none."""
    return not cell or cell.lower() in _NO_VALUE


def looks_like_grade(cell: str) -> bool:
    """Whether the cell is a number, or a yes or no."""
    return cell.lower() in _FLAG_GRADES or re.fullmatch(r"[+-]?\d+(?:[.,]\d+)?(?:[eE][+-]?\d+)?", cell) is not None


def cell_grade(cell: str, column: str) -> int:
    """A whole number in any of a spreadsheet's spellings, or 1 for yes and 0 for no."""
    if cell.lower() in _FLAG_GRADES:
        return _FLAG_GRADES[cell.lower()]
    try:
        return as_whole(plain_number(cell), f"the grade in the column {column!r}")
    except InputError as error:
        raise InputError(f"{error}; correct it, or rename the column if it holds no grades") from None


def looks_like_pages(cell: str) -> bool:
    """Whether the cell begins with a page's number."""
    return _PAGES.match(cell.lstrip("['\" ")) is not None


def cell_pages(cell: str) -> list[range]:
    """Each page or range of pages in a cell such as 14, "p. 14", "14-15" or "3; 14"."""
    if re.fullmatch(r"[0-9]{1,2},[0-9]{3}", cell):
        raise InputError(f"the page {cell!r} may be one page or two; leave out the comma, or put ; in its place")
    pages = []
    for item in cell_list(plain_number(cell)):
        match = _PAGES.fullmatch(str(item))
        span = range(0)
        if match:
            span = range(int(match[1]), int(match[2] or match[1]) + 1)
        if not 0 < len(span) <= _LONGEST_RANGE:
            remedy = f"write a number, a list such as 3; 14, or a range such as 14-15 of up to {_LONGEST_RANGE} pages"
            raise InputError(f"the page {clip(cell, 40)!r} cannot be read; {remedy}")
        pages.append(span)
    return pages


def is_list_of_texts(cell: str) -> bool:
    """Whether the cell is texts in brackets, as JSON or Python has them, and not prose that opens with a bracket."""
    return re.fullmatch(r"""\[\s*(?:['"].*)?\]""", cell, re.DOTALL) is not None


def cell_contexts(cell: str) -> list[Any]:
    """Texts in a list as JSON or Python has it, or between bars. Commas, semicolons and line breaks are prose."""
    if is_list_of_texts(cell):
        return cell_list(cell)
    parts = [part.strip() for part in cell.split("|")]
    # The bars of a table or a breadcrumb have a word or two between them.
    if "\n" not in cell and all(len(part.split()) >= 3 for part in parts):
        return list(parts)
    return [cell]


def cell_list(cell: str) -> list[Any]:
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
    opens_with_quote = cell[1:].lstrip().startswith(("'", '"'))
    items = []
    for quoted, bare in re.findall(rf"({_QUOTED})|([^\s,;]+)", cell[1:-1]):
        if quoted:
            items.append(_ESCAPE.sub(_unescaped, quoted[1:-1]))
        elif not opens_with_quote or re.fullmatch(r"-?\d+", bare):
            items.append(bare)
        elif bare not in ("None", "nan"):
            raise InputError(f"the list {clip(cell, 40)} has {clip(bare, 20)} outside its quotes; write it as JSON")
    return items


def _unescaped(match: re.Match[str]) -> str:
    code = match[1]
    if len(code) > 1:
        return chr(int(code[1:], 16))
    return _LETTER_ESCAPES.get(code, code)
