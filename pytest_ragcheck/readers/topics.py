"""Topics, which are queries by id, and joining them to their judgments.

A topics file is TREC's (tagged, or an id and a query a line), or BEIR's or MTEB's records.
"""

import html
import re
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import pairwise
from pathlib import Path

from ..core.errors import DuplicateError, InputError, InputWarning, MissingError, Problems, UnknownNameError, at
from ..core.files import display_path
from ..core.wording import count, first_few
from .cases import QUERY_KEYS
from .cells import check_intact
from .decoding import kind_of, line_at, read_text
from .parquet import parquet_rows
from .records import Records, json_records, looks_like_json
from .tables import Row, csv_rows
from .values import Fields, as_id, as_text, key_of

_ID_KEYS = ("_id", "id", "qid", "query_id")
# Not an XML parser: the classic topics never close their tags.
_TOPIC = re.compile(r"<(?:top|topic)(?:\s[^<>]*)?>", re.IGNORECASE)
_NUMBER = re.compile(r"""\A<topic\s[^<>]*?number=["']([^"']+)|<num>\s*(?:Number:)?\s*([^\s<]+)""", re.IGNORECASE)
_TITLE = re.compile(r"<(?:title|query)>\s*(?:Topic:)?([^<]*)", re.IGNORECASE)

_NUMBERED = re.compile(r"(\D*)0*(\d+)")


def read_topics(path: Path) -> dict[str, str]:
    """Each query in a topics file, by its id."""
    name = display_path(path)
    problems = Problems()
    topics: dict[str, str] = {}
    for line, record in _topic_records(path, problems):
        try:
            id, query = _parse_topic(record)
            if topics.setdefault(id, query) != query:
                raise DuplicateError(f"the id {id!r} is used for two queries; keep one")
        except InputError as error:
            problems.add(f"{name}:{line}", error)
    problems.raise_any()
    if not topics:
        raise MissingError(f"{name}: there are no queries; each line reads ID<tab>QUERY")
    return topics


def judged_topics(
    topics: Mapping[str, str], qrels: Mapping[str, dict[str, int]], topics_file: Path, qrels_file: Path
) -> Records:
    """A record for each topic that has a relevant judgment."""
    queries = dict(topics)
    for id, query in topics.items():
        # Early TREC topics are numbered 051 and judged as 51.
        if id.isdecimal() and id.lstrip("0") not in topics:
            queries[id.lstrip("0")] = query
    unjudged = [id for id in topics if id not in qrels and id.lstrip("0") not in qrels]
    renumbered = _match_by_number([id for id in qrels if id not in queries], unjudged)
    for id, topic in renumbered.items():
        queries[id] = topics[topic]
    unknown = [id for id in qrels if id not in queries]
    if unknown:
        raise UnknownNameError(
            f"{display_path(qrels_file)} judges {first_few(unknown)}, which {display_path(topics_file)} lacks "
            f"(it has {first_few(topics)}); give the topics the same ids in both"
        )
    if renumbered:
        pairs = first_few(f"{topic} is {id}" for id, topic in renumbered.items())
        message = f"matched {count(len(renumbered), 'topic')} to {display_path(qrels_file)} by number: {pairs}"
        warnings.warn(message, InputWarning, stacklevel=1)

    records = []
    left_out = []
    for id, grades in qrels.items():
        if max(grades.values()) >= 1:
            records.append({"id": id, "query": queries[id], "gold": grades})
        else:
            left_out.append(id)
    if left_out:
        message = f"left out {count(len(left_out), 'query')} with no relevant judgment: {first_few(left_out)}"
        warnings.warn(message, InputWarning, stacklevel=1)
    return enumerate(records, 1)


def _topic_records(path: Path, problems: Problems) -> Records:
    if kind_of(path) == "parquet":
        return enumerate(parquet_rows(path), 1)
    text = read_text(path)
    if looks_like_json(text):
        return json_records(text, display_path(path), problems)
    if _TOPIC.search(text):
        return _tagged_topics(text)
    return _line_topics(text, display_path(path))


def _parse_topic(record: object) -> tuple[str, str]:
    fields = Fields(record)
    id = fields.take(*_ID_KEYS)
    query = fields.take("text", *QUERY_KEYS)
    if id is None or query is None:
        raise MissingError("a topic needs an id and a query: ID<tab>QUERY, <num> and <title>, or _id and text")
    return as_id(id, "the id"), as_text(query, "the query")


def _tagged_topics(text: str) -> Records:
    starts = [match.start() for match in _TOPIC.finditer(text)]
    for start, end in pairwise([*starts, len(text)]):
        topic = text[start:end]
        record = {}
        if number := _NUMBER.search(topic):
            record["id"] = number[1] or number[2]
        if title := _TITLE.search(topic):
            record["text"] = html.unescape(" ".join(title[1].split()))
        yield line_at(text, start), record


def _line_topics(text: str, name: str) -> Records:
    """The topics of a text that has an id and a query a line."""
    separator = _find_separator(text)
    rows: Iterable[Row]
    if separator == " ":
        rows = _split_lines(text, None, 1)
    elif separator == "\t" and not text.lstrip().startswith('"'):
        # Only a file that quotes its ids is known to quote at all; a query may itself begin with a quotation mark.
        rows = _split_lines(text, "\t")
    else:
        rows = csv_rows(text, name, separator)
    for line, cells in rows:
        with at(f"{name}:{line}"):
            id = check_intact(cells[0].strip())
        is_header = key_of(id) in _ID_KEYS
        if not is_header and not id.startswith("#"):
            yield line, {"id": id, "text": separator.join(cells[1:]).strip()}


def _find_separator(text: str) -> str:
    """A tab, or else whatever follows the first line's id."""
    after_first_id = re.search(r"(?m)^[^#\s,;][^\s,;]*([,; ])", text)
    if "\t" in text or after_first_id is None:
        return "\t"
    return after_first_id[1]


def _split_lines(text: str, separator: str | None, max_splits: int = -1) -> Iterator[Row]:
    for line, content in enumerate(text.split("\n"), 1):
        if content.strip():
            yield line, content.split(separator, max_splits)


def _match_by_number(judged: Sequence[str], topics: Sequence[str]) -> dict[str, str]:
    """The topic that each judged id means, where only one has its number: tracks number PT001 and judge it as 1."""
    topics_by_number = _by_number(topics)
    matched = {}
    for number, ids in _by_number(judged).items():
        candidates = topics_by_number.get(number, [])
        if len(ids) != 1 or len(candidates) != 1:
            continue
        prefix, id = ids[0]
        topic_prefix, topic = candidates[0]
        # A1 and B1 are of two sets.
        if not prefix or not topic_prefix or prefix == topic_prefix:
            matched[id] = topic
    return matched


def _by_number(ids: Sequence[str]) -> dict[str, list[tuple[str, str]]]:
    """The ids that end in each number, with what comes before it."""
    found: dict[str, list[tuple[str, str]]] = {}
    for id in ids:
        match = _NUMBERED.fullmatch(id)
        if match:
            found.setdefault(match[2], []).append((match[1].casefold(), id))
    return found
