"""One row's gold, put together from the columns that contain its ids, quotes, documents, pages and grades.

Values in one item of a list belong together, and one that is outside the list belongs to all. Two lists side by
side are taken to be in step. An id counts before a quote, and a quote before a document alone.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from ...core.errors import AmbiguousError, BadValueError, ConflictError, MissingError
from ...core.wording import clip, excerpt, first_few
from .. import cells
from ..cases import ENTRY_KEYS, parse_gold
from ..paths import Found, Position, is_empty, is_pair, is_under, unpacked
from ..values import Fields, all_numbers, as_id, as_list, as_text, check_cell, key_of
from . import names
from .field_map import LITERAL, CaseMap
from .table import Column, Row, Table

Entry = dict[str, Any]

# From the one that says most exactly what should be found.
_PARTS = ("gold", "quote", "page", "doc", "grade")
_FIELD_WORDS = names.PASSAGE | names.DOCUMENT | names.PAGE | names.RANGE | names.RANK | {"id"}
_ONE_NAME = re.compile(r"[\w./#:-]+", re.ASCII)
# Ragas numbers the contexts of a question that needs several.
_HOP = re.compile(r"\A<\d+-hop>\s*")


class _Field(NamedTuple):
    """One path of the map. With no column, the path is the value itself."""

    ours: str
    path: str
    column: Column | None
    is_alternative: bool


class _Graded(NamedTuple):
    name: Any
    grade: int | None


class _Listed(list[Any]):
    """Grades that are in a list, and so are one for each piece of gold."""


class _ByPosition:
    """The values of one part of a row's gold, by their position. A query may have a thousand judgments."""

    def __init__(self) -> None:
        self.by_position: dict[Position, list[Any]] = {}
        self._by_list: dict[str, dict[int, list[Position]]] = {}

    def add(self, position: Position, values: list[Any]) -> None:
        if all(value is None for value in values):
            return
        if position not in self.by_position:
            name, index = position[0] if position else ("", 0)
            self._by_list.setdefault(name, {}).setdefault(index, []).append(position)
        self.by_position.setdefault(position, []).extend(values)

    def beside(self, position: Position) -> list[Any]:
        """The values that are in the same item as this position, in every list that both are in."""
        indexes = dict(position)
        values = []
        for name, items in self._by_list.items():
            for near in [items.get(indexes[name], [])] if name in indexes else items.values():
                for other in near:
                    if all(indexes.get(each, index) == index for each, index in other):
                        values += self.by_position[other]
        return values


class GoldReader:
    """Reads the gold of a table's rows, and counts the entries that it leaves out for having no grade."""

    def __init__(self, table: Table, case_map: CaseMap) -> None:
        self.unrated: list[int] = []
        self._map = case_map
        self._in_sheet = table.source.is_sheet
        fields = []
        for ours in _PARTS:
            for path in case_map.fields.get(ours, ()):
                is_alternative = any(is_under(path, outer) for outer in case_map.fields.get("any", ()))
                fields.append(_Field(ours, path, table.column(path), is_alternative and ours != "grade"))
        self._needed = [each for each in fields if not each.is_alternative]
        self._alternatives = [each for each in fields if each.is_alternative]
        if self._alternatives:
            # A field that only adds to the alternatives, as a document does to its pages, is a part of them.
            rank = min(_PARTS.index(each.ours) for each in self._alternatives)
            self._alternatives += [each for each in self._needed if _PARTS.index(each.ours) > rank]
            if all(_PARTS.index(each.ours) > rank for each in self._needed):
                self._needed = []
        # To find the one document that all the cases are of is no feat, so it is gold only with a page or a quote.
        is_narrowed = bool(case_map.paths(("page", "quote")))
        docs = [each.column for each in fields if each.ours == "doc"]
        self._is_doc_enough = not is_narrowed or any(each and not each.is_shared for each in docs)

    def gold_of(self, row: Row) -> list[Entry]:
        """The row's entries. An alternative will do for each entry that it is beside."""
        needed = list(self._entries(row, self._needed))
        if not self._alternatives:
            return [entry for _, entry in needed]
        alternatives = _ByPosition()
        gold = []
        for position, entry in self._entries(row, self._alternatives):
            if is_relevant(entry):
                alternatives.add(position, [entry])
            else:
                gold.append(entry)
        for position, entry in needed:
            gold.append(_one_of([entry, *alternatives.beside(position)]) if is_relevant(entry) else entry)
        used = {id(each) for position, entry in needed if is_relevant(entry) for each in alternatives.beside(position)}
        alone = [each for each in alternatives.beside(()) if id(each) not in used]
        return [*gold, _one_of(alone)] if alone else gold

    def _entries(self, row: Row, fields: Sequence[_Field]) -> Iterator[tuple[Position, Entry]]:
        parts = {ours: _ByPosition() for ours in _PARTS}
        for each in fields:
            for value, position in self._found(row, each):
                parts[each.ours].add(position, self._items(value, each))
        grade_path = next(iter(self._map.fields.get("grade", ())), None)
        for position, entries in self._ungraded(parts):
            grades: Sequence[int | None] = [1] * len(entries)
            if grade_path:
                grades = self._grades(parts["grade"].beside(position), len(entries), grade_path)
            for entry, grade in zip(entries, grades, strict=True):
                graded = entry and {"grade": grade} | entry
                if graded and graded["grade"] is None:
                    self.unrated.append(row.line)
                elif graded:
                    yield position, graded

    def _found(self, row: Row, field: _Field) -> Iterator[Found]:
        if field.column is None:
            yield Found(field.path.removeprefix(LITERAL))
            return
        for found in field.column.at(row):
            is_both = all(field.path in self._map.fields.get(ours, ()) for ours in ("doc", "page"))
            if is_both and isinstance(by_document := unpacked(found.value), dict):
                for index, (doc, pages) in enumerate(by_document.items()):
                    yield Found([doc] if field.ours == "doc" else pages, (*found.position, (field.path, index)))
            else:
                yield found

    def _items(self, value: Any, field: _Field) -> list[Any]:
        """A value taken apart. None keeps the place of an item that is missing."""
        items = items_in(value, field.ours, self._in_sheet, field.path)
        only = items[0] if len(items) == 1 else None
        if isinstance(only, str) and names.NO_GOLD.fullmatch(key_of(only[:30])):
            return []
        if isinstance(only, str) and only == value and field.column and field.ours in ("gold", "doc"):
            return list(field.column.parts_of(only))
        if isinstance(only, dict) and self._has_grades(only):
            return list(self._graded_names(only, field.ours))
        if field.ours == "grade" and (len(items) > 1 or isinstance(unpacked(value), list)):
            return [_Listed(items)]
        return items

    def _has_grades(self, value: Mapping[str, Any]) -> bool:
        """Whether an object is {name: grade} or {grade: [names]}, and not an entry of ours or an object of fields."""
        if all(key_of(key) in ENTRY_KEYS for key in value):
            return False
        if all(isinstance(each, list) for each in value.values()):
            return all(key.lstrip("-").isdecimal() for key in value)
        are_grades = all(each is None or cells.grade_in(each, self._map.grades) is not None for each in value.values())
        has_fields = any(key.replace("_", "").isalpha() and names.has(key, _FIELD_WORDS) for key in value)
        return (are_grades or all_numbers(value.values())) and not has_fields

    def _graded_names(self, value: Mapping[str, Any], ours: str) -> Iterator[_Graded]:
        """The names in {name: grade}, or in {grade: [names]} as RRE has them."""
        for key, each in value.items():
            if isinstance(each, list):
                yield from (_Graded(name, self._grade(key, ours)) for name in each)
            else:
                yield _Graded(key, self._grade(each, ours))

    def _ungraded(self, parts: Mapping[str, _ByPosition]) -> Iterator[tuple[Position, list[Entry]]]:
        """The entries at each position, with an empty one for each missing item."""
        ids, quotes, pages, docs = (parts[ours] for ours in _PARTS[:4])
        for position, values in ids.by_position.items():
            yield position, [_named("id", value) for value in values]
        for position, values in quotes.by_position.items():
            if not ids.beside(position):
                yield position, [_quoted(value, docs.beside(position), pages.beside(position)) for value in values]
        for position, values in pages.by_position.items():
            if not ids.beside(position) and not quotes.beside(position):
                yield position, _paged(docs.beside(position), values)
        for position, values in docs.by_position.items():
            if self._is_doc_enough and not any(other.beside(position) for other in (ids, quotes, pages)):
                if all(any(map(test, map(str, values))) for test in (cells.is_file, str.isdecimal)):
                    raise _pair_error(values)
                yield position, [_named("doc", value) for value in values]

    def _grades(self, values: list[Any], entries: int, path: str) -> list[int | None]:
        """A grade for each of the entries in one place."""
        is_listed = any(isinstance(value, _Listed) for value in values)
        values = [each for value in values for each in (value if isinstance(value, _Listed) else [value])]
        grades = [self._grade(value, path) for value in values]
        if entries > 1 and (is_listed or len(grades) > 1):
            if len(grades) != entries:
                counts = f"{len(grades)} for {entries}"
                raise AmbiguousError(f"it is not clear which grade belongs to which gold ({counts}); give each its own")
            return grades
        given = sorted({grade for grade in grades if grade is not None})
        if len(given) > 1:
            raise ConflictError(f"one passage has the grades {first_few(given)}; keep one, or name one judge's field")
        return [given[0] if given else None] * entries

    def _grade(self, value: Any, path: str) -> int | None:
        grade = cells.grade_in(value, self._map.grades)
        if grade is None and not cells.is_nothing(value):
            found = f"the grade {clip(str(value), 40)!r} in {path!r} must be a whole number"
            raise BadValueError(f"{found}; correct it, or give its number under [grades]")
        return grade


def items_in(value: Any, ours: str, in_sheet: bool, path: str = "") -> list[Any]:
    """The items of a list, or of a text that contains several, when it is read as this field of ours."""
    if type(value) is str and _ONE_NAME.fullmatch(value) and ours != "page":
        return [None if cells.is_nothing(value) else value]
    if ours == "quote" and isinstance(value, str):
        value = as_text(value, "a quote")
    else:
        check_cell(value, f"the {ours}")
    value = unpacked(value)
    if isinstance(value, str) and not cells.is_nothing(value):
        value = _split(value, ours, in_sheet, path)
    items = value if isinstance(value, list) else [value]
    return [None if is_empty(item) or cells.is_nothing(item) else item for item in items]


def is_relevant(entry: Entry) -> bool:
    """Whether the entry's grade is 1 or more."""
    return bool(entry["grade"] >= 1)


def _split(text: str, ours: str, in_sheet: bool, path: str) -> list[Any]:
    if ours == "quote":
        return cells.split_quotes(text, in_sheet)
    if ours == "page":
        return cells.split_pages(text)
    if ours == "grade" and not re.fullmatch(r"\d+,\d\d+", text):
        return cells.split_names(text, in_sheet)
    if ours == "gold" and in_sheet and any(map(cells.is_sentence, text.split("\n"))):
        remedy = 'name the column quote, or, if it is an id, write it as ["..."]'
        raise BadValueError(f"the gold {excerpt(text, 50)!r} is text, and this column holds ids; {remedy}")
    # Under their own names, documents are listed as the manual says. Under others, a comma may be a title's.
    is_listed = ours in ("gold", "tags", "scope") or (ours in ("doc", "forbidden") and key_of(path) == ours)
    if is_listed and (in_sheet or cells.is_list_of_texts(text)):
        return cells.cell_list(text)
    if ours in ("gold", "doc", "forbidden"):
        return cells.split_names(text, in_sheet)
    return [text]


def _named(key: str, value: Any) -> Entry:
    """The entry for an id or a document's name, for a list of alternatives, or for an entry in our own form."""
    if value is None:
        return {}
    if isinstance(value, _Graded):
        return _named(key, value.name) | {"grade": value.grade}
    if isinstance(value, list):
        if is_pair(value):
            raise _pair_error(value)
        return _one_of([_named(key, each) for each in value])
    if not isinstance(value, Mapping):
        return {key: cells.check_intact(as_id(value, f"a gold {key}"))}
    if key != "id" or not all(key_of(name) in ENTRY_KEYS for name in value):
        raise _object_error(value, key)
    (gold,) = parse_gold([value])
    entry = {"id": gold.id} if gold.id else gold.to_json()
    return entry | {"grade": gold.grade} if Fields(value).has("grade") else entry


def _quoted(value: Any, docs: list[Any], pages: list[Any]) -> Entry:
    """The entry for a quote, in any of the documents beside it: the quote itself tells which one is meant."""
    if isinstance(value, Mapping):
        raise _object_error(value, "quote")
    places = [_named("doc", doc) for doc in docs if doc is not None] or [{}]
    if pages:
        places = [_on_any_page(place, pages) for place in _docs_of_pages(docs, pages)]
    quotes = [_HOP.sub("", as_text(text, "a quote")) for text in as_list(value)]
    entries = [leaf | {"quote": quote} for quote in quotes for place in places for leaf in place.get("any", [place])]
    return _one_of(entries) if entries else {}


def _paged(docs: list[Any], pages: list[Any]) -> list[Entry]:
    named = _docs_of_pages(docs, pages)
    if len(named) == 1:
        named *= len(pages)
    if len(named) != len(pages):
        counts = f"{len(pages)} for {len(named)}"
        raise AmbiguousError(f"it is not clear which page is of which document ({counts}); give each its own page")
    return [_on_any_page(doc, as_list(page)) for doc, page in zip(named, pages, strict=True)]


def _docs_of_pages(docs: list[Any], pages: list[Any]) -> list[Entry]:
    if not docs:
        remedy = "name its field as doc, or, if there is only one document, give doc==NAME"
        raise MissingError(f"the page {clip(str(pages[0]), 20)} has no document; {remedy}")
    return [_named("doc", doc) for doc in docs if doc is not None]


def _on_any_page(doc: Entry, pages: list[Any]) -> Entry:
    numbers = [number for value in pages for each in as_list(value) for number in cells.pages_in(each)]
    return _one_of([leaf | {"page": number} for leaf in doc.get("any", [doc]) for number in numbers] or [doc])


def _one_of(entries: Sequence[Entry]) -> Entry:
    if len(entries) == 1:
        return entries[0]
    leaves: list[Entry] = []
    for entry in entries:
        leaves += entry.get("any") or [{key: value for key, value in entry.items() if key != "grade"}]
    grades = [entry["grade"] for entry in entries if "grade" in entry]
    return {"any": leaves, "grade": max(grades)} if grades else {"any": leaves}


def _pair_error(value: list[Any]) -> BadValueError:
    remedy = "in a list of such pairs, add .*.0 to the path for the first half, and .*.1 for the second"
    return BadValueError(f"the gold {excerpt(repr(value), 40)} mixes kinds of value; {remedy}")


def _object_error(value: Mapping[str, Any], key: str) -> BadValueError:
    remedy = f"add one of its fields to the path, after a dot: {first_few(value, 8)}"
    if all(isinstance(each, list) for each in value.values()):
        remedy += "; or, if it has pages by document, give this path as both doc and page"
    return BadValueError(f"the gold {key} is an object; {remedy}")
