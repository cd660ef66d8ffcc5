"""Records from JSON text: one a line, an array of them, or printed over many lines."""

import json
import re
from collections.abc import Iterator
from typing import Any

from ..errors import InputError, Problems

MAX_NESTING = 100

_BETWEEN = re.compile(r"(?:[\s,]+|(?:#|//)[^\n]*)*+")
_NEXT_RECORD = re.compile(r"^\{", re.MULTILINE)


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    result = dict(pairs)
    if len(result) < len(pairs):
        seen: set[str] = set()
        repeated = next(key for key, _ in pairs if key in seen or seen.add(key))  # type: ignore[func-returns-value]
        raise InputError(f"the key {repeated!r} is given twice; keep one")
    return result


_DECODER = json.JSONDecoder(object_pairs_hook=_object)


def looks_like_json(text: str) -> bool:
    return text[_skip(text, 0) :][:1] in ("{", "[")


def json_records(text: str, name: str, problems: Problems) -> Iterator[tuple[int, Any]]:
    """Each record with the line that it starts on. Broken ones go to `problems`, and reading goes on after them."""
    position, line, counted = 0, 1, 0
    array_line: int | None = None
    while (position := _skip(text, position)) < len(text):
        line += text.count("\n", counted, position)
        counted = position
        if text[position] == ("]" if array_line else "["):
            array_line = None if array_line else line
            position += 1
            continue
        try:
            record, position = _decode(text, position)
        except InputError as error:
            problems.add(f"{name}:{line}", error)
            if not (resume := _NEXT_RECORD.search(text, position + 1)):
                return
            position = resume.start()
        else:
            yield line, record
    if array_line:
        problems.add(f"{name}:{array_line}", "the array that opens here is never closed; is the file cut off?")


def _skip(text: str, position: int) -> int:
    match = _BETWEEN.match(text, position)
    return match.end() if match else position


def _decode(text: str, start: int) -> tuple[Any, int]:
    too_deep = InputError(f"the record is nested more than {MAX_NESTING} deep; flatten it")
    try:
        record, end = _DECODER.raw_decode(text, start)
    except InputError:
        raise
    except RecursionError:
        raise too_deep from None
    except json.JSONDecodeError as error:
        raise InputError(_syntax(text, start, error)) from None
    except ValueError:
        raise InputError("a number has too many digits; put it in quotes") from None
    if text.count("[", start, end) + text.count("{", start, end) > MAX_NESTING and _too_deep(record):
        raise too_deep
    return record, end


def _syntax(text: str, start: int, error: json.JSONDecodeError) -> str:
    if error.pos >= len(text) or (error.pos > start and _NEXT_RECORD.match(text, error.pos)):
        return "not valid JSON: the record ends too early; close its brackets"
    below = f"line {error.lineno}, " if "\n" in text[start : error.pos] else ""
    problem = f"{error.msg.removesuffix(' at')} at {below}column {error.colno}"
    return f"not valid JSON: {problem}; write one object a line, with straight double quotes"


def _too_deep(record: Any) -> bool:
    level = [record]
    for _ in range(MAX_NESTING):
        nests = (each.values() if isinstance(each, dict) else each for each in level if isinstance(each, dict | list))
        level = [child for nest in nests for child in nest]
    return any(isinstance(each, dict | list) for each in level)


def json_lines(records: Iterator[Any] | list[Any]) -> str:
    return "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in records)
