"""One collection: a LanceDB database with one table, a vector column and a full-text index."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from pytest_ragcheck.errors import InputError
from pytest_ragcheck.model.corpus import Passage
from pytest_ragcheck.text.folding import fold_text

from .embedding import Vectors
from .ranking import ScoredIds, ranked

TABLE = "passages"

_FIELDS = ("id", "text", "title", "doc")
# The column that the full-text index covers. LanceDB finds nothing in NFD text, so it is folded first.
_SEARCHED = "folded"
# More than a float32 matrix product can be off by.
_ROUNDING = 1e-5
_QUERY_BLOCK = 64


def write_collection(path: Path, passages: Sequence[Passage], vectors: Vectors | None) -> None:
    import lancedb
    import pyarrow as pa

    columns = {name: pa.array([getattr(each, name) for each in passages], pa.large_string()) for name in _FIELDS}
    columns[_SEARCHED] = pa.array([fold_text(each.content) for each in passages], pa.large_string())
    if vectors is not None:
        columns["vector"] = pa.FixedSizeListArray.from_arrays(pa.array(vectors.reshape(-1)), vectors.shape[1])
    lancedb.connect(path).create_table(TABLE, pa.table(columns))
    # Only now: an index made before its rows covers none of them.
    Collection(path.name, path).index_text()


class Collection:
    def __init__(self, name: str, path: Path) -> None:
        import lancedb

        self.name = name
        # Connecting would create a missing folder.
        if not (path / f"{TABLE}.lance").is_dir():
            raise InputError(f"the collection {name!r} is missing ({path}); build the index again")
        try:
            self._table = lancedb.connect(path).open_table(TABLE)
            self.rows: int = self._table.count_rows()
        except (OSError, ValueError, RuntimeError) as error:
            raise InputError(f"the collection {name!r} is damaged ({error}); build the index again") from None

    def index_text(self) -> None:
        from lancedb.index import FTS

        # The defaults drop long identifiers, and do not split Chinese, Japanese or Thai.
        config = FTS(base_tokenizer="icu/split", max_token_length=None, stem=True, remove_stop_words=True)
        self._table.create_index(_SEARCHED, config=config, replace=True)
        if self.indexed_rows != self.rows:
            raise RuntimeError(f"the full-text index of {self.name} covers {self.indexed_rows} of {self.rows} rows")

    @property
    def indexed_rows(self) -> int:
        stats = self._table.index_stats(f"{_SEARCHED}_idx")
        return 0 if stats is None else int(self.rows - stats.num_unindexed_rows)

    @cached_property
    def _by_row_id(self) -> dict[int, Passage]:
        try:
            table = self._table.search().select(list(_FIELDS)).with_row_id(True).limit(None).to_arrow()
        except (OSError, ValueError, RuntimeError) as error:
            raise InputError(f"the collection {self.name!r} is damaged ({error}); build the index again") from None
        rows = zip(*(table[name].to_pylist() for name in ("_rowid", *_FIELDS)), strict=True)
        return {row: Passage(id, text, title, doc, self.name) for row, id, text, title, doc in rows}

    @cached_property
    def passages(self) -> list[Passage]:
        return list(self._by_row_id.values())

    @cached_property
    def vectors(self) -> Vectors:
        """In the order of `passages`. A matrix product over these is many times quicker than a query each."""
        positions = {row: position for position, row in enumerate(self._by_row_id)}
        vectors = np.empty((len(positions), self._table.schema.field("vector").type.list_size), np.float32)
        for batch in self._table.search().select(["vector"]).with_row_id(True).limit(None).to_batches():
            block = batch["vector"].flatten().to_numpy().reshape(-1, vectors.shape[1])
            vectors[[positions[row] for row in batch["_rowid"].to_pylist()]] = block
        return vectors

    @cached_property
    def _ids(self) -> list[str]:
        return [passage.id for passage in self.passages]

    @cached_property
    def _positions(self) -> dict[str, int]:
        return {id: position for position, id in enumerate(self._ids)}

    def search_vectors(self, queries: Sequence[Vectors], depth: int) -> list[ScoredIds]:
        """Exact cosine search."""
        rankings = []
        cut = max(0, len(self._ids) - depth)
        for start in range(0, len(queries), _QUERY_BLOCK):
            block = np.stack(queries[start : start + _QUERY_BLOCK])
            for query, rough in zip(block, block @ self.vectors.T, strict=True):
                rows = np.flatnonzero(rough >= np.partition(rough, cut)[cut] - _ROUNDING).tolist()
                ids = [self._ids[row] for row in rows]
                rankings.append(ranked(zip(ids, self._cosines(rows, query), strict=True))[:depth])
        return rankings

    def similarity(self, id: str, query: Vectors) -> float:
        return self._cosines([self._positions[id]], query)[0]

    def _cosines(self, rows: list[int], query: Vectors) -> list[float]:
        """Summed row by row: a matrix product rounds by position and batch size, which would break ties at random."""
        return list((self.vectors[rows] * query.astype(np.float64)).sum(axis=1).tolist())

    def search_text(self, query: str, depth: int) -> ScoredIds:
        """Full-text search."""
        limit, passages = depth + 8, self._by_row_id
        while True:
            found = self._table.search(_match(query), query_type="fts").select(["_score"]).with_row_id(True)
            table = found.limit(min(limit, self.rows)).to_arrow()
            # BM25 sums in float32, in an order that varies; without the last bits, equal passages score the same.
            fractions, exponents = np.frexp(table["_score"].to_numpy().astype(np.float64))
            scores = np.ldexp(np.round(fractions * 2**16), exponents - 16).tolist()
            ranking = ranked(zip((passages[row].id for row in table["_rowid"].to_pylist()), scores, strict=True))
            # LanceDB cuts a tie wherever it likes, so ask until the tie at our cut has ended.
            if len(ranking) < limit or ranking[-1][1] < ranking[depth - 1][1]:
                return ranking[:depth]
            limit *= 4

    def search_hybrid(self, query: str, vector: Vectors, limit: int) -> ScoredIds:
        """LanceDB's own hybrid query, which takes just `limit` from each branch."""
        search = self._table.search(query_type="hybrid").vector(vector).text(_match(query))
        table = search.distance_type("cosine").limit(limit).to_arrow()
        return ranked(zip(table["id"].to_pylist(), table["_relevance_score"].to_pylist(), strict=True))


def _match(query: str) -> Any:
    from lancedb.query import MatchQuery

    # As plain text, quotes and operators in a query would be syntax.
    return MatchQuery(fold_text(query), _SEARCHED)
