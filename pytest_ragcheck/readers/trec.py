"""TREC runs and relevance judgments (with BEIR's three-column form of the latter)."""

import math
import operator
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from ..errors import InputError, Problems
from ..files import display_path
from ..text.wording import clip, first_few
from .decoding import lines_of, read_text, text_blocks
from .rankings import PackedRankings, Ranking
from .tables import Row, csv_records, find_header, plain_number
from .trec_ids import columns_of, read_exceptions, run_lines
from .trec_ids import token as token
from .values import Fields, as_whole

# In a smaller run, importing pyarrow costs more than it saves.
ARROW_FROM = 2**23

_QRELS_COLUMNS = (("query_id", "qid"), ("corpus_id", "doc_id", "docno"), ("score", "relevance", "grade", "label"))
_FIRST_ROW = re.compile(r"^[^\S\n]*[^#\s].*", re.MULTILINE)
_SPACE_IN_CELL = re.compile(r" (?<=\S ) *\S")


@dataclass(frozen=True)
class RunFile:
    """A run's rankings, and what its tags say of their spelling. Each mapping is by the query's column."""

    rankings: Mapping[str, Ranking]
    tags: dict[str, str]
    exceptions: dict[str, tuple[str, dict[str, str]]]

    def top(self, query: str, depth: int) -> Ranking:
        """The query's first hits."""
        if isinstance(self.rankings, PackedRankings):
            return self.rankings.top(query, depth)
        ids, scores = self.rankings[query]
        return Ranking(ids[:depth], scores[:depth])


def read_run(path: Path) -> Mapping[str, Ranking]:
    """Each query's hits as trec_eval orders them: by score, then by id, both descending."""
    return read_run_file(path).rankings


def read_run_file(path: Path) -> RunFile:
    """A TREC run, or one of QUERY DOC RANK lines as MS MARCO has them."""
    name = display_path(path)
    if path.is_file() and path.stat().st_size >= ARROW_FROM:
        regular = _read_with_arrow(lambda: text_blocks(path))
        text = "" if regular else read_text(path)
    else:
        # An archive may be large once it is unpacked, and a pipe can be read only once.
        blocks = list(text_blocks(path))
        regular = _read_with_arrow(lambda: blocks) if sum(map(len, blocks)) >= ARROW_FROM else None
        text = "" if regular else "".join(blocks)
        blocks.clear()
    if regular is not None:
        return RunFile(*regular, exceptions={})
    problems = Problems()
    first_row = _FIRST_ROW.search(text)
    tags: dict[str, str] = {}
    if first_row and len(_rank_cells(first_row[0])) == 3:
        run = _read_ranks(text, name, problems)
    else:
        run, tags = _read_scores(text, name, problems)
    problems.raise_any()
    if not run:
        raise InputError(f"{name}: the run is empty; each line reads QUERY Q0 DOC RANK SCORE TAG")
    rankings = {query: _ordered(ranking) for query, ranking in run.items()}
    return RunFile(rankings, tags, read_exceptions(text))


def _read_with_arrow(blocks: Callable[[], Iterable[str]]) -> tuple[PackedRankings, dict[str, str]] | None:
    """The rankings and tags of a regular run, if pyarrow is installed."""
    try:
        from .trec_arrow import read_regular_run
    except ImportError:
        return None
    return read_regular_run(blocks)


def _read_scores(text: str, name: str, problems: Problems) -> tuple[dict[str, Ranking], dict[str, str]]:
    split: Callable[[str], list[str]] = str.split
    if "\t" in text and " " in text and _SPACE_IN_CELL.search(text):
        split = _score_cells
    run: dict[str, Ranking] = {}
    tags = {}
    current_query = ""
    ids: list[str] = []
    scores: list[float] = []
    # Runs reach millions of lines, so this loop does no more for each than it must.
    for line, content in enumerate(lines_of(text), 1):
        try:
            query, _, id, rank, score, tag = split(content)
        except ValueError:
            padded = split(content) + [""] * 6
            query, _, id, rank, score, tag = padded[:6]
        if query != current_query or not ids:
            if not query or query[0] == "#":
                continue
            current_query = query
            ids, scores = run.setdefault(query, Ranking([], []))
            tags[query] = tag
        try:
            # The rank is never used, but one that is no number shows that the columns are out of place.
            if not rank.isdigit():
                float(rank)
            scores.append(float(score))
            ids.append(id)
        except ValueError:
            found = f"found {clip(content, 60)!r}; where an id holds a space, put tabs between the columns"
            problems.add(f"{name}:{line}", f"expected QUERY Q0 DOC RANK SCORE TAG, {found}")
    return run, tags


def _score_cells(content: str) -> list[str]:
    """An id may hold spaces, so tabs decide where there are enough of them."""
    cells = _tab_cells(content)
    if len(cells) >= 5 and " " not in cells[1] and not cells[0].endswith(" Q0") and " " not in cells[3] + cells[4]:
        return cells
    return content.split()


def _tab_cells(content: str) -> list[str]:
    cells = []
    for cell in content.split("\t"):
        cell = cell.strip()
        if cell:
            cells.append(_unquoted(cell))
    return cells


def _rank_cells(content: str) -> list[str]:
    cells = content.split()
    if (len(cells) == 3 and '"' not in content) or content.count("\t") < 2:
        return cells
    by_tabs = _tab_cells(content)
    is_trec_line = len(cells) in (5, 6) and cells[1] in ("Q0", "0")
    if len(by_tabs) == 3 and not is_trec_line:
        return by_tabs
    return cells


def _read_ranks(text: str, name: str, problems: Problems) -> dict[str, Ranking]:
    """The last of three columns could also be a score or a grade, so it is a rank only if it counts up from the top."""
    remedy = "if that column is a score, write QUERY Q0 DOC RANK SCORE TAG"
    run: dict[str, Ranking] = {}
    first_lines = {}
    for line, content in enumerate(lines_of(text), 1):
        cells = _rank_cells(content)
        if not cells or cells[0][0] == "#":
            continue
        rank = cells[-1]
        if not rank.isdecimal():
            rank = plain_number(rank)
        if len(cells) == 3 and rank.isdecimal():
            query, id, _ = cells
            if query not in run:
                run[query] = Ranking([], [])
                first_lines[query] = line
            run[query].ids.append(id)
            run[query].scores.append(-float(rank))
        elif run or cells[-1].lower() != "rank":
            problems.add(f"{name}:{line}", f"expected QUERY DOC RANK, found {clip(content, 60)!r}; {remedy}")
    problems.raise_any()
    for query, (_, scores) in run.items():
        counts_down = len(scores) > 1 and all(map(operator.lt, scores, scores[1:]))
        if counts_down or max(scores) < -1 or len(set(scores)) < len(scores):
            ranks = first_few((f"{-score:.0f}" for score in scores), 5)
            found = f"the ranks of {clip(query, 40)} are {ranks}, and QUERY DOC RANK lines count up from 1"
            problems.add(f"{name}:{first_lines[query]}", f"{found}; {remedy}")
    return run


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
        lines += run_lines(case_id, queries[case_id], ids, (gold_ids or {}).get(case_id, ()))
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
            grade = as_whole(plain_number(columns[-1]), "the grade")
            grades = qrels.setdefault(query, {})
            if grades.setdefault(doc, grade) != grade:
                raise InputError(f"{clip(doc)} already has the grade {grades[doc]} for {clip(query)}; keep one")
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
    queries = columns_of(qrels)
    lines = []
    for query, grades in qrels.items():
        docs = columns_of(grades)
        for doc, grade in grades.items():
            lines.append(f"{queries[query]} 0 {docs[doc]} {grade}\n")
    return "".join(lines)
