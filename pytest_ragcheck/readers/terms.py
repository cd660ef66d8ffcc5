"""Term lists: the boost's own format, and the other files in which teams keep terms."""

import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from ..core.dataset import Term, TermList, Terms
from ..core.errors import ConflictError, DuplicateError, InputError, MissingError, Problems, UnknownNameError, closest
from ..core.files import display_path
from .decoding import kind_of, read_text
from .records import JSON_KINDS, json_records
from .tables import csv_rows, find_header
from .values import Fields, as_id, as_ids, as_list, as_text

_TARGET_KEYS = ("collection", "docs")
_TERM_KEYS = ("terms", "term", "synonyms")

# The phrases on each line.
_Rows = Iterator[tuple[int, Iterable[str]]]


def read_terms(paths: Sequence[Path]) -> Terms:
    """The terms in these JSON, CSV and text files, and those of their lists that point at something."""
    problems = Problems()
    terms: list[Term] = []
    lists: dict[str, TermList] = {}
    for path in paths:
        name = display_path(path)
        text = read_text(path)
        problems_before = len(problems)
        if kind_of(path) in JSON_KINDS or re.match(r'\s*\[?\s*\{\s*"', text):
            rows = _json_rows(text, name, lists, problems)
        elif kind_of(path) in ("csv", "tsv"):
            rows = _table_rows(text, name)
        else:
            rows = _text_rows(text)
        found = [Term(each.strip(), name, line) for line, phrases in rows for each in phrases if each.strip()]
        if not found and len(problems) == problems_before:
            problems.add(name, MissingError("there are no terms; add some, or stop naming the file"))
        terms += found
    problems.raise_any()
    return Terms(tuple(dict.fromkeys(terms)), tuple(lists.values()))


def _json_rows(text: str, name: str, lists: dict[str, TermList], problems: Problems) -> _Rows:
    """The terms of each record. A list that has a target is also added to `lists`."""
    for line, record in json_records(text, name, problems):
        try:
            term_list = _parse_term_list(record, f"{name}:{line}")
            if term_list.collection or term_list.docs:
                first = lists.setdefault(term_list.name, term_list)
                if first is not term_list:
                    raise DuplicateError(
                        f"a list named {first.name!r} is also at {first.place}; merge them or rename one"
                    )
        except InputError as error:
            problems.add(f"{name}:{line}", error)
        else:
            yield line, term_list.terms


def _parse_term_list(record: object, place: str) -> TermList:
    if isinstance(record, str):
        record = [record]
    if isinstance(record, list):
        record = {"terms": record}
    fields = Fields(record)
    if not fields.has(*_TERM_KEYS):
        raise MissingError('there are no terms here; add "terms": [...], or "term" and "synonyms"')
    terms = [as_text(term, "a term") for key in _TERM_KEYS for term in as_list(fields.take(key))]
    name = fields.take("name")
    collection = fields.take("collection")
    docs = as_list(fields.take("docs"))
    if collection is not None and docs:
        raise ConflictError('a list points at a "collection" or at "docs", not both; remove one')
    if collection is None and not docs:
        _check_for_misspelt_target(fields)
    if collection is not None:
        collection = as_id(collection, "collection")
    if name is not None:
        name = as_id(name, "name")
    return TermList(
        name=name or collection or place,
        terms=tuple(terms),
        collection=collection,
        docs=as_ids(docs, "an entry of docs"),
        place=place,
    )


def _check_for_misspelt_target(fields: Fields) -> None:
    for key in fields.rest():
        meant = closest(key, _TARGET_KEYS, cutoff=0.8)
        if meant:
            raise UnknownNameError(f"a list has no field {key!r}; did you mean {meant!r}?")


def _table_rows(text: str, name: str) -> _Rows:
    """Every cell but the header's, as terms: to read a note as one is harmless, and to skip it could hide a leak."""
    _, header_line = find_header(text, [("term", "terms")]) or ("", None)
    sample = text.split("\n", 200)[:200]
    separator = max("\t,;|", key=lambda each: sum(each in line for line in sample))
    for line, cells in csv_rows(text, name, separator):
        if line == header_line:
            continue
        phrases = []
        for cell in cells:
            phrases.append(cell)
            phrases += re.split(r"[|;\n]", cell)
        yield line, phrases


def _text_rows(text: str) -> _Rows:
    """A term a line, or Solr synonyms. The two look alike, so a line with commas counts whole and in its parts."""
    for line, content in enumerate(text.split("\n"), 1):
        if not content.lstrip().startswith("#"):
            sides = content.split("=>")
            parts = re.split(r"(?<!\\),|=>", content)
            yield line, [phrase.replace("\\,", ",") for phrase in sides + parts]
