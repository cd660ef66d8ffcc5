"""LanceDB's sync and async tables behind one interface, which only reads."""

from typing import Any


class TableView:
    """A sync table."""

    def __init__(self, table: Any) -> None:
        self._table = table
        self.name = table.name
        self.schema = self._value(table.schema)
        self.embedding_functions = self._value(table.embedding_functions)

    def list_indices(self) -> Any:
        """The table's indexes."""
        return self._wait(self._table.list_indices())

    def index_stats(self, name: str) -> Any:
        """How many rows an index covers."""
        return self._wait(self._table.index_stats(name))

    def count_rows(self) -> int:
        """The number of rows."""
        return int(self._wait(self._table.count_rows()))

    def search(self, query: str, mode: str, where: str | None, k: int) -> list[dict[str, Any]]:
        """The best k of the rows that meet the condition."""
        return self._fetch(self._wait(self._table.search(query, query_type=mode)), where, k)

    def rows(self, columns: list[str], where: str | None) -> list[dict[str, Any]]:
        """These columns of all rows that meet the condition."""
        return self._fetch(self._scan().select(columns), where, max(self.count_rows(), 1))

    def _fetch(self, builder: Any, where: str | None, limit: int) -> list[dict[str, Any]]:
        if where is not None:
            builder = builder.where(where)
        return list(self._wait(builder.limit(limit).to_list()))

    def _scan(self) -> Any:
        return self._table.search()

    def _value(self, attribute: Any) -> Any:
        return attribute

    def _wait(self, returned: Any) -> Any:
        return returned


class AsyncTableView(TableView):
    """An async table. Its calls run on the loop that LanceDB keeps for its own sync tables."""

    def _scan(self) -> Any:
        return self._table.query()

    def _value(self, attribute: Any) -> Any:
        return self._wait(attribute())

    def _wait(self, returned: Any) -> Any:
        from lancedb.background_loop import LOOP

        return LOOP.run(returned)
