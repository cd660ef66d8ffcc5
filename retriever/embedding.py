"""Text to unit vectors, cached on disk by model, prompt and text."""

import hashlib
import json
import os
import sqlite3
import threading
import unicodedata
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from functools import cache, cached_property, partial
from pathlib import Path
from typing import Any, Literal, TextIO

import numpy as np
from numpy.typing import NDArray

from pytest_ragcheck.console.progress import Progress
from pytest_ragcheck.errors import InputError
from pytest_ragcheck.files import cache_dir
from pytest_ragcheck.running.executors import Executor, LocalExecutor
from pytest_ragcheck.text.wording import clip

from .prompts import Prompts, checked_prompts, display_prompts

DEFAULT_MODEL = "sentence-transformers/all-MiniLM-L6-v2"
NO_MODEL = "none"

# Batches of this many tokens, of texts of like length, waste little on padding and stay in the processor's cache.
_BATCH_TOKENS = 2048
# What a killed build can lose.
_SHARD = 256
_ENCODING = threading.Lock()

Vectors = NDArray[np.float32]
Role = Literal["query", "document"]


def model_name(given: str | None) -> str:
    """One spelling for each model: its hub name, the absolute path of its folder, or "none"."""
    if given is None:
        return DEFAULT_MODEL
    if given.lower() == NO_MODEL:
        return NO_MODEL
    folder = Path(given).expanduser()
    if folder.is_dir():
        return str(folder.resolve())
    if given.startswith((".", "/", "~")):
        raise InputError(f"the embedder folder {given} does not exist; give a folder, a model's name or none")
    if DEFAULT_MODEL.endswith(f"/{given}"):
        return DEFAULT_MODEL
    return given


class Embedder:
    """A sentence-transformers model that is loaded only when some text is not in the cache."""

    def __init__(self, name: str, prompts: Prompts | None = None) -> None:
        self.name = name
        self.prompts: dict[str, str] = {}
        if prompts is not None:
            self.prompts = checked_prompts(prompts)

    @classmethod
    def named(cls, given: str | None, prompts: Prompts | None = None) -> "Embedder | None":
        """The embedder for a name or folder that a user gave, or None for "none"."""
        name = model_name(given)
        if name != NO_MODEL:
            return cls(name, prompts)
        if prompts:
            given_prompts = display_prompts(checked_prompts(prompts))
            raise InputError(f"the prompts ({given_prompts}) need an embedder, and it is none; drop them, or name one")
        return None

    @cached_property
    def identity(self) -> str:
        """The hub name, or a hash of the folder's files: a model trained again in place is another model."""
        folder = Path(self.name)
        if not folder.is_absolute():
            return self.name
        digest = hashlib.sha256()
        for path in sorted(folder.rglob("*")):
            if not path.is_file():
                continue
            with path.open("rb") as stream:
                digest.update(hashlib.file_digest(stream, "sha256").digest())
        return f"sha256:{digest.hexdigest()}"

    def embed(
        self, texts: Sequence[str], role: Role, progress: TextIO | None = None, executor: Executor | None = None
    ) -> Vectors:
        """One vector for each text. Those that the cache lacks are computed and added to it."""
        texts = [unicodedata.normalize("NFC", text) for text in texts]
        with self.cache() as db:
            stored = {}
            missing = []
            for text in dict.fromkeys(texts):
                vector = _read(db, self.key(role, text))
                if vector is None:
                    missing.append(text)
                else:
                    stored[text] = vector
            missing.sort(key=len, reverse=True)
            encode = partial(self.encode, role)
            with Progress("embedding", len(missing), "passages", progress) as bar:
                for shard, vectors in (executor or LocalExecutor()).map(encode, _shards(missing)):
                    _write(db, [self.key(role, text) for text in shard], vectors)
                    # Read back, so that processes which raced for a text all use the one vector that was kept.
                    for text in shard:
                        stored[text] = _read(db, self.key(role, text)) or b""
                    bar.advance(len(shard))
        joined = b"".join(stored[text] for text in texts)
        return np.frombuffer(joined, dtype="<f4").reshape(len(texts), -1)

    def encode(self, role: Role, texts: list[str]) -> Vectors:
        """Run the model, past the cache."""
        # One call already uses every core, and tokenizers cannot be shared between threads.
        with _ENCODING:
            model = _load(self.name, self.identity)
            encode = model.encode_query if role == "query" else model.encode_document
            found: dict[str, Any] = {}
            for batch in _batches(model, texts):
                # A prompt that is given takes the place of the model's own. None leaves that in use.
                vectors = encode(
                    batch,
                    prompt=self.prompts.get(role),
                    batch_size=len(batch),
                    normalize_embeddings=True,
                    show_progress_bar=False,
                )
                found.update(zip(batch, vectors, strict=True))
        return np.asarray([found[text] for text in texts], dtype="<f4")

    def has_cached(self, texts: Sequence[str], role: Role) -> bool:
        """Whether `embed` would find all these texts, which are in NFC, without the model."""
        with self.cache() as db:
            return all(_read(db, self.key(role, text)) for text in texts)

    def key(self, role: Role, text: str) -> bytes:
        """A text's key in the model's cache. Only its own role's prompt is a part of it."""
        label: str = role
        if role in self.prompts:
            label += f":{json.dumps(self.prompts[role])}"
        return hashlib.sha256(f"{label}\0{text}".encode("utf-8", "replace")).digest()

    @contextmanager
    def cache(self) -> Iterator[sqlite3.Connection]:
        """A connection to this model's cache."""
        digest = hashlib.sha256(self.identity.encode()).hexdigest()
        path = cache_dir() / "vectors" / f"{digest[:16]}.sqlite"
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            with closing(sqlite3.connect(path, timeout=120)) as db:
                db.execute("CREATE TABLE IF NOT EXISTS vectors (key BLOB PRIMARY KEY, vector BLOB NOT NULL)")
                yield db
        except (OSError, sqlite3.Error) as error:
            remedy = "delete it if it is damaged, or set RAGCHECK_CACHE to a folder with room"
            raise InputError(f"cannot use the vector cache {path} ({error}); {remedy}") from None


def name_of(embedder: Embedder | None) -> str:
    """The embedder's name, or "none" without one."""
    if embedder is None:
        return NO_MODEL
    return embedder.name


def identity_of(embedder: Embedder | None) -> str:
    """The embedder's identity, or "none" without one."""
    if embedder is None:
        return NO_MODEL
    return embedder.identity


def prompts_of(embedder: Embedder | None) -> dict[str, str]:
    """The prompts that the embedder was given, or none without one."""
    if embedder is None:
        return {}
    return embedder.prompts


def _shards(texts: list[str]) -> list[list[str]]:
    shards = []
    for start in range(0, len(texts), _SHARD):
        shards.append(texts[start : start + _SHARD])
    return shards


def _batches(model: Any, texts: list[str]) -> Iterator[list[str]]:
    tokenizer = getattr(model, "tokenizer", None)
    if len(texts) == 1 or not callable(tokenizer):
        yield texts
        return
    tokens = tokenizer(texts, truncation=True, max_length=model.max_seq_length)["input_ids"]
    waiting = sorted(zip(map(len, tokens), texts, strict=True), reverse=True)
    while waiting:
        longest, _ = waiting[0]
        size = max(1, _BATCH_TOKENS // max(1, longest))
        yield [text for _, text in waiting[:size]]
        waiting = waiting[size:]


def _read(db: sqlite3.Connection, key: bytes) -> bytes | None:
    row = db.execute("SELECT vector FROM vectors WHERE key = ?", (key,)).fetchone()
    return row[0] if row else None


def _write(db: sqlite3.Connection, keys: list[bytes], vectors: Vectors) -> None:
    rows = []
    for key, vector in zip(keys, vectors, strict=True):
        rows.append((key, vector.tobytes()))
    with db:
        db.executemany("INSERT OR IGNORE INTO vectors VALUES (?, ?)", rows)


@cache
def _load(name: str, identity: str) -> Any:
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    from sentence_transformers import SentenceTransformer
    from transformers.utils.logging import disable_progress_bar

    disable_progress_bar()
    try:
        # A model already on disk needs no network.
        return SentenceTransformer(name, local_files_only=True)
    except Exception:
        try:
            return SentenceTransformer(name)
        except Exception as error:
            remedy = "name a sentence-transformers model or its folder, or none for full-text search alone"
            raise InputError(f"cannot load the embedder {name!r} ({clip(str(error), 200)}); {remedy}") from None
