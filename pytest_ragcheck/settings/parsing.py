"""From what a user wrote to the values of settings.

ragcheck.toml, the keyword arguments of `evaluate()` and pytest's flags are each a `Source`. What one of them has for a
setting is a `Given`, whose methods check it and return it with its type. A setting's declaration says which to call.
"""

from __future__ import annotations

import os
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from ..core.cases import JUDGING_KEYS
from ..core.corpus import Partition
from ..core.description import Branch
from ..core.errors import (
    BadValueError,
    ConflictError,
    DuplicateError,
    FormatError,
    InputError,
    MissingError,
    Problems,
    UnknownNameError,
    at,
    suggest,
)
from ..readers.cases import GOLD_KEYS, QUERY_KEYS
from ..readers.decoding import encodings_from_flags, parse_encodings
from ..readers.field_paths import HIT_KEYS, PASSAGE_KEYS, parse_paths, paths_from_flags
from ..readers.in_memory import without_numpy
from ..readers.mapping.field_map import FieldMap, fields_from_flags, grades_from_flags, parse_fields, parse_grades
from ..readers.values import as_flag, as_k, as_list, as_number, as_text, as_whole, key_of
from .declarations import Setting
from .options import parse_assignment, parse_named, parse_value
from .services import Service, parse_retriever
from .values import Options, Placed, all_settings

# These are often written below [options] by mistake, where they would switch a check off unnoticed.
_NEVER_OPTIONS = ("advisory", "baseline", "cases", "gates", "pass")


@dataclass(frozen=True)
class Source:
    """Where settings were written."""

    # The path that a text names there.
    path_of: Callable[[str], Path] = Path
    # The place of a key or a value, for messages.
    place_of: Callable[[str], str] = str
    is_flag: bool = False
    problems: Problems = field(default_factory=Problems)


def parse_settings(document: Mapping[str, Any], folder: Path, place_of: Callable[[str], str]) -> dict[str, Any]:
    """The values that TOML or keyword arguments give, by each setting's name. One InputError lists all that is wrong.

    Paths are relative to `folder`.
    """

    def path_of(text: str) -> Path:
        if text.startswith("~/"):
            return Path.home() / text[2:]
        return folder / text

    source = Source(path_of, place_of)
    by_key = _settings_by_key()
    values: dict[str, Any] = {}
    for key, given in Given(document, "the settings", source).keys(by_key).items():
        try:
            values |= _parse_key(replace(given, value=without_numpy(given.value)), by_key[key])
        except InputError as error:
            if source.problems.full:
                raise
            given.report(key, error)
    if "run" in values and "retriever" in values:
        source.problems.add(place_of("run"), ConflictError("run and retriever both say what is tested; keep one"))
    source.problems.raise_any()
    return values


def _settings_by_key() -> dict[str, dict[str, Setting[Any]]]:
    """For each top-level key, its settings by their keys within its table. A key that is no table has one, under ""."""
    by_key: dict[str, dict[str, Setting[Any]]] = {}
    for setting in all_settings().values():
        if setting.has_key:
            key, _, inner_key = setting.key.partition(".")
            by_key.setdefault(key, {})[inner_key] = setting
    return by_key


def _parse_key(given: Given, settings: Mapping[str, Setting[Any]]) -> dict[str, Any]:
    parts = {"": given}
    if "" not in settings:
        parts = given.called(f"[{given.name}]").keys(settings)
    return {settings[key].name: settings[key].parse(part) for key, part in parts.items()}


@dataclass(frozen=True)
class Given:
    """What was written for a setting, or for a part of one. A flag's value is its text, or a list of them.

    Attributes:
        value: The value as it was written.
        name: What messages call it, such as its key or its flag.
        source: Where it was written. By default it is an argument in Python.

    Example:
        >>> Given("50", "depth").whole_number(1)
        50
    """

    value: Any
    name: str
    source: Source = field(default_factory=Source)

    @property
    def is_flag(self) -> bool:
        """Whether it comes from the command line."""
        return self.source.is_flag

    def called(self, name: str) -> Given:
        """The same value, under another name in messages."""
        return replace(self, name=name)

    def report(self, near: str, error: InputError) -> None:
        """Note an error at the place of the text `near`, and go on, so that one run reports all errors."""
        self.source.problems.add(self.source.place_of(near), error)

    def bad_value(self, message: str) -> InputError:
        """The error for a value that is out of range. A declaration cannot import the class itself."""
        return BadValueError(message)

    # Types that any setting may have.

    def text(self) -> str:
        """The value as text."""
        return self.filled_text() if self.is_flag else as_text(self.value, self.name)

    def filled_text(self) -> str:
        """The value as text that is not blank."""
        text: str = self.value if self.is_flag else as_text(self.value, self.name)
        if not text.strip():
            raise MissingError(f"{self.name} is empty; is a shell variable unset?")
        return text

    def switch(self) -> bool:
        """The value as true or false. Text that looks like one is refused."""
        if not isinstance(self.value, bool):
            raise BadValueError(f"{self.name} must be true or false, with no quotes")
        return self.value

    def yes_or_no(self) -> bool:
        """The value as true or false, which may also be written as yes or no, or as 1 or 0."""
        return as_flag(self.value, self.name)

    def whole_number(self, least: int) -> int:
        """The value as a whole number that is not under `least`."""
        return as_whole(self.value, self.name, least)

    def number(self) -> float:
        """The value as a number that is not negative."""
        return as_number(parse_value(self.value) if self.is_flag else self.value, self.name)

    def path_text(self) -> str:
        """The value as text, where it may also be a path object."""
        if self.is_flag or isinstance(self.value, os.PathLike):
            return os.fsdecode(self.value)
        return as_text(self.value, self.name)

    def path(self) -> Path:
        """The path that the value names."""
        text = self.path_text()
        if not self.is_flag and ("\0" in text or not text.strip()):
            raise BadValueError(f"{self.name} must be a path")
        return self.source.path_of(text)

    def items(self) -> list[Given]:
        """The items of a list. A single value counts as a list of one."""
        return [replace(self, value=item) for item in as_list(self.value)]

    def paths(self) -> tuple[Path, ...]:
        """The paths that a list names."""
        return tuple(item.path() for item in self.items())

    def placed_text(self) -> Placed:
        """An item of a list as text, with its place."""
        text = as_text(self.value, f"each of {self.name}")
        return Placed(text, self.source.place_of(text))

    def placed_texts(self) -> tuple[Placed, ...]:
        """The texts of a list, each with its place."""
        return tuple(item.placed_text() for item in self.items())

    def table(self) -> dict[str, Any]:
        """The value as a table whose keys are the user's, such as options."""
        if not isinstance(self.value, Mapping):
            raise BadValueError(f"{self.name} must be a table of KEY = VALUE")
        return {str(key): value for key, value in self.value.items()}

    def assignments(self) -> dict[str, Any]:
        """The table that a list of KEY=VALUE texts gives. Each VALUE is read as TOML, or else is text."""
        return dict(map(parse_assignment, self.value))

    def entries(self) -> dict[str, Given]:
        """The entries of a table whose keys are the user's."""
        return {key: Given(value, key, self.source) for key, value in self.table().items()}

    def keys(self, known: Collection[str]) -> dict[str, Given]:
        """The entries of a table whose keys are ours, in any letter case. Any other key is reported."""
        found: dict[str, Given] = {}
        for written, value in self.table().items():
            key = key_of(written)
            if key in found:
                self.report(written, DuplicateError(f"{key} is given twice; keep one"))
            elif key in known:
                found[key] = Given(value, key, self.source)
            else:
                remedy = "move it above the first [table]" if key in _settings_by_key() else suggest(key, known)
                self.report(written, UnknownNameError(f"unknown key {written!r} in {self.name}; {remedy}"))
        return found

    # The types of the settings that belong to no feature.

    def retriever(self) -> str | Service:
        """The value as module:name, or as the service that a URL or a table describes."""
        return parse_retriever(self)

    def k(self) -> int:
        """The value as a number of hits to ask for."""
        return as_k(self.value, self.name)

    def case_fields(self) -> FieldMap:
        """The map that says where the cases keep our fields."""
        return (fields_from_flags if self.is_flag else parse_fields)(self.value, self.name)

    def grades(self) -> dict[str, int]:
        """The number that each word among the grades stands for."""
        return (grades_from_flags if self.is_flag else parse_grades)(self.value, self.name)

    def hit_map(self) -> dict[str, str]:
        """The map that says where a reply keeps its hits and their fields."""
        return (paths_from_flags if self.is_flag else parse_paths)(self.value, self.name, HIT_KEYS)

    def passage_map(self) -> dict[str, str]:
        """The map that says where a corpus keeps our fields."""
        return (paths_from_flags if self.is_flag else parse_paths)(self.value, self.name, PASSAGE_KEYS)

    def encodings(self) -> dict[str, str]:
        """The encodings of files, by their real paths."""
        if self.is_flag:
            return encodings_from_flags(self.value, self.name, self.source.path_of)
        return parse_encodings(self.value, lambda text: replace(self, value=text).path())

    def search_options(self) -> Options:
        """The options that each search gets."""
        if self.is_flag:
            with at(self.name):
                return self.assignments()
        options = self.table()
        for name in _NEVER_OPTIONS:
            if name in options:
                self.report(name, UnknownNameError(f"{name} is not a search option; move it above the first [table]"))
        return options

    def passed_fields(self) -> tuple[str, ...]:
        """The names of the cases' fields that the retriever gets."""
        return parse_passed(self.value, self.name)

    def partition(self) -> Partition:
        """How a corpus is split into collections."""
        table = {key: part.value for key, part in self.called("[partition]").keys(("by", "collections")).items()}
        names = tuple(as_text(name, "a collection") for name in as_list(table.get("collections")))
        if table.get("by") not in ("title", "corpus") or not names:
            raise BadValueError('[partition] needs by = "title" or "corpus", and the names of its collections')
        return Partition(table["by"], names)

    def branches(self) -> dict[str, Branch]:
        """The branches of a hybrid, by their names."""
        if not self.is_flag:
            return {name: _branch(entry.called(f"the branch {name}")) for name, entry in self.entries().items()}
        branches = {}
        with at(self.name):
            for name, options in map(parse_named, self.value):
                if not options:
                    raise FormatError(f"{name!r} must read NAME:KEY=VALUE, such as vector:mode=vector")
                branches[name] = Branch(options)
        return branches


def parse_passed(value: object, what: str) -> tuple[str, ...]:
    """The names of the fields to pass. What a case is judged by is never among them."""
    names = [as_text(each, f"each of {what}").strip() for each in as_list(value)]
    for name in names:
        if key_of(name) in (*GOLD_KEYS, *JUDGING_KEYS):
            remedy = f"remove it from {what}"
            raise BadValueError(f"{name} is what the hits are judged by, and is never passed; {remedy}")
        if key_of(name) in (*QUERY_KEYS, "scope", "k"):
            remedy = f"remove {name} from {what}"
            raise BadValueError(f"the retriever gets the query, k and the scope as it is; {remedy}")
        if not name.isidentifier():
            remedy = f"give {what} one field's name each time"
            raise BadValueError(f"{name!r} cannot be a keyword argument; {remedy}")
    return tuple(dict.fromkeys(names))


def _branch(given: Given) -> Branch:
    if isinstance(given.value, Branch):
        return given.value
    table = given.table()
    # Any other table is all options, since a retriever may well have an option called kind.
    if table.keys() == {"kind", "set"} and isinstance(table["set"], Mapping):
        return Branch(dict(table["set"]), table["kind"])
    return Branch(table)
