"""A rival's part of the run's store.

A response that can cross to another process. A hit's metadata may hold anything: a connection, or the hit itself.

The responses of one run, so that nothing is retrieved twice. They never outlive the run.
"""

from __future__ import annotations

import json
import os
import sys
import zlib
from array import array
from collections.abc import Iterable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..core.hits import CompactHits, Hit, Request, Response
from ..readers.in_memory import number_or_text

if TYPE_CHECKING:
    import sqlite3

# What lies deeper is left out.
_DEEPEST = 8


def portable(response: Response) -> Response:
    """The response with only what JSON can hold in its hits' metadata."""
    surplus = None
    if response.surplus is not None:
        surplus = _hit(response.surplus)
    return replace(
        response,
        hits=_hits(response.hits),
        surplus=surplus,
        branches=_rankings(response.branches),
        stages=_rankings(response.stages),
    )


def _rankings(rankings: Mapping[str, Sequence[Hit]]) -> dict[str, Sequence[Hit]]:
    plain: dict[str, Sequence[Hit]] = {}
    for name, hits in rankings.items():
        if isinstance(hits, CompactHits):
            plain[name] = hits
        else:
            plain[name] = _hits(hits)
    return plain


def _hits(hits: Iterable[Hit]) -> tuple[Hit, ...]:
    return tuple(map(_hit, hits))


def _hit(hit: Hit) -> Hit:
    if not hit.metadata:
        return hit
    return replace(hit, metadata=_plain(hit.metadata, ()))


def _plain(value: Any, inside: tuple[int, ...]) -> Any:
    """`inside` has the ids of the containers that hold the value."""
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


# The request, and its variant's key.
Key = tuple[Request, str]


class ResponseCache:
    """In memory, for a run in one process."""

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
        """Add those of a new response, whether it is kept or not."""
        self._retries += response.retries

    def get(self, key: Key) -> Response | None:
        """The response, if it has been retrieved."""
        return self._responses.get(key)

    def put(self, key: Key, response: Response) -> None:
        """Keep a response for the rest of the run."""
        self._responses[key] = response

    def clear(self) -> None:
        """Free the responses that this process holds, once the run has ended."""
        self._responses.clear()

    def lock(self, key: Key | None) -> AbstractContextManager[object]:
        """Held while one response is retrieved or, with no key, many."""
        return nullcontext()


class SharedStore(ResponseCache):
    """In a folder that a run's processes share. The system frees a file lock when its process dies, so none hangs."""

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
        """Add those of a new response, for all processes to see."""
        if response.retries:
            self._db.execute("INSERT INTO retries VALUES (?)", (response.retries,))

    @property
    def _db(self) -> sqlite3.Connection:
        if self._connection is None:
            file = self._folder / "run.sqlite"
            import sqlite3

            self._connection = sqlite3.connect(file, timeout=600, isolation_level=None, check_same_thread=False)
            self._connection.execute("PRAGMA synchronous = OFF")
        return self._connection

    def get(self, key: Key) -> Response | None:
        """The response, if any process has retrieved it."""
        if key not in self._responses:
            row = self._db.execute("SELECT value FROM responses WHERE key = ?", (json.dumps(key),)).fetchone()
            if row:
                self._responses[key] = _loads(row[0])
        return self._responses.get(key)

    def put(self, key: Key, response: Response) -> None:
        """Share a response. The first for a key stands."""
        self._db.execute("INSERT OR IGNORE INTO responses VALUES (?, ?)", (json.dumps(key), _dumps(portable(response))))

    def lock(self, key: Key | None) -> AbstractContextManager[object]:
        """Keeps other processes from retrieving the same."""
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


def _dumps(response: Response) -> str:
    data = {
        "hits": _rows(response.hits),
        "error": response.error,
        "branches": _named_rows(response.branches),
        "stages": _named_rows(response.stages),
    }
    if response.surplus:
        data["surplus"] = _rows([response.surplus])
    return json.dumps(data, default=number_or_text, skipkeys=True)


def _loads(text: str) -> Response:
    data = json.loads(text)
    surplus = None
    if "surplus" in data:
        (surplus,) = _hits_store(data["surplus"])
    branches = _named_hits(data["branches"])
    stages = _named_hits(data["stages"])
    return Response(_hits_store(data["hits"]), data["error"], surplus, branches, stages)


def _rows(hits: Iterable[Hit]) -> list[list[Any]]:
    rows = []
    for hit in hits:
        rows.append([hit.id, hit.score, hit.text, hit.doc, hit.collection, hit.explanation, hit.page, hit.metadata])
    return rows


def _named_rows(rankings: Mapping[str, Sequence[Hit]]) -> dict[str, Any]:
    named: dict[str, Any] = {}
    for name, hits in rankings.items():
        if isinstance(hits, CompactHits):
            # To write hundreds of floats as decimals would take longer than all the rest.
            named[name] = {"ids": hits.ids, "scores": hits.scores.tobytes().hex()}
        else:
            named[name] = _rows(hits)
    return named


def _named_hits(named: Mapping[str, Any]) -> dict[str, Sequence[Hit]]:
    rankings: dict[str, Sequence[Hit]] = {}
    for name, data in named.items():
        if isinstance(data, dict):
            # The same ids come in many responses, which then share them.
            rankings[name] = CompactHits(map(sys.intern, data["ids"]), array("d", bytes.fromhex(data["scores"])))
        else:
            rankings[name] = _hits_store(data)
    return rankings


def _hits_store(rows: list[list[Any]]) -> tuple[Hit, ...]:
    return tuple(Hit(*row) for row in rows)


class CachePart(ResponseCache):
    """Keeps its responses in another store, apart from those that other systems gave to the same requests."""

    def __init__(self, whole: ResponseCache, name: str) -> None:
        super().__init__()
        self._whole = whole
        self._name = name
        self.run = whole.run
        self.is_shared = whole.is_shared

    def count_retries(self, response: Response) -> None:
        """They count for the whole run."""
        self._whole.count_retries(response)

    def get(self, key: Key) -> Response | None:
        """The response, if this system has given it."""
        return self._whole.get(self._own(key))

    def put(self, key: Key, response: Response) -> None:
        """Keep a response for the rest of the run."""
        self._whole.put(self._own(key), response)

    def lock(self, key: Key | None) -> AbstractContextManager[object]:
        """That of the whole store."""
        return self._whole.lock(key)

    def _own(self, key: Key) -> Key:
        request, variant = key
        return request, f"{self._name!r} {variant}"
