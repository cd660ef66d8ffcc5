"""One record's gold, put together from the fields that hold its ids, documents, pages, quotes and grades."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from ...errors import InputError
from ...text.wording import clip, first_few
from ..cells import cell_grade, cell_pages
from ..gold import ENTRY_KEYS, parse_gold
from ..paths import Found, Placed
from ..sheet_gold import check_intact, on_any_page, quote_gold
from ..values import Fields, as_id, as_list, key_of
from .looks import grades_by_name, is_file

Entry = dict[str, Any]


@dataclass(frozen=True)
class Parts:
    """The values that a record has for each part of its gold, with lists taken apart."""

    gold: Placed
    doc: Placed
    quote: Placed
    page: Placed
    grade: Placed


def entries_of(parts: Parts, grade_field: str | None) -> tuple[list[Entry], int]:
    """The entries, and how many were left out for lack of a grade. An id counts before a quote, and that before a doc.

    Values in the same item of a list belong together. One that stands outside the list belongs to all.
    """
    made = []
    unrated = 0
    for found, peers, entry in _ungraded(parts):
        if grade_field is not None and "grade" not in entry:
            entry["grade"] = _grade_of(found, peers, parts, grade_field)
        if entry.get("grade", 1) is None:
            unrated += 1
        else:
            made.append((found, entry))
    return _with_alternatives(made), unrated


def _grade_of(found: Found, peers: Placed, parts: Parts, grade_field: str) -> int | None:
    grades = {cell_grade(str(each.value), grade_field) for each in _paired(found, peers, parts.grade, "grade")}
    if len(grades) > 1:
        what = f"{clip(str(found.value), 40)!r} has the grades {first_few(sorted(grades))}"
        raise InputError(f"{what}; keep one, or name the field of one judge")
    return next(iter(grades), None)


def _with_alternatives(made: Sequence[tuple[Found, Entry]]) -> list[Entry]:
    """An alternative will do for each entry that it stands beside. Those beside none make one entry together."""
    needed = [(found, entry) for found, entry in made if not found.is_alternative]
    alternatives = [(found, entry) for found, entry in made if found.is_alternative and entry.get("grade", 1) >= 1]
    groups = []
    for found, entry in needed:
        groups.append([entry])
        if entry.get("grade", 1) >= 1:
            groups[-1] += [each for other, each in alternatives if found.goes_with(other)]
    alone = [entry for _, entry in alternatives if not any(entry in group for group in groups)]
    if alone:
        groups.append(alone)
    return [_one_of(group) for group in groups]


def _one_of(entries: Sequence[Entry]) -> Entry:
    if len(entries) == 1:
        return entries[0]
    leaves: list[Entry] = []
    for entry in entries:
        leaves += entry.get("any") or [{key: value for key, value in entry.items() if key != "grade"}]
    return {"any": leaves, "grade": entries[0].get("grade", 1)}


def _ungraded(parts: Parts) -> Iterator[tuple[Found, Placed, Entry]]:
    """Each entry, with the value that it is made from and all values of that kind."""
    _check_docs(parts.doc)
    used: set[int] = set()
    for found in parts.gold:
        used.update(map(id, _related(found, parts.quote) + _related(found, parts.doc) + _pages_of(found, parts)))
        for entry in _named_entries("id", found.value):
            yield found, parts.gold, entry
    for found in parts.quote:
        if id(found) not in used:
            used.update(map(id, _related(found, parts.doc)))
            yield found, parts.quote, _quote_entry(found, parts)
    for found in parts.doc:
        if id(found) not in used:
            for entry in _doc_entries(found, parts):
                yield found, parts.doc, entry
        used.update(map(id, _pages_of(found, parts)))
    for found in parts.page:
        if id(found) not in used:
            remedy = "name its field as doc, or, if there is only one document, give doc==NAME"
            raise InputError(f"the page {clip(str(found.value), 20)} has no document; {remedy}")


def _check_docs(docs: Placed) -> None:
    """In ["kiln.pdf", 14], the number is no document."""
    names = [str(name) for found in docs for name in as_list(found.value)]
    numbers = [name for name in names if name.isdecimal()]
    if numbers and any(map(is_file, names)):
        remedy = 'if it is a page, give it a field of its own, as in {"doc": "NAME", "page": 14}'
        raise InputError(f"the number {clip(numbers[0], 20)} stands among the names of files; {remedy}")


def _named_entries(key: str, value: Any) -> list[Entry]:
    """The entries in an id or a document's name, in a list of alternatives, or in an object of grades."""
    if isinstance(value, list):
        if len({type(name) for name in value}) > 1:
            raise InputError(f"the gold {clip(repr(value), 40)} mixes kinds of value; write it as an object with names")
        return [_one_of([{key: _name(name, key)} for name in value])]
    if not isinstance(value, Mapping):
        return [{key: _name(value, key)}]
    grades = grades_by_name(value)
    if grades is not None:
        return [{key: name, "grade": grade} for name, grade in grades.items()]
    if key == "doc" or not all(key_of(name) in ENTRY_KEYS for name in value):
        raise _is_an_object(value, key)
    (gold,) = parse_gold([value])
    entry = gold.to_json()
    if not isinstance(entry, dict):
        entry = {"id": entry}
    if Fields(value).has("grade"):
        entry["grade"] = gold.grade
    return [entry]


def _quote_entry(found: Found, parts: Parts) -> Entry:
    if isinstance(found.value, Mapping):
        raise _is_an_object(found.value, "quote")
    pages = []
    for page in _pages_of(found, parts):
        pages += cell_pages(str(page.value))
    # Lists of quotes and of documents need not be in step, and a quote itself tells which document is meant.
    docs = _related(found, parts.doc)
    alternatives = []
    for quote in quote_gold(as_list(found.value)):
        for doc in docs:
            alternatives.append(on_any_page({"doc": _name(doc.value, "doc")} | quote, pages))
        if not docs:
            alternatives.append(quote)
    return _one_of(alternatives)


def _doc_entries(found: Found, parts: Parts) -> list[Entry]:
    pages = _paired(found, parts.doc, Placed(_pages_of(found, parts)), "page")
    if not pages or isinstance(found.value, Mapping | list):
        return _named_entries("doc", found.value)
    entry = {"doc": _name(found.value, "doc")}
    groups = []
    for page in pages:
        spans = cell_pages(str(page.value))
        if isinstance(page.value, list):
            groups.append(spans)
        else:
            groups += [[span] for span in spans]
    if all(page.is_alternative for page in pages):
        groups = [[span for spans in groups for span in spans]]
    return [on_any_page(dict(entry), spans) for spans in groups]


def _name(value: Any, key: str) -> str:
    if isinstance(value, Mapping):
        raise _is_an_object(value, key)
    return check_intact(as_id(value, f"a gold {key}"))


def _is_an_object(value: Mapping[str, Any], key: str) -> InputError:
    return InputError(
        f"the gold {key} is an object; add one of its fields to the path, after a dot: {first_few(value, 8)}"
    )


def _pages_of(found: Found, parts: Parts) -> list[Found]:
    """A document's pages may be alternatives where the document is none."""
    return _related(found, parts.page) or [page for page in parts.page if page.position[:-1] == found.position[:-1]]


def _related(found: Found, others: Placed) -> list[Found]:
    """The others that go with it. An alternative takes them from the gold beside it, if it has none of its own."""
    related = others.beside(found)
    alike = [other for other in related if other.is_alternative == found.is_alternative]
    if alike or not found.is_alternative:
        return alike
    return related


def _paired(found: Found, peers: Placed, others: Placed, what: str) -> list[Found]:
    """The others that belong to this value. Two lists of one length, side by side, are taken to be in step."""
    related = _related(found, others) or others.beside(found)
    if not related:
        return []
    sharing = [peer for peer in peers.beside(related[0]) if peer.is_alternative == found.is_alternative]
    if len(sharing) == 1 or (len(related) == 1 and what == "grade" and not related[0].is_listed):
        return related
    if len(related) != len(sharing):
        counts = f"{len(related)} for {len(sharing)}"
        raise InputError(f"it is not clear which {what} belongs to which gold ({counts}); give each its own {what}")
    return [related[sharing.index(found)]]
