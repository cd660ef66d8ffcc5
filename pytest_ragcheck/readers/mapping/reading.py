"""The cases of a table, by a map. A run and `rag-cases import` both read here."""

import json
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from ...core.cases import RULE_KEYS, Case
from ...core.errors import AmbiguousError, BadValueError, ConflictError, InputError, MissingError, Problems
from ...core.wording import clip, count, first_few
from ..cases import GOLD_KEYS, QUERY_KEYS, parse_case
from ..cells import flag_in, grade_in
from ..paths import is_empty, unpacked, without
from ..tables import plain_number
from ..values import Fields, as_list, key_of
from . import names
from .entries import Entry, GoldReader, is_relevant, items_in
from .field_map import LITERAL, LOCATING, NAMING, OURS, RULES, THEIRS, CaseMap, FieldMap
from .table import Column, Row, Table, from_inside


@dataclass
class _Draft:
    """The rows of one case, so far."""

    line: int
    gold: list[Entry] = field(default_factory=list)
    # The distinct values that its rows have in each field, by their repr.
    values: dict[str, dict[str, Any]] = field(default_factory=dict)

    def add(self, record: Mapping[str, Any], gold: list[Entry]) -> None:
        for name, value in record.items():
            values = self.values.setdefault(name, {})
            values[repr(value)] = value
            if len(values) > 1 and name in RULE_KEYS:
                remedy = "make them the same, or give each case its own id"
                raise ConflictError(f"line {self.line} has the same query and another {name!r}; {remedy}")
        self.gold += gold

    def record(self) -> dict[str, Any]:
        listed = {name: list(values.values()) for name, values in self.values.items()}
        return {name: values[0] if len(values) == 1 else values for name, values in listed.items()}


class CaseReader:
    """Makes the cases of a table by a completed map. `notes` then counts all that was left out.

    A query with no relevant gold is left out. But if `strict`, one with no field for its gold at all is an error.
    """

    def __init__(self, table: Table, case_map: CaseMap, strict: bool) -> None:
        self.notes: list[str] = []
        self._table = table
        self._map = case_map
        self._strict = strict
        self._gold = GoldReader(table, case_map)
        self._columns = {ours: table.columns_at(case_map.paths([ours])) for ours in OURS}
        # A category that says "unanswerable" says more than that, so it is kept.
        kept = [path for path in case_map.paths(("unanswerable", "skip")) if key_of(path) not in OURS]
        paths = [path for path in case_map.paths() if path not in kept]
        self._used = {own for path in paths for trail in table.trails for own in from_inside(path, trail)}
        with_query = table.rows_with(self._columns["query"])
        self._case_keys = {key for row in with_query if isinstance(row.record, Mapping) for key in row.record}
        self._shadowed = {*case_map.fields, *QUERY_KEYS[:1], *GOLD_KEYS}
        self._shadowed |= {"_id"} if "id" in case_map.fields else set()
        self._shadowed |= {"unanswerable"} if "answerable" in case_map.fields else set()
        self._left_out: dict[tuple[str, str], list[int]] = {}

    def cases(self, problems: Problems) -> list[Case]:
        """The cases. A row that cannot be read goes to `problems`."""
        source = self._table.source
        is_merged = has_a_row_for_each_judgment(self._table, self._map)
        drafts: dict[object, _Draft] = {}
        by_id: dict[str, _Draft] = {}
        for row in self._table.rows:
            try:
                for record, gold in self._records(row):
                    same = [Fields(record).take(key_of(name)) for name in ("id", "query", "scope", *self._map.passed)]
                    key = json.dumps(same, default=str) if is_merged else len(drafts)
                    draft = drafts.setdefault(key, _Draft(row.line))
                    draft.add(record, gold)
                    if is_merged and same[0] is not None and by_id.setdefault(str(same[0]), draft) is not draft:
                        found = f"line {by_id[str(same[0])].line} has the same id and another query or input"
                        raise ConflictError(f"{found}; make them the same or, if that is no id, map id to nothing: id=")
            except InputError as error:
                problems.add(f"{source.name}:{row.line}", error)
        cases = []
        times_asked: Counter[str] = Counter()
        for draft in drafts.values():
            try:
                case = self._case(draft)
            except InputError as error:
                problems.add(f"{source.name}:{draft.line}", error)
                continue
            if case is not None:
                # A generator may ask one question twice. With no id, it is a case of its own each time.
                times_asked[case.id] += "id" not in draft.values
                if times_asked[case.id] > 1:
                    case = replace(case, id=f"{case.id}-{times_asked[case.id]}")
                cases.append(case)
        self._take_notes(repeats=times_asked.total() - len(+times_asked))
        return cases

    def _records(self, row: Row) -> Iterator[tuple[dict[str, Any], list[Entry]]]:
        """The row under our names, with its gold: once for each wording, if it has a list of them."""
        if self._case_keys.isdisjoint(Fields(row.record).rest()):
            return self._leave_out(row.line, "record", "with none of the cases' fields")
        for column in self._columns["skip"]:
            for text in column.texts_at(row):
                if is_withdrawn(text, column.path):
                    return self._leave_out(row.line, "record", f"whose {column.path} is {text}")
        record = self._unmapped(row) | self._rules(row)
        gold = self._gold.gold_of(row)
        if gold and record.get("unanswerable") and not self._is_ours("unanswerable"):
            self._leave_out(row.line, "list", "of gold in an unanswerable case, which keeps it in case.meta")
            record[f"{THEIRS}gold"], gold = gold, []
        elif gold:
            self._count_unnamed_items(row)
        elif self._strict and not _has_rules(record):
            self._require_field_for_gold(row)
        queries = self._queries(row)
        for number, query in enumerate(queries, 1):
            id = {"id": f"{record['id']}-{number}"} if len(queries) > 1 and "id" in record else {}
            yield {"query": query} | record | id, gold

    def _queries(self, row: Row) -> list[Any]:
        for column in self._columns["query"]:
            values = [found.value for found in column.at(row)]
            queries = [each for value in values for each in (value if isinstance(value, list) else [value])]
            if queries := [query for query in queries if not is_empty(query)]:
                return queries
        paths = " or ".join(map(repr, self._map.fields["query"]))
        raise MissingError(f"the case has no query in {paths}; add it (its fields are: {first_few(row.record, 8)})")

    def _unmapped(self, row: Row) -> dict[str, Any]:
        """The fields that are left. One that has our name, where the map gives that to another, gets a prefix."""
        record = row.record
        for path in self._used:
            record = without(record, path)
        for column in self._table.columns_at(self._map.passed):
            if column.is_around and column.at(row):
                record = record | {column.path: column.at(row)[0].value}
        left = {}
        for name, value in record.items():
            is_shadowed = key_of(name) in self._shadowed
            if not is_empty(value) or not (is_shadowed or self._table.source.is_sheet):
                left[THEIRS + name if is_shadowed else name] = value
        return left

    def _rules(self, row: Row) -> dict[str, Any]:
        rules: dict[str, Any] = {"id": row.key} if row.key is not None and self._map.fields.get("id") != () else {}
        for ours in ("id", *RULES):
            paths = self._map.fields.get(ours, ())
            values = [path.removeprefix(LITERAL) for path in paths if path.startswith(LITERAL)]
            for column in self._columns[ours]:
                for found in column.at(row):
                    items = [found.value] if ours == "id" else self._items(found.value, ours, column.path)
                    values += [item for item in items if not is_empty(item)]
            if values and not (ours == "answerable" and rules.get("unanswerable")):
                rules |= _rule(ours, values, self._is_ours(ours))
        return rules

    def _is_ours(self, ours: str) -> bool:
        """Whether this field is read from the one of its own name."""
        return [key_of(path) for path in self._map.fields.get(ours, ())] == [ours]

    def _items(self, value: Any, ours: str, path: str) -> list[Any]:
        if ours == "scope" and value == []:
            raise MissingError("the scope is empty, so nothing could be found; name a collection or leave it out")
        return items_in(value, ours, self._table.source.is_sheet, path)

    def _count_unnamed_items(self, row: Row) -> None:
        """Note each item of a list of gold that has none of the fields that say what should be found."""
        columns = [column for ours in LOCATING for column in self._columns[ours] if column.lists]
        named = {found.position for each in columns for found in each.at(row) if not is_empty(found.value)}
        for outer in self._table.columns_at({each.lists[0].rpartition("/")[0] for each in columns}):
            items = [item for found in outer.at(row) for item in as_list(unpacked(found.value)) if not is_empty(item)]
            paths = " or ".join(repr(each.path) for each in columns)
            for _ in range(len(items) - len({position[0] for position in named if position})):
                self._leave_out(row.line, "item", f"of gold with no {paths}")

    def _require_field_for_gold(self, row: Row) -> None:
        columns = [each for ours in LOCATING for each in self._columns[ours] if not each.is_shared]
        # An empty list of sources has no files either.
        outermost = self._table.columns_at(each.path.partition(".")[0] for each in columns)
        if not any(each.at(row) for each in (*columns, *outermost)):
            paths = " or ".join(repr(each.path) for each in columns)
            remedy = 'add it, even if empty, or "unanswerable": true (rag-cases import leaves such a case out)'
            raise MissingError(f"the case has no {paths}; {remedy}")

    def _case(self, draft: _Draft) -> Case | None:
        record = draft.record()
        # Under our own names and with no grades, gold that is missing is a slip, which parsing reports.
        ours = names.GOLD_COLUMNS if self._strict else ("gold",)
        is_slip = all(key_of(path) in ours for path in self._map.paths(NAMING)) and not self._map.fields.get("grade")
        if any(map(is_relevant, draft.gold)) or _has_rules(record) or is_slip:
            return parse_case(record | {"gold": draft.gold}, self._table.source.path, draft.line, self._map.passed)
        self._leave_out(draft.line, "query", "with no relevant gold, and no field that calls it unanswerable")
        return None

    def _leave_out(self, line: int, noun: str, which: str) -> None:
        self._left_out.setdefault((noun, which), []).append(line)

    def _take_notes(self, repeats: int) -> None:
        for line in self._gold.unrated:
            self._leave_out(line, "result", "with no grade")
        for (noun, which), lines in self._left_out.items():
            self.notes.append(f"left out {count(len(lines), noun)} {which} (line {first_few(lines)})")
        if repeats:
            again = f"an earlier question is asked again in {count(repeats, 'sample')}"
            self.notes.append(f"{again}; each is a case, with an id that ends in -2, -3 and so on")


def completed(table: Table, given: CaseMap) -> CaseMap:
    """The map, with the fields that have known names for what it leaves open."""
    known: dict[str, tuple[str, ...]] = {"query": table.named(QUERY_KEYS)}
    known |= {ours: table.named([ours]) for ours in RULE_KEYS}
    known |= _known_gold(table, given)
    taken = {*map(key_of, given.paths()), *map(key_of, given.ignored)}
    free = {
        ours: _with_fallbacks(table, [path for path in paths if key_of(path) not in taken])
        for ours, paths in known.items()
    }
    case_map = with_grade_of_words(table, given).filled({ours: paths for ours, paths in free.items() if paths})
    for path in table.named(("id", "_id")):
        if key_of(path) not in taken:
            case_map = case_map.filled({"id": () if numbers_judgments(table, case_map, path) else (path,)})
    return case_map


def with_grade_of_words(table: Table, given: CaseMap) -> CaseMap:
    """The map, with the one field that has the words of [grades] as its grade."""
    having = []
    for column in table.columns if given.grades else ():
        texts = set(map(str.casefold, column.texts))
        if texts & given.grades.keys() and all(grade_in(text, given.grades) is not None for text in texts):
            having.append(column.path)
    return given.filled({"grade": tuple(having)} if len(having) == 1 else {})


def numbers_judgments(table: Table, case_map: CaseMap, path: str) -> bool:
    """Whether an id is that of one graded row among several of a query, and so not that of a case."""
    if not case_map.fields.get("grade") or not has_a_row_for_each_judgment(table, case_map):
        return False
    (ids,) = table.columns_at([path])
    return len(set(ids.texts)) == len(ids.texts) > len(rows_by_query(table, case_map))


def has_a_row_for_each_judgment(table: Table, case_map: CaseMap) -> bool:
    """Whether a query takes several rows to have several pieces of gold, as it may in any sheet."""
    gold = table.columns_at(case_map.paths(NAMING))
    return table.source.is_sheet or not any(each.has_several or each.is_around for each in gold)


def rows_by_query(table: Table, case_map: CaseMap) -> list[list[Row]]:
    """The rows that give the retriever the same: one query, scope and set of passed fields."""
    columns = table.columns_at([*case_map.paths(("query", "scope")), *case_map.passed])
    groups: dict[object, list[Row]] = {}
    for row in table.rows:
        inputs = tuple(" ".join(str(found.value).split()) for each in columns for found in each.at(row))
        groups.setdefault(inputs, []).append(row)
    return list(groups.values())


def is_withdrawn(text: str, path: str) -> bool:
    """Whether a value of the field that the map calls `skip` takes its record out of the set."""
    return flag_in(text) is (not names.has(path, names.IN_USE)) or key_of(text) in names.WITHDRAWN


def _with_fallbacks(table: Table, paths: Sequence[str]) -> tuple[str, ...]:
    """The first of several names for one field, and those that take its place in other rows."""
    kept: list[Column] = []
    for column in table.columns_at(paths):
        if not kept or (column.rows and column.rows.isdisjoint(table.rows_with(kept))):
            kept.append(column)
    return tuple(column.path for column in kept)


def _known_gold(table: Table, given: CaseMap) -> FieldMap:
    in_sheet = table.source.is_sheet
    known = {ours: table.named([ours]) for ours in ("doc", "quote", "page")}
    if not any(given.fields.get(ours) for ours in NAMING):
        if not in_sheet:
            return {"gold": table.named(GOLD_KEYS)}
        known = {"gold": table.named(names.ID_COLUMNS), "quote": table.named(names.QUOTE_COLUMNS), "doc": known["doc"]}
        pages = table.named(names.PAGE_COLUMNS)
        if not any(known.values()):
            known["doc" if pages else "gold"] = table.named(names.RESULT_COLUMNS)
        known["page"] = pages
    if not given.fields.get("doc", known["doc"]):
        del known["page"]
    if in_sheet:
        known["grade"] = tuple(each.path for each in table.columns_at(table.named(names.GRADE_COLUMNS)) if each.texts)
    return known


def _rule(ours: str, values: Sequence[Any], is_ours: bool) -> dict[str, Any]:
    if ours in ("tags", "scope", "forbidden"):
        return {ours: list(values)}
    if ours == "unanswerable" and not is_ours:
        return {ours: any(flag_in(value) or names.says_no_answer(str(value)) for value in values)}
    if ours == "answerable" and False in map(flag_in, values):
        return {"unanswerable": True}
    if len(set(map(str, values))) > 1:
        raise AmbiguousError(f"the case has several values for its {ours}: {first_few(values)}; name a field with one")
    if ours not in ("answerable", "unanswerable"):
        return {ours: plain_number(values[0]) if ours == "within" and isinstance(values[0], str) else values[0]}
    flag = flag_in(values[0])
    if flag is None:
        raise BadValueError(f"{ours} must be true or false, not {clip(repr(values[0]), 40)}")
    return {"unanswerable": flag == (ours == "unanswerable")}


def _has_rules(record: Mapping[str, Any]) -> bool:
    """Whether a record with no gold still asks for something. It is never left out: parsing it says what is missing."""
    return any(record.get(ours) for ours in ("unanswerable", "forbidden", "within"))
