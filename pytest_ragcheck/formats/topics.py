"""Queries by id: TREC topics (tagged or tab-separated), and BEIR's queries.jsonl."""

import html
import re
from collections.abc import Iterator
from pathlib import Path

from ..errors import InputError, Problems
from ..files import display_path
from .cases import QUERY_KEYS
from .decoding import line_at, read_text
from .records import json_records, looks_like_json
from .tables import csv_rows
from .values import Fields, as_id, as_text, key_of

_ID_KEYS = ("_id", "id", "qid", "query_id")
# Not an XML parser: the classic topics never close their tags.
_TOPIC = re.compile(r"<(?:top|topic)(?:\s[^<>]*)?>", re.IGNORECASE)
_NUMBER = re.compile(r"""\A<topic\s[^<>]*?number=["']([^"']+)|<num>\s*(?:Number:)?\s*([^\s<]+)""", re.IGNORECASE)
_TITLE = re.compile(r"<(?:title|query)>\s*(?:Topic:)?([^<]*)", re.IGNORECASE)

Rows = Iterator[tuple[int, object]]


def read_topics(path: Path) -> dict[str, str]:
    name, text, problems = display_path(path), read_text(path), Problems()
    if looks_like_json(text):
        rows: Rows = json_records(text, name, problems)
    else:
        rows = _tagged(text) if _TOPIC.search(text) else _lines(text, name)
    topics: dict[str, str] = {}
    for line, record in rows:
        try:
            fields = Fields(record)
            id, query = fields.take(*_ID_KEYS), fields.take("text", *QUERY_KEYS)
            if id is None or query is None:
                raise InputError("a topic needs an id and a query: ID<tab>QUERY, <num> and <title>, or _id and text")
            if topics.setdefault(id := as_id(id, "the id"), query := as_text(query, "the query")) != query:
                raise InputError(f"the id {id!r} is used for two queries; keep one")
        except InputError as error:
            problems.add(f"{name}:{line}", error)
    problems.raise_any()
    if not topics:
        raise InputError(f"{name}: there are no queries; each line reads ID<tab>QUERY")
    return topics


def _tagged(text: str) -> Rows:
    starts = [match.start() for match in _TOPIC.finditer(text)]
    for start, end in zip(starts, [*starts[1:], len(text)], strict=True):
        number, title = _NUMBER.search(text[start:end]), _TITLE.search(text, start, end)
        query = title and html.unescape(" ".join(title[1].split()))
        yield line_at(text, start), {"id": number and (number[1] or number[2]), "text": query}


def _lines(text: str, name: str) -> Rows:
    """An id and a query a line. A tab parts them, or else whatever follows the first line's id."""
    first = re.search(r"(?m)^[^#\s,;][^\s,;]*([,; ])", text)
    separator = "\t" if "\t" in text or not first else first[1]
    if separator == " ":
        rows = ((line, content.split(None, 1)) for line, content in enumerate(text.split("\n"), 1) if content.strip())
    else:
        # Only a file that quotes its ids is known to quote at all; a query may itself begin with a quotation mark.
        quoted = separator != "\t" or text.lstrip().startswith('"')
        lines = ((line, each.split("\t")) for line, each in enumerate(text.split("\n"), 1) if each.strip())
        rows = (row for row in (csv_rows(text, name, separator) if quoted else lines))
    for line, cells in rows:
        if not cells[0].lstrip().startswith("#") and key_of(cells[0]) not in _ID_KEYS:
            yield line, {"id": cells[0].strip(), "text": separator.join(cells[1:]).strip()}
