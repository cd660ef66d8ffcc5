"""YAML as the values that JSON would hold. Text stays as it was typed: 007, 1.10, no and 2024-01-01 are all text."""

import re
from typing import Any

import yaml

from ..core.errors import InputError
from .records import MAX_NESTING

# An alias stands for a whole value, so a small file can stand for a huge one.
_MOST_VALUES_A_CHARACTER = 100
_WORDS = {"": None, "~": None, "null": None, "true": True, "false": False}
_NUMBER = re.compile(r"-?(?:0|[1-9][0-9]{0,17})(?:\.(?:0|[0-9]{0,8}[1-9]))?")

Lines = dict[int, int]


def yaml_records(text: str, name: str) -> tuple[list[tuple[int, Any]], Lines]:
    """Each document, or each item of one that is a list, with its line; and the line of every object, by its id()."""
    reader = _Reader(name, _MOST_VALUES_A_CHARACTER * len(text))
    records = []
    for node in _documents(text, name):
        items = [node]
        if isinstance(node, yaml.SequenceNode):
            items = node.value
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
        raise InputError(f"{name}:{line}: not valid YAML: {error.problem}; {remedy}") from None
    except yaml.YAMLError as error:
        raise InputError(f"{name}: not valid YAML: {error}; remove that character") from None
    except RecursionError:
        raise InputError(f"{name}: the file is nested more than {MAX_NESTING} deep; flatten it") from None


class _Reader:
    """Turns nodes into values, and keeps the line of each object."""

    def __init__(self, name: str, most_values: int) -> None:
        self.lines: Lines = {}
        self._name = name
        self._room = most_values

    def value_of(self, node: yaml.Node, depth: int) -> Any:
        self._room -= 1
        if depth > MAX_NESTING or self._room < 0:
            raise self._error(node, "this is nested too deep, or its aliases repeat too much; write it out flat")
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
                raise self._error(key, "a key must be text; put quotes around text that begins with { or [")
            if key.value in own:
                raise self._error(key, f"the key {key.value!r} is given twice; keep one, or start the next case with -")
            value = self.value_of(child, depth + 1)
            if key.value == "<<" and not key.style:
                merged = self._merged(value, key) | merged
            else:
                own[key.value] = value
        result = merged | own
        self.lines[id(result)] = node.start_mark.line + 1
        return result

    def _merged(self, value: Any, key: yaml.Node) -> dict[str, Any]:
        if not isinstance(value, list):
            value = [value]
        merged: dict[str, Any] = {}
        for each in value:
            if not isinstance(each, dict):
                raise self._error(key, "<< takes an object, or a list of them")
            merged = each | merged
        return merged

    def _error(self, node: yaml.Node, problem: str) -> InputError:
        return InputError(f"{self._name}:{node.start_mark.line + 1}: {problem}")


def _plain_value(text: str) -> Any:
    """What stands without quotes. It is a number only if that number would be written in just this way."""
    if text.lower() in _WORDS:
        return _WORDS[text.lower()]
    if not _NUMBER.fullmatch(text):
        return text
    if "." in text:
        return float(text)
    return int(text)
