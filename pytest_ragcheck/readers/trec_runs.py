"""A stored run: TREC's QUERY Q0 DOC RANK SCORE TAG lines, or QUERY DOC RANK lines as MS MARCO has them.

Runs reach millions of lines. So numpy splits each block that needs no more than that, a query's ids are kept as one
text, and its hits are put in order only when they are asked for.
"""

import math
import operator
import re
from array import array
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from itertools import chain, pairwise
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..core.errors import FormatError, MissingError, Problems
from ..core.files import display_path
from ..core.wording import clip, first_few
from .decoding import text_blocks
from .tables import plain_number
from .trec import ESCAPED_TAG, spelt_out, split_lines, tab_cells, unquoted

# The rank is never used, but one that is no number shows that the columns are out of place.
_ROW = np.dtype([("query", object), ("id", object), ("rank", float), ("score", float), ("tag", object)])
_COLUMNS = (0, 2, 3, 4, -1)
_FIRST_ROW = re.compile(r"^[^\S\n]*[^#\s].*", re.MULTILINE)
_SPACE_IN_CELL = re.compile(r"[^\S\t\n](?<=\S.)[^\S\t\n]*\S")
# To search for more ids than this takes longer than to order a query's hits.
_FEW_IDS = 10

_Table = NDArray[Any]
# Whole lines, and the number of the first.
_Block = tuple[int, str]


class Ranking(NamedTuple):
    """One query's hits as trec_eval orders them: by score, then by id, both descending."""

    ids: list[str]
    scores: list[float]


class QueryHits:
    """One query's lines of a run, with no Python object for a hit until it is asked for."""

    __slots__ = ("_ids", "_scores", "tag")

    def __init__(self, tag: str) -> None:
        self.tag = tag
        # Each id is between two line ends. Both are in the file's order.
        self._ids = bytearray(b"\n")
        self._scores = array("d")

    def extend(self, ids: list[str], scores: "array[float]") -> None:
        """Add hits, in any order."""
        self._ids += "\n".join(ids).encode() + b"\n"
        self._scores += scores

    def top(self, depth: int) -> Ranking:
        """The first hits. One whose score is NaN is in front, so that it cannot fall past k and go unreported."""
        ids = self._ids.decode().split("\n")[1:-1]
        scores = np.frombuffer(self._scores)
        lowest = np.sort(scores)[-depth:][0]
        near_top = np.flatnonzero(~(scores < lowest)).tolist()
        hits = sorted([(math.isnan(self._scores[row]), self._scores[row], ids[row]) for row in near_top], reverse=True)
        del hits[depth:]
        return Ranking([id for _, _, id in hits], [score for _, score, _ in hits])

    def places(self, depth: int, wanted: Collection[str]) -> list[str] | None:
        """The first ids with all but the `wanted` left empty, if scores alone place those. That is far quicker."""
        scores = np.frombuffer(self._scores)
        if len(wanted) > _FEW_IDS or math.isnan(scores.max()):
            return None
        ids = [""] * min(depth, len(scores))
        for id in wanted:
            line = f"\n{id}\n".encode(errors="surrogatepass")
            offset = self._ids.find(line)
            if offset < 0 or "\n" in id:
                continue
            score = scores[self._ids.count(b"\n", 0, offset)]
            if np.count_nonzero(scores == score) > 1 or self._ids.find(line, offset + 1) >= 0:
                return None
            ahead = np.count_nonzero(scores > score)
            if ahead < depth:
                ids[ahead] = id
        return ids


@dataclass(frozen=True)
class RunFile:
    """A run. Each mapping is by the query as the file spells it."""

    queries: dict[str, QueryHits] = field(default_factory=dict)
    # What the tags spell out: the id of the query's case, and the ids of some of its hits.
    exceptions: dict[str, tuple[str, dict[str, str]]] = field(default_factory=dict)

    def add(self, query: str, ids: list[str], scores: "array[float]", tags: Sequence[str]) -> None:
        """Add some of a query's lines. The others need not be next to them."""
        if query not in self.queries:
            self.queries[query] = QueryHits(tags[0].partition(":")[0])
        self.queries[query].extend(ids, scores)
        if tags[0].startswith(ESCAPED_TAG):
            for column, stated in zip(ids, map(spelt_out, tags), strict=True):
                if stated:
                    case_id, id = stated
                    self.exceptions.setdefault(query, (case_id, {}))[1][column] = id


def read_run(path: Path) -> RunFile:
    """The run in a file. Its first row says which of the two forms it has."""
    name = display_path(path)
    problems = Problems()
    run = RunFile()
    blocks = text_blocks(path)
    for line, text in blocks:
        if first_row := _FIRST_ROW.search(text):
            read = _read_ranks if len(_rank_cells(first_row[0])) == 3 else _read_scores
            run = read(chain([(line, text)], blocks), name, problems)
            break
    problems.raise_any()
    if not run.queries:
        raise MissingError(f"{name}: the run is empty; each line reads QUERY Q0 DOC RANK SCORE TAG")
    return run


def _read_scores(blocks: Iterable[_Block], name: str, problems: Problems) -> RunFile:
    run = RunFile()
    for first_line, text in blocks:
        table = _parsed(text)
        if table is None:
            table = _parsed_by_line(text, first_line, name, problems)
        queries, ids, tags = table["query"], table["id"].tolist(), table["tag"].tolist()
        scores = array("d", table["score"].tobytes())
        changes = np.flatnonzero(queries[1:] != queries[:-1]) + 1
        for start, end in pairwise([0, *changes.tolist(), len(table)] if ids else []):
            run.add(queries[start], ids[start:end], scores[start:end], tags[start:end])
    return run


def _parsed(text: str) -> _Table | None:
    """The rows of a block, by numpy. None if it has a comment, an error, or a cell that only tabs set apart."""
    if not _FIRST_ROW.search(text) or _needs_tabs(text):
        return None
    try:
        table: _Table = np.loadtxt(text.split("\n"), _ROW, comments=None, usecols=_COLUMNS, ndmin=1)
    except ValueError:
        return None
    if "#" in text and any(query[0] == "#" for query in set(table["query"])):
        return None
    return table


def _parsed_by_line(text: str, first_line: int, name: str, problems: Problems) -> _Table:
    rows = []
    for line, content, cells in split_lines(text, _score_cells, first_line):
        try:
            rows.append((cells[0], cells[2], float(cells[3]), float(cells[4]), cells[-1]))
        except (IndexError, ValueError):
            remedy = "where an id holds a space, put tabs between the columns"
            if content.lstrip().startswith("{"):
                remedy = "the name of a JSONL run must end in .jsonl"
            found = f"found {clip(content, 60)!r}; {remedy}"
            problems.add(f"{name}:{line}", FormatError(f"expected QUERY Q0 DOC RANK SCORE TAG, {found}"))
    return np.array(rows, _ROW)


def _needs_tabs(text: str) -> bool:
    """Whether splitting at tabs might give other cells than splitting at any space."""
    if "\t" not in text:
        return False
    # The pattern is slow, and most files have no space that it could find.
    may_have_spaces = not text.isascii() or any(space in text for space in " \v\f\x1c\x1d\x1e\x1f")
    return '"' in text or (may_have_spaces and _SPACE_IN_CELL.search(text) is not None)


def _tab_cells(content: str) -> list[str]:
    cells = tab_cells(content)
    return unquoted(cells) if '"' in content else cells


def _score_cells(content: str) -> list[str]:
    """The cells of a line with a score. An id may contain spaces, so tabs decide where there are enough of them."""
    cells = _tab_cells(content)
    if len(cells) >= 5 and " " not in cells[1] and not cells[0].endswith(" Q0") and " " not in cells[3] + cells[4]:
        return cells
    return content.split()


def _rank_cells(content: str) -> list[str]:
    cells = content.split()
    if (len(cells) == 3 and '"' not in content) or content.count("\t") < 2:
        return cells
    by_tabs = _tab_cells(content)
    is_trec_line = len(cells) in (5, 6) and cells[1] in ("Q0", "0")
    if len(by_tabs) == 3 and not is_trec_line:
        return by_tabs
    return cells


def _read_ranks(blocks: Iterable[_Block], name: str, problems: Problems) -> RunFile:
    """A run of three columns. The last could also be a score or a grade, so it must count up from the top."""
    remedy = "if that column is a score, write QUERY Q0 DOC RANK SCORE TAG"
    found: dict[str, tuple[int, Ranking]] = {}
    for first_line, text in blocks:
        for line, content, cells in split_lines(text, _rank_cells, first_line):
            rank = plain_number(cells[-1])
            if len(cells) == 3 and rank.isdecimal():
                _, (ids, scores) = found.get(cells[0]) or found.setdefault(cells[0], (line, Ranking([], [])))
                ids.append(cells[1])
                scores.append(-float(rank))
            elif found or cells[-1].lower() != "rank":
                problem = f"expected QUERY DOC RANK, found {clip(content, 60)!r}"
                problems.add(f"{name}:{line}", FormatError(f"{problem}; {remedy}"))
    problems.raise_any()
    run = RunFile()
    for query, (line, (ids, scores)) in found.items():
        counts_down = len(scores) > 1 and all(map(operator.lt, scores, scores[1:]))
        if counts_down or max(scores) < -1 or len(set(scores)) < len(scores):
            ranks = first_few((f"{-score:.0f}" for score in scores), 5)
            problem = f"the ranks of {clip(query, 40)} are {ranks}, and QUERY DOC RANK lines count up from 1"
            problems.add(f"{name}:{line}", FormatError(f"{problem}; {remedy}"))
        run.add(query, ids, array("d", scores), [""])
    return run
