"""A user's LanceDB table as a retriever."""

from typing import Any

from ..errors import InputError, suggest
from ..settings.values import Options
from .description import Description


class LanceTableSearch:
    """Searches by the table's embedding function, its full-text index, or both if it has both."""

    def __init__(self, table: Any) -> None:
        self._table = table
        columns = table.schema.names
        self._id = next((name for name in ("id", "_id") if name in columns), None)
        if self._id is None:
            raise InputError(f"the LanceDB table {table.name!r} has no id column; wrap it in a search function")
        full_text = any(str(index.index_type).upper() in ("FTS", "INVERTED") for index in table.list_indices())
        has = {"vector": bool(table.embedding_functions), "fts": full_text}
        self._modes = ["hybrid"] * all(has.values()) + [mode for mode in has if has[mode]]
        if not self._modes:
            lacks = "no full-text index and no embedding function, so it cannot be searched by text"
            raise InputError(f"the LanceDB table {table.name!r} has {lacks}; add one, or wrap it in a search function")
        vectors = {config.vector_column for config in table.embedding_functions.values()}
        self._notes: tuple[str, ...] = ()
        if not vectors and "vector" in columns:
            self._notes = (f"the table {table.name!r} has no embedding function: only its full text is searched",)

    def search(self, query: str, k: int, *, mode: str | None = None) -> list[dict[str, Any]]:
        # LanceDB reads a query in double quotes as a phrase, and raises unless the index keeps positions.
        text = query.replace('"', " ") if mode != "vector" else query
        rows = self._table.search(text, query_type=mode or self._modes[0]).limit(k).to_list()
        return [row | {"id": row[self._id], "score": _score(row)} for row in rows]

    def rag_describe(self, options: Options) -> Description:
        hybrid = options.get("mode", self._modes[0]) == "hybrid"
        return Description(
            name=f"the LanceDB table {self._table.name}",
            branches={mode: {"mode": mode} for mode in self._modes[1:]} if hybrid else {},
            databases=lambda: {self._table.name: self._table},
            notes=self._notes,
            check=self._check,
        )

    def _check(self, options: Options) -> None:
        if (mode := options.get("mode", self._modes[0])) not in self._modes:
            raise InputError(f"this table cannot be searched with mode={mode}; {suggest(str(mode), self._modes)}")


def _score(row: dict[str, Any]) -> float:
    for column in ("_relevance_score", "_score"):
        if column in row:
            return float(row[column])
    return -float(row["_distance"])
