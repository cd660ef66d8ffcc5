"""A user's LanceDB table as a retriever.

The table itself says how it can be searched: by its embedding function, its full-text index, or both. Its rows also
serve as the corpus, if the user gave none. Nothing here writes to the table.
"""

import inspect
import re
from collections.abc import Mapping
from typing import Any

from ...core.corpus import Corpus
from ...core.description import Branch, Description
from ...core.errors import BadValueError, InputError, MissingError, UnknownNameError, suggest
from ...core.hits import ALL_DOCS, ALL_IDS
from ...gold.documents import looks_made_up
from ...readers.field_paths import page_in
from ...readers.in_memory import corpus_from
from ...settings.values import Options
from . import is_a
from .documents import document_names

# A larger table is not read into memory unasked.
_MOST_ROWS_TO_READ = 200_000
# The Arrow types of vectors, images and the like.
_BULKY = re.compile(r"^fixed_size_list|list<\w+: (halffloat|float|double)|binary")


def adapt(target: Any) -> "LanceTableSearch | None":
    """A retriever made of a table, sync or async."""
    if is_a(target, "lancedb.Table") or is_a(target, "lancedb.AsyncTable"):
        return LanceTableSearch(TableView(target))
    return None


class TableView:
    """A sync or an async table, behind one sync interface."""

    def __init__(self, table: Any) -> None:
        self._table = table
        self.name = table.name
        self._is_async = is_a(table, "lancedb.AsyncTable")
        self.schema = _wait(table.schema()) if self._is_async else table.schema
        self.embedding_functions = _wait(table.embedding_functions()) if self._is_async else table.embedding_functions

    def list_indices(self) -> Any:
        """The table's indexes."""
        return _wait(self._table.list_indices())

    def index_stats(self, name: str) -> Any:
        """How many rows an index covers."""
        return _wait(self._table.index_stats(name))

    def count_rows(self) -> int:
        """The number of rows."""
        return int(_wait(self._table.count_rows()))

    def search(self, query: str, mode: str, where: str | None, k: int) -> list[dict[str, Any]]:
        """The best k of the rows that meet the condition."""
        return self._fetch(_wait(self._table.search(query, query_type=mode)), where, k)

    def rows(self, columns: list[str], where: str | None) -> list[dict[str, Any]]:
        """These columns of all rows that meet the condition."""
        scan = self._table.query() if self._is_async else self._table.search()
        return self._fetch(scan.select(columns), where, max(self.count_rows(), 1))

    def _fetch(self, builder: Any, where: str | None, limit: int) -> list[dict[str, Any]]:
        if where is not None:
            builder = builder.where(where)
        return list(_wait(builder.limit(limit).to_list()))


class LanceTableSearch:
    """Searches by the table's embedding function, its full-text index, or both if it has both."""

    def __init__(self, table: TableView) -> None:
        self._table = table
        self._id_column = _id_column(table)
        full_text = _full_text_columns(table)
        # The first is the default.
        self._modes = _modes(table, bool(full_text))
        self._searched = full_text | {config.source_column for config in table.embedding_functions.values()}
        self._text_column = "text"
        if "text" not in table.schema.names and len(self._searched) == 1:
            (self._text_column,) = self._searched

    def search(self, query: str, k: int, *, mode: str | None = None, where: str | None = None) -> list[dict[str, Any]]:
        """The best k rows, each with an id and a score. `where` is a condition in SQL."""
        if where is not None and not isinstance(where, str):
            raise BadValueError(f"where is {where!r}; LanceDB takes a condition in SQL, such as \"tenant = 'acme'\"")
        if mode != "vector":
            # LanceDB reads a query in double quotes as a phrase, and raises unless the index keeps positions.
            query = query.replace('"', " ")
        rows = self._table.search(query, mode or self._modes[0], where, k)
        return [self._fields(row) | {"score": _score(row)} for row in rows]

    def rag_describe(self, options: Options) -> Description:
        """The table itself, its passages, and its branches if it is searched as a hybrid."""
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
            default_corpus=lambda: self._corpus(options.get("where")),
        )

    def _check(self, options: Options) -> None:
        mode = options.get("mode", self._modes[0])
        if mode not in self._modes:
            raise UnknownNameError(f"this table cannot be searched with mode={mode}; {suggest(str(mode), self._modes)}")

    def _fields(self, row: dict[str, Any]) -> dict[str, Any]:
        fields = row | {"id": row[self._id_column], "text": row.get(self._text_column)}
        # LangChain and LlamaIndex keep a document's metadata in one column.
        meta = row.get("metadata")
        if not isinstance(meta, Mapping):
            return fields
        if meta.get("id") not in (None, fields["id"]) and looks_made_up(str(fields["id"])):
            fields[ALL_IDS] = [str(fields["id"]), str(meta["id"])]
        docs = document_names(meta)
        if docs and row.get("doc") is None:
            fields |= {"doc": docs[0], ALL_DOCS: docs}
        if row.get("page") is None:
            fields["page"] = page_in(meta)
        if row.get("collection") is None:
            fields["collection"] = meta.get("collection")
        return fields

    def _corpus(self, where: str | None) -> Corpus | None:
        """The rows as passages; None where health checks would blame a sound table for what they then saw."""
        table = self._table
        if self._searched != {self._text_column} or table.count_rows() > _MOST_ROWS_TO_READ:
            return None
        columns = [column.name for column in table.schema if not _BULKY.search(str(column.type))]
        if self._id_column not in columns or self._text_column not in columns:
            return None
        passages = []
        for row in table.rows(columns, where):
            fields = self._fields(row)
            # A passage has one id and one document, and the cases may use the other name.
            if ALL_IDS in fields or len(fields.pop(ALL_DOCS, ())) > 1:
                return None
            # A passage's title counts as indexed, and this one is not.
            fields.pop("title", None)
            fields.pop("_id", None)
            passages.append(fields)
        try:
            return corpus_from(passages)
        except InputError:
            # It is empty, or its ids are those of documents and repeat.
            return None


def _wait(returned: Any) -> Any:
    """The value of a table's call. An async one runs on the loop that LanceDB keeps for its own sync tables."""
    if not inspect.isawaitable(returned):
        return returned
    from lancedb.background_loop import LOOP

    return LOOP.run(returned)


def _id_column(table: TableView) -> str:
    for name in ("id", "_id"):
        if name in table.schema.names:
            return name
    raise MissingError(f"the LanceDB table {table.name!r} has no id column; wrap it in a search function")


def _full_text_columns(table: TableView) -> set[str]:
    columns: set[str] = set()
    for index in table.list_indices():
        if str(index.index_type).upper() in ("FTS", "INVERTED"):
            columns.update(index.columns)
    return columns


def _modes(table: TableView, has_full_text: bool) -> list[str]:
    if table.embedding_functions and has_full_text:
        return ["hybrid", "vector", "fts"]
    if table.embedding_functions:
        return ["vector"]
    if has_full_text:
        return ["fts"]
    missing = "no full-text index and no embedding function, so it cannot be searched by text"
    raise MissingError(f"the LanceDB table {table.name!r} has {missing}; add one, or wrap it in a search function")


def _score(row: dict[str, Any]) -> float:
    for column in ("_relevance_score", "_score"):
        if column in row:
            return float(row[column])
    return -float(row["_distance"])
