"""Ids as the columns of a TREC file, which cannot hold spaces or the same document twice.

An id keeps its own spelling wherever a column can hold it, so that the file still matches other people's qrels. That
leaves a%20b ambiguous, and the tag of each line of our own runs says how to read it.
"""

import re
from collections.abc import Iterable, Sequence
from urllib.parse import quote, unquote

# No column looks escaped. The first release also gave this tag to those that do, so a reader has to guess.
PLAIN_TAG = "ragcheck"
# Escapes stand for their characters, and stand-ins for repeats. A line that is an exception adds :CASE:ID to its tag.
ESCAPED_TAG = "ragcheck-escaped"
# Each column is its id, whatever it looks like.
VERBATIM_TAG = "ragcheck-verbatim"

_UNSAFE = re.compile(r"\s|^#|[\x00-\x1f\x7f-\x9f]")
_ESCAPE = re.compile(r"^%23|%[01][0-9A-F]|%20|%7F|%C2%[89A][0-9A-F]|%E[123]%[89][0-9A-F]%[89A][0-9A-F]")
_STAND_IN = re.compile(r"~repeat\d+\Z")
_EXCEPTION = re.compile(rf"\s{ESCAPED_TAG}:([^\s:]+):(\S+)")


def token(id: str) -> str:
    """An id as one column: TREC files cannot hold spaces, and a leading # would make a comment."""
    return _UNSAFE.sub(lambda match: quote(match[0]), id)


def unescaped(column: str) -> str:
    """The id that `token` makes this column of, if the id had nothing that looks like an escape."""
    id = column.replace("%20", " ")
    if "%" not in id:
        return id
    return _ESCAPE.sub(_character, id)


def _character(escape: re.Match[str]) -> str:
    character = unquote(escape[0])
    if _UNSAFE.match(character):
        return character
    return escape[0]


def columns_of(ids: Iterable[str]) -> dict[str, str]:
    """A column for each id, no two the same. Their order makes no difference."""
    columns: dict[str, str] = {}
    _add_columns(columns, ids)
    return columns


def _add_columns(columns: dict[str, str], ids: Iterable[str]) -> None:
    """Of "a b" and "a%20b", the one that comes second gets a column of its own."""
    taken = set(columns.values())
    wanted = []
    for id in set(ids).difference(columns):
        column = token(id)
        wanted.append((column != id, id, column))
    for _, id, column in sorted(wanted):
        columns[id] = _claim(column, taken)


def _claim(column: str, taken: set[str]) -> str:
    while column in taken:
        column += "~"
    taken.add(column)
    return column


def run_lines(case_id: str, query: str, ids: Sequence[str], gold_ids: Iterable[str]) -> list[str]:
    """One case's lines under its column, `query`. Gold keeps the columns that it has in exported qrels."""
    own = columns_of(gold_ids)
    _add_columns(own, ids)
    taken = set(own.values())
    seen = set()
    columns = []
    for rank, id in enumerate(ids, 1):
        if id in seen:
            # trec_eval refuses a repeated document; a stand-in uses the slot and earns nothing, as the repeat did.
            columns.append(_claim(f"{own[id]}~repeat{rank}", taken))
        else:
            columns.append(own[id])
        seen.add(id)
    lines = []
    for rank, (column, tag) in enumerate(zip(columns, _tags(case_id, query, ids, columns), strict=True), 1):
        lines.append(f"{query} Q0 {column} {rank} {len(ids) - rank + 1} {tag}\n")
    return lines


def _tags(case_id: str, query: str, ids: Sequence[str], columns: list[str]) -> list[str]:
    read_back = [read_escaped(column) for column in columns]
    query_reads_back = unescaped(query) == case_id
    if query == case_id and columns == list(ids):
        if query_reads_back and read_back == columns:
            return [PLAIN_TAG] * len(ids)
        return [VERBATIM_TAG] * len(ids)
    tags = []
    for id, read in zip(ids, read_back, strict=True):
        if read == id and query_reads_back:
            tags.append(ESCAPED_TAG)
        else:
            tags.append(f"{ESCAPED_TAG}:{quote(case_id, safe='')}:{quote(id, safe='/')}")
    return tags


def read_escaped(column: str) -> str:
    """The id of a column under ESCAPED_TAG."""
    if "~repeat" in column:
        column = _STAND_IN.sub("", column)
    return unescaped(column)


def read_spaced(columns: Sequence[str]) -> list[str] | None:
    """The ids of columns that escape nothing but spaces, all at once for speed; None for any others."""
    together = "\n".join(columns).replace("%20", " ")
    if "%" in together or "~repeat" in together:
        return None
    return together.split("\n")


def read_exceptions(text: str) -> dict[str, tuple[str, dict[str, str]]]:
    """What the tags of a run spell out: for a query's column, its case's id and the ids of some of its columns."""
    exceptions: dict[str, tuple[str, dict[str, str]]] = {}
    if f"{ESCAPED_TAG}:" not in text:
        return exceptions
    for match in _EXCEPTION.finditer(text):
        cells = text[text.rfind("\n", 0, match.end()) + 1 : match.start()].split()
        if len(cells) == 5:
            _, ids = exceptions.setdefault(cells[0], (unquote(match[1]), {}))
            ids[cells[2]] = unquote(match[2])
    return exceptions
