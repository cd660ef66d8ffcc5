"""YAML as the values that JSON would have. Text stays as it was typed: 007, 1.10, no and 2024-01-01 are all text."""

import re
from typing import Any

import yaml

from ..core.errors import DuplicateError, FormatError, TooLargeError
from .records import MAX_NESTING

# An alias stands for a whole value, so a small file can stand for a huge one.
_MOST_VALUES_A_CHARACTER = 100
_WORDS = {"": None, "~": None, "null": None, "true": True, "false": False}
_NUMBER = re.compile(r"-?(?:0|[1-9][0-9]{0,17})(?:\.(?:0|[0-9]{0,8}[1-9]))?")


def yaml_records(text: str, name: str) -> tuple[list[tuple[int, Any]], dict[int, int]]:
    """Each document, or each item of one that is a list, with its line; and the line of every object, by its id()."""
    reader = _Reader(name, _MOST_VALUES_A_CHARACTER * len(text))
    records = []
    for node in _documents(text, name):
        items = node.value if isinstance(node, yaml.SequenceNode) else [node]
        for item in items:
            value = reader.value_of(item, 0)
            if value is not None:
                records.append((item.start_mark.line + 1, value))
    return records, reader.lines


def _documents(text: str, name: str) -> list[yaml.Node]:
    try:
        return list(yaml.compose_all(text, Loader=yaml.BaseLoader))
    except yaml.MarkedYAMLError as error:
        mark = error.problem_mark or error.context_mark
        line = mark.line + 1 if mark else 1
        remedy = "indent with spaces, and put quotes around text that holds a colon or begins with a sign"
        raise FormatError(f"{name}:{line}: not valid YAML: {error.problem}; {remedy}") from None
    except yaml.YAMLError as error:
        raise FormatError(f"{name}: not valid YAML: {error}; remove that character") from None
    except RecursionError:
        raise TooLargeError(f"{name}: the file is nested more than {MAX_NESTING} deep; flatten it") from None


class _Reader:
    """Turns nodes into values, and keeps the line of each object."""

    def __init__(self, name: str, most_values: int) -> None:
        self.lines: dict[int, int] = {}
        self._name = name
        self._room = most_values

    def value_of(self, node: yaml.Node, depth: int) -> Any:
        self._room -= 1
        if depth > MAX_NESTING or self._room < 0:
            problem = "this is nested too deep, or its aliases repeat too much; write it out flat"
            raise TooLargeError(f"{self._place(node)}: {problem}")
        if isinstance(node, yaml.MappingNode):
            return self._object(node, depth)
        if isinstance(node, yaml.SequenceNode):
            return [self.value_of(item, depth + 1) for item in node.value]
        assert isinstance(node, yaml.ScalarNode)
        if node.style:
            return node.value
        return _plain_value(node.value)

    def _object(self, node: yaml.MappingNode, depth: int) -> dict[str, Any]:
        merged: dict[str, Any] = {}
        own: dict[str, Any] = {}
        for key, child in node.value:
            if not isinstance(key, yaml.ScalarNode):
                remedy = "put quotes around text that begins with { or ["
                raise FormatError(f"{self._place(key)}: a key must be text; {remedy}")
            if key.value in own:
                remedy = "keep one, or start the next case with -"
                raise DuplicateError(f"{self._place(key)}: the key {key.value!r} is given twice; {remedy}")
            value = self.value_of(child, depth + 1)
            if key.value == "<<" and not key.style:
                merged = self._merged(value, key) | merged
            else:
                own[key.value] = value
        result = merged | own
        self.lines[id(result)] = node.start_mark.line + 1
        return result

    def _merged(self, value: Any, key: yaml.Node) -> dict[str, Any]:
        merged: dict[str, Any] = {}
        for each in value if isinstance(value, list) else [value]:
            if not isinstance(each, dict):
                raise FormatError(f"{self._place(key)}: << takes an object, or a list of them")
            merged = each | merged
        return merged

    def _place(self, node: yaml.Node) -> str:
        return f"{self._name}:{node.start_mark.line + 1}"


def _plain_value(text: str) -> Any:
    """The value of a text without quotes. It is a number only if that number would be written in just this way."""
    if text.lower() in _WORDS:
        return _WORDS[text.lower()]
    if not _NUMBER.fullmatch(text):
        return text
    if "." in text:
        return float(text)
    return int(text)
