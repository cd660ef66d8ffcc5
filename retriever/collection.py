"""One collection: a LanceDB database with one table, a vector column and a full-text index.

Its searches are exact, and ties go by id, so that a ranking does not depend on the order of rows or on the batch.
"""

from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from pytest_ragcheck import Passage
from pytest_ragcheck.toolkit import ConflictError, StoredFileError, fold_text

from .embedding import COSINE
from .models import Vectors
from .ranking import ScoredIds, ranked

# These similarities are dot products, since under the cosine vectors are kept at unit length.
_PRODUCTS = (COSINE, "dot")
# These are distances with a minus sign. Each has the order of its norm.
_DISTANCES = {"euclidean": 2, "manhattan": 1}

_IN_LANCEDB = {COSINE: "cosine", "dot": "dot", "euclidean": "l2"}
# Bounds the memory that rows take in float64.
_ROW_BLOCK = 4096

_TABLE = "passages"

_FIELDS = ("id", "text", "title", "doc")
# The column that the full-text index covers. LanceDB finds nothing in NFD text, so it is folded first.
_TEXT_COLUMN = "folded"
# More than a float32 matrix product of unit vectors can be off by.
_ROUNDING = 1e-5
_QUERY_BLOCK = 64


def similarities(name: str, vectors: Vectors, query: Vectors) -> list[float]:
    """Each row's similarity to the query, higher being closer.

    Rows are summed one by one: a matrix product rounds by position and batch size, which would break ties at random.
    """
    exact_query = query.astype(np.float64)
    scores: list[float] = []
    for start in range(0, len(vectors), _ROW_BLOCK):
        rows = vectors[start : start + _ROW_BLOCK]
        if name in _PRODUCTS:
            block = (rows * exact_query).sum(axis=1)
        else:
            block = -np.linalg.norm(rows - exact_query, ord=_DISTANCES[name], axis=1)
        scores.extend(block.tolist())
    return scores


def lancedb_distance(name: str) -> str:
    """What LanceDB calls this similarity, or InputError if it has none like it."""
    if name not in _IN_LANCEDB:
        raise ConflictError(f"fusion=native cannot use the embedder's {name} similarity; set fusion to minmax or rrf")
    return _IN_LANCEDB[name]


def write_collection(path: Path, passages: Sequence[Passage], vectors: Vectors | None) -> None:
    """Create a database at `path` with these passages, their vectors if any, and a full-text index."""
    import lancedb
    import pyarrow as pa

    columns = {}
    for name in _FIELDS:
        values = [getattr(passage, name) for passage in passages]
        columns[name] = pa.array(values, pa.large_string())
    columns["page"] = pa.array([passage.page for passage in passages], pa.int64())
    folded = [fold_text(passage.content) for passage in passages]
    columns[_TEXT_COLUMN] = pa.array(folded, pa.large_string())
    if vectors is not None:
        columns["vector"] = pa.FixedSizeListArray.from_arrays(pa.array(vectors.reshape(-1)), vectors.shape[1])
    lancedb.connect(path).create_table(_TABLE, pa.table(columns))
    # Only now: an index made before its rows covers none of them.
    Collection(path.name, path).index_text()


class Collection:
    """One collection's database, open for searching."""

    def __init__(self, name: str, path: Path, similarity: str = COSINE) -> None:
        import lancedb

        self.name = name
        self._similarity = similarity
        # Connecting would create a missing folder.
        if not (path / f"{_TABLE}.lance").is_dir():
            raise StoredFileError(f"the collection {name!r} is missing ({path}); build the index again")
        try:
            self._table = lancedb.connect(path).open_table(_TABLE)
            self.rows: int = self._table.count_rows()
        except (OSError, ValueError, RuntimeError) as error:
            raise StoredFileError(f"the collection {name!r} is damaged ({error}); build the index again") from None

    def index_text(self) -> None:
        """Make the full-text index anew, over every row."""
        from lancedb.index import FTS

        # The defaults drop long identifiers, and do not split Chinese, Japanese or Thai.
        config = FTS(base_tokenizer="icu/split", max_token_length=None, stem=True, remove_stop_words=True)
        self._table.create_index(_TEXT_COLUMN, config=config, replace=True)
        if self.indexed_rows != self.rows:
            raise RuntimeError(f"the full-text index of {self.name} covers {self.indexed_rows} of {self.rows} rows")

    @property
    def indexed_rows(self) -> int:
        """How many rows the full-text index covers."""
        stats = self._table.index_stats(f"{_TEXT_COLUMN}_idx")
        if stats is None:
            return 0
        return int(self.rows - stats.num_unindexed_rows)

    @cached_property
    def _by_row_id(self) -> dict[int, Passage]:
        fields = list(_FIELDS)
        try:
            # An index of the first release has no pages.
            if "page" in self._table.schema.names:
                fields.append("page")
            table = self._table.search().select(fields).with_row_id(True).limit(None).to_arrow()
        except (OSError, ValueError, RuntimeError) as error:
            raise StoredFileError(f"the collection {self.name!r} is damaged ({error}); build the index again") from None
        columns = []
        for name in ("_rowid", *_FIELDS):
            columns.append(table[name].to_pylist())
        pages = [None] * len(table)
        if "page" in fields:
            pages = table["page"].to_pylist()
        passages = {}
        for row_id, id, text, title, doc, page in zip(*columns, pages, strict=True):
            passages[row_id] = Passage(id, text, title, doc, self.name, page)
        return passages

    @cached_property
    def passages(self) -> list[Passage]:
        """Every passage, in the table's order."""
        return list(self._by_row_id.values())

    @cached_property
    def vectors(self) -> Vectors:
        """One row for each of `passages`. A matrix product over these is many times quicker than a query each."""
        positions = {row_id: position for position, row_id in enumerate(self._by_row_id)}
        dimensions = self._table.schema.field("vector").type.list_size
        vectors = np.empty((len(positions), dimensions), np.float32)
        for batch in self._table.search().select(["vector"]).with_row_id(True).limit(None).to_batches():
            rows = [positions[row_id] for row_id in batch["_rowid"].to_pylist()]
            vectors[rows] = batch["vector"].flatten().to_numpy().reshape(-1, dimensions)
        return vectors

    @cached_property
    def _ids(self) -> list[str]:
        return [passage.id for passage in self.passages]

    @cached_property
    def _positions(self) -> dict[str, int]:
        return {id: position for position, id in enumerate(self._ids)}

    @cached_property
    def _max_norm(self) -> float:
        if self._similarity == COSINE:
            return 1.0
        return float(np.sqrt(np.einsum("ij,ij->i", self.vectors, self.vectors).max()))

    def search_vectors(self, queries: Sequence[Vectors], depth: int) -> list[ScoredIds]:
        """The `depth` passages most similar to each query, by exact search."""
        rankings = []
        for query, rows in zip(queries, self._shortlists(queries, depth), strict=True):
            ids = [self._ids[row] for row in rows]
            ranking = ranked(zip(ids, similarities(self._similarity, self.vectors[rows], query), strict=True))
            rankings.append(ranking[:depth])
        return rankings

    def _shortlists(self, queries: Sequence[Vectors], depth: int) -> Iterator[list[int]]:
        """For each query, the rows that may be among its best `depth`, going by quick and rough scores."""
        cut = max(0, len(self._ids) - depth)
        for start in range(0, len(queries), _QUERY_BLOCK):
            block = np.stack(queries[start : start + _QUERY_BLOCK])
            if self._similarity in _PRODUCTS:
                scores = block @ self.vectors.T
            else:
                scores = np.asarray([similarities(self._similarity, self.vectors, query) for query in block])
            for query, rough_scores in zip(block, scores, strict=True):
                rounding = _ROUNDING * self._max_norm * float(np.linalg.norm(query))
                threshold = np.partition(rough_scores, cut)[cut] - rounding
                yield np.flatnonzero(rough_scores >= threshold).tolist()

    def similarity(self, id: str, query: Vectors) -> float:
        """The similarity between one passage and a query's vector."""
        return similarities(self._similarity, self.vectors[[self._positions[id]]], query)[0]

    def search_text(self, query: str, depth: int) -> ScoredIds:
        """The best `depth` passages in the full-text index."""
        passages = self._by_row_id
        limit = depth + 8
        while True:
            search = self._table.search(_match(query), query_type="fts").select(["_score"]).with_row_id(True)
            table = search.limit(min(limit, self.rows)).to_arrow()
            # BM25 sums in float32, in an order that varies; without the last bits, equal passages score the same.
            fractions, exponents = np.frexp(table["_score"].to_numpy().astype(np.float64))
            scores = np.ldexp(np.round(fractions * 2**16), exponents - 16).tolist()
            ids = [passages[row_id].id for row_id in table["_rowid"].to_pylist()]
            ranking = ranked(zip(ids, scores, strict=True))
            # LanceDB cuts a tie wherever it likes, so ask until the tie at our cut has ended.
            if len(ranking) < limit or ranking[-1][1] < ranking[depth - 1][1]:
                return ranking[:depth]
            limit *= 4

    def search_hybrid(self, query: str, vector: Vectors, limit: int) -> ScoredIds:
        """LanceDB's own hybrid query, which takes just `limit` from each branch."""
        search = self._table.search(query_type="hybrid").vector(vector).text(_match(query))
        table = search.distance_type(lancedb_distance(self._similarity)).limit(limit).to_arrow()
        return ranked(zip(table["id"].to_pylist(), table["_relevance_score"].to_pylist(), strict=True))


def _match(query: str) -> Any:
    from lancedb.query import MatchQuery

    # As plain text, quotes and operators in a query would be syntax.
    return MatchQuery(fold_text(query), _TEXT_COLUMN)
