"""A large, regular TREC run, parsed by pyarrow.

The reader in trec.py says what a file means. This one takes only text on which the two must agree: six columns on each
line, one space or one tab between them, and finite numbers. It leaves all else, and so every error, to that reader.

Values cross to and from Arrow as buffers: `pa.array`, `pa.scalar` and `to_numpy` import pandas if it is installed.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, pairwise
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
from numpy.typing import NDArray

from .rankings import PackedRankings
from .trec_ids import ESCAPED_TAG

# The base install does not ask for pyarrow, so whatever version is there may be older than our extras allow.
_OLDEST_ARROW = 16
# What str.split splits at and Arrow does not, and the byte order mark, which Arrow drops from the start of a block.
IRREGULAR = (
    "\x0b\x0c\x1c\x1d\x1e\x1f\x85\xa0\u1680\u2000\u2001\u2002\u2003\u2004\u2005\u2006\u2007\u2008\u2009\u200a"
    "\u2028\u2029\u202f\u205f\u3000\ufeff"
)
_COLUMNS = {
    "query": pa.dictionary(pa.int32(), pa.string()),
    "iteration": pa.string(),
    "id": pa.large_string(),
    # Arrow's integers may be hexadecimal, which float() refuses.
    "rank": pa.float64(),
    "score": pa.float64(),
    "tag": pa.string(),
}


class _IrregularRun(Exception):
    """The text may mean something else to the plain reader."""


class _ScatteredQuery(Exception):
    """A query has lines in two parts of the run, which must then be ordered as one."""


@dataclass(frozen=True)
class _Lines:
    """Lines of a run, as parallel arrays. A query is its number in the order of first appearance."""

    queries: NDArray[np.int32]
    ids: Any
    scores: NDArray[np.float64]


def read_regular_run(blocks: Callable[[], Iterable[str]]) -> tuple[PackedRankings, dict[str, str]] | None:
    """Each query's ranking and its tag; None if the run is not regular. `blocks` gives the text, perhaps twice."""
    if int(pa.__version__.partition(".")[0]) < _OLDEST_ARROW:
        return None
    try:
        try:
            return _read_parts(_cut_between_queries(_parsed_blocks(blocks())))
        except _ScatteredQuery:
            return _read_parts([chain.from_iterable(_parsed_blocks(blocks()))])
    except (_IrregularRun, pa.ArrowException):
        return None


def _cut_between_queries(blocks: Iterable[list[Any]]) -> Iterator[list[Any]]:
    """Parts of about a block each. To order and pack them one by one takes a fraction of the memory."""
    part: list[Any] = []
    for batches in blocks:
        part += batches
        if batches:
            last = batches[-1]
            cut = int(_starts(_to_numpy(last["query"].indices, np.int32))[-1])
            if cut:
                yield [*part[:-1], last.slice(0, cut)]
                part = [last.slice(cut)]
    yield part


def _read_parts(parts: Iterable[Iterable[Any]]) -> tuple[PackedRankings, dict[str, str]]:
    packed = {}
    tags: dict[str, str] = {}
    for batches in parts:
        lines, new_tags = _read_lines(batches)
        if not tags.keys().isdisjoint(new_tags):
            raise _ScatteredQuery
        tags.update(new_tags)
        lines = _with_ties_by_id(_by_query_and_score(lines))
        bounds = np.searchsorted(lines.queries, np.arange(len(new_tags) + 1, dtype=np.int32))
        for query, ids, (start, end) in zip(
            new_tags, _joined(lines.ids, bounds), pairwise(bounds.tolist()), strict=True
        ):
            packed[query] = (ids, lines.scores[start:end])
    return PackedRankings(packed), tags


def _read_lines(batches: Iterable[Any]) -> tuple[_Lines, dict[str, str]]:
    """The lines, and each query's tag in the order of the queries' numbers."""
    ids = []
    scores = []
    # A stretch is the lines of one query that follow each other in a batch. Most queries have one or two.
    stretch_queries = []
    stretch_tags = []
    stretch_lengths = []
    for batch in batches:
        ids.append(batch["id"])
        scores.append(_to_numpy(batch["score"], np.float64))
        queries = batch["query"]
        starts = _starts(_to_numpy(queries.indices, np.int32))
        stretch_queries.append(queries.dictionary.take(queries.indices.take(_to_arrow(starts))))
        stretch_tags.append(batch["tag"].take(_to_arrow(starts)))
        stretch_lengths.append(np.diff(starts, append=len(batch)))
    if not ids:
        raise _IrregularRun
    numbers, tags = _number_queries(pa.concat_arrays(stretch_queries), pa.concat_arrays(stretch_tags))
    queries = np.repeat(numbers, np.concatenate(stretch_lengths))
    return _Lines(queries, pa.concat_arrays(ids), np.concatenate(scores)), tags


def _number_queries(queries: Any, tags: Any) -> tuple[NDArray[np.int32], dict[str, str]]:
    """The number of each stretch's query, and each query's tag."""
    encoded = queries.dictionary_encode()
    codes = _to_numpy(encoded.indices, np.int32)
    starts = _starts(codes)
    # Arrow does not promise an order for its dictionary.
    _, first_starts = np.unique(codes[starts], return_index=True)
    by_appearance = np.argsort(first_starts)
    names = encoded.dictionary.take(_to_arrow(by_appearance)).to_pylist()
    if any(not name or name.startswith("#") for name in names):
        raise _IrregularRun
    numbers = np.argsort(by_appearance).astype(np.int32)[codes]
    # A query that comes back after another takes the tag of the line with which it does so.
    last_starts = np.zeros(len(names), dtype=np.int64)
    np.maximum.at(last_starts, numbers[starts], starts)
    return numbers, dict(zip(names, tags.take(_to_arrow(last_starts)).to_pylist(), strict=True))


def _starts(values: NDArray[np.int32]) -> NDArray[np.int64]:
    """The first index, and each whose value differs from the one before."""
    return np.concatenate([[0], np.flatnonzero(values[1:] != values[:-1]) + 1])


def _parsed_blocks(blocks: Iterable[str]) -> Iterator[list[Any]]:
    """The lines of each block, as record batches that are not empty."""
    separators: set[str] = set()
    for block in blocks:
        separators.update(separator for separator in " \t" if separator in block)
        if len(separators) != 1 or any(character in block for character in IRREGULAR):
            raise _IrregularRun
        # Such a tag spells out its line's id.
        if f"{ESCAPED_TAG}:" in block:
            raise _IrregularRun
        batches = [batch for batch in _parse(block, *separators).to_batches() if len(batch)]
        for batch in batches:
            _check_cells(batch)
        yield batches


def _parse(block: str, separator: str) -> Any:
    data = block.encode()
    # A thread of Arrow's that lets go of Python's memory can abort the process at its exit, so Arrow gets a copy.
    copy = pa.allocate_buffer(len(data))
    pa.FixedSizeBufferWriter(copy).write(data)
    return pyarrow.csv.read_csv(
        copy,
        pyarrow.csv.ReadOptions(column_names=list(_COLUMNS)),
        pyarrow.csv.ParseOptions(delimiter=separator, quote_char=False, escape_char=False, ignore_empty_lines=True),
        pyarrow.csv.ConvertOptions(column_types=_COLUMNS, null_values=[], check_utf8=False),
    )


def _check_cells(batch: Any) -> None:
    # To Arrow two separators in a row hold a cell, and to str.split they do not.
    for name in ("iteration", "id"):
        if pc.min(pc.binary_length(batch[name])).as_py() == 0:
            raise _IrregularRun
    # NaN has an order of its own, and Arrow takes spellings of it that float() refuses.
    for name in ("rank", "score"):
        if not np.isfinite(_to_numpy(batch[name], np.float64)).all():
            raise _IrregularRun


def _by_query_and_score(lines: _Lines) -> _Lines:
    queries, scores = lines.queries, lines.scores
    rises = (scores[1:] > scores[:-1]) & (queries[1:] == queries[:-1])
    if not rises.any() and not (queries[1:] < queries[:-1]).any():
        return lines
    order = np.lexsort((-scores, queries))
    return _Lines(queries[order], lines.ids.take(_to_arrow(order)), scores[order])


def _with_ties_by_id(lines: _Lines) -> _Lines:
    """Arrow orders text by its bytes, which for UTF-8 is Python's order. Both sorts are stable."""
    queries, scores = lines.queries, lines.scores
    ties_previous = np.zeros(len(scores) + 1, dtype=np.bool_)
    ties_previous[1:-1] = (scores[1:] == scores[:-1]) & (queries[1:] == queries[:-1])
    tied = np.flatnonzero(ties_previous[:-1] | ties_previous[1:])
    if not len(tied):
        return lines
    ties = np.cumsum(~ties_previous[tied], dtype=np.int64)
    table = pa.Table.from_arrays([_to_arrow(ties), lines.ids.take(_to_arrow(tied))], names=["tie", "id"])
    by_id = pc.sort_indices(table, sort_keys=[("tie", "ascending"), ("id", "descending")])
    order = np.arange(len(scores))
    order[tied] = tied[_to_numpy(by_id, np.uint64)]
    # The scores move too, since 0.0 ties with -0.0.
    scores[tied] = scores[order[tied]]
    return _Lines(queries, lines.ids.take(_to_arrow(order)), scores)


def _joined(ids: Any, bounds: NDArray[np.int64]) -> list[str]:
    """The ids from each bound to the next, one on a line."""
    offsets = pa.py_buffer(np.array([0, 1], dtype=np.int64))
    newline = pa.Array.from_buffers(pa.large_string(), 1, [None, offsets, pa.py_buffer(b"\n")])[0]
    return list(pc.binary_join(pa.LargeListArray.from_arrays(_to_arrow(bounds), ids), newline).to_pylist())


def _to_numpy(array: Any, kind: type[np.generic]) -> NDArray[Any]:
    """A view of an array of numbers that has no nulls."""
    return np.frombuffer(array.buffers()[1], kind, len(array), array.offset * np.dtype(kind).itemsize)


def _to_arrow(numbers: NDArray[np.int64]) -> Any:
    data = np.ascontiguousarray(numbers, dtype=np.int64)
    return pa.Array.from_buffers(pa.int64(), len(data), [None, pa.py_buffer(data)])
