"""Records from JSON text: one a line, an array of them, or printed over many lines.

Comments and stray commas may come between records. A broken record is reported with its line, and reading goes on.
"""

import json
import re
from collections.abc import Iterable, Iterator
from typing import Any

from ..core.errors import DuplicateError, FormatError, InputError, Problems, TooLargeError

# Each record of a file, with the line that it starts on.
Records = Iterable[tuple[int, Any]]

JSON_KINDS = ("json", "jsonl", "ndjson")
MAX_NESTING = 100
# Each line of a JSONL run that we wrote starts with this key, whose value is the version of the format.
RUN_MARK = "ragcheck"
RUN_FORMAT = 1

_TOO_DEEP = f"the record is nested more than {MAX_NESTING} deep; flatten it"
# Text that is being edited still has its byte-order marks, its Ctrl-Z and its own line ends.
_FILLER = re.compile(r"(?:[\s,\ufeff\x1a]+|(?:#|//)[^\r\n]*)*+")
_NEXT_RECORD = re.compile(r"^\{", re.MULTILINE)
_STRING_COMMENT_OR_BRACE = re.compile(r'"(?:[^"\\]|\\.)*+"|(?:#|//).*|\{')


def looks_like_json(text: str) -> bool:
    """Whether the text opens an object or an array, after any blank lines and comments."""
    return text.startswith(("{", "["), skip_filler(text, 0))


def json_records(text: str, name: str, problems: Problems) -> Iterator[tuple[int, Any]]:
    """Each record with the line that it starts on. Broken ones go to `problems`, and reading goes on after them."""
    position = 0
    line = 1
    counted_to = 0
    open_array_line: int | None = None
    while (position := skip_filler(text, position)) < len(text):
        line += text.count("\n", counted_to, position)
        counted_to = position
        if open_array_line is None and text[position] == "[":
            open_array_line = line
            position += 1
            continue
        if open_array_line is not None and text[position] == "]":
            open_array_line = None
            position += 1
            continue
        try:
            record, position = _decode(text, position)
        except InputError as error:
            problems.add(f"{name}:{line}", error)
            next_record = _NEXT_RECORD.search(text, position + 1)
            if next_record is None:
                return
            position = next_record.start()
        else:
            yield line, record
    if open_array_line is not None:
        problem = FormatError("the array that opens here is never closed; is the file cut off?")
        problems.add(f"{name}:{open_array_line}", problem)


def first_record(text: str) -> Any:
    """The record with which the text or its array begins; None if that is broken."""
    position = skip_filler(text, 0)
    if text.startswith("[", position):
        position = skip_filler(text, position + 1)
    try:
        return _decode(text, position)[0]
    except InputError:
        return None


def object_lines(text: str, records: Iterable[Any]) -> dict[int, int]:
    """The line on which each object inside the text's records opens, by its id()."""
    lines = []
    line = 1
    counted_to = 0
    for match in _STRING_COMMENT_OR_BRACE.finditer(text):
        if match[0] == "{":
            line += text.count("\n", counted_to, match.start())
            counted_to = match.start()
            lines.append(line)
    return {id(each): line for each, line in zip(_objects_in(records), lines, strict=False)}


def skip_filler(text: str, position: int) -> int:
    """The position after any spaces, commas and comments."""
    match = _FILLER.match(text, position)
    return match.end() if match else position


def json_lines(records: Iterable[Any]) -> str:
    """The text of a JSONL file with these records."""
    return "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in records)


def _object_with_unique_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    result = dict(pairs)
    if len(result) < len(pairs):
        seen = set()
        for key, _ in pairs:
            if key in seen:
                raise DuplicateError(f"the key {key!r} is given twice; keep one")
            seen.add(key)
    return result


_DECODER = json.JSONDecoder(object_pairs_hook=_object_with_unique_keys)


def _objects_in(values: Iterable[Any]) -> Iterator[dict[str, Any]]:
    for value in values:
        if isinstance(value, dict):
            yield value
            yield from _objects_in(value.values())
        elif isinstance(value, list):
            yield from _objects_in(value)


def _decode(text: str, start: int) -> tuple[Any, int]:
    try:
        record, end = _DECODER.raw_decode(text, start)
    except InputError:
        raise
    except RecursionError:
        raise TooLargeError(_TOO_DEEP) from None
    except json.JSONDecodeError as error:
        raise FormatError(_syntax_message(text, start, error)) from None
    except ValueError:
        raise TooLargeError("a number has too many digits; put it in quotes") from None
    # Counting brackets is far cheaper than walking the record, and clears nearly all of them.
    brackets = text.count("[", start, end) + text.count("{", start, end)
    if brackets > MAX_NESTING and _is_too_deep(record):
        raise TooLargeError(_TOO_DEEP)
    return record, end


def _syntax_message(text: str, start: int, error: json.JSONDecodeError) -> str:
    reached_next_record = error.pos > start and _NEXT_RECORD.match(text, error.pos)
    if error.pos >= len(text) or reached_next_record:
        return "not valid JSON: the record ends too early; close its brackets"
    place = f"column {error.colno}"
    if "\n" in text[start : error.pos]:
        place = f"line {error.lineno}, {place}"
    problem = error.msg.removesuffix(" at")
    return f"not valid JSON: {problem} at {place}; write one object a line, with straight double quotes"


def _is_too_deep(record: Any) -> bool:
    level = [record]
    for _ in range(MAX_NESTING):
        children: list[Any] = []
        for value in level:
            if isinstance(value, dict):
                children.extend(value.values())
            elif isinstance(value, list):
                children.extend(value)
        level = children
    return any(isinstance(value, dict | list) for value in level)
