"""Term lists: the boost's own format, and the other files in which teams keep terms."""

import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from ..errors import InputError, Problems, closest
from ..files import display_path
from ..model.terms import Term, TermList, Terms
from .decoding import kind_of, read_text
from .records import json_records
from .tables import csv_rows, find_header
from .values import Fields, as_id, as_list, as_text

_TARGET_KEYS = ("collection", "docs")


def read_terms(paths: Sequence[Path]) -> Terms:
    problems = Problems()
    terms: list[Term] = []
    lists: dict[str, TermList] = {}
    for path in paths:
        name, text, before = display_path(path), read_text(path), (len(terms), len(problems))
        if kind_of(path) in ("jsonl", "json", "ndjson") or re.match(r'\s*\[?\s*\{\s*"', text):
            rows = _json_rows(text, name, lists, problems)
        else:
            rows = _table_rows(text, name) if kind_of(path) in ("csv", "tsv") else _text_rows(text)
        terms += (Term(term.strip(), name, line) for line, found in rows for term in found if term.strip())
        if before == (len(terms), len(problems)):
            problems.add(name, "there are no terms; add some, or stop naming the file")
    problems.raise_any()
    return Terms(tuple(dict.fromkeys(terms)), tuple(lists.values()))


Rows = Iterator[tuple[int, Iterable[str]]]


def _json_rows(text: str, name: str, lists: dict[str, TermList], problems: Problems) -> Rows:
    for line, record in json_records(text, name, problems):
        try:
            found = _term_list([record] if isinstance(record, str) else record, f"{name}:{line}")
            if (found.collection or found.docs) and (first := lists.setdefault(found.name, found)) is not found:
                raise InputError(f"a list named {found.name!r} is also at {first.place}; merge them or rename one")
        except InputError as error:
            problems.add(f"{name}:{line}", error)
        else:
            yield line, found.terms


def _term_list(record: object, place: str) -> TermList:
    fields = Fields({"terms": record} if isinstance(record, list) else record)
    if not fields.has("terms", "term", "synonyms"):
        raise InputError('there are no terms here; add "terms": [...], or "term" and "synonyms"')
    terms = [as_text(term, "a term") for key in ("terms", "term", "synonyms") for term in as_list(fields.take(key))]
    name, collection, docs = fields.take("name"), fields.take("collection"), as_list(fields.take("docs"))
    if collection is not None and docs:
        raise InputError('a list points at a "collection" or at "docs", not both; remove one')
    if collection is None and not docs:
        for key in fields.rest():
            if meant := closest(key, _TARGET_KEYS, cutoff=0.8):
                raise InputError(f"a list has no field {key!r}; did you mean {meant!r}?")
    collection = None if collection is None else as_id(collection, "collection")
    return TermList(
        name=(collection or place) if name is None else as_id(name, "name"),
        terms=tuple(terms),
        collection=collection,
        docs=tuple(as_id(doc, "an entry of docs") for doc in docs),
        place=place,
    )


def _table_rows(text: str, name: str) -> Rows:
    """Every cell but the header's is a term: to read a note as one is harmless, and to skip it could hide a leak."""
    lines = text.split("\n", 200)[:200]
    separator = max("\t,;|", key=lambda mark: sum(mark in line for line in lines))
    header = find_header(text, [("term", "terms")])
    for line, cells in csv_rows(text, name, separator):
        if not header or line != header[1]:
            yield line, [part for cell in cells for part in (cell, *re.split(r"[|;\n]", cell))]


def _text_rows(text: str) -> Rows:
    """A term a line, or Solr synonyms. The two look alike, so a line with commas counts whole and in its parts."""
    for line, content in enumerate(text.split("\n"), 1):
        if not content.lstrip().startswith("#"):
            parts = re.split(r"(?<!\\),|=>", content)
            yield line, [part.replace("\\,", ",") for part in (*content.split("=>"), *parts)]
