"""TREC's files: their lines, judgments (also in BEIR's three-column form), and the runs that we write.

A column cannot contain spaces, nor a ranking the same document twice. An id keeps its own spelling wherever a column
allows it, so that the file still matches other people's qrels. That leaves a%20b ambiguous, and the tag of each line of
our own runs says how to read it. `trec_runs.py` reads runs.
"""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from urllib.parse import quote, unquote

from ..core.errors import ConflictError, FormatError, InputError, MissingError, Problems
from ..core.files import display_path
from ..core.wording import clip
from .decoding import read_text
from .tables import Row, csv_records, find_header, plain_number
from .values import Fields, as_whole

# No column looks escaped. The first release also gave this tag to those that do, so a reader has to guess.
PLAIN_TAG = "ragcheck"
# Escapes stand for their characters, and stand-ins for repeats. A line that is an exception adds :CASE:ID to its tag.
ESCAPED_TAG = "ragcheck-escaped"
# Each column is its id, whatever it looks like.
VERBATIM_TAG = "ragcheck-verbatim"

# A line's number, its text and its cells.
_Line = tuple[int, str, list[str]]

_UNSAFE = re.compile(r"\s|^#|[\x00-\x1f\x7f-\x9f]")
_ESCAPE = re.compile(r"^%23|%[01][0-9A-F]|%20|%7F|%C2%[89A][0-9A-F]|%E[123]%[89][0-9A-F]%[89A][0-9A-F]")
_STAND_IN = re.compile(r"~repeat\d+\Z")
_EXCEPTION = re.compile(rf"{ESCAPED_TAG}:([^:]+):(.+)")
_QRELS_COLUMNS = (("query_id", "qid"), ("corpus_id", "doc_id", "docno"), ("score", "relevance", "grade", "label"))


def read_qrels(path: Path) -> dict[str, dict[str, int]]:
    """The grades in a TREC or BEIR judgments file, by query and then by document."""
    name = display_path(path)
    problems = Problems()
    qrels: dict[str, dict[str, int]] = {}
    for index, (line, columns) in enumerate(_qrels_rows(read_text(path), name, problems)):
        try:
            if len(columns) not in (3, 4):
                raise FormatError(f"expected QUERY 0 DOC GRADE or QUERY DOC GRADE, found {len(columns)} columns")
            is_header = index == 0 and not re.search(r"\d", "".join(columns))
            if is_header:
                continue
            query, doc = columns[0], columns[-2]
            grade = as_whole(plain_number(columns[-1]), "the grade")
            grades = qrels.setdefault(query, {})
            if grades.setdefault(doc, grade) != grade:
                raise ConflictError(f"{clip(doc)} already has the grade {grades[doc]} for {clip(query)}; keep one")
        except InputError as error:
            problems.add(f"{name}:{line}", error)
    problems.raise_any()
    if not qrels:
        raise MissingError(f"{name}: there are no judgments; each line reads QUERY 0 DOC GRADE")
    return qrels


def split_lines(text: str, cells_of: Callable[[str], list[str]], first: int = 1) -> Iterator[_Line]:
    """The number, text and cells of each line of qrels or of a run that is neither blank nor a comment."""
    for line, content in enumerate(text.split("\n"), first):
        cells = cells_of(content)
        if cells and cells[0][0] != "#":
            yield line, content, cells


def tab_cells(content: str) -> list[str]:
    """The cells between a line's tabs that are not blank."""
    return [cell for cell in map(str.strip, content.split("\t")) if cell]


def unquoted(cells: list[str]) -> list[str]:
    """The cells without the quotes that a spreadsheet puts around some."""
    return [cell[1:-1].replace('""', '"') if cell[0] == cell[-1] == '"' and len(cell) > 2 else cell for cell in cells]


def format_qrels(qrels: Mapping[str, Mapping[str, int]]) -> str:
    """The text of a TREC judgments file."""
    queries = columns_of(qrels)
    lines = []
    for query, grades in qrels.items():
        docs = columns_of(grades)
        for doc, grade in grades.items():
            lines.append(f"{queries[query]} 0 {docs[doc]} {grade}\n")
    return "".join(lines)


def token(id: str) -> str:
    """An id as one column, which cannot contain spaces, and where a leading # would make a comment."""
    return _UNSAFE.sub(lambda match: quote(match[0]), id)


def unescaped(column: str) -> str:
    """The id that `token` makes this column of, if the id had nothing that looks like an escape."""
    id = column.replace("%20", " ")
    if "%" not in id:
        return id
    return _ESCAPE.sub(_character, id)


def columns_of(ids: Iterable[str]) -> dict[str, str]:
    """A column for each id, no two the same. Their order makes no difference."""
    columns: dict[str, str] = {}
    _add_columns(columns, ids)
    return columns


def format_run(
    rankings: Iterable[tuple[str, Sequence[str]]], gold_ids: Mapping[str, Iterable[str]] | None = None
) -> str:
    """The text of a TREC run. Scores count down with the rank, so that no reader can reorder the retriever's ties.

    Given each case's `gold_ids`, no other hit gets the column that one of them has in the qrels.
    """
    cases = list(rankings)
    queries = columns_of(id for id, _ in cases)
    lines = []
    for case_id, ids in cases:
        lines += _run_lines(case_id, queries[case_id], ids, (gold_ids or {}).get(case_id, ()))
    return "".join(lines)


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


def spelt_out(tag: str) -> tuple[str, str] | None:
    """The ids of the case and of the hit, if a line's tag spells them out."""
    match = _EXCEPTION.fullmatch(tag)
    if match is None:
        return None
    return unquote(match[1]), unquote(match[2])


def _qrels_rows(text: str, name: str, problems: Problems) -> Iterator[Row]:
    """The columns of each judgment. Under a header, they are found by their names."""
    header = find_header(text, _QRELS_COLUMNS)
    if header is None:
        yield from ((line, unquoted(cells)) for line, _, cells in split_lines(text, _qrels_cells))
        return
    for line, record in csv_records(text, name, header, problems):
        is_comment = len(record) == 1 and next(iter(record.values())).startswith("#")
        if not is_comment:
            fields = Fields(record)
            yield line, [cell for names in _QRELS_COLUMNS if (cell := fields.take(*names))]


def _qrels_cells(content: str) -> list[str]:
    """A judgment's cells. BEIR's ids may contain spaces, so tabs decide where there are enough of them."""
    return tab_cells(content) if content.strip().count("\t") >= 2 else content.split()


def _character(escape: re.Match[str]) -> str:
    character = unquote(escape[0])
    return character if _UNSAFE.match(character) else escape[0]


def _add_columns(columns: dict[str, str], ids: Iterable[str]) -> None:
    """Add a column for each new id. Of "a b" and "a%20b", the one that comes second gets a column of its own."""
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


def _run_lines(case_id: str, query: str, ids: Sequence[str], gold_ids: Iterable[str]) -> list[str]:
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
