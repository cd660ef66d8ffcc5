"""The answers of one run, so that nothing is retrieved twice. They never outlive the run."""

import json
import sqlite3
import zlib
from collections.abc import Mapping
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import Any

from .answers import Answer, Question

# The question, and its k and options as text.
Key = tuple[Question, str]


class Store:
    """In memory, for a run in one process."""

    def __init__(self) -> None:
        self._answers: dict[Key, Answer] = {}
        self._facts: dict[str, Any] = {}

    def get(self, key: Key) -> Answer | None:
        return self._answers.get(key)

    def put(self, answers: Mapping[Key, Answer]) -> None:
        self._answers.update(answers)

    def lock(self, key: Key | None) -> AbstractContextManager[object]:
        """Held while one answer is retrieved or, with no key, many."""
        return nullcontext()

    def settle(self, name: str, value: Any) -> Any:
        """Record a fact about the run unless it is recorded already, and return the one that stands."""
        return self._facts.setdefault(name, value)

    def fact(self, name: str) -> Any:
        return self._facts.get(name)

    def close(self) -> None:
        pass


class SharedStore(Store):
    """In a folder that all xdist workers share. The system frees a file lock when its holder dies, so none hangs."""

    _LOCKS = 256

    def __init__(self, folder: Path) -> None:
        super().__init__()
        self._folder = folder
        self._db = sqlite3.connect(folder / "run.sqlite", timeout=600, isolation_level=None, check_same_thread=False)
        self._db.execute("PRAGMA journal_mode = WAL")
        self._db.execute("PRAGMA synchronous = OFF")
        self._db.execute("CREATE TABLE IF NOT EXISTS entries (key TEXT PRIMARY KEY, value TEXT)")

    def get(self, key: Key) -> Answer | None:
        if key not in self._answers and (data := self._read(key)) is not None:
            self._answers[key] = Answer.from_json(data)
        return self._answers.get(key)

    def put(self, answers: Mapping[Key, Answer]) -> None:
        for key, answer in answers.items():
            self._write(key, answer.to_json())

    def lock(self, key: Key | None) -> AbstractContextManager[object]:
        from filelock import FileLock

        name = "many" if key is None else zlib.crc32(json.dumps(key).encode()) % self._LOCKS
        return FileLock(self._folder / f"{name}.lock").acquire(poll_interval=0.005)

    def settle(self, name: str, value: Any) -> Any:
        if name not in self._facts:
            self._write(name, value)
            self._facts[name] = self._read(name)
        return self._facts[name]

    def fact(self, name: str) -> Any:
        return self._read(name)

    def close(self) -> None:
        self._db.close()

    def _read(self, key: object) -> Any:
        row = self._db.execute("SELECT value FROM entries WHERE key = ?", (json.dumps(key),)).fetchone()
        return json.loads(row[0]) if row else None

    def _write(self, key: object, value: object) -> None:
        row = (json.dumps(key), json.dumps(value, default=str, skipkeys=True))
        self._db.execute("INSERT OR IGNORE INTO entries VALUES (?, ?)", row)
