"""A user's LanceDB table as a retriever."""

from typing import Any

from ..errors import InputError, suggest
from ..model.branches import Branch
from ..model.description import Description
from ..settings.values import Options
from .wrapping import is_a


def adapt(target: Any) -> "LanceTableSearch | None":
    """A table."""
    if is_a(target, "lancedb.Table"):
        return LanceTableSearch(target)
    return None


class LanceTableSearch:
    """Searches by the table's embedding function, its full-text index, or both if it has both."""

    def __init__(self, table: Any) -> None:
        self._table = table
        self._id_column = _id_column(table)
        # The first is the default.
        self._modes = _modes(table)

    def search(self, query: str, k: int, *, mode: str | None = None) -> list[dict[str, Any]]:
        """The best k rows, each with an id and a score."""
        if mode != "vector":
            # LanceDB reads a query in double quotes as a phrase, and raises unless the index keeps positions.
            query = query.replace('"', " ")
        rows = self._table.search(query, query_type=mode or self._modes[0]).limit(k).to_list()
        return [row | {"id": row[self._id_column], "score": _score(row)} for row in rows]

    def rag_describe(self, options: Options) -> Description:
        """The table itself, and its branches if it is searched as a hybrid."""
        table = self._table
        branches = {}
        if options.get("mode", self._modes[0]) == "hybrid":
            branches = {mode: Branch({"mode": mode}, kind=mode) for mode in self._modes[1:]}
        notes = []
        if not table.embedding_functions and "vector" in table.schema.names:
            notes.append(f"the table {table.name!r} has no embedding function: only its full text is searched")
        return Description(
            name=f"the LanceDB table {table.name}",
            branches=branches,
            databases={table.name: table},
            notes=notes,
            check=self._check,
        )

    def _check(self, options: Options) -> None:
        mode = options.get("mode", self._modes[0])
        if mode not in self._modes:
            raise InputError(f"this table cannot be searched with mode={mode}; {suggest(str(mode), self._modes)}")


def _id_column(table: Any) -> str:
    for name in ("id", "_id"):
        if name in table.schema.names:
            return name
    raise InputError(f"the LanceDB table {table.name!r} has no id column; wrap it in a search function")


def _modes(table: Any) -> list[str]:
    has_full_text = any(str(index.index_type).upper() in ("FTS", "INVERTED") for index in table.list_indices())
    if table.embedding_functions and has_full_text:
        return ["hybrid", "vector", "fts"]
    if table.embedding_functions:
        return ["vector"]
    if has_full_text:
        return ["fts"]
    lacks = "no full-text index and no embedding function, so it cannot be searched by text"
    raise InputError(f"the LanceDB table {table.name!r} has {lacks}; add one, or wrap it in a search function")


def _score(row: dict[str, Any]) -> float:
    for column in ("_relevance_score", "_score"):
        if column in row:
            return float(row[column])
    return -float(row["_distance"])
