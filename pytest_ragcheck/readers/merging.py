"""Cases that take several rows, one for each piece of gold."""

import json
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from ..errors import InputError, InputWarning
from ..model.cases import RULE_KEYS
from ..text.wording import clip, count, first_few
from .cases import QUERY_KEYS
from .misreading import may_be_grade, may_be_page
from .values import Fields, as_flag, key_of


@dataclass
class _Draft:
    """The rows of one case, so far."""

    line: int
    query: str
    # The distinct values that its rows have in each column, by their repr.
    values: dict[str, dict[str, Any]] = field(default_factory=dict)
    gold: list[Any] = field(default_factory=list)

    def add(self, record: dict[str, Any], gold: list[Any]) -> None:
        for column, value in record.items():
            values = self.values.setdefault(column, {})
            if repr(value) in values:
                continue
            if values:
                self._check_may_differ(column, value)
            values[repr(value)] = value
        self.gold += gold

    def record(self) -> dict[str, Any]:
        record: dict[str, Any] = {}
        for column, values in self.values.items():
            record[column] = list(values.values())
            if len(values) == 1:
                (record[column],) = values.values()
        return record | {"gold": self.gold}

    def _check_may_differ(self, column: str, value: object) -> None:
        differs = f"line {self.line} has the same query and another {column!r}"
        if key_of(column) in RULE_KEYS:
            raise InputError(f"{differs}; make them the same, or give each case its own id")
        if may_be_page(column, value):
            raise InputError(f"{differs}; name that column page, beside a doc column, or remove it")
        if may_be_grade(column, value):
            raise InputError(f"{differs}; make that the one column named grade, with whole numbers, or remove it")


class RowMerger:
    """Rows with the same id, query, scope and `passed` fields are one case. `grade` is their column of grades."""

    def __init__(self, name: str, grade: str | None, passed: Sequence[str] = ()) -> None:
        self._passed = [key_of(name) for name in passed]
        self._name = name
        self._grade = grade
        self._drafts: dict[str, _Draft] = {}
        self._unrated: list[int] = []

    def add(self, line: int, record: dict[str, Any], gold: list[Any]) -> None:
        """Add a row: its gold, and its other fields."""
        if not is_unanswerable(record) and self._grade and not gold:
            self._unrated.append(line)
        fields = Fields(record)
        query = fields.take(*QUERY_KEYS)
        passed = [Fields(record).take(name) for name in self._passed]
        key = json.dumps([fields.take("id", "_id"), query, fields.take("scope"), passed])
        if key not in self._drafts:
            self._drafts[key] = _Draft(line, str(query or ""))
        self._drafts[key].add(record, gold)

    def records(self) -> Iterator[tuple[int, dict[str, Any]]]:
        """Each case with its first line. Among judgments, a query with none that is relevant is left out."""
        if self._unrated:
            lines = f"{count(len(self._unrated), 'unrated row')} (line {first_few(self._unrated)})"
            self._warn(f"left out {lines}; to keep a row, fill in its gold and its {self._grade}")
        left_out = []
        for draft in self._drafts.values():
            record = draft.record()
            if self._grade and draft.query and not has_rules(record) and all(map(_is_irrelevant, draft.gold)):
                left_out.append(repr(clip(draft.query, 40)))
            else:
                yield draft.line, record
        if left_out:
            self._warn(f"left out {count(len(left_out), 'query')} with no relevant judgment: {first_few(left_out)}")

    def warn_of_merging(self) -> None:
        """Rows with no id and no grade may be cases of their own, as when one question is put to several companies."""
        if self._grade:
            return
        for draft in self._drafts.values():
            differing = [repr(column) for column, values in draft.values.items() if len(values) > 1]
            if differing and not Fields(draft.values).has("id", "_id"):
                found = f"rows with one query are one case, though they differ in {first_few(differing)}"
                self._warn(f"{found} (first at line {draft.line}); give each case an id, the same on all its rows")
                return

    def _warn(self, message: str) -> None:
        warnings.warn(f"{self._name}: {message}", InputWarning, stacklevel=1)


def is_unanswerable(record: dict[str, Any]) -> bool:
    """Whether the record says that its query has no answer."""
    flag = Fields(record).take("unanswerable")
    return flag is not None and as_flag(flag, "unanswerable")


def has_rules(record: dict[str, Any]) -> bool:
    """Whether a record with no gold still asks for something. It is never left out: parsing it says what it lacks."""
    return is_unanswerable(record) or bool(Fields(record).take("forbidden", "within"))


def _is_irrelevant(entry: dict[str, Any]) -> bool:
    grade = entry.get("grade")
    return isinstance(grade, int | float) and grade < 1
