"""A file's rows as records of cases, by a map of its fields."""

import warnings
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from ...errors import InputError, InputWarning, Problems
from ...text.wording import count, first_few
from ..merging import RowMerger, has_rules, is_unanswerable
from ..paths import Placed
from ..samples import with_repeats_numbered
from ..sources import Source
from ..values import Fields
from .entries import Entry, Parts, entries_of
from .field_map import GOLD_PARTS, NAMING, THEIRS, FieldMap, paths_in
from .lookup import Lookup
from .renaming import records_of, with_its_key
from .rows import Row

Records = list[tuple[int, dict[str, Any]]]


def own_records(rows: Sequence[Row]) -> Iterator[tuple[int, Any]]:
    """The records of rows that have our names."""
    for row in rows:
        yield row.line, with_its_key(row.record, row)


class MappedFile:
    """The rows of a file, and a map that names their query and their gold."""

    def __init__(self, source: Source, rows: Sequence[Row], fields: FieldMap) -> None:
        self._source = source
        self._rows = rows
        self._fields = fields
        self._lookup = Lookup(rows, fields, source.is_sheet)
        self._grade = next(iter(fields.get("grade", ())), None)
        self._is_of_one_document = self._has_one_document()
        self._unrated = 0
        self._unnamed: list[int] = []
        self._overruled: list[int] = []

    def records(
        self, problems: Problems, passed: Sequence[str] = (), strict: bool = False
    ) -> Iterator[tuple[int, Any]]:
        """The records, under our names.

        One whose gold is empty is left out, and counted. So is one with no field for it, unless `strict`.
        """
        name = self._source.name
        merger = RowMerger(name, self._grade, passed)
        # In a list of judgments, as in any sheet, a query may have a row for each.
        is_merged = self._source.is_sheet or self._has_a_row_for_each_judgment()
        records: Records = []
        for row in self._rows:
            try:
                for record, gold in self._read(row, strict, count_unrated=not is_merged):
                    if is_merged:
                        merger.add(row.line, record, gold)
                    else:
                        records.append((row.line, record | {"gold": gold}))
            except InputError as error:
                problems.add(f"{name}:{row.line}", error)
        merger.warn_of_merging()
        if self._unnamed:
            paths = " or ".join(map(repr, paths_in(self._fields, NAMING)))
            items = f"{count(len(self._unnamed), 'item')} of gold with no {paths} (line {first_few(self._unnamed)})"
            self._warn(f"left out {items}; add that, or name the field that it has as well")
        if self._unrated:
            self._warn(f"left out {count(self._unrated, 'unrated result')}; to keep one, fill in its {self._grade}")
        if self._overruled:
            cases = f"{count(len(self._overruled), 'unanswerable case')} (line {first_few(self._overruled)})"
            self._warn(f"the gold of {cases} is not used, and is kept in case.meta")
        return with_repeats_numbered(self._with_gold([*records, *merger.records()]), name, problems, passed)

    def _read(self, row: Row, strict: bool, count_unrated: bool) -> Iterator[tuple[dict[str, Any], list[Entry]]]:
        # This refuses what is no object.
        Fields(row.record)
        parts = Parts(**{ours: Placed(self._lookup.values(row, ours)) for ours in GOLD_PARTS})
        # To find the document that all the cases are of is no feat, so a case with no page or quote has no gold.
        if self._is_of_one_document and not parts.page and not parts.quote:
            parts = replace(parts, doc=Placed(()))
        gold, unrated = entries_of(parts, self._grade)
        if gold:
            self._unnamed += [row.line] * self._lookup.unnamed_items(row)
        if count_unrated:
            self._unrated += unrated
        for record in records_of(row, self._fields, self._lookup, self._source.is_sheet):
            if not has_rules(record) and strict:
                self._require_field_for_gold(row)
            if gold and self._fields.keys() & {"answerable", "unanswerable"} and is_unanswerable(record):
                self._overruled.append(row.line)
                yield record | {THEIRS + "gold": gold}, []
            else:
                yield record, gold

    def _require_field_for_gold(self, row: Row) -> None:
        telling = NAMING
        if self._is_of_one_document:
            telling = ("gold", "quote", "page")
        if not any(self._lookup.whole(row, ours) for ours in telling):
            names = " or ".join(map(repr, paths_in(self._fields, telling)))
            remedy = 'add it, even if empty, or "unanswerable": true (rag-cases import leaves such a case out)'
            raise InputError(f"the case has no {names}; {remedy}")

    def _has_one_document(self) -> bool:
        if not self._lookup.is_shared("doc") or not paths_in(self._fields, ("page", "quote")):
            return False
        return len({str(found.value) for row in self._rows for found in self._lookup.values(row, "doc")}) == 1

    def _has_a_row_for_each_judgment(self) -> bool:
        for row in self._rows:
            for ours in NAMING:
                if any(found.position or isinstance(found.value, list) for found in self._lookup.whole(row, ours)):
                    return False
        return self._grade is not None

    def _with_gold(self, records: Records) -> Records:
        """Those that have relevant gold, or say that they have none."""
        kept: Records = []
        left_out = []
        for line, record in records:
            if has_rules(record) or any(entry.get("grade", 1) >= 1 for entry in record["gold"]):
                kept.append((line, record))
            else:
                left_out.append(line)
        if left_out:
            found = f"left out {count(len(left_out), 'query')} with no relevant gold (line {first_few(left_out)})"
            self._warn(f"{found}; if that means no answer, name the field that says so as unanswerable or answerable")
        return kept

    def _warn(self, message: str) -> None:
        warnings.warn(f"{self._source.name}: {message}", InputWarning, stacklevel=1)
