"""TREC runs and relevance judgments (with BEIR's three-column form of the latter)."""

import math
import operator
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote

from ..errors import InputError, Problems
from ..files import display_path
from ..text.wording import clip
from .decoding import lines_of, read_text
from .tables import Row, csv_records, find_header
from .values import Fields, as_whole

_QRELS_COLUMNS = (("query_id", "qid"), ("corpus_id", "doc_id", "docno"), ("score", "relevance", "grade", "label"))


class Ranking(NamedTuple):
    """One query's hits in a TREC run, as parallel lists."""

    ids: list[str]
    scores: list[float]


def token(id: str) -> str:
    """An id as one column: TREC files cannot hold spaces, and a leading # would make a comment."""
    return re.sub(r"\s|^#|[\x00-\x1f\x7f-\x9f]", lambda match: quote(match[0]), id)


def read_run(path: Path) -> dict[str, Ranking]:
    """Each query's hits as trec_eval orders them: by score, then by id, both descending."""
    name = display_path(path)
    problems = Problems()
    run: dict[str, Ranking] = {}
    current_query = ""
    ids: list[str] = []
    scores: list[float] = []
    # Runs reach millions of lines, so this loop does no more for each than it must.
    for line, content in enumerate(lines_of(read_text(path)), 1):
        try:
            query, _, id, rank, score, _ = content.split()
        except ValueError:
            padded = content.split() + [""] * 5
            query, _, id, rank, score = padded[:5]
        if query != current_query or not ids:
            if not query or query[0] == "#":
                continue
            current_query = query
            ids, scores = run.setdefault(query, Ranking([], []))
        try:
            # The rank is never used, but one that is no number shows that the columns are out of place.
            if not rank.isdigit():
                float(rank)
            scores.append(float(score))
            ids.append(id)
        except ValueError:
            problems.add(f"{name}:{line}", f"expected QUERY Q0 DOC RANK SCORE TAG, found {clip(content, 60)!r}")
    problems.raise_any()
    if not run:
        raise InputError(f"{name}: the run is empty; each line reads QUERY Q0 DOC RANK SCORE TAG")
    return {query: _ordered(ranking) for query, ranking in run.items()}


def _ordered(ranking: Ranking) -> Ranking:
    ids, scores = ranking
    strictly_falling = all(map(operator.gt, scores, scores[1:]))
    if strictly_falling:
        return ranking
    pairs = sorted(zip(scores, ids, strict=True), reverse=True)
    if math.isnan(sum(scores)):
        # NaN has no place in an order. In front it cannot fall past k, where it would go unreported.
        pairs.sort(key=lambda pair: (math.isnan(pair[0]), *pair), reverse=True)
    return Ranking([id for _, id in pairs], [score for score, _ in pairs])


def format_run(rankings: Iterable[tuple[str, Sequence[str]]]) -> str:
    """The text of a TREC run. Scores count down with the rank, so that no reader can reorder the retriever's ties."""
    lines = []
    for query, ids in rankings:
        seen: set[str] = set()
        for rank, id in enumerate(ids, 1):
            # trec_eval refuses a repeated document; a stand-in uses the slot and earns nothing, as the repeat did.
            name = f"{id}~repeat{rank}" if id in seen else id
            seen.add(id)
            lines.append(f"{token(query)} Q0 {token(name)} {rank} {len(ids) - rank + 1} ragcheck\n")
    return "".join(lines)


def read_qrels(path: Path) -> dict[str, dict[str, int]]:
    """The grades in a TREC or BEIR judgments file, by query and then by document."""
    name = display_path(path)
    problems = Problems()
    qrels: dict[str, dict[str, int]] = {}
    for index, (line, columns) in enumerate(_qrels_rows(read_text(path), name, problems)):
        try:
            if len(columns) not in (3, 4):
                raise InputError(f"expected QUERY 0 DOC GRADE or QUERY DOC GRADE, found {len(columns)} columns")
            is_header = index == 0 and not re.search(r"\d", "".join(columns))
            if is_header:
                continue
            query = columns[0]
            doc = columns[-2]
            grade = as_whole(columns[-1], "the grade")
            grades = qrels.setdefault(query, {})
            if grades.setdefault(doc, grade) != grade:
                raise InputError(f"{doc} already has the grade {grades[doc]} for {query}; keep one")
        except InputError as error:
            problems.add(f"{name}:{line}", error)
    problems.raise_any()
    if not qrels:
        raise InputError(f"{name}: there are no judgments; each line reads QUERY 0 DOC GRADE")
    return qrels


def _qrels_rows(text: str, name: str, problems: Problems) -> Iterator[Row]:
    if find_header(text, _QRELS_COLUMNS):
        return _rows_under_header(text, name, problems)
    return _rows_without_header(text)


def _rows_under_header(text: str, name: str, problems: Problems) -> Iterator[Row]:
    for line, record in csv_records(text, name, _QRELS_COLUMNS, problems):
        cells = list(record.values())
        if len(cells) == 1 and cells[0].startswith("#"):
            continue
        fields = Fields(record)
        columns = []
        for names in _QRELS_COLUMNS:
            cell = fields.take(*names)
            if cell:
                columns.append(cell)
        yield line, columns


def _rows_without_header(text: str) -> Iterator[Row]:
    for line, content in enumerate(text.split("\n"), 1):
        content = content.strip()
        if not content or content.startswith("#"):
            continue
        # BEIR's ids may hold spaces, so tabs decide where there are enough of them.
        separator = "\t" if content.count("\t") >= 2 else None
        columns = []
        for cell in content.split(separator):
            cell = cell.strip()
            if cell:
                columns.append(_unquoted(cell))
        yield line, columns


def _unquoted(cell: str) -> str:
    if len(cell) > 2 and cell[0] == cell[-1] == '"':
        return cell[1:-1].replace('""', '"')
    return cell


def format_qrels(qrels: Mapping[str, Mapping[str, int]]) -> str:
    """The text of a TREC judgments file."""
    lines = []
    for query, grades in qrels.items():
        for doc, grade in grades.items():
            lines.append(f"{token(query)} 0 {token(doc)} {grade}\n")
    return "".join(lines)
