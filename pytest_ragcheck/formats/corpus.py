"""The passages that a retriever searches."""

import hashlib
import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from .documents import chunk_folder
from .errors import InputError, Problems
from .files import shown
from .records import json_records, looks_like_json
from .settings import Partition
from .tables import csv_records
from .text import kind_of, read_text
from .values import Fields, as_id, as_text
from .wording import clip

_ID_KEYS = ("id", "_id")
_LABELS = ("title", "doc", "collection")


@dataclass(frozen=True, slots=True)
class Passage:
    id: str
    text: str
    title: str | None = None
    doc: str | None = None
    collection: str | None = None

    @property
    def content(self) -> str:
        """What is indexed: the text, under its title unless it already begins with it."""
        return f"{self.title}\n{self.text}" if self.title and not self.text.startswith(self.title) else self.text

    @property
    def unit(self) -> str:
        """The whole that this is a part of, which pools and partitions never split."""
        return self.title or self.doc or self.id

    def to_json(self) -> dict[str, str]:
        return {"id": self.id, **{key: value for key in _LABELS if (value := getattr(self, key))}, "text": self.text}


class Corpus:
    """Passages in their stored order, found by id."""

    def __init__(self, passages: Iterable[Passage]) -> None:
        self.passages = tuple(passages)
        self.by_id = {passage.id: passage for passage in self.passages}

    def __len__(self) -> int:
        return len(self.passages)

    def __iter__(self) -> Iterator[Passage]:
        return iter(self.passages)

    @cached_property
    def collections(self) -> tuple[str, ...]:
        return tuple(sorted({passage.collection for passage in self if passage.collection is not None}))

    @cached_property
    def fingerprint(self) -> str:
        """A hash of the content alone: the file's format and order do not change it."""
        digest = hashlib.sha256()
        for _, passage in sorted(self.by_id.items()):
            digest.update(json.dumps(passage.to_json()).encode())
        return digest.hexdigest()

    def split(self, partition: Partition | None) -> "Corpus":
        """The corpus in the collections that these settings give it."""
        return self.partitioned(len(partition.collections)) if partition and partition.by == "title" else self

    def partitioned(self, n: int) -> "Corpus":
        return Corpus(replace(passage, collection=f"c{collection_of(passage.unit, n)}") for passage in self)


def collection_of(title: str, n: int) -> int:
    """Which of `n` collections holds a title. The same in every process, as `hash()` is not."""
    return int.from_bytes(hashlib.sha256(title.encode("utf-8")).digest(), "big") % n


def read_corpus(path: Path) -> Corpus:
    name, problems = shown(path), Problems()
    passages: list[Passage] = []
    lines: dict[str, int] = {}
    for line, record in _records(path, problems):
        try:
            passage = parse_passage(record)
            if passage.id in lines:
                raise InputError(f"duplicate id {passage.id!r}, first at line {lines[passage.id]}; make ids unique")
        except InputError as error:
            problems.add(f"{name}:{line}", error)
        else:
            lines[passage.id] = line
            passages.append(passage)
    problems.raise_any()
    if not passages:
        raise InputError(f'{name}: there are no passages; write one a line, such as {{"id": "a", "text": "..."}}')
    return Corpus(passages)


def parse_passage(record: object) -> Passage:
    fields = Fields(record)
    if (id := fields.take(*_ID_KEYS)) is None:
        raise InputError('the passage has no id; add "id"')
    if not fields.has("text"):
        raise InputError(f'the passage {clip(str(id), 40)!r} has no text; add "text"')
    text, title, doc, collection = (fields.take(key) for key in ("text", *_LABELS))
    return Passage(
        id=as_id(id, "id"),
        text="" if text is None else as_text(text, "text"),
        title=None if title is None else as_text(title, "title"),
        doc=None if doc is None else as_id(doc, "doc"),
        collection=None if collection is None else as_id(collection, "collection"),
    )


def _records(path: Path, problems: Problems) -> Iterable[tuple[int, Any]]:
    if path.is_dir():
        return enumerate(chunk_folder(path), 1)
    if kind_of(path) == "parquet":
        return enumerate(_parquet_rows(path), 1)
    text = read_text(path)
    if kind_of(path) in ("jsonl", "json", "ndjson") or looks_like_json(text) or not text.strip():
        return json_records(text, shown(path), problems)
    return csv_records(text, shown(path), [_ID_KEYS, ["text"]], problems)


def _parquet_rows(path: Path) -> list[dict[str, Any]]:
    try:
        import pyarrow
        import pyarrow.parquet
    except ImportError:
        raise InputError(f"{shown(path)}: reading Parquet needs pyarrow: pip install pyarrow") from None
    try:
        with pyarrow.parquet.ParquetFile(path) as file:
            wanted = [name for name in file.schema_arrow.names if name.lower() in (*_ID_KEYS, "text", *_LABELS)]
            return list(file.read(columns=wanted).to_pylist())
    except (OSError, ValueError, pyarrow.ArrowException) as error:
        raise InputError(f"{shown(path)}: cannot be read as Parquet ({clip(str(error))}); check the file") from None
