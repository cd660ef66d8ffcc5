"""The responses of one run, so that nothing is retrieved twice. They never outlive the run.

A run in one process keeps them in memory, and xdist's processes share them through SQLite. A response crosses to
another process as plain data (`to_plain`), since a hit's metadata may be anything, even a connection.
"""

from __future__ import annotations

import json
import os
import sys
import zlib
from array import array
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..core.hits import CompactHits, Hit, Request, Response
from ..readers.in_memory import number_or_text

if TYPE_CHECKING:
    import sqlite3

# The request, and its variant's key.
Key = tuple[Request, str]

# Metadata that is nested deeper is left out when a response crosses to another process.
_DEEPEST = 8


class ResponseCache:
    """The responses of a run in one process, in memory."""

    is_shared = False

    def __init__(self) -> None:
        # Tells this run from others, and is the same in all its processes.
        self.run = os.urandom(8).hex()
        self._responses: dict[Key, Response] = {}
        self._retries = 0

    @property
    def retries(self) -> int:
        """How often a call was repeated in this run."""
        return self._retries

    def count_retries(self, response: Response) -> None:
        """Add the retries of a new response, whether it is kept or not."""
        self._retries += response.retries

    def get(self, key: Key) -> Response | None:
        """The response, if it has been retrieved."""
        return self._responses.get(key)

    def put(self, key: Key, response: Response) -> None:
        """Keep a response for the rest of the run."""
        self._responses[key] = response

    def clear(self) -> None:
        """Free the responses that this process has, once the run has ended."""
        self._responses.clear()

    def lock(self, key: Key | None) -> AbstractContextManager[object]:
        """The lock to hold while one response is retrieved or, with no key, many."""
        return nullcontext()


class SharedCache(ResponseCache):
    """The responses of a run in several processes, in a folder that they share."""

    is_shared = True
    _LOCKS = 256

    def __init__(self, folder: Path) -> None:
        super().__init__()
        self.run = str(folder)
        self._folder = folder
        self._connection: sqlite3.Connection | None = None
        self._db.execute("PRAGMA journal_mode = WAL")
        self._db.execute("CREATE TABLE IF NOT EXISTS responses (key TEXT PRIMARY KEY, value TEXT)")
        self._db.execute("CREATE TABLE IF NOT EXISTS retries (number INTEGER)")

    @property
    def retries(self) -> int:
        """How often any process repeated a call."""
        return int(self._db.execute("SELECT total(number) FROM retries").fetchone()[0])

    def count_retries(self, response: Response) -> None:
        """Add the retries of a new response, for all processes to see."""
        if response.retries:
            self._db.execute("INSERT INTO retries VALUES (?)", (response.retries,))

    @property
    def _db(self) -> sqlite3.Connection:
        if self._connection is None:
            import sqlite3

            file = self._folder / "run.sqlite"
            self._connection = sqlite3.connect(file, timeout=600, isolation_level=None, check_same_thread=False)
            self._connection.execute("PRAGMA synchronous = OFF")
        return self._connection

    def get(self, key: Key) -> Response | None:
        """The response, if any process has retrieved it."""
        if key not in self._responses:
            row = self._db.execute("SELECT value FROM responses WHERE key = ?", (json.dumps(key),)).fetchone()
            if row:
                self._responses[key] = from_plain(json.loads(row[0]))
        return self._responses.get(key)

    def put(self, key: Key, response: Response) -> None:
        """Share a response. The first for a key is kept."""
        value = json.dumps(to_plain(response), default=number_or_text, skipkeys=True)
        self._db.execute("INSERT OR IGNORE INTO responses VALUES (?, ?)", (json.dumps(key), value))

    def lock(self, key: Key | None) -> AbstractContextManager[object]:
        """A file lock, so that no other process retrieves the same. The system frees it if its process dies."""
        from filelock import FileLock

        name = "many"
        if key is not None:
            name = str(zlib.crc32(json.dumps(key).encode()) % self._LOCKS)
        return FileLock(self._folder / f"{name}.lock").acquire(poll_interval=0.005)

    def close(self) -> None:
        """Let go of the database, so that its folder can be removed or the process forked. It opens again on use."""
        if self._connection is not None:
            self._connection.close()
            self._connection = None


class CachePart(ResponseCache):
    """A rival's part of the run's cache, apart from the responses that other systems gave to the same requests."""

    def __init__(self, whole: ResponseCache, name: str) -> None:
        super().__init__()
        self._whole = whole
        self._name = name
        self.run = whole.run
        self.is_shared = whole.is_shared

    def count_retries(self, response: Response) -> None:
        """Add the retries of a new response to those of the whole run."""
        self._whole.count_retries(response)

    def get(self, key: Key) -> Response | None:
        """The response, if this system has given it."""
        return self._whole.get(self._own(key))

    def put(self, key: Key, response: Response) -> None:
        """Keep a response for the rest of the run."""
        self._whole.put(self._own(key), response)

    def lock(self, key: Key | None) -> AbstractContextManager[object]:
        """The whole cache's lock for this key."""
        return self._whole.lock(key)

    def _own(self, key: Key) -> Key:
        request, variant = key
        return request, f"{self._name!r} {variant}"


def to_plain(response: Response) -> dict[str, Any]:
    """The response as lists and dicts, with only what JSON can represent in its hits' metadata."""
    return {
        "hits": _to_rows(response.hits),
        "error": response.error,
        "surplus": _to_rows([response.surplus] if response.surplus else []),
        "branches": {name: _to_rows(hits) for name, hits in response.branches.items()},
        "stages": {name: _to_rows(hits) for name, hits in response.stages.items()},
        "retries": response.retries,
    }


def from_plain(data: Mapping[str, Any]) -> Response:
    """The response that `to_plain` was given."""
    surplus = next(iter(_from_rows(data["surplus"])), None)
    branches = {name: _from_rows(rows) for name, rows in data["branches"].items()}
    stages = {name: _from_rows(rows) for name, rows in data["stages"].items()}
    return Response(tuple(_from_rows(data["hits"])), data["error"], surplus, branches, stages, data["retries"])


def _to_rows(hits: Sequence[Hit]) -> Any:
    if isinstance(hits, CompactHits):
        # To write hundreds of floats as decimals would take longer than all the rest.
        return {"ids": hits.ids, "scores": hits.scores.tobytes().hex()}
    rows = []
    for hit in hits:
        metadata = _plain(hit.metadata, ()) if hit.metadata else None
        rows.append([hit.id, hit.score, hit.text, hit.doc, hit.collection, hit.explanation, hit.page, metadata])
    return rows


def _from_rows(rows: Any) -> Sequence[Hit]:
    if isinstance(rows, dict):
        # The same ids come in many responses, which then share them.
        return CompactHits(map(sys.intern, rows["ids"]), array("d", bytes.fromhex(rows["scores"])))
    return tuple(Hit(*row) for row in rows)


def _plain(value: Any, inside: tuple[int, ...]) -> Any:
    """The value as JSON can represent it. `inside` has the ids of the containers around it, to cut cycles."""
    if value is None or type(value) in (str, int, float, bool):
        return value
    if id(value) in inside or len(inside) > _DEEPEST:
        return None
    inside = (*inside, id(value))
    if isinstance(value, Mapping):
        return {str(key): _plain(each, inside) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(each, inside) for each in value]
    return _plain(number_or_text(value), inside)
