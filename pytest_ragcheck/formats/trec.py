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
from .tables import csv_records, find_header
from .values import Fields, as_whole

_QRELS_COLUMNS = (("query_id", "qid"), ("corpus_id", "doc_id", "docno"), ("score", "relevance", "grade", "label"))


class Ranking(NamedTuple):
    ids: list[str]
    scores: list[float]


def token(id: str) -> str:
    """An id as one column: TREC files cannot hold spaces, and a leading # would make a comment."""
    return re.sub(r"\s|^#|[\x00-\x1f\x7f-\x9f]", lambda match: quote(match[0]), id)


def read_run(path: Path) -> dict[str, Ranking]:
    """Each query's hits as trec_eval orders them: by score, then by id, both descending."""
    name, problems = display_path(path), Problems()
    run: dict[str, Ranking] = {}
    # Runs reach millions of lines, so this loop does no more for each than it must.
    current, ids, scores = "#", list[str](), list[float]()
    for line, content in enumerate(lines_of(read_text(path)), 1):
        try:
            query, _, id, rank, score, _ = content.split()
        except ValueError:
            query, _, id, rank, score = [*content.split(), "", "", "", "", ""][:5]
        if query != current or not ids:
            if not query or query[0] == "#":
                continue
            current, (ids, scores) = query, run.setdefault(query, Ranking([], []))
        try:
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
    if all(map(operator.gt, scores, scores[1:])):
        return ranking
    pairs = sorted(zip(scores, ids, strict=True), reverse=True)
    if math.isnan(sum(scores)):
        # NaN has no place in an order. In front it cannot fall past k, where it would go unreported.
        pairs.sort(key=lambda pair: (math.isnan(pair[0]), *pair), reverse=True)
    return Ranking([id for _, id in pairs], [score for score, _ in pairs])


def format_run(rankings: Iterable[tuple[str, Sequence[str]]]) -> str:
    """Scores count down with the rank, so that any reader finds this order, whatever ties the retriever had."""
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
    name, problems = display_path(path), Problems()
    qrels: dict[str, dict[str, int]] = {}
    for number, (line, columns) in enumerate(_qrels_rows(read_text(path), name, problems)):
        try:
            if len(columns) not in (3, 4):
                raise InputError(f"expected QUERY 0 DOC GRADE or QUERY DOC GRADE, found {len(columns)} columns")
            if number == 0 and not re.search(r"\d", "".join(columns)):
                continue
            query, doc, grade = columns[0], columns[-2], as_whole(columns[-1], "the grade")
            if qrels.setdefault(query, {}).setdefault(doc, grade) != grade:
                raise InputError(f"{doc} already has the grade {qrels[query][doc]} for {query}; keep one")
        except InputError as error:
            problems.add(f"{name}:{line}", error)
    problems.raise_any()
    if not qrels:
        raise InputError(f"{name}: there are no judgments; each line reads QUERY 0 DOC GRADE")
    return qrels


def _qrels_rows(text: str, name: str, problems: Problems) -> Iterator[tuple[int, list[str]]]:
    if find_header(text, _QRELS_COLUMNS):
        for line, record in csv_records(text, name, _QRELS_COLUMNS, problems):
            fields = Fields(record)
            cells = [cell for names in _QRELS_COLUMNS if (cell := fields.take(*names))]
            if len(record) > 1 or not next(iter(record.values()), "").startswith("#"):
                yield line, cells
        return
    for line, content in enumerate(text.split("\n"), 1):
        if (content := content.strip()) and not content.startswith("#"):
            # BEIR's ids may hold spaces, so tabs decide where there are enough of them.
            columns = content.split("\t") if content.count("\t") >= 2 else content.split()
            yield line, [_unquoted(column.strip()) for column in columns if column.strip()]


def _unquoted(cell: str) -> str:
    return cell[1:-1].replace('""', '"') if len(cell) > 2 and cell[0] == cell[-1] == '"' else cell


def format_qrels(qrels: Mapping[str, Mapping[str, int]]) -> str:
    return "".join(f"{token(query)} 0 {token(doc)} {grade}\n" for query in qrels for doc, grade in qrels[query].items())
