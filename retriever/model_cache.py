"""A model's outputs, kept on disk as they are made."""

import hashlib
import sqlite3
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, contextmanager
from functools import cached_property
from pathlib import Path
from typing import ClassVar, TextIO

import numpy as np
from numpy.typing import NDArray

from pytest_ragcheck.core.errors import InputError
from pytest_ragcheck.core.files import cache_dir
from pytest_ragcheck.core.progress import Progress
from pytest_ragcheck.retrievers.executors import Executor, LocalExecutor

from .hub import Revision, find_revision
from .model_files import Source
from .models import Input

# What a killed run can lose.
_SHARD = 256


class CachedModel:
    """A model with a SQLite file of its outputs, so that it is loaded only when one of them is missing."""

    # What one output is called. The cache's folder and table have the plural as their name.
    output: ClassVar[str]
    # For the progress bar.
    activity: ClassVar[str]
    unit: ClassVar[str]
    # Where on the hub a name with no slash is looked for first.
    organisation: ClassVar[str]

    def __init__(self, name: str) -> None:
        self.name = name

    @property
    def model(self) -> str:
        """The model's hub name, or the absolute path of its folder."""
        return self.name

    @cached_property
    def identity(self) -> str:
        """What tells this model from any other. It leaves out a hub model's revision, and so needs no network."""
        return model_identity(self.model)

    @cached_property
    def source(self) -> Source:
        """The model's folder, or its revision on the hub."""
        if Path(self.model).is_absolute():
            return Path(self.model)
        return find_revision(self.model, self.organisation)

    @contextmanager
    def cache(self) -> Iterator[sqlite3.Connection]:
        """A connection to the cache of this model, and of this revision of it."""
        key = self.identity
        if isinstance(self.source, Revision):
            key += f"@{self.source.commit}"
        digest = hashlib.sha256(key.encode()).hexdigest()
        path = cache_dir() / self._table / f"{digest[:16]}.sqlite"
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            with closing(sqlite3.connect(path, timeout=120)) as db:
                columns = f"key BLOB PRIMARY KEY, {self.output} BLOB NOT NULL"
                db.execute(f"CREATE TABLE IF NOT EXISTS {self._table} ({columns})")
                yield db
        except (OSError, sqlite3.Error) as error:
            remedy = "delete it if it is damaged, or set RAGCHECK_CACHE to a folder with room"
            raise InputError(f"cannot use the {self.output} cache {path} ({error}); {remedy}") from None

    @property
    def _table(self) -> str:
        return f"{self.output}s"

    def _outputs(
        self,
        keys: Mapping[Input, bytes],
        run: Callable[[list[Input]], NDArray[np.float32]],
        *,
        progress: TextIO | None = None,
        executor: Executor | None = None,
        afresh: bool = False,
    ) -> dict[Input, bytes]:
        """The output for each input. `run` makes those that the cache lacks, in the order of `keys`.

        With `afresh` it is given every input, but an output that the cache already has still stands.
        """
        with self.cache() as db:
            outputs = {}
            missing = []
            for each, key in keys.items():
                output = self._read(db, key)
                if output is None or afresh:
                    missing.append(each)
                else:
                    outputs[each] = output
            with Progress(self.activity, len(missing), self.unit, progress) as bar:
                for shard, made in (executor or LocalExecutor()).map(run, _shards(missing)):
                    self._write(db, [keys[each] for each in shard], made)
                    # Read back, so that processes which raced for an input all use the one output that was kept.
                    for each in shard:
                        outputs[each] = self._read(db, keys[each]) or b""
                    bar.advance(len(shard))
        return outputs

    def _has_outputs(self) -> bool:
        with self.cache() as db:
            return db.execute(f"SELECT 1 FROM {self._table} LIMIT 1").fetchone() is not None

    def _read(self, db: sqlite3.Connection, key: bytes) -> bytes | None:
        row = db.execute(f"SELECT {self.output} FROM {self._table} WHERE key = ?", (key,)).fetchone()
        return row[0] if row else None

    def _write(self, db: sqlite3.Connection, keys: list[bytes], outputs: NDArray[np.float32]) -> None:
        rows = []
        for key, output in zip(keys, outputs, strict=True):
            rows.append((key, output.tobytes()))
        with db:
            db.executemany(f"INSERT OR IGNORE INTO {self._table} VALUES (?, ?)", rows)


def model_identity(name: str) -> str:
    """The hub name, or a hash of the folder's files: a model trained again in place is another model."""
    folder = Path(name)
    if not folder.is_absolute():
        return name
    digest = hashlib.sha256()
    for path in sorted(folder.rglob("*")):
        if not path.is_file():
            continue
        with path.open("rb") as stream:
            digest.update(hashlib.file_digest(stream, "sha256").digest())
    return f"sha256:{digest.hexdigest()}"


def _shards(inputs: list[Input]) -> list[list[Input]]:
    shards = []
    for start in range(0, len(inputs), _SHARD):
        shards.append(inputs[start : start + _SHARD])
    return shards
